"""The log of the model's runs, copied to a second table without what was read or answered."""

from itertools import batched
from typing import Any

from bot.faults import Rejected
from bot.store import marks, runs
from bot.store.database import Store
from bot.tables.airtable import BATCH, Base
from bot.tables.rows import Fault

_COPIED = "airtable_runs:"
_TEXT: dict[str, Any] = {"type": "singleLineText"}
_COUNT: dict[str, Any] = {"type": "number", "options": {"precision": 0}}
COLUMNS = {
    "id": _COUNT,
    **dict.fromkeys(("at", "trigger", "person", "prompt", "version", "model"), _TEXT),
    **dict.fromkeys(("decision", "action", "outcome"), _TEXT),
    **dict.fromkeys(("milliseconds", "input_tokens", "output_tokens"), _COUNT),
    "cost": {"type": "number", "options": {"precision": 6}},
}


async def copy(store: Store, base: Base, table: str | None, name: str) -> list[Fault]:
    """`table` is the id of the table called `name`, if the base has it."""
    if table is None:
        return [Fault("airtable.no_table", {"table": name})]
    mark = _COPIED + table
    new = await store.look(lambda work: runs.after(work.tx, marks.get(work.tx, mark) or 0))
    for batch in batched(new, BATCH):
        rows = [
            {column: getattr(run, column) for column in COLUMNS} | {"at": run.at.isoformat()}
            for run in batch
        ]
        try:
            await base.write(table, [{"fields": row} for row in rows], ["id"])
        except Rejected as error:
            return [Fault("airtable.write_refused", {"cause": str(error)}, name)]
        await store.run(lambda work, last: marks.put(work.tx, mark, last), batch[-1].id)
    return []
