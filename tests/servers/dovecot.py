"""A real Dovecot, with TLS from a private authority, on a free loopback port."""

import contextlib
import email.policy
import grp
import imaplib
import itertools
import os
import pwd
import shutil
import signal
import socket
import ssl
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
import trustme

PROGRAM = shutil.which("dovecot", path=f"{os.environ.get('PATH', '')}:/usr/sbin")
USER, PASSWORD = "releve", 'a "quoted" pass\\word'
JUNK = "Courrier ind&AOk-sirable"  # As a French Outlook names it, in IMAP's own UTF-7.
_CONFIGURATION = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/dovecot.log
protocols = imap
listen = 127.0.0.1
ssl = required
ssl_cert = <{folder}/server.pem
ssl_key = <{folder}/server.pem
mail_location = maildir:~/Maildir
mail_fsync = never
auth_failure_delay = 0
default_internal_user = {user}
default_login_user = {user}
default_internal_group = {group}
first_valid_uid = 1
namespace inbox {{
  inbox = yes
  mailbox "Courrier indésirable" {{
    special_use = \\Junk
    auto = create
  }}
}}
passdb {{
  driver = passwd-file
  args = {folder}/users
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}/mail
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = 0
  }}
  inet_listener imaps {{
    port = {port}
  }}
}}
"""


class Dovecot:
    """Use it as `with dovecot() as server`. `imap` and `network` are sections of the settings."""

    def __init__(self, folder, extra=""):
        self.folder = folder
        self.authority = trustme.CA()
        self.maildir = folder / "mail" / "Maildir"
        self._process = None
        self._numbers = itertools.count()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        # Dovecot refuses to keep mail as root.
        self._owner = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
        names = {"user": self._owner.pw_name, "group": grp.getgrgid(self._owner.pw_gid).gr_name}
        text = _CONFIGURATION.format(folder=folder, port=self.port, **names)
        (folder / "dovecot.conf").write_text(text + extra, encoding="utf-8")
        (folder / "users").write_text(f"{USER}:{{PLAIN}}{PASSWORD}\n")
        self.authority.cert_pem.write_to_path(folder / "ca.pem")
        certificate = self.authority.issue_cert("127.0.0.1")
        certificate.private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        for part in ("..", ".", "new", "cur", "tmp"):
            (self.maildir / part).mkdir(parents=True, exist_ok=True)
            os.chown(self.maildir / part, self._owner.pw_uid, self._owner.pw_gid)
        self.imap = {"host": "127.0.0.1", "port": self.port, "username": USER, "password": PASSWORD}
        self.network = {"ca_file": str(folder / "ca.pem")}

    def start(self):
        shutil.rmtree(self.folder / "run", ignore_errors=True)  # A killed one leaves its lock.
        command = [PROGRAM, "-F", "-c", self.folder / "dovecot.conf"]
        self._process = subprocess.Popen(command, start_new_session=True)
        for _ in range(500):
            assert self._process.poll() is None, "Dovecot did not start"
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.02)
        raise TimeoutError("Dovecot does not listen")

    def kill(self):
        if self._process:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._process = None

    def deliver(self, mail):
        """Into the inbox, as a delivery agent does, whether the server runs or not."""
        raw = mail if isinstance(mail, bytes) else mail.as_bytes(policy=email.policy.SMTP)
        draft = self.maildir / "tmp" / f"{int(time.time())}.M{next(self._numbers):06}P1.test"
        draft.write_bytes(raw)
        os.chown(draft, self._owner.pw_uid, self._owner.pw_gid)
        draft.rename(self.maildir / "new" / draft.name)

    def renumber(self):
        """While it is down: lose the indexes, as a migration does, so that UIDVALIDITY changes."""
        for index in self.maildir.glob("dovecot*index*"):
            index.unlink()
        (self.maildir / "dovecot-uidlist").unlink()

    def person(self):
        """Another client of the same mailbox, with the inbox selected."""
        context = ssl.create_default_context(cafile=self.network["ca_file"])
        client = imaplib.IMAP4_SSL("127.0.0.1", self.port, ssl_context=context, timeout=30)
        client.login(USER, PASSWORD)
        client.select()
        return client


@contextlib.contextmanager
def dovecot(extra=""):
    """`extra` is added to its configuration."""
    if PROGRAM is None:
        pytest.skip("Dovecot is not installed (Debian: dovecot-imapd)")
    # Not under pytest's own folder, which the mail user cannot enter.
    with tempfile.TemporaryDirectory(prefix="dovecot-", ignore_cleanup_errors=True) as name:
        Path(name).chmod(0o755)
        server = Dovecot(Path(name), extra)
        try:
            server.start()
            yield server
        finally:
            server.kill()
