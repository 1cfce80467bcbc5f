"""What every target does, whatever its platform."""

import contextlib
import os

import pytest

from bot.faults import Refusal, Rejected
from bot.rotation.model import Operation
from bot.targets.opening import fault_of
from tests.targets.platforms import NEW, OLD, PLATFORMS, key_file, local_authorized_keys


@pytest.fixture(params=PLATFORMS, ids=lambda platform: platform.__name__)
async def platform(request, tmp_path):
    async with request.param(tmp_path) as platform:
        yield platform


async def twice(platform, operation, change, *, leaving):
    """Each operation is safe to repeat, and `in_effect` never lies about it."""
    target = platform.target
    assert await target.in_effect(operation, change) in (False, None)
    for _ in range(2):
        await getattr(target, operation)(change)
        assert platform.keys() == leaving
    assert await target.in_effect(operation, change) in (True, None)


async def test_install_then_retire_leaves_the_new_key_alone(platform):
    change = platform.change()
    both = {OLD, NEW} if change.connection.inbound else {NEW}
    await twice(platform, Operation.INSTALL, change, leaving=both)
    await twice(platform, Operation.RETIRE, change, leaving={NEW})
    files = [path for path in platform.folder.rglob("*") if path.is_file()]
    assert not any(OLD.private in path.read_bytes() for path in files)
    assert await platform.target.installed(change.connection) in ([NEW.public], None)


async def test_rollback_restores_a_key_that_releve_never_saw(platform):
    change = platform.change(old_known=False)
    await platform.target.install(change)
    await platform.target.install(change)
    await twice(platform, Operation.ROLLBACK, change, leaving={OLD})


async def test_a_missing_account_is_a_fault_and_is_not_created(platform):
    change = platform.change(account="mistyped")
    with pytest.raises((Refusal, Rejected)):
        await platform.target.install(change)
    assert "mistyped" in await fault_of(platform.settings, change.connection)
    assert not list(platform.folder.rglob("mistyped"))


@contextlib.contextmanager
def closed(folder):
    me = os.geteuid()
    folder.chmod(0)
    os.seteuid(me or 65534)  # Root may enter anywhere.
    try:
        yield
    finally:
        os.seteuid(me)
        folder.chmod(0o700)


@pytest.mark.parametrize("on_this_machine", [key_file, local_authorized_keys])
async def test_a_folder_that_we_may_not_enter_is_not_taken_for_empty(on_this_machine, tmp_path):
    async with on_this_machine(tmp_path) as platform:
        target, change = platform.target, platform.change()
        await target.install(change)
        with closed(platform.place.parent), pytest.raises(Rejected, match="Permission denied"):
            await target.in_effect(Operation.RETIRE, change)


async def test_the_check_changes_nothing(platform):
    row = platform.change().connection
    before = set(platform.folder.rglob("*"))
    assert await fault_of(platform.settings, row) is None
    assert (platform.keys(), set(platform.folder.rglob("*"))) == ({OLD}, before)
