"""What a person does on a platform that Relève cannot drive."""

from bot.config import ManualTarget
from bot.locales.texts import Texts
from bot.rotation.actions import Done
from bot.rotation.model import Case, Operation
from bot.store import keyring
from bot.store.work import Work
from bot.views import actions
from bot.views.message import Message


def checklist(work: Work, t: Texts, case: Case, *, by_mail: bool = False) -> Message | None:
    connection, rotation = case.connection, case.open
    if rotation is None or rotation.operation is None or not rotation.operation_by_hand:
        return None
    if not rotation.activation and (rotation.stopped or not case.approved):
        return None
    target = work.settings.target_named(case.destination.name)
    platform = target.platform if isinstance(target, ManualTarget) else None
    new_key = keyring.find(work.tx, rotation.new_key)
    old_key = keyring.find(work.tx, rotation.old_key)
    previous = ["--previous"] if rotation.operation is Operation.ROLLBACK else []
    file = f"{'before-' if previous else ''}{rotation.reference}.key"
    # Through a pipe, since under sudo the service's user cannot write in an operator's folder.
    export = actions.command("key", "export", connection.name, *previous, "--output", "-")
    body = t(
        f"checklist.{connection.direction}_{rotation.operation}",
        connection=connection,
        rotation=rotation,
        request=case.request,
        platform=platform or t("checklist.platform"),
        new_key=new_key,
        old_key=old_key,
        file=file,
        export=f"(umask 077; {export} > {file})",
        by_mail=by_mail,
        hold=actions.command("hold", connection.name) if by_mail else f"/hold {connection.name}",
    )
    title = t(f"checklist.title_{rotation.operation}", name=connection.name, test=connection.test)
    done = actions.button(work, t, Done(connection.id, rotation.operation))
    return Message(title, body, () if by_mail else (done,))
