"""Making the base ready, and checking that it still is."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any

from bot.config import Settings
from bot.faults import Refusal, Rejected
from bot.rotation.model import Status
from bot.rotation.people import Actor
from bot.rotation.rights import check_operator
from bot.store import links
from bot.store.database import Store
from bot.store.work import Work
from bot.sync import mirror, snapshot
from bot.tables import layout as layouts
from bot.tables.airtable import Base, Down, Json
from bot.tables.columns import FIELDS
from bot.tables.layout import Layout
from bot.tables.rows import Fault

# The others are read where a team adds them.
STANDARD = tuple(name for name in FIELDS if name not in ("algorithm", "window", "freeze"))


@dataclass(frozen=True, slots=True)
class Lack:
    name: str
    table: str | None  # Its id; None if the whole table is to be made.
    columns: list[Json]


@asynccontextmanager
async def opened(settings: Settings) -> AsyncIterator[Base]:
    """For a command, whose author wants the remedy and not a retry."""
    if settings.airtable is None:
        raise Refusal("airtable.not_set")
    base = Base(settings)
    try:
        yield base
    except Down as down:
        raise Refusal(f"airtable.{down.reason}", cause=str(down)) from None
    except Rejected as error:
        raise Refusal("airtable.write_refused", cause=str(error)) from None
    finally:
        base.close()
        await base.cool_down()


def _accepted(tables: list[Json], earlier: Layout | None, settings: Settings) -> Layout | None:
    """The table as it is now: deleted columns are forgotten, and new types taken if they suit."""
    layout = layouts.follow(tables, earlier, settings)
    if layout is None:
        return None
    present = layouts.columns_of(layouts.find(tables, layout.table) or {})
    now = {name: present[was.id] for name, was in layout.followed.items() if was.id in present}
    suitable = {name: column for name, column in now.items() if column.suits(name)}
    return layouts.follow(tables, replace(layout, followed=suitable), settings)


def _lacks(tables: list[Json], layout: Layout | None, settings: Settings) -> list[Lack]:
    assert settings.airtable
    names = layout.lacks(STANDARD) if layout else STANDARD
    wanted = [layouts.definition(name, settings) for name in names]
    found = [Lack(settings.airtable.table, layout.table if layout else None, wanted)]
    if name := settings.airtable.runs_table:
        runs: dict[str, Any] = layouts.find(tables, name) or {"id": None, "fields": []}
        there = {column["name"] for column in runs["fields"]}
        wanted = [{"name": n, **kind} for n, kind in mirror.COLUMNS.items() if n not in there]
        found.append(Lack(name, runs["id"], wanted))
    return [lack for lack in found if lack.columns]


async def prepare(
    store: Store, base: Base, actor: Actor, agreed: Callable[[Layout | None, list[Lack]], bool]
) -> Layout | None:
    """Add what the base lacks, if that is `agreed` to once shown."""
    settings, tables = store.settings, await base.tables()
    check_operator(actor, None, settings.policy, store.now())
    layout = _accepted(tables, await store.look(snapshot.known_layout), settings)
    if not agreed(layout, lacking := _lacks(tables, layout, settings)):
        return None
    for lack in lacking:
        if lack.table is None:
            await base.create_table(lack.name, lack.columns)
        else:
            for column in lack.columns:
                await base.create_field(lack.table, column)
    ready = _accepted(await base.tables(), layout, settings)
    assert ready
    await store.run(lambda work: _finish(work.by(actor), ready))
    return ready


def _finish(work: Work, layout: Layout) -> None:
    """Deleted rows are forgotten, so that the next sync makes them again."""
    snapshot.keep_layout(work, layout)
    links.remove(work.tx, [link.record for link in links.each(work.tx) if link.gone])
    work.record("airtable.set_up")


def faults(layout: Layout, settings: Settings) -> list[Fault]:
    found = layout.faults(settings)
    if column := layout.columns.get("status"):
        for status in Status:
            try:
                column.cell("status", status, settings)
            except Refusal as refusal:
                found.append(Fault.of(refusal, None, column.name))
    return found


async def check(settings: Settings, earlier: Layout | None = None) -> list[Refusal]:
    """For `releve doctor`. `earlier` is `snapshot.known_layout`: it finds renamed columns."""
    async with opened(settings) as base:
        assert settings.airtable
        tables = await base.tables()
        if (layout := layouts.follow(tables, earlier, settings)) is None:
            raise Refusal("airtable.no_table", table=settings.airtable.table)
        await base.records(layout.table, ["rec00000000000000"])  # Rows take another scope.
    found = [Refusal("table.fault", fault=fault) for fault in faults(layout, settings)]
    if (name := settings.airtable.runs_table) and not layouts.find(tables, name):
        found.append(Refusal("airtable.no_table", table=name))
    return found
