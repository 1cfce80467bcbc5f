"""A transfer job's private key file."""

import os
import subprocess
from dataclasses import replace

import pytest

from bot.faults import Refusal, Rejected
from bot.rotation.model import Operation
from bot.targets.contract import NeedsPerson
from tests.servers.openssh import OpenSSH
from tests.targets.platforms import NEW, OLD, OTHER, key_file


@pytest.fixture
async def job(tmp_path):
    async with key_file(tmp_path) as platform:
        yield platform


def access(path):
    found = path.stat()
    return found.st_uid, found.st_gid, found.st_mode


async def test_the_file_and_its_way_back_keep_owner_and_mode(job):
    job.place.chmod(0o440)
    if os.geteuid() == 0:
        os.chown(job.place, 1234, 5678)
    before = access(job.place)
    await job.target.install(job.change())
    assert [access(path) for path in job.place.parent.iterdir()] == [before, before]


async def test_openssh_logs_in_with_it_though_a_pub_file_stood_beside_it(job, tmp_path):
    public = job.place.with_suffix(".pub")
    public.write_text(OLD.public.openssh("job"))
    await job.target.install(job.change())
    with OpenSSH(tmp_path / "sshd") as sshd:
        sshd.accept(NEW.public)
        hosts = tmp_path / "known_hosts"
        hosts.write_text(f"[{sshd.host}]:{sshd.port} {sshd.host_key.line}\n")
        options = [f"-oUserKnownHostsFile={hosts}", "-oIdentitiesOnly=yes", "-Fnone", "-b-"]
        login = [f"-P{sshd.port}", f"-i{job.place}", f"{sshd.account}@{sshd.host}"]
        assert subprocess.run(["sftp", *options, *login], input=b"pwd").returncode == 0
    await job.target.rollback(job.change())
    assert public.read_text() == OLD.public.openssh("job")


async def test_pem_is_written_through_a_link(job):
    real = job.place.rename(job.folder / "real")
    job.place.symlink_to(real)
    job.section["format"] = "pem"
    await job.target.install(job.change())
    assert (job.place.is_symlink(), real.read_bytes()) == (True, NEW.pem())


@pytest.mark.parametrize(
    ("content", "mode", "code"),
    [
        (b"PuTTY-User-Key-File-3: ssh-rsa\n", 0o600, "target.not_a_key_file"),
        (OLD.private, 0o644, "target.readable_by_all"),
    ],
    ids=["another format", "readable by all"],
)
async def test_an_unfit_file_is_left_alone(job, content, mode, code):
    job.place.write_bytes(content)
    job.place.chmod(mode)
    with pytest.raises(Refusal, match=code):
        await job.target.install(job.change())
    assert [path.read_bytes() for path in job.place.parent.iterdir()] == [content]


async def test_without_a_way_back_nothing_is_switched(job):
    job.place.with_name("key.before-RLV-2222-3333").mkdir()
    with pytest.raises(Rejected):
        await job.target.install(job.change())
    assert job.keys() == {OLD}
    assert await job.target.in_effect(Operation.INSTALL, job.change()) is False


async def test_a_lost_way_back_is_made_up_for_only_with_a_key_that_we_hold(job):
    job.place.write_bytes(NEW.private)
    with pytest.raises(NeedsPerson):
        await job.target.rollback(job.change(old_known=False))
    await job.target.rollback(job.change())
    assert job.keys() == {OLD}


async def test_retirement_takes_an_overtaken_rotations_copy_too(job):
    await job.target.install(replace(job.change(), reference="RLV-4444-5555", new_pair=OTHER))
    await job.target.install(job.change())
    await job.target.retire(job.change())
    assert list(job.place.parent.iterdir()) == [job.place]


async def test_the_old_key_is_kept_if_someone_put_it_back(job):
    await job.target.install(job.change())
    job.place.write_bytes(OLD.private)
    with pytest.raises(Refusal, match="new_key_absent"):
        await job.target.retire(job.change())
