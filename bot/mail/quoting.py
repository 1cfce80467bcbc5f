"""Telling a sender's own words from the history that their mail program quoted."""

import re
from dataclasses import dataclass

from bot.mail.headers import ADDRESS

_LONGEST_INTRODUCTION = 400

_QUOTED = re.compile(r"\s*+>")
_RULE = re.compile(r"[-_=*─—]{4,}")
_FORWARD = (
    "forwarded message|begin forwarded message|message transféré|mail transféré|message réexpédié"
    "|début du message (?:réexpédié|transféré)|weitergeleitete nachricht|mensaje reenviado"
    "|messaggio inoltrato|doorgestuurd bericht|(?:forwarded by|transféré par) .+"
)
_ORIGINAL = (
    "original (?:message|e-?mail|appointment)|reply message|(?:message|e?-?mail) d.origine"
    "|(?:message|e?-?mail|courriel) (?:original|initial)|(?:ursprüngliche|original)[ -]?nachricht"
    "|mensa(?:je|gem) original|messaggio originale|oorspronkelijk bericht|origineel bericht"
    "|oprindelig meddelelse|ursprungligt meddelande|opprinnelig melding|alkuperäinen viesti"
    "|wiadomość oryginalna|исходное сообщение|原始邮件|元のメッセージ|원본 메시지"
)
_TICKET_LINE = (
    r".{0,40}(?:reply|write|type|répond|répons|écri).{0,40}"
    r"(?:above this line|au.dessus de cette ligne).{0,40}"
)
_SEPARATOR = re.compile(
    rf"[-_=*—]{{2,}}+\s*+(?:{_ORIGINAL}|{_FORWARD})\s*+[-_=*—]*+|(?:{_FORWARD})\s?:|{_TICKET_LINE}"
    r"|-{4} .{1,100} (?:a écrit|wrote) -{4}",
    re.IGNORECASE,
)
_FORWARD_LINE = re.compile(rf"\W*+(?:{_FORWARD})\W*+", re.IGNORECASE)

_FROM = "from|de|von|van|da|fra|från|od|lähettäjä|expéditeur|от|发件人|寄件者|差出人|보낸 ?사람"
_OTHER_FIELDS = (
    "sent|date|to|cc|subject|reply-to|envoyé(?: le)?|à|a|pour|objet|sujet|répondre à|destinataire"
    "|gesendet|datum|an|betreff|verzonden|aan|onderwerp|inviato|data|oggetto|enviad[oa](?: e[lm])?"
    "|fecha|para|asunto|assunto|sendt|skickat|dato|till?|emne|ämne|wysłano|do|temat|lähetetty|aihe"
    "|отправлено|дата|кому|тема|发送时间|收件人"
    "|主题|日期|送信日時|宛先|件名|보낸 날짜|받는 ?사람|제목"
)
_FIELD = re.compile(rf"[\s*]*+(?:(?P<from>{_FROM})|{_OTHER_FIELDS})[\s*]*+[:：]", re.IGNORECASE)

_WROTE = re.compile(
    r"\b(?:wrote|writes|a écrit|écrivait|schrieb|schreef|escribió|ha scritto|escreveu|skrev"
    r"|kirjoitti|napisał|pisze|napsal|yazdı|írta|a scris|написал|пишет|đã viết)"
    r"|写道|寫道|작성|書きました",
    re.IGNORECASE,
)
_OPENS_WITH_DATE = re.compile(
    r"\W*+(?:(?:On|Le|Am|Op|El|Il|Em|Den|På|W dniu|Dnia|Dne|At|Vào)\s|在|\d|\w{2,12}[.,]{1,2} \d)"
)
_WHEN = re.compile(r"\d[:h.]\d\d|\b(?:19|20)\d\d|\d[/.-]\d\d?[/.-]\d")


@dataclass(frozen=True, slots=True)
class Split:
    own: str
    history: list[str]


@dataclass(frozen=True, slots=True)
class Forward:
    sender: str | None
    own: str


def split(text: str) -> Split:
    """Answers above, below and between quoted lines are all the sender's own."""
    lines = text.splitlines()
    own: list[str] = []
    history: list[str] = []
    position = 0
    while position < len(lines):
        line = lines[position]
        if _QUOTED.match(line):
            history.append(line)
            position += 1
        elif length := _introduction(lines, position):
            # Without quote marks, nothing tells where the history ends.
            marked = _quote_follows(lines, position + length)
            end = position + length if marked else len(lines)
            if not marked and not any(own) and _is_ticket_line(line):
                end = position + 1  # A ticket system's own mail opens with that line.
            history += lines[position:end]
            position = end
        else:
            if line.strip() or (own and own[-1]):
                own.append(line.rstrip() if line.strip() else "")
            position += 1
    while own and (not own[-1] or _RULE.fullmatch(own[-1].strip())):
        own.pop()
    return Split("\n".join(own).strip(), history)


