"""What an action causes outside the database. Each is a row of the outbox until it is over."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from bot.rotation.actions import Action
from bot.rotation.logins import Cause
from bot.rotation.model import Operation
from bot.rotation.replies import Reply

Occasion = Literal["activation", "escalation"]

# What the team is told. The words are chosen at delivery, from the facts of that moment.


@dataclass(frozen=True)
class News:
    code: str  # A text under `locales/texts`.
    connection: int | None = None
    facts: dict[str, Any] = field(default_factory=dict)
    reply: Reply | None = None  # Quoted below the text.
    offers: tuple[Action, ...] = ()  # Likely next steps, as buttons.
    entries: tuple[int, int] | None = None  # Journal entries to list: after one, up to the other.
    kind: Literal["news"] = "news"


@dataclass(frozen=True)
class ApprovalCard:
    request: int
    kind: Literal["approval_card"] = "approval_card"


@dataclass(frozen=True)
class ProposalCard:
    proposal: int
    kind: Literal["proposal_card"] = "proposal_card"


@dataclass(frozen=True)
class Checklist:
    connection: int
    kind: Literal["checklist"] = "checklist"


@dataclass(frozen=True)
class Briefing:
    since: int  # The journal entry at which the last one stopped.
    remark: str = ""  # The model's words on what is unusual.
    kind: Literal["briefing"] = "briefing"


@dataclass(frozen=True)
class Invitation:
    connection: int
    occasion: Occasion
    uid: str
    sequence: int
    at: datetime
    cancelled: bool = False
    kind: Literal["invitation"] = "invitation"


@dataclass(frozen=True)
class Report:
    kind: Literal["report"] = "report"


Topic = Annotated[
    News | ApprovalCard | ProposalCard | Checklist | Briefing | Invitation | Report,
    Field(discriminator="kind"),
]

# Each lane is delivered by its own loop, so that one dead server holds up no other.
Lane = Literal["mail", "telegram", "keys", "logins", "targets", "briefing"]


@dataclass(frozen=True)
class TeamMail:
    person: str
    topic: Topic
    kind: Literal["team_mail"] = "team_mail"
    lane: ClassVar[Lane] = "mail"


@dataclass(frozen=True)
class TeamMessage:
    person: str
    topic: Topic
    mailed: bool = False  # It also goes by mail.
    kind: Literal["team_message"] = "team_message"
    lane: ClassVar[Lane] = "telegram"


@dataclass(frozen=True)
class PartnerMail:
    rotation: int
    template: str
    stage: int | None = None
    text: str = ""
    faults: tuple[str, ...] = ()
    kind: Literal["partner_mail"] = "partner_mail"
    lane: ClassVar[Lane] = "mail"


@dataclass(frozen=True)
class MakeKey:
    rotation: int
    kind: Literal["make_key"] = "make_key"
    lane: ClassVar[Lane] = "keys"


@dataclass(frozen=True)
class TryLogin:
    """Before activation, prove the new key. After it, prove that the old one is gone."""

    rotation: int
    cause: Cause
    stage: int | None = None
    reply: Reply | None = None
    asked_by: str | None = None
    kind: Literal["try_login"] = "try_login"
    lane: ClassVar[Lane] = "logins"


@dataclass(frozen=True)
class CheckActiveKey:
    connection: int
    asked_by: str | None = None
    kind: Literal["check_active_key"] = "check_active_key"
    lane: ClassVar[Lane] = "logins"


@dataclass(frozen=True)
class RunTarget:
    rotation: int
    operation: Operation
    kind: Literal["run_target"] = "run_target"
    lane: ClassVar[Lane] = "targets"


@dataclass(frozen=True)
class InspectTarget:
    """Inbound: which keys our server accepts, and whether the partner has used the new one."""

    connection: int
    cause: Cause = Cause.CHECK
    stage: int | None = None
    reply: Reply | None = None
    asked_by: str | None = None
    kind: Literal["inspect_target"] = "inspect_target"
    lane: ClassVar[Lane] = "targets"


@dataclass(frozen=True)
class Brief:
    """Queued by a scan, so that the briefing comes after the mails that it reports."""

    kind: Literal["brief"] = "brief"
    lane: ClassVar[Lane] = "briefing"


Effect = Annotated[
    TeamMail
    | TeamMessage
    | PartnerMail
    | MakeKey
    | TryLogin
    | CheckActiveKey
    | RunTarget
    | InspectTarget
    | Brief,
    Field(discriminator="kind"),
]
