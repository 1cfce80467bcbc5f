"""Connections, rotations and approval requests, as rows of dated facts."""

from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum

from bot.rotation.logins import Login


class Language(StrEnum):
    FR = "fr"
    EN = "en"


class Protocol(StrEnum):
    SFTP = "sftp"
    FTPS = "ftps"
    PGP = "pgp"
    OTHER = "other"


class Direction(StrEnum):
    OUTBOUND = "outbound"  # We log in to their server.
    INBOUND = "inbound"  # They log in to ours.


class Algorithm(StrEnum):
    RSA = "rsa"
    ED25519 = "ed25519"
    ECDSA = "ecdsa"


class Status(StrEnum):
    NEW = "new"
    EMAILED = "emailed"
    WAITING = "waiting"
    CONFIRMED = "confirmed"
    ACTIVATED = "activated"
    ESCALATED = "escalated"


class Basis(StrEnum):
    """How a fact is known. Proof, a person's word and a rehearsal are never mixed up."""

    PROVEN = "proven"
    TARGET = "target"  # The target carried it out and said so.
    VERIFIED_SENDER = "verified_sender"
    UNVERIFIED_SENDER = "unverified_sender"
    VOUCHED = "vouched"
    SIMULATED = "simulated"
    TABLE = "table"  # The team's table said so before Relève took over.


class Operation(StrEnum):
    INSTALL = "install"
    ROLLBACK = "rollback"
    RETIRE = "retire"


