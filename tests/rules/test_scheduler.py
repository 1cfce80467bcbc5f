"""One scan for each of the team's days."""

from datetime import UTC, datetime, timedelta

import pytest

from bot.agents import scan
from bot.rotation.actions import Scan


async def scans(desk, start, hours):
    desk.clock.now = start.astimezone(UTC)
    for _ in range(hours * 2):
        desk.clock.now += timedelta(minutes=30)
        await desk.scheduler.tick()
    zone = desk.settings.timezone
    return [f"{entry.at.astimezone(zone):%d %H:%M}" for entry in desk.journal("scanned")]


@pytest.mark.parametrize(
    ("scan_at", "start", "expected"),
    [
        ("08:00", datetime(2027, 3, 27, tzinfo=UTC), ["27 08:00", "28 08:00"]),
        ("02:30", datetime(2027, 3, 27, tzinfo=UTC), ["27 02:30", "28 03:00"]),
        ("02:30", datetime(2027, 10, 29, 23, tzinfo=UTC), ["30 02:30", "31 02:30"]),
    ],
    ids=["spring", "an hour that is skipped", "an hour that comes twice"],
)
async def test_a_clock_change_neither_repeats_nor_skips_it(make_desk, scan_at, start, expected):
    assert await scans(make_desk(policy={"scan_at": scan_at}), start, hours=40) == expected


async def test_an_outage_is_caught_up_once_and_a_restart_repeats_nothing(desk):
    await desk.wait(minutes=1)
    desk.restart()
    await desk.wait(minutes=1)
    back = datetime(2027, 1, 9, 14, tzinfo=UTC)
    assert await scans(desk, back, hours=4) == ["04 09:01", "09 15:30"]


async def test_one_row_that_crashes_the_scan_is_reported_and_the_rest_go_on(desk, monkeypatch):

    acme, beta = desk.add("Acme"), desk.add("Beta")
    advance = scan.advance
    monkeypatch.setattr(scan, "advance", lambda work, n: 1 / 0 if n == acme else advance(work, n))
    await desk.do(Scan())
    assert (desk.case(acme).latest, desk.case(beta).status) == (None, "emailed")
    assert "Acme: the step “start the rotation” failed" in desk.told("Operator")[-1]