def forwarded(history: list[str], *, by_subject: bool) -> Forward | None:
    """The mail that was forwarded inline. Outlook shows a forward by its subject alone."""
    lines = [line for line in history if line.strip("> \t")]
    if not lines or not (by_subject or _FORWARD_LINE.fullmatch(lines[0][:_LONGEST_INTRODUCTION])):
        return None
    if _QUOTED.match(lines[min(1, len(lines) - 1)]):
        lines = [re.sub(r"^\s*> ?", "", line) for line in lines]
    fields = [(n, field) for n, line in enumerate(lines[:10]) if (field := _FIELD.match(line))]
    author = next((lines[n] for n, field in fields if field["from"]), None)
    if author is None:
        return None
    last = fields[0][0]
    for n, field in fields[1:]:
        if n > last + 2 or (field["from"] and lines[n] is not author):
            break
        last = n
    addresses = ADDRESS.findall(author.lower())
    return Forward(addresses[-1] if addresses else None, split("\n".join(lines[last + 1 :])).own)


def unmarked(history: list[str]) -> str:
    """The nearest quoted mail without its headers, if no quote marks set it apart."""
    position = 0
    while position < len(history):
        length = _introduction(history, position) if history[position].strip() else 1
        if not length:
            break
        position += length
    return split("\n".join(history[position:])).own


def _introduction(lines: list[str], position: int) -> int:
    """How many lines from here introduce a quoted mail: none, mostly."""
    line = lines[position].strip()
    if not line or len(line) > _LONGEST_INTRODUCTION:
        return 0
    if _SEPARATOR.fullmatch(line):
        return 1
    return _header_block(lines, position) or _attribution(lines, position)


def _header_block(lines: list[str], position: int) -> int:
    """Outlook's From, Sent, To and Subject. One "From:" in a sentence is not enough."""
    if not _FIELD.match(lines[position]):
        return 0
    fields, end = [], position
    for number, line in enumerate(lines[position : position + 12], position):
        if field := _FIELD.match(line):
            fields.append(field)
            end = number + 1
        elif number > end or _QUOTED.match(line):  # One wrapped or empty line may come between.
            break
    block = " ".join(line[:_LONGEST_INTRODUCTION] for line in lines[position:end])
    # "From: 10.0.0.1" and "To: sftp.example" describe a flow, not a mail.
    dated, addressed = bool(_WHEN.search(re.sub(r"\d+(?:\.\d+){3}", "", block))), "@" in block
    is_mail = len(fields) + dated + addressed >= 4 or (
        len(fields) == 2 and "<" in block and addressed
    )
    return end - position if is_mail and any(field["from"] for field in fields) else 0


def _attribution(lines: list[str], position: int) -> int:
    """ "On <date>, <someone> wrote:", which programs wrap over as many as four lines."""
    dated = _OPENS_WITH_DATE.match(lines[position])
    text = ""
    for length, line in enumerate(lines[position : position + (4 if dated else 1)], 1):
        restarts = length > 1 and _OPENS_WITH_DATE.match(line) and _WHEN.search(line[:60])
        if (
            not line.strip()
            or restarts
            or (_QUOTED.match(line) and text.count("<") <= text.count(">"))
        ):
            return 0
        text = f"{text} {line.strip()}".rstrip(" -_*")
        if len(text) > _LONGEST_INTRODUCTION or not (dated or text.endswith((":", "：", ">"))):
            return 0
        wrote, when, address = _WROTE.search(text), _WHEN.search(text), "@" in text
        colon = text.endswith((":", "："))
        if text.count("<") > text.count(">") and not colon:  # The address goes on.
            continue
        if _quote_follows(lines, position + length):
            if (wrote and (colon or when)) or (when and address and (colon or text.endswith(">"))):
                return length
        # With no quote marks the rest of the mail is lost, so this takes more signs.
        elif (colon and wrote and ((dated and when) or address)) or (
            dated and when and address and text.endswith((">:", ">：", "wrote", "a écrit"))
        ):
            return length
        if text.endswith((".", "!", "?")):  # A sentence of the sender's own.
            return 0
    return 0


def _quote_follows(lines: list[str], position: int) -> bool:
    following = next((line for line in lines[position : position + 5] if line.strip()), "")
    return bool(_QUOTED.match(following))


def _is_ticket_line(line: str) -> bool:
    return bool(re.fullmatch(_TICKET_LINE, line.strip(), re.IGNORECASE))
