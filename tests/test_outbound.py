"""An outbound rotation, from the scan to the old key's removal."""

from datetime import date

from bot.rotation import actions as do
from bot.rotation.model import Basis, Status
from tests.desk import OPERATOR, body


async def test_a_whole_rotation_on_the_manual_target(desk):
    acme = await desk.confirmed()
    assert desk.case(acme).latest.confirmation is Basis.PROVEN

    await desk.approve(acme)
    assert desk.case(acme).status is Status.CONFIRMED
    assert "releve key export Acme --output" in desk.told(OPERATOR)[-1]

    await desk.do(do.Done(acme))
    case = desk.case(acme)
    assert (case.status, case.connection.expires_on) == (Status.ACTIVATED, date(2028, 1, 4))
    assert "remove our old key after 11 January 2027" in body(desk.mails_to("acme.example")[-1])

    await desk.wait(days=7)
    assert "remove our old key from your server now" in body(desk.mails_to("acme.example")[-1])
    await desk.reply(acme, "Removed.")
    await desk.do(do.Accept(desk.proposals()[0].id))
    await desk.do(do.Done(acme))
    case = desk.case(acme)
    assert (case.open, case.latest.release) == (None, Basis.VOUCHED)
