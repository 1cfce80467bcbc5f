"""Opening every part of a mail, down to its archives, and cutting private keys out on the way.

Each step returns its input's bytes, unchanged unless they held a private key.
"""

import html
import io
import zipfile
import zlib
from dataclasses import dataclass, field

from bot.keys.halves import is_binary_key, text_of
from bot.keys.redact import REMOVED, cut_private_keys
from bot.mail.headers import Headers, codec, decoded
from bot.mail.limits import MAX_UNPACKED, Budget, PastLimits
from bot.mail.markup import html_text, office_text, strikes_own_words
from bot.mail.parts import Part, encoded, parse

_PASSES = 4
_MAILS = ("enclosed/rfc822", "enclosed/global", "enclosed/global-headers", "text/rfc822-headers")
_BROKEN_ARCHIVE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    ValueError,
    NotImplementedError,
    OverflowError,
)
_PLAIN_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # Others cannot be read within a limit.


@dataclass(slots=True)
class Contents:
    """One mail's texts, with no private key left in them."""

    headers: Headers
    media_type: str
    body: str = ""
    alternatives: list[str] = field(default_factory=list)  # The body again, in other forms.
    files: list[str] = field(default_factory=list)
    reports: dict[str, str] = field(default_factory=dict)  # By subtype, as `delivery-status`.
    enclosed: list[Contents] = field(default_factory=list)
    locked_archive: bool = False
    struck: bool = False  # In HTML: the text that comes with it keeps no trace of that.


@dataclass(frozen=True, slots=True)
class Unpacked:
    contents: Contents
    stored: bytes
    private_keys: list[str] = field(repr=False)


def unpack(raw: bytes) -> Unpacked:
    first = _Unpacker()
    contents, stored = first.mail(raw, 0)
    latest = first
    for _ in range(_PASSES):  # A cut is never assumed to have worked: its result is read again.
        if not latest.private_keys:
            return Unpacked(contents, stored, first.private_keys)
        latest = _Unpacker()
        stored = latest.mail(stored, 0)[1]
    raise PastLimits("sorting.key_not_removable")