class Approval(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    REFUSED = "refused"


@dataclass(frozen=True, slots=True, kw_only=True)
class Connection:
    """One row of the team's table."""

    id: int = 0
    partner: str
    label: str = ""  # Tells one partner's connections apart.
    expires_on: date
    contacts: tuple[str, ...] = ()
    language: Language | None = None
    protocol: Protocol = Protocol.SFTP
    direction: Direction = Direction.OUTBOUND
    host: str | None = None
    port: int = 22
    account: str | None = None
    algorithm: Algorithm = Algorithm.RSA
    target: str | None = None
    test: bool = False
    window: str | None = None
    freeze: str | None = None
    notes: str = ""

    active_key: str | None = None
    host_key: str | None = None  # Pinned by an approval, as an OpenSSH line.
    bounced: tuple[str, ...] = ()
    contact_asked_at: datetime | None = None
    contact_replaced_by: tuple[str, ...] = ()  # Barred from approving until the next activation.
    next_attempt_on: date | None = None
    expiry_alerted_on: date | None = None
    checked_on: date | None = None
    trouble: str | None = None  # What the weekly check found.
    trouble_since: datetime | None = None
    archived_at: datetime | None = None  # It has ended: nothing is due, and nobody is awaited.

    @property
    def name(self) -> str:
        return f"{self.partner} / {self.label}" if self.label else self.partner

    @property
    def recipients(self) -> tuple[str, ...]:
        return tuple(contact for contact in self.contacts if contact not in self.bounced)

    @property
    def inbound(self) -> bool:
        return self.direction is Direction.INBOUND

    @property
    def can_log_in(self) -> bool:
        return bool(self.host and self.account) and not self.inbound


@dataclass(frozen=True, slots=True, kw_only=True)
class Rotation:
    """One replacement of one key. Next year's is another row."""

    id: int = 0
    connection_id: int
    reference: str
    opened_at: datetime
    deadline: date
    old_expires_on: date
    old_key: str | None = None
    older_keys: tuple[str, ...] = ()  # Never retired by earlier rotations, or mailed and dropped.
    new_key: str | None = None
    compromised: bool = False
    involved: tuple[str, ...] = ()  # Who started it by hand or vouched for it.

    adopted_as: Status | None = None  # The table's status for work begun before Relève.
    adoption_asked_at: datetime | None = None

    emailed_at: datetime | None = None
    emailed_to: tuple[str, ...] = ()
    chased_from: date | None = None  # Day zero of the reminder schedule.
    stage: int = 0  # The position in that schedule; an outage skips some.
    reminders: int = 0
    last_mail_at: datetime | None = None
    replied_at: datetime | None = None
    promised_for: date | None = None
    held_at: datetime | None = None
    single_key_at: datetime | None = None  # The partner cannot keep both keys.

    last_login: Login | None = None
    host_key: str | None = None  # Seen at a login, and not pinned yet.
    confirmed_at: datetime | None = None
    confirmation: Basis | None = None
    confirmed_by: str | None = None

    scheduled_for: datetime | None = None
    operation: Operation | None = None  # Handed to the target, and not known to be over.
    operation_since: datetime | None = None
    operation_by_hand: bool = False
    activated_at: datetime | None = None
    activation: Basis | None = None

    release_asked_at: datetime | None = None
    released_at: datetime | None = None  # The partner's side no longer has or uses the old key.
    release: Basis | None = None
    retired_at: datetime | None = None  # Nor does ours.

    escalated_at: datetime | None = None
    escalation: str | None = None
    closed_at: datetime | None = None
    cancelled: bool = False

    @property
    def status(self) -> Status:
        if self.activation:
            return Status.ACTIVATED
        if self.escalated_at:
            return Status.ESCALATED
        if self.confirmation:
            return Status.CONFIRMED
        if self.reminders or self.replied_at or self.adopted_as is Status.WAITING:
            return Status.WAITING
        if self.emailed_at or self.adopted_as is Status.EMAILED:
            return Status.EMAILED
        return Status.NEW

    @property
    def stopped(self) -> bool:
        return bool(self.escalated_at or self.held_at)

    @property
    def lacks_adopted_key(self) -> bool:
        return self.adopted_as is not None and self.new_key is None

    @property
    def former_keys(self) -> tuple[str, ...]:
        return (self.old_key, *self.older_keys) if self.old_key else self.older_keys


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    """A request for approval, bound to one rotation, one fingerprint and one target."""

    id: int = 0
    rotation_id: int
    fingerprint: str
    target: str
    host_key: str | None = None
    issued_at: datetime
    expires_at: datetime
    chased_at: datetime | None = None
    voided_at: datetime | None = None
    state: Approval = Approval.PENDING
    decided_at: datetime | None = None
    decided_by: str | None = None
    decided_through: str | None = None


@dataclass(frozen=True, slots=True)
class Destination:
    """Where a connection's key is activated."""

    name: str
    kind: str
    place: str = ""  # A path, a program or a URL.

    def __str__(self) -> str:
        kind = self.name if self.name == self.kind else f"{self.name} ({self.kind})"
        return f"{kind} {self.place}".strip()


@dataclass(frozen=True, slots=True)
class Case:
    """All that the rules know about one connection."""

    connection: Connection
    destination: Destination
    latest: Rotation | None = None
    request: Request | None = None  # The latest rotation's request, unless it was voided.
    questions: frozenset[str] = frozenset()  # The reasons of its open proposals.

    @property
    def open(self) -> Rotation | None:
        return self.latest if self.latest and not self.latest.closed_at else None

    @property
    def subject(self) -> Rotation | Connection:
        """What an event about this case is filed under."""
        return self.open or self.connection

    @property
    def shown(self) -> Rotation | None:
        """The rotation that the status, the dates and the counters describe."""
        return self.latest if self.latest and not self.latest.cancelled else None

    @property
    def status(self) -> Status:
        return self.shown.status if self.shown else Status.NEW

    @property
    def reminders(self) -> int:
        return self.shown.reminders if self.shown else 0

    @property
    def binding(self) -> str:
        """The target that an approval covers: the platform, and the login that it serves."""
        connection = self.connection
        login = f"{connection.account or ''}@{connection.host or ''}:{connection.port}"
        return f"{self.destination} for {connection.direction} {login}"

    @property
    def bound_request(self) -> Request | None:
        """The request, if it still names this key and this target."""
        request, rotation = self.request, self.latest
        if request and rotation and request.fingerprint == rotation.new_key:
            return request if request.target == self.binding else None
        return None

    @property
    def approved(self) -> bool:
        request = self.bound_request
        return request is not None and request.state is Approval.APPROVED

    @property
    def contested(self) -> bool:
        """A second key has arrived, and nobody has said yet which one is the partner's."""
        return "second_key" in self.questions

    @property
    def barred(self) -> frozenset[str]:
        """The people who may not approve this connection's next key."""
        rotation = self.open
        involved = rotation.involved if rotation and not rotation.activation else ()
        return frozenset((*involved, *self.connection.contact_replaced_by))
