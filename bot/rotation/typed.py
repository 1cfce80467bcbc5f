"""Dates, times and field values as an operator types them, in French or English."""

import re
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from typing import Any

from bot.faults import Refusal
from bot.rotation.names import fold

_RELATIVE = {"today": 0, "aujourd hui": 0, "tomorrow": 1, "demain": 1}
_CLOCK = re.compile(r"(?:^|[ T])(?:(?:à|a|at) )?(\d\d?)[:h](\d\d)?(?::00)?$", re.IGNORECASE)
_YES_NO = {"yes": True, "oui": True, "true": True, "no": False, "non": False, "false": False}


def day(text: str, today: date) -> date:
    """`2027-03-01`, `1/3/2027` (day first), `tomorrow`, or `+30` days."""
    text = text.strip()
    try:
        if fold(text) in _RELATIVE:
            return today + timedelta(days=_RELATIVE[fold(text)])
        if offset := re.fullmatch(r"\+(\d{1,4})[dj]?", text):
            return today + timedelta(days=int(offset[1]))
        if slashed := re.fullmatch(r"(\d\d?)[/.-](\d\d?)[/.-](\d{4})", text):
            return date(*map(int, reversed(slashed.groups())))
        return date.fromisoformat(text)
    except ValueError:
        raise Refusal("refusal.bad_day", text=text) from None


def moment(text: str, now: datetime) -> datetime:
    """A day as above, then `20:30` or `20h`, in the team's zone. A time alone is today's."""
    text = text.strip()
    try:
        if clock := _CLOCK.search(text):
            on = day(text[: clock.start()] or "today", now.date())
            return datetime.combine(on, time(int(clock[1]), int(clock[2] or 0)), now.tzinfo)
        exact = datetime.fromisoformat(text)
    except ValueError, Refusal:
        raise Refusal("refusal.bad_moment", text=text) from None
    if ":" not in text:  # Midnight is never what a bare date means.
        raise Refusal("refusal.bad_moment", text=text)
    return exact if exact.tzinfo else exact.replace(tzinfo=now.tzinfo)


def fields(typed: Mapping[str, str], today: date) -> dict[str, Any]:
    """The JSON values for `Add` and `Set`. An empty text clears a field."""
    return {field: _value(field, text.strip(), today) for field, text in typed.items()}


def _value(field: str, text: str, today: date) -> Any:
    if not text:
        return None
    match field:
        case "expires_on":
            return day(text, today).isoformat()
        case "contacts":
            return re.findall(r"[^;,\s]+", re.sub(r"[^;,@<>]*<([^<>]+)>", r" \1 ", text))
        case "test":
            return _YES_NO.get(text.lower(), text)
        case "language" | "protocol" | "direction" | "algorithm":
            return text.lower()
    return text
