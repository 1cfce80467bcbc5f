"""Where a connection stands."""

from typing import Any

from bot.locales.texts import Texts
from bot.rotation.model import Basis, Case, Protocol, Rotation
from bot.rotation.waits import Wait, wait_of
from bot.store.work import Work
from bot.views.journal import actor_name
from bot.views.message import Message


def as_json(work: Work, case: Case) -> dict[str, Any]:
    connection, rotation = case.connection, case.shown
    wait = wait_of(case, work.policy, work.now)
    return {
        "partner": connection.partner,
        "label": connection.label,
        "contacts": connection.contacts,
        "expires_on": connection.expires_on,
        "status": case.status,
        "reminders": case.reminders,
        "approval": case.request and case.request.state,
        "overdue": connection.expires_on < work.today and not connection.archived_at,
        "protocol": connection.protocol,
        "direction": connection.direction,
        "host": connection.host,
        "port": connection.port,
        "account": connection.account,
        "target": case.destination.name,
        "test": connection.test,
        "archived_at": connection.archived_at,
        "reference": rotation and rotation.reference,
        "active_key": connection.active_key,
        "new_key": rotation and rotation.new_key,
        "confirmation": rotation and rotation.confirmation,
        "activation": rotation and rotation.activation,
        "release": rotation and rotation.release,
        "complete": bool(rotation and rotation.retired_at),
        "waiting_for": wait and wait.reason,
        "owners": owners(work, wait),
        "deadline": wait and wait.deadline.astimezone(work.now.tzinfo),
    }


def owners(work: Work, wait: Wait | None) -> list[str]:
    if wait is None or wait.owner is None:
        return []
    return [person.name for person in work.settings.in_charge(wait.owner)]


def label(t: Texts, case: Case) -> str:
    """The status, which never lets a rehearsal or a person's word pass for a proof."""
    if case.connection.archived_at:
        return t("status.archived")
    status, rotation = t(f"status.{case.status}"), case.latest
    basis = rotation and {"confirmed": rotation.confirmation, "activated": rotation.activation}.get(
        case.status
    )
    return f"{status} ({t(f'basis.short_{basis}')})" if basis and basis != Basis.TARGET else status


def waiting(work: Work, t: Texts, case: Case, wait: Wait) -> str:
    what = t(f"wait.{wait.reason}", case=case, rotation=case.open, deadline=wait.deadline)
    if case.open and case.open.compromised:
        what = t("wait.compromised", what=what)
    if wait.owner is None:
        return what
    return t("wait.owned", what=what, owners=owners(work, wait), late=wait.late(work.now))


def outlook(work: Work, t: Texts, case: Case) -> str:
    """What the connection waits for or, if nothing, what comes next."""
    wait, starts_on = wait_of(case, work.policy, work.now), work.policy.starts_on(case.connection)
    if case.connection.archived_at:
        upcoming = t("wait.archived", since=case.connection.archived_at)
    elif case.connection.protocol is not Protocol.SFTP:
        upcoming = t("wait.alerts_only", protocol=case.connection.protocol)
    else:
        upcoming = t("wait.starts", day=starts_on, due=starts_on <= work.today)
    if wait is None:
        return upcoming
    awaited = waiting(work, t, case, wait)
    return f"{awaited}, {upcoming}" if wait.reason == "expired" else awaited


def confirmation(t: Texts, rotation: Rotation, *, inbound: bool) -> str:
    by = actor_name(t, rotation.confirmed_by or "")
    facts = {"by": by, "login": rotation.last_login, "inbound": inbound}
    return t(f"basis.{rotation.confirmation}", **facts)


def detail(work: Work, t: Texts, case: Case) -> Message:
    connection, rotation = case.connection, case.shown
    known = (
        rotation and rotation.confirmation and confirmation(t, rotation, inbound=connection.inbound)
    )
    body = t(
        "status.detail",
        case=case,
        connection=connection,
        rotation=rotation,
        confirmation=known,
        days=(connection.expires_on - work.today).days,
        outlook=outlook(work, t, case),
    )
    return Message(t("common.about", name=connection.name, what=label(t, case)), body)


def table(work: Work, t: Texts, cases: list[Case]) -> tuple[list[str], list[list[str]]]:
    """Headings, and a row for each connection."""
    headings = [
        t(f"column.{name}") for name in ("partner", "expires", "status", "reminders", "next")
    ]
    rows = [
        [
            case.connection.name,
            case.connection.expires_on.isoformat()
            + " !" * (case.connection.expires_on < work.today),
            label(t, case),
            str(case.reminders),
            outlook(work, t, case),
        ]
        for case in cases
    ]
    return headings, rows
