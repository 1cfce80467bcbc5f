"""Carrying out the steps that the rules find due, each by the agent whose job it is."""

from bot.agents import approval, calendar, communication, lifecycle
from bot.agents.technical import activation, custody, proof
from bot.rotation.actions import Due, Remind
from bot.rotation.logins import Cause
from bot.rotation.model import Case, Operation, Rotation
from bot.rotation.people import DAEMON
from bot.rotation.steps import next_step
from bot.store import connections
from bot.store.work import Work


def advance(work: Work, connection: int) -> None:
    """Take the steps that do not wait for the scan. Called after every change to a connection."""
    work, taken = work.by(DAEMON), None
    while True:
        case = work.case(connection)
        step = next_step(case, work.policy, work.now)
        # A step that only queues an effect stays due until that effect is over.
        if step is None or step.daily or step == taken:
            break
        take(work, case, step.action)
        taken = step
    calendar.keep_invitations(work, case)


def take(work: Work, case: Case, action: Due | Remind) -> None:
    work, connection = work.by(DAEMON), case.connection
    match action.kind:
        case "start":
            lifecycle.start(work, case)
        case "ask_contact":
            communication.ask_contact(work, connection)
        case "check":
            proof.order_check(work, connection)
        case "alert_expiry":
            connections.change(work.tx, connection, expiry_alerted_on=work.today)
            facts = {"expires_on": connection.expires_on, "protocol": connection.protocol}
            work.record(
                "expiry_alert", connection, expired=connection.expires_on < work.today, **facts
            )
        case _:
            _move_rotation(work, case, action)


def remind(work: Work, case: Case, rotation: Rotation, stage: int | None) -> None:
    """Proof comes first: a key that works needs no reminder."""
    if not proof.order(work, case, rotation, Cause.REMINDER, stage=stage):
        communication.remind(work, rotation, stage)


def _move_rotation(work: Work, case: Case, action: Due | Remind) -> None:
    rotation = lifecycle.in_progress(case)
    match action:
        case Remind(stage=stage):
            remind(work, case, rotation, stage)
        case Due(kind="ask_adoption"):
            custody.ask_adoption(work, rotation)
        case Due(kind="make_key"):
            custody.order_key(work, rotation)
        case Due(kind="send"):
            communication.send(work, rotation, "first")
        case Due(kind="escalate"):
            lifecycle.escalate(work, rotation, "partner_silent")
        case Due(kind="request_approval"):
            approval.request(work, case, rotation)
        case Due(kind="chase_approval"):
            approval.chase(work, case, rotation)
        case Due(kind="activate"):
            activation.begin(work, case, rotation, Operation.INSTALL)
        case Due(kind="ask_release") if rotation.compromised:
            communication.remind(work, rotation, 0)
        case Due(kind="ask_release"):
            remind(work, case, rotation, 0)
        case Due(kind="retire_old_key"):
            activation.begin(work, case, rotation, Operation.RETIRE)
