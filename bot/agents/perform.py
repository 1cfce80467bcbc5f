"""The one door through which every action passes, whoever asks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import assert_never

from bot.agents import (
    adoption,
    approval,
    archiving,
    calendar,
    communication,
    lifecycle,
    notices,
    register,
    replies,
    results,
)
from bot.agents.advance import advance, remind, take
from bot.agents.scan import scan, trust
from bot.agents.technical import activation, custody, offers, proof
from bot.faults import Refusal
from bot.rotation import actions as do
from bot.rotation import rights
from bot.rotation.effects import News
from bot.rotation.logins import Cause
from bot.rotation.model import Case, Protocol
from bot.rotation.people import DAEMON, UNIDENTIFIED, Actor, Role
from bot.rotation.steps import due_steps
from bot.store import appointments, connections, inbox, journal, keyring, proposals
from bot.store.journal import Entry
from bot.store.proposals import Proposal
from bot.store.work import Work

MAX_NOTE = 4000
_ONCE_ARCHIVED = (do.Unarchive, do.Note, do.Set, do.Ban)


def perform(work: Work, action: do.Action, actor: Actor) -> list[Entry]:
    """Check the actor's right, act, and return what the journal gained: that is what was done.

    A `Refusal` must leave the transaction, so that nothing is changed.
    """
    start = journal.head(work.tx).seq
    _perform(work.by(actor), action)
    entries = list(journal.after(work.tx, start))
    _announce_compromises(work, entries)
    return entries


def _announce_compromises(work: Work, entries: Sequence[Entry]) -> None:
    """Here, so that rotating everyone raises a few alerts and not thousands."""
    started = [e for e in entries if e.event == "started" and e.facts["compromised"]]
    for entry in started[: work.policy.bulk_limit]:
        news = News("news.compromised", entry.connection_id, {"by": entry.actor})
        notices.tell(work, notices.audience(work, Role.SECURITY, Role.OPERATOR), news, urgent=True)


def perform_all(work: Work, actions: Sequence[do.Action], actor: Actor) -> list[Entry]:
    """Several at once. Mail to many partners, or a model's risky batch, becomes one proposal."""
    if len(actions) == 1:
        return perform(work, actions[0], actor)
    work, start = work.by(actor), journal.head(work.tx).seq
    for action in actions:
        rights.authorise(action, actor, None, work.policy, work.now)
    bulk = _is_bulk(work, actions)
    if bulk or any(rights.needs_click(action, actor) for action in actions):
        propose_for_click(work, actions, "bulk" if bulk else "asked")
    else:
        _perform_each(work, actions)
    return list(journal.after(work.tx, start))


def _is_bulk(work: Work, actions: Sequence[do.Action]) -> bool:
    return sum(map(do.mails_the_partner, actions)) > work.policy.bulk_limit


def propose_for_click(work: Work, actions: Sequence[do.Action], reason: str) -> None:
    about = _case(work, actions[0]) if len(actions) == 1 else None
    key = f"{reason}:{journal.digest(repr(actions))}"
    notices.propose(work, reason, actions, about.subject if about else None, key=key)


def _case(work: Work, action: do.Action) -> Case | None:
    action = action.action if isinstance(action, do.Later) else action
    return work.case(action.connection) if isinstance(action, do.OnConnection) else None


def _perform(work: Work, action: do.Action) -> None:
    case = _case(work, action)
    rights.authorise(action, work.actor, case, work.policy, work.now)
    if case and case.connection.archived_at and not isinstance(action, _ONCE_ARCHIVED):
        raise Refusal("refusal.archived", name=case.connection.name)
    if rights.needs_click(action, work.actor):
        propose_for_click(work, [action], "asked")
        return
    match action:
        case do.Add():
            added = register.add(work, action.fields)
            adoption.adopt(work, [(added, action.progress)] if action.progress else [])
        case do.RotateAll():
            _propose_rotating_all(work, action)
        case do.Scan():
            scan(work)
        case do.Accept():
            _accept(work, _close(work, action.proposal, "accepted"))
        case do.Reject():
            _close(work, action.proposal, "rejected")
        case do.Decide():
            advance(work, approval.decide(work, action.request, approve=action.approve))
        case do.Later():
            _defer(work, case, action)
        case do.Unschedule():
            if not appointments.remove(work.tx, action.appointment):
                raise Refusal("refusal.unknown_appointment", number=action.appointment)
            work.record("unscheduled", appointment=action.appointment)
        case _:
            assert case
            _on_connection(work, case, action)
            if not isinstance(action, do.Note):  # The one action that changes no fact.
                advance(work, action.connection)


