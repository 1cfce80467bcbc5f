import pytest

from tests.platform import TARGETS, Platform


@pytest.fixture
def platform():
    return Platform()


@pytest.fixture
def automated(make_desk, platform):
    """A desk whose default target is driven by the daemon."""
    activation = {"default_target": "platform"}
    return make_desk(open_target=platform, targets=TARGETS, activation=activation)
