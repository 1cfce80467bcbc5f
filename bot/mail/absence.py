"""What an out-of-office notice offers, in French or English: a return date and a deputy."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import date, timedelta

from bot.mail.headers import ADDRESS
from bot.rotation.names import unaccented

_LENGTH = 3000
_USUAL_ABSENCE = timedelta(days=60)
_MONTHS = "jan fe[vb] mar a[vp]r ma[iy] ju(?:in|n) ju(?:il|l) a(?:ou|ug) sep oct nov dec".split()  # noqa: SIM905
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]{{0,6}}\b\.?"
_ABSENT = re.compile(
    r"\babsente?s?\b|\b(?:mon|d'|notre) ?absence|\bconges?\b|en (?:deplacement|vacances)|de retour"
    r"|out of (?:the )?office|\baway\b(?<!right away)|\bon (?:\w+ )?(?:leave|holiday|vacation)"
    r"|(?:bureaux sont|service est) ferme|offices? (?:is|are) closed|ne (?:fais|travaille) plus"
    r"|ai quitte|no longer (?:work|with)|have left|no longer (?:in use|monitored)"
    r"|travell?ing|abwesen|nicht im buro"
)
_DATE = re.compile(
    r"\b(?:(?P<back>retour|reviens|reviendrai|reprend\w*|back|return\w*)"
    r"|(?P<last>jusqu'(?:au|a)|au|through|thru|to)|until|till)\b"
    r"(?(back)[^.\d]{0,35}?|\s(?:and including |the |le )?(?:[a-z]{3,9}\.?,? )??(?:the )?)\b"
    r"(?:(?P<iso>\d{4}-\d\d-\d\d)"
    r"|(?P<first>\d\d?)[/.-](?P<second>\d\d?)(?:[/.-](?P<short_year>\d{4}|\d\d))?\b"
    rf"|(?:(?P<day>\d\d?)(?:er|st|nd|rd|th)? (?:of )?(?P<month>{_MONTH})"
    rf"|(?P<month_first>{_MONTH}) (?P<day_last>\d\d?)(?:st|nd|rd|th)?\b)(?:,? (?P<year>20\d\d))?)"
    r"(?P<included>\W{1,2}inclu)?"
)
_FRENCH = re.compile(r"\b(?:je|nous|jusqu|retour|absente?|au)\b")
_REFERRAL = re.compile(
    r"contact|joindre|adress|ecri[rv]|urgen|rempla|interim|suppl|reach|write|refer|e-?mail (?!:)"
    r"|colleague|collegue|forward|direct your|tourner"
)


def is_absent(text: str) -> bool:
    return bool(_ABSENT.search(_plain(text)))


def back_on(text: str, sent: date | None) -> date | None:
    """The first day back. A stated return wins over the end of the absence."""
    text = _plain(text)
    for match in sorted(_DATE.finditer(text), key=lambda match: not match["back"]):
        if day := _day(match, sent, french=bool(_FRENCH.search(text))):
            last_day_away = match["last"] or match["included"] or "including" in match[0]
            return day + timedelta(days=1 if last_day_away else 0)
    return None


def deputy(text: str, others: Collection[str]) -> str | None:
    """The first address that the notice refers to, but for `others`: the sender's and ours."""
    text = text[:_LENGTH].lower()
    for match in ADDRESS.finditer(text):
        lead = _plain(text[max(0, match.start() - 200) : match.start()])
        if match[0] not in others and _REFERRAL.search(lead):
            return match[0]
    return None


def _day(match: re.Match[str], sent: date | None, *, french: bool) -> date | None:
    year = match["year"] or match["short_year"]
    if match["iso"]:
        year, month, day = match["iso"].split("-")
        readings = {(int(month), int(day))}
    elif match["first"]:
        first, second = int(match["first"]), int(match["second"])
        readings = {(second, first)} if french else {(second, first), (first, second)}
    else:
        name = match["month"] or match["month_first"]
        number = next(n for n, start in enumerate(_MONTHS, 1) if re.match(start, name))
        readings = {(number, int(match["day"] or match["day_last"]))}

    years = [2000 + int(year) % 100] if year else [sent.year, sent.year + 1] if sent else []
    days = []
    for candidate in years:
        for month_number, day_number in readings:
            with suppress(ValueError):
                days.append(date(candidate, month_number, day_number))
    if sent:  # A notice left on after its author came back is not about next year.
        days = [day for day in days if 0 <= (day - sent).days <= (730 if year else 300)]
        if len(days) > 1:  # 03/04 in English.
            days = [day for day in days if day - sent <= _USUAL_ABSENCE]
    return days[0] if len(days) == 1 and days[0] < date.max else None


def _plain(text: str) -> str:
    """In lower case, on one line and without accents."""
    return " ".join(unaccented(text[:_LENGTH].replace("’", "'")).split())
