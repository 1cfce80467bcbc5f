"""A connection that has ended: it leaves the daily work, and keeps its whole history."""

from bot.agents import lifecycle, notices
from bot.faults import Refusal
from bot.rotation import actions as do
from bot.rotation.effects import News
from bot.rotation.model import Case
from bot.rotation.people import Role
from bot.store import connections, keyring, proposals
from bot.store.work import Work


def archive(work: Work, case: Case, removed: tuple[str, ...] | None) -> None:
    """Relève cuts no flow, and will watch this one no more: a person removes its keys first."""
    connection, rotation = case.connection, case.open
    lifecycle.require_idle_target(case)
    known = keyring.register(work.tx, connection.id)
    keys = tuple(
        key.fingerprint
        for key in known
        if not key.retired_at and (key.origin is not keyring.Origin.OFFERED or key.activated_at)
    )
    if removed is None:
        notices.propose(
            work,
            "archive",
            [do.Archive(connection.id, keys)],
            connection,
            keys=keys,
            reference=rotation and rotation.reference,
            inbound=connection.inbound,
            target=str(case.destination),
        )
        return
    if not set(keys) <= set(removed):
        raise Refusal("refusal.archive_outdated", name=connection.name)
    if rotation:
        lifecycle.end(work, rotation)
    forgotten = dict.fromkeys(("trouble", "trouble_since", "next_attempt_on", "contact_asked_at"))
    connections.change(work.tx, connection, archived_at=work.now, **forgotten)
    proposals.withdraw_about(work.tx, connection.id, work.now)
    work.record("archived", case.subject, keys=keys, reference=rotation and rotation.reference)
    # Archiving silences alarms, so it must not be a quiet way to hide an overdue key.
    news = News("news.archived", connection.id, {"by": work.actor.name})
    notices.tell(work, notices.bystanders(work, Role.SECURITY, Role.OPERATOR), news)


def unarchive(work: Work, case: Case) -> None:
    connection, latest = case.connection, case.latest
    if not connection.archived_at:
        raise Refusal("refusal.not_archived", name=connection.name)
    due_again = dict.fromkeys(("archived_at", "checked_on", "expiry_alerted_on"))
    connections.change(work.tx, connection, **due_again)
    work.record("unarchived", connection)
    # Archived halfway through such a rotation, it still has the banned key as its active one.
    if latest and latest.compromised and latest.cancelled:
        lifecycle.start(work, work.case(connection.id), compromised=True)
