"""Adding and editing connections, whether from a command, a file or the table."""

from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

from bot.agents import lifecycle
from bot.config import Settings
from bot.faults import Refusal
from bot.keys.redact import redact
from bot.rotation import details
from bot.rotation.model import Basis, Case, Connection, Protocol
from bot.store import connections, rotations
from bot.store.work import Work

_SERVER = frozenset({"host", "port"})
_LOGIN = _SERVER | {"account"}
_KINDS_FOR = {
    "outbound": {"manual", "simulated", "command", "key_file"},
    "inbound": {"manual", "simulated", "command", "authorized_keys", "sftpgo"},
}


def check_target(settings: Settings, connection: Connection) -> None:
    if connection.protocol is not Protocol.SFTP:
        return
    destination = settings.destination(connection)
    facts = {"name": connection.name, "target": destination.name}
    if destination.kind == "missing":
        known = sorted({"manual", "simulated", *settings.targets})
        raise Refusal("refusal.unknown_target", target=destination.name, known=known)
    if destination.kind == "simulated" and not connection.test:
        raise Refusal("refusal.simulated_needs_test", **facts)
    if destination.kind not in _KINDS_FOR[connection.direction]:
        raise Refusal("refusal.target_direction", direction=connection.direction, **facts)
    if "{account}" in destination.place or (
        destination.kind == "sftpgo" and not connection.account
    ):
        raise Refusal("refusal.target_needs", field="account", **facts)
    if "{host}" in destination.place:
        raise Refusal("refusal.target_needs", field="host", **facts)


def check_own_place(
    settings: Settings, connection: Connection, others: Iterable[Connection]
) -> None:
    """Two connections that write one private key file would cut each other's flow."""
    destination = settings.destination(connection)
    if destination.kind != "key_file" or connection.protocol is not Protocol.SFTP:
        return
    for other in others:
        theirs = other.id != connection.id and other.protocol is Protocol.SFTP
        if theirs and settings.destination(other).place == destination.place:
            facts = {"other": other.name, "place": destination.place}
            raise Refusal("refusal.target_shared", name=connection.name, **facts)


def add(work: Work, fields: Mapping[str, Any]) -> Connection:
    draft = details.new_connection(_without_secrets(fields))
    check_target(work.settings, draft)
    _require_free_name(work, draft)
    [connection] = connections.add_all(work.tx, [draft])
    work.record("added", connection, name=connection.name, expires_on=connection.expires_on)
    return connection


def edit(work: Work, case: Case, fields: Mapping[str, Any]) -> None:
    before = case.connection
    after = details.edited(before, _without_secrets(fields))
    changes = details.changes(before, after)
    # Naming a bounced address again is how a person says that it works.
    revived = (
        "contacts" in fields and work.actor.hands and set(before.bounced) & set(after.contacts)
    )
    if not (changes or revived):
        return
    _check(work, case, after, changes)
    follows: dict[str, Any] = {}
    if "contacts" in changes or revived:
        kept = () if revived else tuple(set(before.bounced) & set(after.contacts))
        follows |= {"bounced": kept, "contact_asked_at": None}
    if "contacts" in changes and before.contacts:
        hands = (*before.contact_replaced_by, *work.actor.hands)
        follows["contact_replaced_by"] = tuple(dict.fromkeys(hands))
    if "expires_on" in changes:
        follows |= {"expiry_alerted_on": None, "next_attempt_on": None}
        _move_deadline(work, case, after.expires_on)
    if _SERVER & changes.keys():
        follows |= {"host_key": None, "trouble": None, "trouble_since": None}
    connections.change(work.tx, before, **changes, **follows)
    shown = {field: value for field, value in changes.items() if field != "notes"}
    if shown or revived:
        was = {field: getattr(before, field) for field in shown}
        work.record("changed", before, now=shown or {"contacts": after.contacts}, was=was)
    if "contact_replaced_by" in follows and work.actor.hands:
        lifecycle.require_an_approver(work, before.id)
    if _LOGIN & changes.keys():
        _forget_logins(work, case)


def _check(work: Work, case: Case, after: Connection, changes: Mapping[str, Any]) -> None:
    name = case.connection.name
    if after.name != name:
        _require_free_name(work, after)
    if (_LOGIN | {"target", "test", "direction", "protocol"}) & changes.keys():
        check_target(work.settings, after)
        lifecycle.require_idle_target(case)
    if case.open and {"direction", "protocol"} & changes.keys():
        raise Refusal("refusal.cancel_first", name=name)
    if "test" in changes:
        past = rotations.history(work.tx, after.id)
        if any(rotation.activation is Basis.SIMULATED for rotation in past):
            raise Refusal("refusal.rehearsed", name=name)


def _move_deadline(work: Work, case: Case, expires_on: date) -> None:
    if (rotation := case.open) and not rotation.activation:
        deadline = work.policy.deadline(expires_on, work.today, compromised=rotation.compromised)
        rotations.change(work.tx, rotation, deadline=deadline, old_expires_on=expires_on)


def _forget_logins(work: Work, case: Case) -> None:
    """What was proven on one server and account says nothing of another."""
    if (rotation := case.latest) is None:
        return
    rotations.change(work.tx, rotation, last_login=None, host_key=None)
    if case.open and not rotation.activation and rotation.confirmation is Basis.PROVEN:
        lifecycle.void_request(work, rotation)
        undone = {**lifecycle.NO_CONFIRMATION, **lifecycle.NO_OPERATION}
        rotations.change(work.tx, rotation, stage=0, chased_from=work.today, **undone)
        work.record("corrected", rotation, reason="other_server")


def _require_free_name(work: Work, connection: Connection) -> None:
    other = connections.named_exactly(work.tx, connection.name)
    if other and other != connection.id:
        code = "archived" if connections.get(work.tx, other).archived_at else "name_taken"
        raise Refusal(f"refusal.{code}", name=connection.name)


def _without_secrets(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {k: redact(v) if isinstance(v, str) else v for k, v in fields.items()}