def _on_connection(work: Work, case: Case, action: do.ConnectionAction) -> None:
    match action:
        case do.Due() | do.Remind(stage=int()):
            if action not in [step.action for step in due_steps(case, work.policy, work.now)]:
                raise Refusal("refusal.no_longer_due", name=case.connection.name)
            take(work, case, action)
        case do.Remind():
            rotation = communication.chaseable(case)
            remind(work, case, rotation, None)
            work.record("mail_queued", rotation, template="reminder")
        case do.Set():
            register.edit(work, case, action.fields)
        case do.Rotate():
            lifecycle.rotate(work, case, compromised=action.compromised)
        case do.Restart():
            lifecycle.restart(work, case)
        case do.Probe():
            proof.probe(work, case)
        case do.TrustHostKey():
            proof.trust_host_key(work, case, action.host_key)
        case do.Confirm():
            _confirm(work, case, action.fingerprint)
        case do.Hold():
            if action.until:
                lifecycle.pause_until(work, case, action.until)
            else:
                lifecycle.hold(work, case)
        case do.Resume():
            lifecycle.resume(work, case)
            if case.open and case.open.emailed_at and not case.open.confirmation:
                proof.order(work.by(DAEMON), case, case.open, Cause.CHECK)  # It may work by now.
        case do.Cancel():
            lifecycle.cancel(work, case, action.next_attempt_on)
        case do.Note():
            if not 0 < len(action.text.strip()) <= MAX_NOTE:
                raise Refusal("refusal.bad_note", limit=MAX_NOTE)
            work.record("note", case.subject, text=action.text.strip())
        case do.Schedule():
            rotation = calendar.schedule(work, case, action.at)
            # Their key works only from that time on, so the approval must come before any proof.
            if rotation.single_key_at and rotation.new_key and not rotation.confirmation:
                lifecycle.vouch(work, rotation)
        case do.Write():
            communication.write(work, case, action)
        case do.Tie():
            if case.open:
                inbox.tie(work.tx, action.reply.mail, case.open.id)
            # By the daemon: saying what a mail is about is not vouching for it.
            replies.receive(work.by(DAEMON), action.connection, action.reply)
        case do.Ban():
            if key := keyring.find(work.tx, action.fingerprint):
                custody.ban(work, key.public)
        case do.Done():
            activation.done(work, case, action.operation)
            results.tell_partner_of_switch(work, case)
        case do.Rollback():
            activation.order_rollback(work, case)
        case do.Retire():
            activation.vouch_release(work, case)
        case do.Archive():
            archiving.archive(work, case, action.removed)
        case do.Unarchive():
            archiving.unarchive(work, case)
        case _:
            assert_never(action)


def _propose_rotating_all(work: Work, action: do.RotateAll) -> None:
    rows = [row for row in connections.everyone(work.tx) if row.protocol is Protocol.SFTP]
    if not rows:
        raise Refusal("refusal.no_partners")
    propose_for_click(work, [do.Rotate(row.id, action.compromised) for row in rows], "bulk")


def _confirm(work: Work, case: Case, fingerprint: str | None) -> None:
    rotation, name = lifecycle.before_activation(case), case.connection.name
    if rotation.lacks_adopted_key:
        raise Refusal("refusal.key_never_seen", name=name)
    if rotation.confirmation and fingerprint in (None, rotation.new_key):
        raise Refusal("refusal.already_confirmed", name=name)
    if case.connection.inbound:
        rotation = offers.take(work, case, rotation, fingerprint)
    elif rotation.new_key is None:
        raise Refusal("refusal.not_emailed", name=name)
    elif fingerprint not in (None, rotation.new_key):
        raise Refusal("refusal.which_key", name=name, offered=[rotation.new_key])
    lifecycle.vouch(work, rotation)


def _close(work: Work, number: int, outcome: str) -> Proposal:
    proposal = proposals.get(work.tx, number)
    if proposal is None:
        raise Refusal("refusal.unknown_proposal", number=number)
    rights.check_click(work.actor, proposal.asked_at, work.policy, work.now)
    if not proposals.close(work.tx, number, outcome, work.actor.name, work.now):
        facts = {"outcome": proposal.outcome, "by": proposal.closed_by}
        raise Refusal("refusal.proposal_closed", number=number, **facts)
    about = (proposal.connection_id, proposal.rotation_id)
    work.record_all([journal.Event(outcome, *about, {"proposal": number, "why": proposal.reason})])
    return proposal


def _accept(work: Work, proposal: Proposal) -> None:
    if proposal.reason == "first_scan":
        trust(work)
    # The right to click was checked; for this one proposal it makes an operator.
    clicker = replace(work.actor, roles=frozenset({Role.OPERATOR}), proposer=proposal.proposer)
    if len(proposal.actions) == 1 and not isinstance(proposal.actions[0], do.Due):
        _perform(work.by(clicker), proposal.actions[0])
    else:
        _perform_each(work.by(clicker), proposal.actions)


def _perform_each(work: Work, actions: Sequence[do.Action]) -> None:
    """One that no longer applies is journaled, and the rest go on."""
    for action in actions:
        try:
            with work.tx.begin_nested():
                _perform(work, action)
        except Refusal as refusal:
            facts = {"action": action.kind, "code": refusal.code, "facts": refusal.facts}
            connection = action.connection if isinstance(action, do.OnConnection) else None
            work.record_all([journal.Event("skipped", connection, None, facts)])


def _defer(work: Work, case: Case | None, later: do.Later) -> None:
    if later.at <= work.now:
        raise Refusal("refusal.past_time", at=later.at)
    number = appointments.add(work.tx, later.at, later.action, work.actor)
    about = case.subject if case else None
    work.record("deferred", about, appointment=number, at=later.at, action=later.action.kind)


def keep_appointments(work: Work) -> None:
    """Carry out what is due, with the rights that its author has today, and tell them."""
    due: dict[Actor, list[do.Action]] = {}
    for appointment in appointments.upcoming(work.tx, until=work.now):
        appointments.remove(work.tx, appointment.id)
        due.setdefault(appointment.actor, []).append(appointment.action)
    for author, actions in due.items():
        person = work.settings.person(author.name)
        roles = person.roles if person else author.roles if author == UNIDENTIFIED else frozenset()
        acting, start = work.by(replace(author, roles=roles)), journal.head(work.tx).seq
        if _is_bulk(work, actions):
            propose_for_click(acting, actions, "bulk")
        else:
            _perform_each(acting, actions)
        news = News("news.appointment_kept", entries=(start, journal.head(work.tx).seq))
        notices.tell(work, [person] if person else notices.audience(work, Role.OPERATOR), news)
