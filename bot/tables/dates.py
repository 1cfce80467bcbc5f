"""Dates as people and spreadsheets write them."""

import re
from collections.abc import Iterable
from datetime import date, datetime, timedelta, tzinfo
from typing import Literal

from bot.rotation.names import fold

Order = Literal["day_first", "month_first"]

_TIME = r"(?:[ T,]+(?:à |at )?\d\d?[:h]\d\d[\d:.]*(?: ?[ap]m)?)?"
_NUMERIC = re.compile(rf"(\d\d?) ?[/. -] ?(\d\d?) ?[/. -] ?(\d{{4}}|\d\d){_TIME}", re.IGNORECASE)
_YEAR_FIRST = re.compile(rf"(\d{{4}})[/.-](\d\d?)[/.-](\d\d?){_TIME}", re.IGNORECASE)
_CLOCK = re.compile(rf"{_TIME}$", re.IGNORECASE)
_SPELT = re.compile(
    r"(?:[a-z]+ )??(?:(?P<day>\d\d?)(?:er|st|nd|rd|th)? ?(?:of )?(?P<month>[a-z]{3,}) ?"
    r"|(?P<month_first>[a-z]{3,}) (?P<day_second>\d\d?)(?:st|nd|rd|th)? )(?P<year>\d{4}|\d\d)"
)
_MONTHS = (
    "janvier fevrier mars avril mai juin juillet aout septembre octobre novembre decembre",
    "january february march april may june july august september october november december",
)
_EXCEL_EPOCH = date(1899, 12, 30)


def proven_order(cell: object) -> Order | None:
    """15/9 can only be day first, 9/15 only month first; 1/9 proves nothing."""
    if isinstance(cell, str) and (numeric := _NUMERIC.fullmatch(cell)):
        first, second = int(numeric[1]), int(numeric[2])
        if min(first, second) <= 12 < max(first, second) <= 31:
            return "day_first" if first > 12 else "month_first"
    return None


def commonest(orders: Iterable[Order | None]) -> Order | None:
    proven = [order for order in orders if order]
    return max(sorted(set(proven)), key=proven.count, default=None)


def read(cell: object, order: Order, zone: tzinfo) -> date:
    if isinstance(cell, datetime):
        return (cell.astimezone(zone) if cell.tzinfo else cell).date()
    if isinstance(cell, date):
        return cell
    text = str(cell)
    if numeric := _NUMERIC.fullmatch(text):
        day, month = numeric.group(1, 2) if order == "day_first" else numeric.group(2, 1)
        return date(_year(numeric[3]), int(month), int(day))
    if year_first := _YEAR_FIRST.fullmatch(text):
        return date(*map(int, year_first.groups()))
    if serial := re.fullmatch(r"(\d{5})(?:[.,]\d+)?", text):  # A date cell that lost its format.
        return _EXCEL_EPOCH + timedelta(days=int(serial[1]))
    if spelt := _SPELT.fullmatch(fold(_CLOCK.sub("", text[:60]))):
        number = _month(spelt["month"] or spelt["month_first"])
        return date(_year(spelt["year"]), number, int(spelt["day"] or spelt["day_second"]))
    return read(datetime.fromisoformat(text), order, zone)


def _year(digits: str) -> int:
    return int(digits) + 2000 * (len(digits) == 2)


def _month(word: str) -> int:
    names = (enumerate(months.split(), 1) for months in _MONTHS)
    [number] = {number for year in names for number, name in year if name.startswith(word)}
    return number
