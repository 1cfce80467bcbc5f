"""HTML as the plain text that a mail program would have sent, with `>` before quoted lines.

A flat scan, since `html.parser` and tree builders take quadratic time on unclosed tags.
"""

import re
from html import unescape

from bot.mail import quoting

STROKE = "\u0336"  # How plain text strikes a letter through.
LINK_TARGET = re.compile(r"<(?:https?|mailto|tel):[^<>\s]*+>")  # As Outlook writes it in text.
_TOKEN = re.compile(
    r"<!--.*?(?:-->|\Z)|<(style|script|title)\b.*?(?:</\1\s*+>|\Z)"
    r"|<(?P<closes>/?)(?P<tag>[a-z!?][\w:-]*+)(?P<attributes>[^<>]*+)>|(?P<text>[^<]++|<)",
    re.IGNORECASE | re.DOTALL,
)
_BLOCKS = re.compile("div|p|tr|li|h[1-6r]|pre|blockquote|table|[uod]l|d[td]")
_INDENT_ONLY = re.compile(r"border: ?none(?!.{0,60}border-left)")  # Gmail's "indent more".
_XML_BREAK = re.compile(r"</(?:w:p|a:p|text:p|si)>|<w:br/>")
_LONG_NUMBER = re.compile(r"&#\d{8,}")  # `unescape` raises on thousands of digits.
_CSS_RULE = re.compile(r"(?<![^{}<>])([^{}<>]*+)\{(?=([^{}]*+))")
_SELECTED = re.compile(r"(?<![\w-])([\w-]++)\s*+(?:,|$)")  # `s1` in `p span.s1`.


def html_text(html: str) -> str:
    lines: list[str] = []
    line: list[str] = []
    quotes: list[int] = [0]  # For each open blockquote, how many of them are quotations.
    preformatted = False

    def end_line(*, even_empty: bool = False) -> None:
        text = " ".join(_unescaped("".join(line)).split())
        if text or even_empty or "&nbsp;" in line:
            lines.append(f"> {text}" if quotes[-1] else text)
        line.clear()

    for token in _TOKEN.finditer(html):
        tag = (token["tag"] or "").lower()
        if text := token["text"]:
            first, *others = text.split("\n") if preformatted else [text]
            line.append(first)
            for other in others:
                end_line(even_empty=True)
                line.append(other)
        elif tag in ("td", "th"):
            line.append(" ")
        elif tag == "br" or _BLOCKS.fullmatch(tag):
            end_line(even_empty=tag == "br")
            if tag == "pre":
                preformatted = not token["closes"]
            elif tag == "blockquote" and not token["closes"]:
                quotes.append(quotes[-1] + (not _INDENT_ONLY.search(token["attributes"])))
            elif tag == "blockquote" and len(quotes) > 1:
                quotes.pop()
    end_line()
    return "\n".join(lines)


def strikes_own_words(html: str) -> bool:
    """Whether the sender struck anything through, above or between the lines that they quote."""
    if not re.search(r"(?i)<(?:s|strike|del)[\s>]|line-through", html):
        return False
    signs = {"line-through"}
    for selectors, style in _CSS_RULE.findall(html.lower()):
        signs.update(_SELECTED.findall(selectors) if "line-through" in style else ())
    tags = signs | {"s", "strike", "del"}

    def marked(token: re.Match[str]) -> str:
        opens = token["tag"] and not token["closes"]
        words = re.findall(r"[\w-]+", token["attributes"].lower()) if opens else ()
        struck = opens and (token["tag"].lower() in tags or not signs.isdisjoint(words))
        return token[0] + STROKE if struck else token[0]

    return STROKE in quoting.split(html_text(_TOKEN.sub(marked, html))).own


def office_text(xml: str) -> str:
    """The text of a Word, Excel or OpenDocument file, which splits words between tags at will."""
    return _unescaped(re.sub("<[^<>]*+>", "", _XML_BREAK.sub("\n", xml)))


def _unescaped(text: str) -> str:
    return unescape(_LONG_NUMBER.sub("", text))
