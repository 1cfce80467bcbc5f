"""An `authorized_keys` file, on this machine and on a real sshd."""

import os

import asyncssh
import pytest

from bot.faults import Refusal, Rejected, Unavailable
from bot.targets.contract import NeedsPerson, OutcomeUnknown
from tests.targets.platforms import (
    ADMIN,
    NEW,
    OLD,
    OTHER,
    local_authorized_keys,
    remote_authorized_keys,
    secret_file,
)

old, new, other = (pair.public.line for pair in (OLD, NEW, OTHER))


@pytest.fixture
async def local(tmp_path):
    async with local_authorized_keys(tmp_path) as platform:
        yield platform


@pytest.fixture(params=[local_authorized_keys, remote_authorized_keys], ids=["local", "remote"])
async def either(request, tmp_path):
    async with request.param(tmp_path) as platform:
        yield platform


async def test_other_lines_mode_and_owner_are_kept(either):
    path = either.place
    before = f"# Société\r\n\n#{new}\nnot a key\n{other} é\r\n".encode("latin-1")
    path.write_bytes(before + old.encode())  # No final newline.
    path.chmod(0o640)
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(path, *owner)
    await either.target.install(either.change())
    assert path.read_bytes() == before + f"{old}\n{new} RLV-2222-3333\n".encode()
    await either.target.retire(either.change())
    assert path.read_bytes() == before + f"{new} RLV-2222-3333\n".encode()
    found = path.stat()
    assert (found.st_uid, found.st_gid, found.st_mode & 0o777) == (*owner, 0o640)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("lines", "setting", "expected"),
    [
        ([old], "restrict", ["restrict "]),
        ([f'from="10.0.0.1" {old}'], 'restrict,from="*"', ['restrict,from="10.0.0.1" ']),
        ([f'expiry-time="20270301",no-pty {old}'], None, ["no-pty "]),
        ([f'command="echo \\"a, {other}\\"" {old}'], None, [f'command="echo \\"a, {other}\\"" ']),
        ([f'from="a" {old}', f'from="b" {old}', other], None, ['from="a" ', 'from="b" ']),
        ([f"cert-authority {other}"], None, [""]),
    ],
    ids=["ours", "both", "no expiry", "quotes", "two lines", "no authority"],
)
async def test_the_new_key_is_held_by_the_old_ones_limits(local, lines, setting, expected):
    local.place.write_text("\n".join(lines))
    local.section["options"] = setting
    await local.target.install(local.change())
    added = local.place.read_text().splitlines()[len(lines) :]
    assert added == [f"{options}{new} RLV-2222-3333" for options in expected]


async def test_an_old_key_that_we_never_saw_is_never_guessed(local):
    change = local.change(old_known=False)
    await local.target.install(change)
    with pytest.raises(NeedsPerson):
        await local.target.retire(change)
    assert local.keys() == {OLD, NEW}

    local.place.write_text(f'from="a" {old}\nfrom="b" {other}\n')
    with pytest.raises(NeedsPerson):
        await local.target.install(change)


async def test_the_partner_is_never_left_without_a_key(local):
    with pytest.raises(Refusal, match="new_key_absent"):
        await local.target.retire(local.change())
    local.place.write_text(f"restrict {new}\n")
    with pytest.raises(NeedsPerson):
        await local.target.rollback(local.change(old_known=False))
    await local.target.rollback(local.change())
    assert local.place.read_text() == f"restrict {old} RLV-2222-3333\n"


async def test_options_that_would_break_the_line_are_refused(local):
    local.section["options"] = "restrict, no-pty"
    with pytest.raises(Refusal, match="bad_options"):
        await local.target.install(local.change())


if os.geteuid() == 0:  # Only root can give a link away.

    async def test_a_partners_link_to_another_file_is_not_followed(either):
        real = either.place.rename(either.folder / "someone-elses")
        either.place.symlink_to(real)
        os.lchown(either.place, 1234, 1234)
        with pytest.raises(Refusal, match="foreign_link"):
            await either.target.install(either.change())
        assert either.keys() == {OLD}


def login(pair, account="acme", prefix="Jan  4 09:00:00 gate sshd[7]: "):
    key = pair.public.fingerprint
    return f"{prefix}Accepted publickey for {account} from ::1 port 5 ssh2: ED25519 {key}"


@pytest.mark.parametrize(
    ("log", "rotated", "used"),
    [
        ([login(OLD), login(NEW), login(OTHER)], [], True),
        ([login(NEW, prefix="2027-01-04T09:00:00+01:00 gate sshd-session[7]: ")], [], True),
        ([], [login(NEW)], True),
        ([login(NEW), login(OLD)], [], False),
        ([login(OLD)], [login(NEW)], False),
        ([login(NEW, "another")], [], None),
        ([login(NEW, prefix="gate sshd[7]: Invalid user x sshd[7]: ")], [], None),
        ([login(NEW).replace("Accepted", "Failed")], [], None),
    ],
    ids=["new", "9.8", "rotated", "went back", "since", "account", "quoted", "failed"],
)
async def test_the_latest_login_says_which_key_the_partner_uses(local, log, rotated, used):
    local.section["log_file"] = str(local.folder / "auth.log")
    (local.folder / "auth.log").write_text("\n".join(log))
    (local.folder / "auth.log.1").write_text("\n".join(rotated))
    assert await local.target.used(local.change()) is used


async def test_a_remote_server_that_fails_changes_nothing(tmp_path):
    read_only = "ForceCommand internal-sftp -R"
    async with remote_authorized_keys(tmp_path, read_only) as remote:
        with pytest.raises(Rejected, match="denied"):
            await remote.target.install(remote.change())
        remote.section["host_key"] = other
        with pytest.raises(Refusal, match="other_host_key"):
            await remote.target.install(remote.change())
        remote.sshd.stop()
        with pytest.raises(Unavailable):
            await remote.target.install(remote.change())
    assert remote.keys() == {OLD}


@pytest.mark.parametrize(
    ("step", "failure", "keys"),
    [("fsync", Unavailable, {OLD}), ("posix_rename", OutcomeUnknown, {OLD, NEW})],
)
async def test_a_cut_line_is_an_unknown_outcome_only_at_the_last_step(local, step, failure, keys):
    def then_hang_up(self, *arguments):
        getattr(asyncssh.SFTPServer, step)(self, *arguments)
        self.connection.abort()

    async with asyncssh.listen(
        "127.0.0.1",
        0,
        server_host_keys=[OTHER.private],
        authorized_client_keys=asyncssh.import_authorized_keys(ADMIN.public.line),
        sftp_factory=type("Flaky", (asyncssh.SFTPServer,), {step: then_hang_up}),
    ) as server:
        key_file = secret_file(local.folder / "admin.key", ADMIN.private)
        local.section |= {"host": "127.0.0.1", "port": server.get_port(), "host_key": other}
        local.section |= {"username": "releve", "key_file": key_file}
        with pytest.raises(failure):
            await local.target.install(local.change())
    assert local.keys() == keys
