"""A team with one connection of each kind that an auditor asks about."""

from bot.rotation import actions as do
from tests.desk import REHEARSAL

HOSTILE = '<img src=x onerror="alert(1)"> & {{ 7*7 }} Fils'


async def complete(desk, number):
    await desk.approve(number)
    for action in do.Done, do.Retire, do.Done:
        await desk.do(action(number))


async def populate(desk):
    """One proven, one vouched for, one declared, one overdue, one blocked, and one rehearsal."""
    proven = await desk.confirmed("Acme")
    vouched = await desk.emailed("Crédit du Rhône", contacts=["sftp@rhone.example"])
    await desk.wait(days=2)
    await desk.approve(await desk.confirmed("Rehearsal", **REHEARSAL))
    await complete(desk, proven)
    await desk.wait(days=2)
    await desk.do(do.Confirm(vouched))
    await desk.approve(vouched)
    await desk.do(do.Done(vouched))
    desk.add(HOSTILE, days=200, protocol="pgp")
    await desk.emailed("Late Logistics", days=-3, direction="inbound", account="late")
    await desk.do(do.Hold(await desk.emailed("Held Holdings", days=40)))
    return proven
