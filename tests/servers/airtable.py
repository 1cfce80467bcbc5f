"""Airtable's web API on loopback, with its documented limits and faults.

    with Airtable() as airtable:
        table = airtable.original()  # Or `releve airtable setup` creates one.
        settings = {"airtable": airtable.settings}

It runs on threads, so it serves a test's own event loop and a subprocess alike.
"""

import contextlib
import itertools
import json
import re
import threading
import time
from collections import deque
from datetime import date, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

TOKEN, BASE = "pat-test-token", "appTest0000000000"
STATUSES = ["Nouveau", "Email envoyé", "En attente", "Confirmé partenaire", "Activé", "Escalade"]
ORIGINAL = {
    "Partenaire": "singleLineText",
    "#": "autoNumber",
    "Date expiration": "date",
    "Statut": [*STATUSES, "Actif"],
    "Date email envoyé": "date",
    "Date confirmation": "date",
    "Date activation B2Bi": "date",
    "Nombre relances": "number",
    "Notes échange": "multilineText",
}
_numbers = itertools.count(1)


def _new_id(prefix):
    return f"{prefix}{next(_numbers):014}"


class Error(Exception):
    def __init__(self, status, kind, message=""):
        error = {"error": kind, "message": message}
        plural = status == 429
        self.status = status
        self.body = {"errors": [error]} if plural else {"error": {"type": kind, "message": message}}


def _not_found():
    return Error(403, "INVALID_PERMISSIONS_OR_MODEL_NOT_FOUND", "Invalid permissions, or not found")


class Table:
    """What people do in the browser, by column name, and what the API does, by name or id."""

    def __init__(self, name):
        self.id, self.name = _new_id("tbl"), name
        self.fields = []
        self.records = {}  # Record id to cells by field id.

    def add_column(self, name, kind, options=None):
        """A list for `kind` makes a single select."""
        if isinstance(kind, list):
            kind, options = "singleSelect", {"choices": [{"name": choice} for choice in kind]}
        if any(field["name"].lower() == name.lower() for field in self.fields):
            raise Error(422, "DUPLICATE_OR_EMPTY_FIELD_NAME")
        field = {"id": _new_id("fld"), "name": name, "type": kind}
        if options:
            field["options"] = options
            for choice in options.get("choices", ()):
                choice["id"] = _new_id("sel")
        self.fields.append(field)
        return field

    def column(self, name):
        for field in self.fields:
            if name in (field["id"], field["name"]):
                return field
        raise Error(422, "UNKNOWN_FIELD_NAME", f'Unknown field name: "{name}"')

    def retype(self, name, kind):
        """What does not convert is lost, as in the browser."""
        field = self.column(name)
        field["type"] = kind
        for cells in self.records.values():
            cells.pop(field["id"], None)

    def drop_column(self, name):
        self.retype(name, None)
        self.fields.remove(self.column(name))

    def add(self, cells):
        self.records[record := _new_id("rec")] = {}
        self.put(record, cells)
        return record

    def put(self, record, cells):
        typed = {self.column(name)["id"]: value for name, value in cells.items()}
        merged = self.records[record] | typed
        self.records[record] = {
            key: value
            for key, value in merged.items()
            if value not in (None, "") and value is not False
        }

    def find(self, partner):
        [record] = [
            r for r, row in self.records.items() if row.get(self.fields[0]["id"]) == partner
        ]
        return record

    def edit(self, partner, cells):
        self.put(self.find(partner), cells)

    def row(self, partner):
        return self.shown(self.find(partner), by_id=False)["fields"]

    @property
    def rows(self):
        return [self.shown(record, by_id=False)["fields"] for record in self.records]

    def shown(self, record, by_id):
        cells = self.records[record]
        key = "id" if by_id else "name"
        fields = {f[key]: cells[f["id"]] for f in self.fields if f["id"] in cells}
        return {"id": record, "createdTime": "2027-01-01T00:00:00.000Z", "fields": fields}

    def check(self, cells):
        for name, value in cells.items():
            field = self.column(name)
            if not _fits(field, value):
                select = field["type"] == "singleSelect"
                kind = "INVALID_MULTIPLE_CHOICE_OPTIONS" if select else "INVALID_VALUE_FOR_COLUMN"
                raise Error(422, kind, f'Field "{field["name"]}" cannot accept the provided value')

    @property
    def schema(self):
        primary = {"primaryFieldId": self.fields[0]["id"], "views": []}
        return {"id": self.id, "name": self.name, "fields": self.fields, **primary}


def _fits(field, value):
    kind = field["type"]
    if kind in ("formula", "autoNumber", "rollup", "multipleLookupValues"):
        return False
    if value is None:
        return True
    if kind == "singleSelect":
        return value in [choice["name"] for choice in field["options"]["choices"]]
    if kind in ("date", "dateTime"):
        with contextlib.suppress(TypeError, ValueError):
            return bool((date if kind == "date" else datetime).fromisoformat(value))
        return False
    wanted = {"number": (int, float), "checkbox": (bool,)}.get(kind, (str,))
    return type(value) in wanted and len(str(value)) <= 100_000


