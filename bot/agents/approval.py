"""The approval agent: requests, tokens and decisions."""

from bot.agents import lifecycle, notices
from bot.faults import Refusal
from bot.rotation.effects import ApprovalCard, News
from bot.rotation.model import Approval, Case, Request, Rotation
from bot.rotation.people import Role
from bot.rotation.policy import TOKEN_LIFETIME
from bot.store import approvals, connections, rotations
from bot.store.work import Work


def request(work: Work, case: Case, rotation: Rotation) -> None:
    assert rotation.new_key
    lifecycle.void_request(work, rotation)
    rotations.change(work.tx, rotation, **lifecycle.NO_OPERATION)  # A checklist for the old one.
    names = lifecycle.eligible_approvers(work, case)
    if not names:
        lifecycle.escalate(work, rotation, "no_approver")
        return
    draft = Request(
        rotation_id=rotation.id,
        fingerprint=rotation.new_key,
        target=case.binding,
        host_key=rotation.host_key if rotation.host_key != case.connection.host_key else None,
        issued_at=work.now,
        expires_at=work.now + TOKEN_LIFETIME,
    )
    number = approvals.add(work.tx, draft).id
    for name in names:
        approvals.issue_token(work.tx, work.vault, approvals.Holder(number, name), work.now)
    people = [person for person in work.settings.people if person.name in names]
    notices.tell(work, people, ApprovalCard(number), urgent=True)
    facts = {"fingerprint": draft.fingerprint, "target": draft.target}
    work.record("approval_requested", rotation, request=number, approvers=names, **facts)


def chase(work: Work, case: Case, rotation: Rotation) -> None:
    assert case.request
    approvals.mark_chased(work.tx, case.request, work.now)
    work.record("approval_chased", rotation)
    facts = {"since": case.request.issued_at, "names": lifecycle.eligible_approvers(work, case)}
    news = News("news.approval_late", case.connection.id, facts)
    notices.tell(work, notices.audience(work, Role.SECURITY), news, urgent=True)


def decide(work: Work, number: int, *, approve: bool) -> int:
    """The first answer decides; a later refusal still holds back what is not activated yet.

    Returns the connection concerned.
    """
    request = approvals.get(work.tx, number)
    if request is None or request.voided_at:
        raise Refusal("refusal.request_void")
    case = work.case_of(request.rotation_id)
    rotation = case.open if case else None
    overrules = not approve and request.state is Approval.APPROVED
    if overrules and rotation and rotation.activation:
        raise Refusal("refusal.too_late_to_refuse", by=request.decided_by, at=request.decided_at)
    if request.state is not Approval.PENDING and not (overrules and rotation):
        raise _already_decided(request)
    if case is None or rotation is None or case.bound_request is None:
        raise Refusal("refusal.request_void")
    if request.state is Approval.PENDING and work.now >= request.expires_at:
        raise Refusal("refusal.request_expired")
    if approve and work.actor.name not in lifecycle.eligible_approvers(work, case):
        raise Refusal("refusal.own_rotation", name=case.connection.name)
    state = Approval.APPROVED if approve else Approval.REFUSED
    if not approvals.decide(work.tx, request, state, work.actor, work.now):
        raise _already_decided(approvals.get(work.tx, number) or request)

    work.record(
        state, rotation, request=number, fingerprint=request.fingerprint, target=request.target
    )
    if approve and request.host_key:
        connections.change(work.tx, case.connection, host_key=request.host_key)
    facts = {"by": work.actor.name, "through": work.actor.channel}
    news = News(f"news.{state}", case.connection.id, facts)
    notices.tell(work, work.settings.holding(Role.APPROVER), news, urgent=True)
    if not approve:
        lifecycle.escalate(work, rotation, "refused", work.actor.name)
    return case.connection.id


def _already_decided(request: Request) -> Refusal:
    facts = {"state": request.state, "by": request.decided_by, "at": request.decided_at}
    return Refusal("refusal.already_decided", **facts)
