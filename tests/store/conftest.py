import pytest

from tests.servers.postgres import running


@pytest.fixture(scope="session")
def postgres():
    with running() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    """The settings that choose one or the other."""
    if request.param == "sqlite":
        return {}
    return {"database_url": request.getfixturevalue("postgres").emptied()}


@pytest.fixture
def desk(make_desk, database):
    return make_desk(**database)
