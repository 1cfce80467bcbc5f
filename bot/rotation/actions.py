"""Everything that can be asked of Relève, as values.

The CLI, a button, a command, the scheduler and a model tool all build these, and
`agents.perform` carries them out. `kind` is the stored name, and the word that `plan` prints.
"""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Literal

from bot.rotation.progress import Progress
from bot.rotation.replies import Reply


@dataclass(frozen=True)
class OnConnection:
    connection: int


# What an operator asks for.


@dataclass(frozen=True)
class Add:
    """`fields` are among `details.EDITABLE`, with JSON values."""

    fields: dict[str, Any]
    progress: Progress | None = None  # What its row in the table says was done before.
    kind: Literal["add"] = "add"


@dataclass(frozen=True)
class Set(OnConnection):
    fields: dict[str, Any]
    kind: Literal["set"] = "set"


@dataclass(frozen=True)
class Rotate(OnConnection):
    compromised: bool = False
    kind: Literal["rotate"] = "rotate"


@dataclass(frozen=True)
class Remind(OnConnection):
    stage: int | None = None  # Set by the schedule; None when a person asks.
    kind: Literal["remind"] = "remind"


@dataclass(frozen=True)
class Probe(OnConnection):
    kind: Literal["probe"] = "probe"


@dataclass(frozen=True)
class Confirm(OnConnection):
    """Vouch that the partner installed our key or, inbound, that `fingerprint` is theirs."""

    fingerprint: str | None = None
    kind: Literal["confirm"] = "confirm"


@dataclass(frozen=True)
class Hold(OnConnection):
    """Stop until resumed or, with the date that the partner promised, pause the reminders."""

    until: date | None = None
    kind: Literal["hold"] = "hold"


@dataclass(frozen=True)
class Resume(OnConnection):
    kind: Literal["resume"] = "resume"


@dataclass(frozen=True)
class Cancel(OnConnection):
    next_attempt_on: date
    kind: Literal["cancel"] = "cancel"


@dataclass(frozen=True)
class Note(OnConnection):
    text: str
    kind: Literal["note"] = "note"


@dataclass(frozen=True)
class Schedule(OnConnection):
    at: datetime
    kind: Literal["schedule"] = "schedule"


@dataclass(frozen=True)
class Done(OnConnection):
    """A person carried out the checklist."""

    operation: str | None = None  # A checklist's button answers for that checklist alone.
    kind: Literal["done"] = "done"


@dataclass(frozen=True)
class Rollback(OnConnection):
    kind: Literal["rollback"] = "rollback"


@dataclass(frozen=True)
class Retire(OnConnection):
    """Vouch that the partner removed the old key or, inbound, switched to the new one."""

    kind: Literal["retire"] = "retire"


@dataclass(frozen=True)
class Archive(OnConnection):
    """Always a proposal, whose click vouches that the keys which it lists were `removed`."""

    removed: tuple[str, ...] | None = None
    kind: Literal["archive"] = "archive"


@dataclass(frozen=True)
class Unarchive(OnConnection):
    kind: Literal["unarchive"] = "unarchive"


@dataclass(frozen=True)
class Restart(OnConnection):
    """Drop an adopted rotation, whose key we never saw, and begin again."""

    kind: Literal["restart"] = "restart"


@dataclass(frozen=True)
class TrustHostKey(OnConnection):
    """Accept a server's changed host key. The next approval shows it and pins it."""

    host_key: str
    kind: Literal["trust_host_key"] = "trust_host_key"


@dataclass(frozen=True)
class Write(OnConnection):
    """Mail the partner in the rotation's thread: a template, or a draft that a person read."""

    template: str
    text: str = ""
    kind: Literal["write"] = "write"


@dataclass(frozen=True)
class Tie(OnConnection):
    """An operator's word that a mail which names no rotation is about this one."""

    reply: Reply
    kind: Literal["tie"] = "tie"


@dataclass(frozen=True)
class Ban(OnConnection):
    """An operator's word that the private half of this key has leaked."""

    fingerprint: str
    kind: Literal["ban"] = "ban"


@dataclass(frozen=True)
class RotateAll:
    """Always a proposal, however few the partners."""

    compromised: bool = False
    kind: Literal["rotate_all"] = "rotate_all"


@dataclass(frozen=True)
class Scan:
    kind: Literal["scan"] = "scan"


@dataclass(frozen=True)
class Later:
    at: datetime
    action: Action
    kind: Literal["later"] = "later"


@dataclass(frozen=True)
class Unschedule:
    appointment: int
    kind: Literal["unschedule"] = "unschedule"


# Clicks.


@dataclass(frozen=True)
class Accept:
    proposal: int
    kind: Literal["accept"] = "accept"


@dataclass(frozen=True)
class Reject:
    proposal: int
    kind: Literal["reject"] = "reject"


@dataclass(frozen=True)
class Decide:
    request: int
    approve: bool
    kind: Literal["decide"] = "decide"


# What only the rules ask for. Each is carried out only while it is still due.


@dataclass(frozen=True)
class Due(OnConnection):
    kind: Literal[
        "start",
        "ask_contact",
        "ask_adoption",
        "make_key",
        "send",
        "escalate",
        "request_approval",
        "chase_approval",
        "activate",
        "ask_release",
        "retire_old_key",
        "check",
        "alert_expiry",
    ]


ConnectionAction = (
    Set
    | Rotate
    | Remind
    | Probe
    | Confirm
    | Hold
    | Resume
    | Cancel
    | Note
    | Schedule
    | Done
    | Rollback
    | Retire
    | Archive
    | Unarchive
    | Restart
    | TrustHostKey
    | Write
    | Tie
    | Ban
    | Due
)
Action = ConnectionAction | Add | RotateAll | Scan | Later | Unschedule | Accept | Reject | Decide


def mails_the_partner(action: Action) -> bool:
    if isinstance(action, Due):
        return action.kind in {"start", "make_key", "send", "ask_release"}
    return isinstance(action, Rotate | Remind | Restart | Write)
