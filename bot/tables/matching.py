"""Which connection a row stands for. One row is one connection, named partner plus label."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from bot.rotation.details import MAX_NAME
from bot.rotation.model import Connection
from bot.rotation.names import fold
from bot.tables.rows import Fault, Row

_TRAITS = ("protocol", "direction", "account", "host", "port")


@dataclass(frozen=True, slots=True)
class Match:
    row: Row
    known: Connection | None = None  # None for a new connection.
    label: str = ""  # A new connection's, made up if its row has none and needs one.
    fault: Fault | None = None

    @property
    def fields(self) -> dict[str, Any]:
        """The row's filled cells. A known connection keeps the spelling of its name."""
        known = self.known
        name = {"partner": known.partner, "label": known.label} if known else {"label": self.label}
        return self.row.fields | name


def match(
    rows: Sequence[Row], known: Iterable[Connection], taken: Container[object] = ()
) -> list[Match]:
    """Every row names a partner. The `taken` connections have a row elsewhere."""
    by_name: dict[str, Connection] = {}
    siblings: defaultdict[str, list[Connection]] = defaultdict(list)
    for connection in known:
        by_name[fold(connection.name)] = connection
        siblings[fold(connection.partner)].append(connection)
    groups: defaultdict[str, list[Row]] = defaultdict(list)
    for row in rows:
        groups[_name(row, row.values.get("label", ""))].append(row)
    labelled = {by_name[n].id for n in groups if n in by_name and by_name[n].label}
    matches = []
    for name, group in groups.items():
        exact = by_name.get(name)
        family = [c for c in siblings.get(name, ()) if c.id not in labelled]
        alone = len(group) == 1 and family in ([], [exact]) and not (exact and exact.id in taken)
        if alone or any("label" in row.values for row in group):
            matches += [Match(row, exact, row.values.get("label", "")) for row in group]
        else:
            matches += _by_traits(group, family, taken)
    return list(_each_once(matches, by_name, taken))


def _name(row: Row, label: str) -> str:
    return fold(f"{row.values['partner']} {label}")


def _traits(one: Row | Connection) -> tuple[object, ...]:
    if isinstance(one, Connection):
        return tuple(getattr(one, trait) for trait in _TRAITS)
    defaults = Connection.__dataclass_fields__
    return tuple(one.values.get(trait, defaults[trait].default) for trait in _TRAITS)


def _agrees(one: tuple[object, ...], other: tuple[object, ...]) -> bool:
    """A host or an account that only one side has yet is no difference."""
    return all(a == b or None in (a, b) for a, b in zip(one, other, strict=True))


def _by_traits(
    group: list[Row], family: list[Connection], taken: Container[object]
) -> Iterator[Match]:
    """One partner's rows without labels."""
    alike = {_traits(connection): connection for connection in family}
    given = {_traits(row) for row in group}
    unclaimed = [c for c in family if c.id not in taken and _traits(c) not in given]
    orphans = [c for c in unclaimed if not any(_agrees(t, _traits(c)) for t in given)]
    varied = [len(set(values)) > 1 for values in zip(*given, *alike, strict=True)]
    for row in group:
        traits = _traits(row)
        if traits in alike:
            yield Match(row, alike[traits])
        elif len(possible := [c for c in unclaimed if _agrees(traits, _traits(c))]) == 1:
            yield Match(row, possible[0])
        elif names := [connection.name for connection in (possible or orphans)[:5]]:
            yield Match(row, fault=Fault("table.which_connection", {"names": names}, row.place))
        else:
            words = (str(t) for t, differs in zip(traits, varied, strict=True) if t and differs)
            yield Match(row, label=" ".join(words)[:MAX_NAME])


def _each_once(
    matches: Iterable[Match], by_name: dict[str, Connection], taken: Container[object]
) -> Iterator[Match]:
    first: dict[str, Row] = {}
    for one in matches:
        name = fold(one.known.name) if one.known else _name(one.row, one.label)
        earlier = one.row if one.fault else first.setdefault(name, one.row)
        holder = by_name.get(name)
        if earlier is not one.row:
            fault = Fault("table.same_connection", {"other": earlier.place}, one.row.place)
            yield Match(one.row, fault=fault)
        elif holder and not one.fault and (holder is not one.known or holder.id in taken):
            fault = Fault("table.same_connection", {"other": holder.name}, one.row.place)
            yield Match(one.row, fault=fault)
        else:
            yield one
