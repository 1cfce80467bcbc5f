"""Checking the journal's chain, in the database or in an evidence archive.

An archive is a ZIP. Its `journal.jsonl` runs from just before the rotation to the seal: the entry
that records the export, with each file's hash and the entries shown. So nothing in the archive can
be changed or hidden without changing the journal's head.
"""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import IO, Any

from bot.faults import Refusal
from bot.store import journal
from bot.store.journal import Head
from bot.store.schema import Tx

SEAL = "audit.evidence"
CHAIN = "journal.jsonl"
MAX_UNPACKED = 2**31
_MAX_LINE = 2**22


@dataclass(frozen=True, slots=True)
class Verified:
    entries: int
    head: Head


def verify_journal(tx: Tx, expected: Head | None) -> Verified:
    if seq := journal.first_break(journal.after(tx)):
        raise Refusal("audit.broken", seq=seq)
    head = journal.head(tx)
    if expected and expected.seq > head.seq:
        raise Refusal("audit.cut_off", seq=expected.seq, last=head.seq)
    if expected and _head_at(tx, expected.seq) != expected:
        raise Refusal("audit.rewritten", seq=expected.seq)
    return Verified(head.seq, head)


def _head_at(tx: Tx, seq: int) -> Head:
    return Head(seq, next(journal.after(tx, seq - 1)).hash) if seq else Head()


def seal_of(files: Mapping[str, bytes], shown: Collection[int]) -> dict[str, object]:
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    return {"files": hashes, "shown": sorted(shown)}


def write_archive(
    tx: Tx, output: IO[bytes], files: Mapping[str, bytes], shown: Collection[int], seal: int
) -> None:
    start = _head_at(tx, min(shown, default=seal) - 1)
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
        with archive.open(CHAIN, "w") as chain:
            chain.write(f'{{"seq":{start.seq},"hash":"{start.hash}"}}\n'.encode())
            for entry in takewhile(lambda one: one.seq <= seal, journal.after(tx, start.seq)):
                if entry.seq in shown or entry.seq == seal:
                    rest = f'"hash":"{entry.hash}","entry":{entry.body}'
                else:
                    rest = f'"digest":"{journal.digest(entry.body)}"'
                chain.write(f'{{"seq":{entry.seq},{rest}}}\n'.encode())


def verify_archive(path: Path, expected: Head | None) -> Verified:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
                raise Refusal("audit.too_large", path=str(path), gib=MAX_UNPACKED // 2**30)
            with archive.open(CHAIN) as chain:
                verified, hashes = _follow(_lines(chain), expected)
            _check_files(archive, hashes)
    except zipfile.BadZipFile, zlib.error, LookupError, TypeError, ValueError, RuntimeError:
        raise Refusal("audit.not_an_archive", path=str(path)) from None
    return verified


def _lines(chain: IO[bytes]) -> Iterator[dict[str, Any]]:
    while line := chain.readline(_MAX_LINE):
        yield dict(json.loads(line))


def _follow(
    lines: Iterator[dict[str, Any]], expected: Head | None
) -> tuple[Verified, dict[str, str]]:
    """Also returns the hashes that the seal gives for the files."""
    start = head = Head(**next(lines, {}))
    met = head if expected and expected.seq == head.seq else None
    entry, shown = None, []
    for line in lines:
        if entry := line.get("entry"):
            digest = journal.digest(json.dumps(entry, sort_keys=True, separators=(",", ":")))
            shown.append(line["seq"])
        else:
            digest = line["digest"]
        head = Head(head.seq + 1, journal.link(head.hash, digest))
        if line["seq"] != head.seq or (entry and line["hash"] != head.hash):
            raise Refusal("audit.broken", seq=head.seq)
        if expected and expected.seq == head.seq:
            met = head
    if not entry or entry["event"] != SEAL:
        raise Refusal("audit.unsealed", last=head.seq)
    seal = json.loads(entry["facts_json"])
    if hidden := set(seal["shown"]).symmetric_difference(shown[:-1]):
        raise Refusal("audit.broken", seq=min(hidden))
    if expected and met is None:
        raise Refusal("audit.outside", seq=expected.seq, first=start.seq, last=head.seq)
    if expected and met != expected:
        raise Refusal("audit.rewritten", seq=expected.seq)
    return Verified(head.seq - start.seq, head), seal["files"]


def _check_files(archive: zipfile.ZipFile, hashes: dict[str, str]) -> None:
    members = [member for member in archive.infolist() if not member.is_dir()]
    names = [member.filename for member in members]
    for name in (CHAIN, *hashes):
        if names.count(name) != 1:
            raise Refusal("audit.file_changed", name=name)
    for member in members:
        if member.filename != CHAIN:
            with archive.open(member) as file:
                found = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
            if found != hashes.get(member.filename):
                raise Refusal("audit.file_changed", name=repr(member.filename)[1:-1])
