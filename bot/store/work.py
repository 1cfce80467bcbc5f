"""One transaction, with what every decision inside it needs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta

from bot.config import Settings
from bot.keys.vault import Vault
from bot.rotation.effects import Effect
from bot.rotation.model import Case, Connection, Rotation
from bot.rotation.people import DAEMON, Actor
from bot.rotation.policy import Policy
from bot.store import approvals, connections, journal, outbox, proposals, rotations
from bot.store.schema import Tx


@dataclass(frozen=True, slots=True)
class Work:
    tx: Tx
    settings: Settings
    vault: Vault
    now: datetime  # In the team's zone.
    actor: Actor = DAEMON
    bells: set[str] = field(default_factory=set)  # The loops to wake once this is committed.

    @property
    def today(self) -> date:
        return self.now.date()

    @property
    def policy(self) -> Policy:
        return self.settings.policy

    def by(self, actor: Actor) -> Work:
        return replace(self, actor=actor)

    def case(self, connection: int) -> Case:
        row = connections.get(self.tx, connection)
        latest = rotations.latest(self.tx, connection)
        request = approvals.live(self.tx, latest.id) if latest else None
        questions = proposals.open_reasons(self.tx, connection).get(connection, frozenset())
        return Case(row, self.settings.destination(row), latest, request, questions)

    def case_of(self, rotation: int) -> Case | None:
        """None once that rotation is closed: whatever was meant for it is moot."""
        case = self.case(rotations.get(self.tx, rotation).connection_id)
        return case if case.open and case.open.id == rotation else None

    def cases(self, only: Collection[int] | None = None) -> list[Case]:
        latest = rotations.latest_of_each(self.tx, only)
        requests = approvals.live_of_latest(self.tx, only)
        questions = proposals.open_reasons(self.tx)
        return [
            Case(
                row,
                self.settings.destination(row),
                rotation := latest.get(row.id),
                requests.get(rotation.id) if rotation else None,
                questions.get(row.id, frozenset()),
            )
            for row in connections.everyone(self.tx, only)
        ]

    def record(
        self, event: str, about: Connection | Rotation | None = None, /, **facts: object
    ) -> None:
        if isinstance(about, Rotation):
            self.record_all([journal.Event(event, about.connection_id, about.id, facts)])
        else:
            self.record_all([journal.Event(event, about.id if about else None, None, facts)])

    def record_all(self, events: Sequence[journal.Event]) -> None:
        journal.append(self.tx, events, self.actor, self.now)
        self.bells.add("journal")

    def queue(
        self,
        effect: Effect,
        *,
        key: str | None = None,
        connection: int | None = None,
        serial: str = "",
        background: bool = False,
        delay: timedelta = timedelta(),
    ) -> bool:
        self.bells.add(effect.lane)
        return outbox.queue(
            self.tx,
            effect,
            self.now + delay,
            key=key,
            connection=connection,
            serial=serial,
            background=background,
        )
