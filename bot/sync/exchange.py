"""One exchange with Airtable: read, merge, write."""

import asyncio
from collections.abc import Collection, Sequence
from datetime import date, timedelta
from functools import partial
from itertools import batched, groupby
from typing import Any

from bot.faults import Refusal, Rejected
from bot.store import links
from bot.store.database import Store
from bot.sync import allowance, merge, mirror, notes, push, snapshot
from bot.sync.push import Write
from bot.tables import layout as layouts
from bot.tables.airtable import BATCH, PAGE, Base, Down, Record
from bot.tables.layout import Layout
from bot.tables.rows import Fault
from bot.views.message import texts_for

_COLUMNS_EVERY = timedelta(days=7)


class Exchange:
    def __init__(self, store: Store, base: Base) -> None:
        assert store.settings.airtable
        self._store = store
        self._base = base
        self._section = store.settings.airtable
        self._layout: Layout | None = None
        self._layout_read = date.min
        self._runs_table: str | None = None
        self._digests: dict[str, int] = {}
        self._refused: dict[int, tuple[date, Fault]] = {}  # By connection; tried once a day.
        self._counted = 0
        self.pages = 1
        self.faults: list[Fault] = []

    def forget_columns(self) -> None:
        self._layout = None

    async def run(self, only: Collection[int] | None = None, *, write: bool = True) -> set[int]:
        """Returns the connections whose rows are still to be written."""
        try:
            return await self._run(only, PAGE if write else 0)
        except Rejected as error:
            raise Down("unreachable", str(error)) from None
        finally:
            calls, self._counted = self._base.calls - self._counted, self._base.calls
            await self._store.run(allowance.spend, calls)

    async def has_spare(self) -> bool:
        return await self._store.look(allowance.has_spare, self.pages)

    async def catch_up(self) -> None:
        for behind in batched(await self.run(), PAGE):
            await self.run(behind)

    async def _run(self, only: Collection[int] | None, room: int) -> set[int]:
        store, today = self._store, self._store.now().date()
        layout, records = await self._read(only)
        taken = await asyncio.to_thread(snapshot.take, layout, records, store.settings)
        if taken.layout != layout:
            self._layout = taken.layout
            await store.run(snapshot.keep_layout, taken.layout)
        self._refused = {n: refused for n, refused in self._refused.items() if refused[0] == today}
        # A large table comes without our notes, so its rows are read again to be written.
        at_once = room if only is not None or self.pages == 1 else 0
        merged = await store.run(merge.merge, taken, only, set(self._refused), at_once)

        def kind(write: Write) -> tuple[bool, tuple[str, ...]]:
            return write.record is None, write.keys

        for _, alike in groupby(sorted(merged.writes, key=kind), kind):
            for writes in batched(alike, BATCH):
                await self._write(layout, writes)
        if only is None and room:
            faults = merged.faults + [fault for _, fault in self._refused.values()]
            self.faults = list({repr(fault): fault for fault in faults}.values())
            if (name := self._section.runs_table) and await self.has_spare():
                self.faults += await mirror.copy(store, self._base, self._runs_table, name)
            await store.run(merge.alert, self.faults)
        return merged.behind

    async def _read(self, only: Collection[int] | None) -> tuple[Layout, list[Record]]:
        recent = self._store.now().date() - self._layout_read < _COLUMNS_EVERY
        known = self._layout if recent else None
        layout = known or await self._read_columns()
        if only is None:
            records = await self._base.records(layout.table, trim=partial(_trimmed, layout))
            self.pages = max(-(-len(records) // PAGE), 1)
        else:
            linked = await self._store.look(lambda work: links.read(work.tx, only))
            wanted = [link.record for link in linked]
            records = await self._base.records(layout.table, wanted) if wanted else []
        # A deleted or retyped column looks like edited cells; only the schema tells them apart.
        digests = await asyncio.to_thread(_digests, records, layout)
        if known and not digests.items() <= self._digests.items():
            table, layout = layout.table, await self._read_columns()
            if layout.table != table:
                return await self._read(only)
            digests = await asyncio.to_thread(_digests, records, layout)
        self._digests |= digests
        return layout, records

    async def _read_columns(self) -> Layout:
        store, self._layout = self._store, None
        tables = await self._base.tables()
        try:
            layout = layouts.follow(tables, await store.look(snapshot.known_layout), store.settings)
            if layout is None:
                raise Refusal("airtable.no_table", table=self._section.table)
        except Refusal as refusal:
            raise Down("unusable", texts_for(store.settings).refusal(refusal)) from None
        await store.run(snapshot.keep_layout, layout)
        runs = layouts.find(tables, self._runs_table or "", self._section.runs_table or "")
        self._runs_table = runs["id"] if runs else None
        self._layout, self._layout_read = layout, store.now().date()
        return layout

    async def _write(self, layout: Layout, batch: Sequence[Write]) -> None:
        body = [{"fields": w.cells} | ({"id": w.record} if w.record else {}) for w in batch]
        try:
            records = await self._base.write(layout.table, body, batch[0].keys)
        except Rejected as error:  # One bad row fails its whole batch.
            self.forget_columns()
            if len(batch) == 1:
                fault = Fault("airtable.write_refused", {"cause": str(error)}, batch[0].name)
                self._refused[batch[0].connection] = (self._store.now().date(), fault)
            else:
                for write in batch:
                    await self._write(layout, [write])
            return
        self._digests |= _digests(records, layout)
        done = [(write, record.id) for write, record in zip(batch, records, strict=True)]
        await self._store.run(push.written, done)


def _trimmed(layout: Layout, record: Record) -> Record:
    """Without our dated lines, which after some years are most of the table."""
    column = layout.columns.get("notes")
    if column is None or not isinstance(cell := record.cells.get(column.id), str):
        return record
    return Record(record.id, record.cells | {column.id: notes.typed(cell)})


def _digests(records: Sequence[Record], layout: Layout) -> dict[str, int]:
    """Of the cells that we follow, and of which columns we have never heard of."""
    followed, known = [column.id for column in layout.followed.values()], layout.ids

    def digest(cells: dict[str, Any]) -> int:
        return hash(repr(([*map(cells.get, followed)], sorted(cells.keys() - known))))

    return {record.id: digest(_trimmed(layout, record).cells) for record in records}
