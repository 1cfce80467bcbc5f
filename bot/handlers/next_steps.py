"""The buttons for what a person is likely to want next about one connection."""

from bot.handlers import naming
from bot.locales.texts import Texts
from bot.rotation import actions as do
from bot.rotation.model import Case, Protocol
from bot.rotation.waits import wait_of
from bot.store.work import Work
from bot.views.message import Button


def show(label: str, command: str, case: Case) -> Button:
    return Button(label, f"/{command} {naming.quoted(case.connection.name)}")


def next_steps(work: Work, t: Texts, case: Case) -> list[Button]:
    connection, number = case.connection, case.connection.id
    wait = wait_of(case, work.policy, work.now)
    probe = [do.Probe(number)] if connection.can_log_in else []
    likely: list[do.Action] = []
    match wait and wait.reason.removesuffix("_late"):
        case _ if connection.archived_at:
            likely = [do.Unarchive(number)]
        case "approval":
            return [show(t("telegram.approval"), "approvals", case)]
        case str(reason) if reason.startswith("manual_"):
            return [show(t("telegram.checklist"), "checklist", case)]
        case "partner":
            likely = [do.Remind(number), *probe, do.Confirm(number), do.Hold(number)]
        case "release":
            likely = [do.Remind(number), *probe, do.Retire(number)]
        case "escalated" | "held":
            likely = [do.Resume(number)]
        case "window":
            likely = [do.Hold(number)]
        case "needs_key":
            likely = [do.Restart(number)]
        case _ if not case.open and connection.protocol is Protocol.SFTP and connection.recipients:
            likely = [do.Rotate(number), *(probe if connection.active_key else [])]
    return [Button(t(f"button.{action.kind}"), action) for action in likely]