class _Unpacker:
    def __init__(self) -> None:
        self.budget = Budget()
        self.private_keys: list[str] = []

    def mail(self, raw: bytes, depth: int) -> tuple[Contents, bytes]:
        self.budget.spend(lines=max(raw.count(b"\n"), raw.count(b"\r")), depth=depth)
        # Latin-1 maps bytes to characters one to one, so each part can be found in the source.
        source = raw.decode("latin-1")
        root = parse(source, self.budget, depth)
        contents = Contents(Headers(root), root.get_content_type())
        leaves: list[tuple[str, str]] = []
        contents.body = self._part(root, contents, leaves)

        pieces, position = [], 0
        for before, after in leaves:
            start = source.index(before, position)
            pieces += [self._cut(source[position:start]), after]  # Headers can hold a key too.
            position = start + len(before)
        pieces.append(self._cut(source[position:]))
        return contents, "".join(pieces).encode("latin-1")

    def _part(self, part: Part, contents: Contents, leaves: list[tuple[str, str]]) -> str:
        """Returns what a reader sees of it as the mail's body."""
        payload = part.get_payload()
        if isinstance(payload, list):
            texts = [self._part(p, contents, leaves) for p in payload if isinstance(p, Part)]
            texts = [text for text in texts if text.strip()]
            if part.get_content_subtype() != "alternative":
                return "\n".join(texts)
            contents.alternatives += texts[1:]
            return texts[0] if texts else ""
        assert isinstance(payload, str)
        if encoding := part.transfer_encoding:
            part.replace_header("content-transfer-encoding", encoding)
        data = part.get_payload(decode=True)
        assert isinstance(data, bytes)
        body, cleaned = self._leaf(part, data, contents)
        leaves.append(
            (payload, payload if cleaned == data else encoded(cleaned, encoding, payload))
        )
        return body

    def _leaf(self, part: Part, data: bytes, contents: Contents) -> tuple[str, bytes]:
        media_type, name = part.get_content_type(), part.filename
        family, _, subtype = media_type.partition("/")
        if media_type in _MAILS:
            return "", self._file(data, ".eml", contents, part.depth)
        # A multipart that the parser could not split is still someone's text.
        is_text = family in ("text", "multipart", "enclosed")
        if not is_text or name.endswith(".eml") or _is_packed(data) or is_binary_key(data):
            return "", self._file(data, name, contents, part.depth)

        charset = part.parameter("charset")
        source = decoded(data, charset).replace("\0", "")
        is_html = subtype == "html" or name.endswith((".html", ".htm"))
        found = len(self.private_keys)
        text = self._cut(html_text(source) if is_html else source)
        if is_html and len(self.private_keys) == found:
            self._cut(source)  # In a comment or an attribute.
        if len(self.private_keys) == found and codec(charset) != "utf-8":
            self._cut(text_of(data))  # Under a charset that is not its own.
        if len(self.private_keys) > found:
            kept = f"<pre>{html.escape(text)}</pre>" if is_html else text
            data = kept.encode(codec(charset), "replace")

        attached = name or part.get_content_disposition() == "attachment"
        if family == "enclosed" or (subtype == "calendar" and "\nMETHOD:REPLY" in text.upper()):
            contents.reports[subtype.removeprefix("global-")] = text
        elif not attached and (subtype in ("plain", "html") or family == "multipart"):
            contents.struck |= is_html and strikes_own_words(source)
            return text, data
        else:
            contents.files.append(text)
        return "", data

    def _file(self, data: bytes, name: str, contents: Contents, depth: int) -> bytes:
        self.budget.spend(depth=depth)
        if name.endswith(".eml"):
            enclosed, cleaned = self.mail(data, depth + 1)
            contents.enclosed.append(enclosed)
            return cleaned
        found = len(self.private_keys)
        try:
            if data.startswith(b"PK\3\4"):
                return self._zip(data, contents, depth + 1)
            if data.startswith(b"\x1f\x8b"):
                inflated = zlib.decompressobj(31).decompress(data, self._room)
                self.budget.spend(unpacked=len(inflated))
                self._file(inflated, name.removesuffix(".gz"), contents, depth + 1)
                return data if len(self.private_keys) == found else REMOVED.encode()
        except _BROKEN_ARCHIVE:
            pass  # Searched below, like any other bytes.
        text = text_of(data)
        if name.endswith((".xml", ".html", ".htm")):
            shown = self._cut(office_text(text) if name.endswith(".xml") else html_text(text))
            if len(self.private_keys) == found:
                self._cut(text)
            contents.files.append(shown)
        else:
            contents.files.append(self._cut(text))
        return data if len(self.private_keys) == found else REMOVED.encode()

    def _zip(self, data: bytes, contents: Contents, depth: int) -> bytes:
        self.budget.spend(parts=data.count(b"PK\1\2"))  # Before the directory is loaded.
        found, members = len(self.private_keys), []
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for member in archive.infolist():
                if member.flag_bits & 1:
                    contents.locked_archive = True
                elif member.compress_type in _PLAIN_METHODS:
                    self.budget.spend(unpacked=member.file_size)
                    try:
                        with archive.open(member) as file:
                            content = file.read(member.file_size)
                    except _BROKEN_ARCHIVE:
                        continue  # One damaged file must not hide the others.
                    name = member.filename
                    members.append((name, self._file(content, name.lower(), contents, depth)))
        if len(self.private_keys) == found:
            return data
        rebuilt = io.BytesIO()
        with zipfile.ZipFile(rebuilt, "w") as archive:
            for name, content in dict(members).items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        return rebuilt.getvalue()

    @property
    def _room(self) -> int:
        return MAX_UNPACKED - self.budget.unpacked + 1

    def _cut(self, text: str) -> str:
        text, cut = cut_private_keys(text)
        self.private_keys += cut
        return text


def _is_packed(data: bytes) -> bool:
    return data.startswith((b"PK\3\4", b"\x1f\x8b"))
