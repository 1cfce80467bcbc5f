"""What is kept between two questions must follow the journal and the clock."""

from datetime import timedelta

from bot.rotation import actions as do
from bot.rotation.replies import Intent, Reading
from bot.views.briefing import InPlay


def reasons(desk, watch):
    return {
        case.connection.name: wait and wait.reason for case, wait in desk.store.read(watch.read)
    }


async def test_a_change_shows_at_once_whether_it_concerns_one_case_or_many(desk):
    watch, numbers = InPlay(), [desk.add(f"P{n}") for n in range(10)]
    assert reasons(desk, watch) == {}
    await desk.do(do.Scan())
    assert reasons(desk, watch) == {f"P{n}": "partner" for n in range(10)}
    await desk.do(do.Hold(numbers[0]))
    await desk.do(do.Cancel(numbers[1], desk.clock.now.date() + timedelta(days=9)))
    assert reasons(desk, watch) == {"P0": "held"} | {f"P{n}": "partner" for n in range(2, 10)}


def test_a_wait_runs_out_with_nothing_journaled(desk):
    watch = InPlay()
    desk.act(do.Rotate(desk.add()))
    assert reasons(desk, watch) == {"Acme": "sending"}
    desk.clock.now += timedelta(hours=1)
    assert reasons(desk, watch) == {"Acme": "sending_late"}


async def test_an_agreed_time_lapses_while_approval_is_awaited(desk):
    watch, number = InPlay(), await desk.emailed()
    await desk.reply(number, reading=Reading(Intent.ONE_KEY_ONLY, None, ""))
    await desk.do(do.Schedule(number, desk.clock.now + timedelta(hours=1)))
    assert reasons(desk, watch) == {"Acme": "approval"}
    desk.clock.now += timedelta(hours=2)
    assert reasons(desk, watch) == {"Acme": "needs_time"}


def test_a_new_day_brings_in_a_key_that_nothing_had_touched(desk):
    watch = InPlay()
    desk.add(days=31)
    assert reasons(desk, watch) == {}
    desk.clock.now += timedelta(days=1)
    assert reasons(desk, watch) == {"Acme": None}
