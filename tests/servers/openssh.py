"""A real sshd on a free loopback port, which lets the current user in."""

import getpass
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from bot.keys.private import generate
from bot.rotation.model import Algorithm

SSHD = Path("/usr/sbin/sshd")


class OpenSSH:
    """`with OpenSSH(folder) as sshd`. `config` lines come first, so they win over the defaults."""

    host = "127.0.0.1"
    account = getpass.getuser()

    def __init__(self, folder, *config, host_keys=(Algorithm.ED25519,)):
        if not SSHD.exists():
            pytest.skip("OpenSSH's server is not installed (apt-get install openssh-server)")
        self.folder = folder
        self.files = folder / "files"
        self.files.mkdir(parents=True)
        self.authorized_keys = folder / "authorized_keys"
        self.authorized_keys.touch(0o600)
        self.log_file = folder / "sshd.log"
        self.config = config
        self.host_pairs = [generate(algorithm) for algorithm in host_keys]
        with socket.create_server((self.host, 0)) as free:
            self.port = free.getsockname()[1]

    @property
    def host_key(self):
        return self.host_pairs[0].public

    @property
    def login(self):
        """The fields of a connection to this server."""
        return {"host": self.host, "port": self.port, "account": self.account}

    def accept(self, *keys):
        """These public keys, and no other."""
        self.authorized_keys.write_text("".join(f"{key.line}\n" for key in keys))

    def start(self):
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)
        lines = [
            *self.config,
            *(f"HostKey {self._write_host_key(*each)}" for each in enumerate(self.host_pairs)),
            f"ListenAddress {self.host}:{self.port}",
            f"AuthorizedKeysFile {self.authorized_keys}",
            "PidFile none",
            "StrictModes no",
            "UsePAM no",
            "PasswordAuthentication no",
            "KbdInteractiveAuthentication no",
            "DisableForwarding yes",
            "LogLevel VERBOSE",
            "Subsystem sftp internal-sftp",
            f"ForceCommand internal-sftp -d {self.files}",
        ]
        config = self.folder / "sshd_config"
        config.write_text("\n".join(lines) + "\n")
        self.log_file.touch()
        starts = self.log.count("Server listening")
        command = [SSHD, "-D", "-E", self.log_file, "-f", config]
        self._process = subprocess.Popen(command, start_new_session=True)
        while self.log.count("Server listening") == starts:
            assert self._process.poll() is None, self.log
            time.sleep(0.005)
        return self

    def stop(self):
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    def restart(self):
        """After a change to `config` or `host_pairs`."""
        self.stop()
        self.start()

    @property
    def log(self):
        return self.log_file.read_text()

    def _write_host_key(self, number, pair):
        path = self.folder / f"host_key{number}"
        path.touch(0o600)
        path.write_bytes(pair.private)
        return path

    __enter__ = start

    def __exit__(self, *_):
        self.stop()
