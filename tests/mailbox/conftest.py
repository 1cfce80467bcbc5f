import pytest

from bot.demo.mail_servers import mail_servers
from tests.mailbox.office import Office


@pytest.fixture
async def servers():
    async with mail_servers() as running:
        yield running


@pytest.fixture
async def office(make_desk, servers):
    """Past its first start."""
    opened = Office(make_desk(mail=servers.settings), servers)
    await opened.catch_up()
    yield opened
    await opened.close()


@pytest.fixture
def desk(office):
    return office.desk
