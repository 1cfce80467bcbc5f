import pytest

from bot.rotation import actions as do
from bot.scheduler import Scheduler
from bot.sync import setup
from bot.sync.loop import Sync
from bot.tables.airtable import Base
from tests.desk import OPERATOR
from tests.servers.airtable import Airtable


class Team:
    """A desk whose daemon keeps a table in step."""

    def __init__(self, desk, airtable):
        self.desk, self.airtable = desk, airtable
        self.restart()

    def restart(self):
        self.base = Base(self.desk.settings, per_second=1000)
        self.sync = Sync(self.desk.store, self.base)
        self.desk.scheduler = Scheduler(self.desk.store, self.sync.refresh)

    @property
    def table(self):
        return self.airtable.tables[0]

    async def set_up(self):
        desk = self.desk
        await setup.prepare(desk.store, self.base, desk.actor(OPERATOR), lambda *_: True)
        await self.sync.tick()
        await desk.settle()

    async def poll(self):
        """Two hours pass, without a scan."""
        self.desk.clock.now += self.sync.interval
        await self.sync.tick()
        await self.desk.settle()

    async def type(self, partner, cells):
        self.table.edit(partner, cells)
        await self.poll()

    def case(self, name):
        cases = self.desk.store.read(lambda work: work.cases())
        return next((case for case in cases if case.connection.name == name), None)

    def alerts(self):
        return [text for text in self.desk.told(OPERATOR) if "Airtable table" in text]


@pytest.fixture
def airtable():
    with Airtable(rate_limited=False) as server:
        yield server


@pytest.fixture
def make_team(make_desk, airtable):
    teams = []

    def make(**sections):
        section = airtable.settings | sections.pop("airtable", {})
        teams.append(Team(make_desk(airtable=section, **sections), airtable))
        return teams[-1]

    yield make
    for team in teams:
        team.base.close()


@pytest.fixture
async def team(make_team, airtable):
    """The original columns and those that setup adds, with one partner due for rotation."""
    airtable.original().add({"Partenaire": "Acme", "Date expiration": "2027-02-20"})
    team = make_team()
    await team.set_up()
    await team.type("Acme", {"Contact email": "sftp@acme.example"})
    team.acme = team.case("Acme").connection.id
    team.desk.act(do.Set(team.acme, {"algorithm": "ed25519"}))
    await team.poll()
    return team
