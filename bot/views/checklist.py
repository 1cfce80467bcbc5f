"""What a person does on a platform that Relève cannot drive."""

from bot.config import ManualTarget
from bot.locales.texts import Texts
from bot.rotation.actions import Done
from bot.rotation.model import Case
from bot.store import keyring
from bot.store.work import Work
from bot.views import actions
from bot.views.message import Message


def checklist(work: Work, t: Texts, case: Case) -> Message | None:
    connection, rotation = case.connection, case.open
    if rotation is None or rotation.operation is None or not rotation.operation_by_hand:
        return None
    if not rotation.activation and (rotation.stopped or not case.approved):
        return None
    target = work.settings.target_named(case.destination.name)
    platform = target.platform if isinstance(target, ManualTarget) else None
    new_key = keyring.find(work.tx, rotation.new_key)
    old_key = keyring.find(work.tx, rotation.old_key)
    file = f"{rotation.reference}.key"
    export = actions.command("key", "export", connection.name, "--output", file)
    body = t(
        f"checklist.{connection.direction}_{rotation.operation}",
        connection=connection,
        rotation=rotation,
        request=case.request,
        platform=platform or t("checklist.platform"),
        new_key=new_key,
        old_key=old_key,
        file=file,
        export=export,
        done=actions.command("done", connection.name),
        hold=actions.command("hold", connection.name),
    )
    title = t(f"checklist.title_{rotation.operation}", name=connection.name, test=connection.test)
    return Message(title, body, (actions.button(work, t, Done(connection.id, rotation.operation)),))
