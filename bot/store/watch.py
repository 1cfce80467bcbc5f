"""Following many cases without reading them all again for each question."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import date, datetime
from threading import Lock

from bot.rotation.model import Case
from bot.rotation.waits import Wait, stands_until, wait_of
from bot.store import connections, journal
from bot.store.work import Work

_FEW = 8  # Up to here, cases are quicker to read one by one.


class Watch[T](ABC):
    """Cases are read once a day. In between, one is read again when the journal names it, as it
    does with every change of state, or when its wait has run out."""

    def __init__(self) -> None:
        self._kept: dict[int, T] = {}
        self._until: dict[int, datetime] = {}
        self._day, self._head = date.min, 0
        self._lock = Lock()

    @abstractmethod
    def among(self, work: Work) -> list[int]:
        """At least the connections that `keep` would keep today."""

    @abstractmethod
    def keep(self, work: Work, case: Case, wait: Wait | None) -> T | None:
        """What to remember of this case, if anything."""

    def read(self, work: Work) -> list[T]:
        with self._lock:
            head = journal.head(work.tx).seq
            if work.today != self._day:
                self._kept, self._until, stale = {}, {}, set(self.among(work))
            else:
                stale = journal.concerned(work.tx, self._head)
                stale.update(number for number, until in self._until.items() if until <= work.now)
            for case in _cases(work, stale):
                self._note(work, case)
            self._day, self._head = work.today, head
            return list(self._kept.values())

    def _note(self, work: Work, case: Case) -> None:
        number, wait = case.connection.id, wait_of(case, work.policy, work.now)
        self._kept.pop(number, None)
        self._until.pop(number, None)
        if case.connection.archived_at:
            return
        if (value := self.keep(work, case, wait)) is not None:
            self._kept[number] = value
        if wait and (until := stands_until(case, wait, work.now)):
            self._until[number] = until


def _cases(work: Work, numbers: set[int]) -> Iterator[Case]:
    if len(numbers) <= _FEW:
        yield from map(work.case, numbers)
    else:
        for batch in connections.in_batches(numbers):
            yield from work.cases(batch)
