"""Keeping secrets out of text bound for the journal, a log, a prompt or the table.

A private key is known by its header lines or, without them, by how its base64 begins. Every step
is linear, and text with neither sign costs one search.
"""

import base64
import re
import string
from bisect import bisect_right
from collections.abc import Iterator

from bot.keys.tokens import TOKEN, WRAPPED_TOKEN

REMOVED = "[removed]"
Span = tuple[int, int]

_SHORTEST = 32  # Characters: nothing shorter holds a key or a token.
_LONGEST = 40_000  # From a key's first line to its last: 16,384 bits of RSA, deeply quoted.
_PREAMBLE = 200  # Between a key's first line and its body: cipher, comment.
_BREAK = 24  # Visible characters between two lines of a body: quote marks, a wrapped remnant.

_NOT_BASE64 = bytes(set(range(256)) - set(f"{string.ascii_letters}{string.digits}+/".encode()))
_RUN = re.compile(r"[A-Za-z0-9+/]{16,}+={0,2}")
# A body's last, short lines, which are told from the words after it by not looking like words.
_TAIL = re.compile(
    r"(?:(?<!=)(?:[\s>|]|\\[rn]){1,80}+(?![A-Z]?[a-z]{2,}+(?![A-Z0-9+/=]))[A-Za-z0-9+/]++){0,3}=*+"
)
_LABEL = r"[\sA-Z0-9>]{1,40}?PRIVATE[\s>]{1,12}KEY(?: BLOCK)?(?: ?[-–—]{1,5})?"
_MARKER = re.compile(
    rf"(?P<opens>(?:[-–—]{{1,5}} ?)?BEGIN{_LABEL}|PuTTY-User-Key-File-|Private-Lines:|DEK-Info:)"
    rf"|(?:[-–—]{{1,5}} ?)?END{_LABEL}|Private-MAC:\s{{0,8}}\w{{0,64}}"
)


def _encoded(phrase: bytes) -> Iterator[str]:
    """How a phrase reads inside base64, at each of its three alignments."""
    for skip in range(3):
        yield re.escape(base64.b64encode(phrase[skip:][: (len(phrase) - skip) // 3 * 3]).decode())


KEY_START = re.compile(
    "b3BlbnNzaC1rZXktdjE"  # OpenSSH.
    "|P2/56wAA"  # ssh.com.
    "|MII..[AQgw]IB(?:AA[JK]|ADA[NL]Bg|ADCC...GByqGSM)"  # PKCS#1 and PKCS#8: RSA, DSA.
    "|MI[GH].AgE(?:AMB[AM]GByqG|BB[DE])|MH.CAQEEI"  # PKCS#8 and SEC 1: ECDSA.
    "|M[C-H].CAQ[AE]w(?:BQYDK2V|E[Aw]YHKoZI)"  # PKCS#8: Ed25519, short ECDSA.
    "|MI[GH].M..GCSqGSIb3DQEFD|MII...B.BgkqhkiG9w0BBQ0"  # Encrypted PKCS#8.
    "|MII..[AQgw]IBAzCC"  # PKCS#12.
)
_FILE_IN_BASE64 = [
    form
    for phrase in ("PRIVATE KEY-", "PuTTY-User-Key-")
    for encoding in ("ascii", "utf-16-le")
    for form in _encoded(phrase.encode(encoding))
]
_BODY = re.compile("|".join([KEY_START.pattern, *_FILE_IN_BASE64]))
_ANY_SIGN = re.compile(f"{_BODY.pattern}|PRIVATEKEY|PuTTYUserKey|PrivateLines|PrivateMAC|DEKInfo")


def redact(text: str) -> str:
    if len(text) < _SHORTEST:
        return text
    return TOKEN.sub(REMOVED, WRAPPED_TOKEN.sub(REMOVED, cut_private_keys(text)[0]))


def cut_private_keys(text: str) -> tuple[str, list[str]]:
    """The text without them, and each piece that was cut."""
    if not _ANY_SIGN.search(squeezed(text)):
        return text, []
    kept, cut, position = [], [], 0
    for start, end in _merged(sorted(_secret_spans(text))):
        kept.append(text[position:start])
        cut.append(text[start:end])
        position = end
    return REMOVED.join([*kept, text[position:]]), cut


def squeezed(text: str) -> str:
    """Only the base64 alphabet, which undoes any wrapping and quoting."""
    unescaped = text.replace("\\n", "").replace("\\r", "")
    return unescaped.encode("ascii", "ignore").translate(None, _NOT_BASE64).decode()


def _secret_spans(text: str) -> Iterator[Span]:
    unclosed: list[re.Match[str]] = []
    unopened: list[re.Match[str]] = []
    opened: list[re.Match[str]] = []
    for marker in _MARKER.finditer(text):
        if marker["opens"]:
            opened.append(marker)
            continue
        near = [first for first in opened[-2:] if marker.end() - first.start() < _LONGEST]
        # PuTTY's and encrypted PEM files open twice; an earlier BEGIN is another key's, or prose.
        if near and not near[-1][0].endswith(":"):
            near = near[-1:]
        if near:
            yield near[0].start(), marker.end()
        else:
            unopened.append(marker)
        unclosed += opened[: len(opened) - len(near)]
        opened = []
    unclosed += opened

    for start, end in _base64_blocks(text):
        before = bisect_right(unclosed, start, key=re.Match.end) - 1
        after = bisect_right(unopened, start, key=re.Match.start)
        if before >= 0 and start - unclosed[before].end() <= _PREAMBLE:
            yield unclosed[before].start(), end
        elif after < len(unopened) and unopened[after].start() - end <= _BREAK:
            yield start, max(end, unopened[after].end())
        elif _BODY.search(squeezed(text[start:end])):
            yield start, end
        elif _BODY.search(squeezed(text[(wider := max(0, start - _BREAK)) : end])):
            yield wider, end  # Wrapped within its first few characters.


def _base64_blocks(text: str) -> Iterator[Span]:
    blocks: list[Span] = []
    for run in _RUN.finditer(text):
        if blocks and len("".join(text[blocks[-1][1] : run.start()].split())) <= _BREAK:
            blocks[-1] = blocks[-1][0], run.end()
        else:
            blocks.append(run.span())
    for start, end in blocks:
        tail = _TAIL.match(text, end)
        yield start, tail.end() if tail else end


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in spans:
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
