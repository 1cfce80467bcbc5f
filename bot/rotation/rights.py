"""Who may do what."""

from collections.abc import Iterable
from datetime import datetime

from bot.faults import Refusal
from bot.rotation import actions as do
from bot.rotation.model import Case
from bot.rotation.people import Actor, Channel, Role
from bot.rotation.policy import Policy
from bot.rotation.waits import wait_of

APPROVAL_CHANNELS = frozenset({Channel.TELEGRAM, Channel.MAIL, Channel.WEB})
# What a model may do unattended: each is harmless, or only ever makes a proposal.
_HARMLESS = (do.Remind, do.Probe, do.Hold, do.Note, do.Unschedule, do.RotateAll)
_CLICKS = (do.Accept, do.Reject, do.Decide)
_BY_HAND = (*_CLICKS, do.Done, do.Archive, do.Unarchive)


def authorise(
    action: do.Action, actor: Actor, case: Case | None, policy: Policy, now: datetime
) -> None:
    if isinstance(action, do.Later):
        if isinstance(action.action, (*_BY_HAND, do.Later)):
            raise Refusal("refusal.cannot_defer")
        authorise(action.action, actor, case, policy, now)
    elif isinstance(action, do.Decide):
        if actor.channel not in APPROVAL_CHANNELS or actor.proposer:
            raise Refusal("refusal.approval_channel")
        if Role.APPROVER not in actor.roles:
            raise Refusal("refusal.not_approver")
    elif actor.channel is Channel.MODEL and isinstance(action, _BY_HAND):
        raise Refusal("refusal.needs_a_person")
    elif isinstance(action, do.Accept | do.Reject):
        return  # `check_click` decides, from the proposal's age.
    elif actor.channel is not Channel.DAEMON:
        check_operator(actor, case, policy, now)


def check_operator(actor: Actor, case: Case | None, policy: Policy, now: datetime) -> None:
    """An operator, the owner of what the connection waits for or, once that is late, anyone."""
    if Role.OPERATOR in actor.roles:
        return
    wait = wait_of(case, policy, now) if case and actor.roles else None
    if wait and wait.owner is not Role.APPROVER and (wait.owner in actor.roles or wait.late(now)):
        return
    raise Refusal("refusal.not_operator")


def check_click(actor: Actor, asked_at: datetime, policy: Policy, now: datetime) -> None:
    opens = policy.takeover_at(asked_at.astimezone(now.tzinfo))
    if Role.OPERATOR not in actor.roles and not (actor.roles and now >= opens):
        raise Refusal("refusal.operators_click", opens=opens)


def needs_click(action: do.Action, actor: Actor) -> bool:
    """The model proposes: what it cannot be trusted with waits for a person."""
    if isinstance(action, do.Later):
        return needs_click(action.action, actor)
    return actor.channel is Channel.MODEL and not isinstance(action, _HARMLESS)


def eligible(approvers: Iterable[str], case: Case, policy: Policy) -> list[str]:
    return [name for name in approvers if policy.allow_self_approval or name not in case.barred]
