"""A mail's MIME parts: the standard parser, held within the limits."""

import base64
import quopri
import re
from email.message import Message
from email.parser import Parser
from email.policy import Compat32

from bot.mail.limits import Budget

_BEFORE_HEADERS = re.compile(r"(?:\xef\xbb\xbf)?[\r\n]*+")


class _ShortHeaders(Compat32):
    def header_fetch_parse(self, name: str, value: str) -> str:
        """The standard library takes quadratic time over a header's parameters and words."""
        return value[: 16_000 if name.lower() in ("references", "to", "cc") else 4000]


class Part(Message):
    def __init__(self, budget: Budget, depth: int) -> None:
        super().__init__(_POLICY)
        self.budget, self.depth = budget, depth

    def attach(self, payload: Message | str) -> None:
        assert isinstance(payload, Part)
        payload.depth = self.depth + 1
        self.budget.spend(parts=1, depth=payload.depth)
        super().attach(payload)

    def get_content_type(self) -> str:
        """Keeps the parser out of enclosed mails: it would not undo their transfer encoding."""
        return super().get_content_type().replace("message/", "enclosed/", 1)

    def parameter(self, name: str, header: str = "content-type") -> str:
        try:
            value = self.get_param(name, "", header)
        except TypeError, ValueError:  # RFC 2231 continuations that make no sense.
            return ""
        return value[2] if isinstance(value, tuple) else value

    def get_boundary(self, failobj: None = None) -> str | None:  # type: ignore[override]
        return self.parameter("boundary").rstrip() or None

    @property
    def filename(self) -> str:
        return (self.parameter("filename", "content-disposition") or self.parameter("name")).lower()

    @property
    def transfer_encoding(self) -> str:
        return self.get("content-transfer-encoding", "").strip(" \t\r\n;").lower()


_POLICY = _ShortHeaders()


def parse(source: str, budget: Budget, depth: int) -> Part:
    parser = Parser(lambda **_: Part(budget, depth), policy=_POLICY)
    root = parser.parsestr(_BEFORE_HEADERS.sub("", source, count=1))
    assert isinstance(root, Part)
    return root


def encoded(data: bytes, encoding: str, like: str) -> str:
    """In the part's own transfer encoding and line endings."""
    if encoding == "base64":
        data = base64.encodebytes(data)
    elif encoding == "quoted-printable":
        data = quopri.encodestring(data)
    else:
        return data.decode("latin-1")
    return re.sub(r"\r?\n", "\r\n" if "\r\n" in like else "\n", data.decode("latin-1"))
