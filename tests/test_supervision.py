"""A failing loop or a failing row costs a retry and one alert, and nothing else."""

import asyncio

from bot import supervision
from bot.faults import Unavailable
from bot.rotation import actions as do
from bot.rotation.model import Status
from bot.supervision import Loop, Supervisor
from tests.desk import OPERATOR


async def supervise(desk, service, outcomes):
    """Run one loop through these outcomes, and return once it asks for another."""
    script, over = iter(outcomes), asyncio.Event()

    async def turn():
        outcome = next(script, over)
        if outcome is over:
            over.set()
            await asyncio.Future()
        if outcome:
            raise outcome

    task = asyncio.create_task(Supervisor(desk.store, [Loop(service, service, turn)]).run())
    await over.wait()
    task.cancel()
    await desk.settle()


async def test_an_outage_is_told_once_by_the_other_channel_and_again_when_over(desk, monkeypatch):
    monkeypatch.setattr(supervision, "FIRST_PAUSE", 0)
    down = Unavailable("no route for 123456:test-token")
    await supervise(desk, "telegram", [down, None, down, down, None])
    assert desk.mails == []

    await supervise(desk, "telegram", [down] * 8)
    desk.restart()
    await supervise(desk, "telegram", [down] * 8 + [None, None])
    assert [mail["Subject"] for mail in desk.mails] == ["Telegram is down", "Telegram works again"]
    assert "test-token" not in desk.mails[0].as_string()

    await supervise(desk, "smtp", [KeyError()] * 3)
    assert [text.splitlines()[0] for text in desk.told(OPERATOR)] == ["Sending mail (SMTP) is down"]


async def test_a_row_that_crashes_is_reported_once_kept_and_holds_up_no_other(make_desk, tmp_path):
    template = tmp_path / "fr/outbound/first.txt"
    template.parent.mkdir(parents=True)
    template.write_text("{{ no_such_fact }}")
    desk = make_desk()
    desk.restart(mail=desk.settings.mail.model_dump() | {"templates": tmp_path})
    acme, beta = desk.add("Acme", language="fr"), desk.add("Beta")
    await desk.do(do.Scan())
    await desk.wait(hours=1)
    assert (desk.case(acme).status, desk.case(beta).status) == (Status.NEW, Status.EMAILED)
    assert sum("keeps failing" in text for text in desk.told(OPERATOR)) == 1

    template.write_text("{{ key.fingerprint }}")
    await desk.wait(hours=1)
    assert desk.case(acme).status is Status.EMAILED
