"""A spreadsheet sent to the bot: previewed, then imported on its sender's click."""

import asyncio
from dataclasses import asdict
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_json, to_jsonable_python

from bot.agents.importing import import_sheet
from bot.faults import Refusal
from bot.handlers import leaks
from bot.handlers.turn import Turn
from bot.keys.files import MAX_BYTES as LARGEST_KEY_FILE
from bot.keys.halves import text_of
from bot.keys.public import PublicKey
from bot.locales.texts import Texts
from bot.rotation import details
from bot.rotation.people import Actor, Channel
from bot.rotation.progress import Progress
from bot.rotation.rights import check_operator
from bot.store import journal, marks
from bot.store.work import Work
from bot.tables import files
from bot.tables.files import Sheet
from bot.tables.rows import Row
from bot.views.message import Button, Message
from bot.views.table import Imported, report

_KEPT = "upload:"  # Each person's last file, as checked values.
_PROGRESS = TypeAdapter(Progress)
_MAX_SHOWN = 50


async def preview(turn: Turn) -> Message:
    store, actor = turn.store, turn.person.acting(Channel.TELEGRAM)
    check_operator(actor, None, store.settings.policy, store.now())
    data = await turn.download(files.MAX_BYTES)
    if halves := await asyncio.to_thread(_private_keys, data[:LARGEST_KEY_FILE]):
        await store.run(leaks.ban, turn.person, halves)
        await turn.say(turn.t("telegram.secret_removed"))
    sheet = await asyncio.to_thread(files.read, data, store.settings)
    return await store.run(lambda work: _offer(work.by(actor), turn.t, sheet))


def _private_keys(file: bytes) -> list[PublicKey | None]:
    return leaks.found_in(text_of(file))


def confirm(work: Work, t: Texts, actor: Actor, key: str) -> Message:
    work = work.by(actor)
    kept = marks.get(work.tx, _KEPT + actor.name)
    if kept is None or kept["key"] != key:
        raise Refusal("table.upload_gone")
    sheet = Sheet([_row(*row) for row in kept["rows"]], [], kept["ignored"])
    with work.tx.begin_nested() as attempt:
        imported = import_sheet(work, sheet)
        if _key(imported) == key:
            marks.remove(work.tx, _KEPT + actor.name)
            return report(t, imported, dry_run=False)
        attempt.rollback()
    return _offer(work, t, sheet)  # Things have changed: a click covers only what was shown.


def _offer(work: Work, t: Texts, sheet: Sheet) -> Message:
    imported = import_sheet(work, sheet, dry_run=True, limit=_MAX_SHOWN)
    shown = report(t, imported, dry_run=True, limit=_MAX_SHOWN)
    if not (imported.added or imported.changed):
        return shown
    key = _key(imported)
    rows = to_jsonable_python([(row.place, row.fields, row.progress) for row in sheet.rows])
    marks.put(
        work.tx, _KEPT + work.actor.name, {"key": key, "rows": rows, "ignored": sheet.ignored}
    )
    return Message(shown.title, shown.body, (Button(t("table.import"), f"/import {key}"),))


def _key(imported: Imported) -> str:
    changes = [(connection.id, fields) for connection, fields in imported.changed]
    return journal.digest(to_json((imported.added, changes)).decode())[:16]


def _row(place: int, fields: dict[str, Any], progress: dict[str, Any]) -> Row:
    return Row(place, details.read(fields) | asdict(_PROGRESS.validate_python(progress)), {})
