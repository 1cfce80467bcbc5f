"""One Airtable base, through pyairtable: paced, timed, and never retried behind our back."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import requests
from pyairtable import Api
from pyairtable.formulas import EQ, OR, RECORD_ID

from bot.blocking_http import configured, on_a_thread
from bot.config import Settings
from bot.faults import Rejected, Unavailable

BATCH = 10
PAGE = 100
PER_SECOND = 4  # Of the 5 that the base's clients share.
PENALTY_SECONDS = 30.0
_TIMEOUT_SECONDS = 20
_STALE_OFFSET = "LIST_RECORDS_ITERATOR_NOT_AVAILABLE"

Json = dict[str, Any]


class Down(Unavailable):
    """`reason` names a text under `airtable.`, which gives the remedy."""

    def __init__(self, reason: str, cause: str) -> None:
        super().__init__(cause)
        self.reason = reason


@dataclass(frozen=True, slots=True)
class Record:
    id: str
    cells: Json  # By field id. Airtable leaves the empty ones out.


Trim = Callable[[Record], Record]


class Base:
    def __init__(self, settings: Settings, per_second: int = PER_SECOND) -> None:
        assert settings.airtable
        section = settings.airtable
        self.calls = 0
        self._answered: deque[float] = deque(maxlen=per_second)
        # The library's own retries send a create again after a timeout.
        self._api = Api(
            section.token.get_secret_value(),
            retry_strategy=None,
            endpoint_url=section.api_url,
        )
        self._base = self._api.base(section.base_id)
        configured(self._api.session, settings.network, _TIMEOUT_SECONDS)

    async def tables(self) -> list[Json]:
        tables: list[Json] = (await self._call("GET", self._base.urls.tables))["tables"]
        return tables

    async def create_table(self, name: str, fields: Sequence[Json]) -> None:
        await self._call("POST", self._base.urls.tables, json={"name": name, "fields": fields})

    async def create_field(self, table: str, field: Json) -> None:
        await self._call("POST", self._base.table(table).urls.fields, json=field)

    async def records(
        self, table: str, only: Sequence[str] = (), trim: Trim = lambda record: record
    ) -> list[Record]:
        """Once there are more than a page of them, records are trimmed as they come."""
        options: Json = {"use_field_ids": True}
        if only:
            options["formula"] = str(OR(*(EQ(RECORD_ID(), record) for record in only)))
        try:
            return await self._pages(table, options, trim)
        except Rejected as error:
            if _STALE_OFFSET not in str(error):
                raise
            return await self._pages(table, options, trim)

    async def _pages(self, table: str, options: Json, trim: Trim) -> list[Record]:
        found: dict[str, Record] = {}
        while True:
            page = await self._call("GET", self._base.table(table).urls.records, options=options)
            large = len(found) > PAGE
            found |= {record.id: trim(record) if large else record for record in _records(page)}
            if not page.get("offset"):
                return list(found.values())
            options = options | {"offset": page["offset"]}

    async def write(self, table: str, batch: list[Json], keys: Sequence[str] = ()) -> list[Record]:
        """Update records that have an id. Create the others, unless one has the same `keys`."""
        body: Json = {"records": batch, "returnFieldsByFieldId": True}
        if keys:
            body["performUpsert"] = {"fieldsToMergeOn": keys}
        method = "PATCH" if keys or "id" in batch[0] else "POST"
        return _records(await self._call(method, self._base.table(table).urls.records, json=body))

    async def cool_down(self) -> None:
        """Wait out the second of our last calls, which the next process cannot know about."""
        if self._answered:
            await asyncio.sleep(self._answered[-1] + 1 - time.monotonic())

    def close(self) -> None:
        self._api.session.close()

    async def _call(self, method: str, url: str, **request: Any) -> Json:
        if len(self._answered) == self._answered.maxlen:
            await asyncio.sleep(self._answered[0] + 1 - time.monotonic())
        self.calls += 1
        try:
            answer: Json = await on_a_thread(lambda: self._api.request(method, url, **request))
            return answer
        except requests.HTTPError as error:
            assert error.response is not None
            raise _fault(error.response) from None
        except requests.RequestException as error:
            raise Down("unreachable", f"no usable answer ({type(error).__name__})") from None
        finally:
            self._answered.append(time.monotonic())


def _records(answer: Json) -> list[Record]:
    return [Record(record["id"], record["fields"]) for record in answer["records"]]


def _fault(response: requests.Response) -> Exception:
    status = response.status_code
    cause = f"HTTP {status} {' '.join(response.text.split())[:300]}"
    if status == 422:
        return Rejected(cause)
    if status == 429 and "BILLING_LIMIT" in cause:
        return Down("month_spent", "the plan's API calls for this month are used up")
    reasons = {401: "bad_token", 403: "forbidden", 404: "forbidden", 429: "too_fast"}
    return Down(reasons.get(status, "unreachable"), cause)