class Airtable:
    def __init__(self, *, rate_limited=True):
        self.tables = []
        self.calls = []  # (method, path) of each request.
        self.down = False  # Answers 503.
        self.monthly_cap = None
        self.penalties = 0
        self.penalty_seconds = 30
        self.stale_offsets = 0  # How many of the next requests for a later page fail.
        self.lost_answers = 0  # How many of the next writes are applied and never answered.
        self.locked = set()  # Records that refuse every write.
        self.answering = threading.Event()  # Clear it, and requests hang.
        self.answering.set()
        self._rate_limited = rate_limited
        self._recent = deque(maxlen=6)
        self._penalty_ends = 0
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.airtable = self
        url = f"http://127.0.0.1:{self._server.server_port}"
        self.settings = {"token": TOKEN, "base_id": BASE, "api_url": url}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()

    def add_table(self, name, columns):
        self.tables.append(table := Table(name))
        for heading, kind in columns.items():
            table.add_column(heading, kind)
        return table

    def original(self, **changed):
        """An empty table with the columns that a team had before Relève."""
        return self.add_table("SFTP_Partners", ORIGINAL | changed)

    def table(self, name="SFTP_Partners"):
        for table in self.tables:
            if name in (table.id, table.name):
                return table
        raise _not_found()

    def answer(self, method, target, authorization, body):
        """The answer's JSON, or None to drop the connection."""
        url = urlsplit(target)
        self.calls.append((method, url.path))
        self.answering.wait()
        with self._lock:
            self._admit(authorization)
            match method, [*map(unquote, url.path.split("/")[2:])]:
                case "GET", ["meta", "bases", base, "tables"] if base == BASE:
                    return {"tables": [table.schema for table in self.tables]}
                case "POST", ["meta", "bases", base, "tables"] if base == BASE:
                    table = self.add_table(body["name"], {})
                    for field in body["fields"]:
                        _add_field(table, field)
                    return table.schema
                case "POST", ["meta", "bases", base, "tables", table, "fields"] if base == BASE:
                    return _add_field(self.table(table), body)
                case "GET", [base, table] if base == BASE:
                    return self._page(self.table(table), dict(parse_qsl(url.query)))
                case (("PATCH" | "POST"), [base, table]) if base == BASE:
                    written = self._write(self.table(table), method, body)
                    lost, self.lost_answers = self.lost_answers, max(self.lost_answers - 1, 0)
                    return None if lost else written
            raise _not_found()

    def _admit(self, authorization):
        if self.down:
            raise Error(503, "SERVICE_UNAVAILABLE")
        if authorization != f"Bearer {TOKEN}":
            raise Error(401, "AUTHENTICATION_REQUIRED", "Authentication required")
        if self.monthly_cap is not None and len(self.calls) > self.monthly_cap:
            raise Error(429, "PUBLIC_API_BILLING_LIMIT_EXCEEDED")
        self._recent.append(now := time.monotonic())
        if self._rate_limited and len(self._recent) == 6 and now - self._recent[0] < 1:
            self.penalise()
        if now < self._penalty_ends:
            raise Error(429, "RATE_LIMIT_REACHED", "Rate limit exceeded")

    def penalise(self):
        self.penalties += 1
        self._penalty_ends = time.monotonic() + self.penalty_seconds

    def _page(self, table, query):
        start = int(query.get("offset", "itr/0").partition("/")[2])
        if start and self.stale_offsets:
            self.stale_offsets -= 1
            raise Error(422, "LIST_RECORDS_ITERATOR_NOT_AVAILABLE")
        records = list(table.records)
        if formula := query.get("filterByFormula"):
            if not re.fullmatch(r"OR\((RECORD_ID\(\)='rec\w+'(, ?)?)+\)", formula):
                raise Error(422, "INVALID_FILTER_BY_FORMULA")
            records = [record for record in records if record in formula]
        by_id = query.get("returnFieldsByFieldId") in ("1", "true")
        page = {"records": [table.shown(r, by_id) for r in records[start : start + 100]]}
        return page | {"offset": f"itr/{start + 100}"} if len(records) > start + 100 else page

    def _write(self, table, method, body):
        if not 0 < len(body["records"]) <= 10:
            raise Error(422, "INVALID_RECORDS", "You must provide an array of up to 10 records")
        keys = body.get("performUpsert", {}).get("fieldsToMergeOn")
        found = []
        for record in body["records"]:
            table.check(record["fields"])
            found.append(None if method == "POST" else self._meant(table, record, keys))
        written = []
        for known, record in zip(found, body["records"], strict=True):
            written.append(known or table.add({}))
            table.put(written[-1], record["fields"])
        return {
            "records": [table.shown(r, body.get("returnFieldsByFieldId")) for r in written],
            "createdRecords": [r for r in written if r not in found],
            "updatedRecords": [r for r in written if r in found],
        }

    def _meant(self, table, record, keys):
        if "id" in record:
            if record["id"] not in table.records:
                raise _not_found()
            if record["id"] in self.locked:
                raise Error(422, "INVALID_VALUE_FOR_COLUMN", "This record refuses the value")
            return record["id"]
        wanted = {table.column(key)["id"]: record["fields"][key] for key in keys}
        alike = [r for r, cells in table.records.items() if wanted.items() <= cells.items()]
        if len(alike) > 1:
            raise Error(422, "INVALID_VALUE_FOR_COLUMN", "Several records match")
        return alike[0] if alike else None


def _add_field(table, field):
    needs_options = ("singleSelect", "number", "date", "dateTime", "checkbox")
    if (field["type"] in needs_options) != ("options" in field):
        raise Error(422, "INVALID_FIELD_TYPE_OPTIONS_FOR_CREATE")
    return table.add_column(field["name"], field["type"], field.get("options"))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):  # The client gave up waiting, or was killed.
            super().handle()

    def _serve(self):
        length = int(self.headers["Content-Length"] or 0)
        if len(raw := self.rfile.read(length)) < length:
            raise ConnectionAbortedError
        body = json.loads(raw or "null")
        request = (self.command, self.path, self.headers["Authorization"], body)
        try:
            status, answer = 200, self.server.airtable.answer(*request)
        except Error as error:
            status, answer = error.status, error.body
        if answer is None:
            self.close_connection = True
            return
        content = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = _serve

    def log_message(self, *_):
        pass
