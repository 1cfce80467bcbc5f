"""Taking over work that began before Relève, from a file or from Airtable."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from datetime import date, datetime, time

from bot.rotation.model import Basis, Connection, Protocol, Rotation, Status
from bot.rotation.progress import Progress
from bot.store import connections, journal, rotations
from bot.store.journal import Event
from bot.store.work import Work


def add_all(work: Work, drafts: Sequence[tuple[Connection, Progress]]) -> list[Connection]:
    """New connections, already checked, each with what its row says was done."""
    added = connections.add_all(work.tx, [draft for draft, _ in drafts])
    work.record_all(
        [Event("added", c.id, None, {"name": c.name, "expires_on": c.expires_on}) for c in added]
    )
    adopt(work, zip(added, (progress for _, progress in drafts), strict=True))
    return added


def adopt(work: Work, rows: Iterable[tuple[Connection, Progress]]) -> None:
    """Nothing is mailed: the scan asks an operator about each key that we never saw."""
    begun = [(row, progress) for row, progress in rows if progress.status is not Status.NEW]
    adopted = rotations.add_all(work.tx, [_rotation(work, *pair) for pair in begun])
    work.record_all(
        [
            Event("table.adopted", rotation.connection_id, rotation.id, asdict(progress))
            for rotation, (_, progress) in zip(adopted, begun, strict=True)
        ]
    )


def _rotation(work: Work, connection: Connection, progress: Progress) -> Rotation:
    def noon(day: date | None) -> datetime | None:
        return datetime.combine(day, time(12), work.now.tzinfo) if day else None

    status = progress.status
    activated, escalated = status is Status.ACTIVATED, status is Status.ESCALATED
    confirmed = status is Status.CONFIRMED or (activated and progress.confirmed_on)
    return Rotation(
        connection_id=connection.id,
        reference=rotations.new_reference(),
        opened_at=work.now,
        deadline=work.policy.deadline(connection.expires_on, work.today),
        old_expires_on=connection.expires_on,
        adopted_as=status,
        emailed_at=noon(progress.emailed_on),
        reminders=progress.reminders,
        confirmed_at=noon(progress.confirmed_on),
        confirmation=Basis.TABLE if confirmed else None,
        # Before activation, a date in that column is last year's.
        activated_at=noon(progress.activated_on) if activated else None,
        activation=Basis.TABLE if activated else None,
        escalated_at=work.now if escalated else None,
        escalation="table" if escalated else None,
        closed_at=work.now if activated or connection.protocol is not Protocol.SFTP else None,
    )


def is_outdated(work: Work, connection: Connection, expires_on: date) -> bool:
    """Whether a row's expiry date is that of a key which Relève has replaced or rolled back."""
    entries = journal.of_connection(work.tx, connection.id)
    written = (entry.facts["expires_on"] for entry in entries if entry.event == "activated")
    return expires_on.isoformat() in written or any(
        rotation.activation not in (None, Basis.TABLE) and expires_on <= rotation.old_expires_on
        for rotation in rotations.history(work.tx, connection.id)
    )
