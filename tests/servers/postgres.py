"""A real PostgreSQL on loopback, in a throw-away folder."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
import trustme

PASSWORD = "p0stgres-s3cret"
NAME = "db.example"  # In its certificate. Clients reach it by `hostaddr`, with no look-up.


class Postgres:
    def __init__(self, programs, folder):
        self._programs, self._folder = programs, folder
        self._numbers = itertools.count(1)
        self.ca_file = folder / "ca.pem"
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self.port = free.getsockname()[1]

    def start(self):
        authority, folder = trustme.CA(), self._folder
        authority.cert_pem.write_to_path(self.ca_file)
        authority.issue_cert(NAME).private_key_and_cert_chain_pem.write_to_path(folder / "tls.pem")
        (folder / "tls.pem").chmod(0o600)
        (folder / "password").write_text(PASSWORD)
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            for path in folder, *folder.iterdir():
                shutil.chown(path, "nobody")
        self._run("initdb", "-U", "releve", "-A", "password", "--pwfile=password", "-N", "-EUTF8")
        options = (
            f"-h 127.0.0.1 -p {self.port} -k '' -F -c ssl=on"
            f" -c ssl_cert_file={folder}/tls.pem -c ssl_key_file={folder}/tls.pem"
        )
        self._run("pg_ctl", "start", "-l", "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "-m", "immediate")

    def _run(self, program, *arguments):
        subprocess.run(
            [self._programs / program, "-D", "data", *arguments],
            cwd=self._folder,
            user="nobody" if os.geteuid() == 0 else None,
            env=os.environ | {"LC_ALL": "C.UTF-8"},
            stdout=subprocess.DEVNULL,
            check=True,
        )

    def url(self, database):
        return f"postgresql://releve:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def execute(self, statement):
        import psycopg

        with psycopg.connect(self.url("postgres"), autocommit=True) as session:
            session.execute(statement)

    def emptied(self):
        """The same database each time: a new one costs hundreds of files."""
        self.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        return self.url("postgres")

    def new_database(self):
        name = f"releve{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)


@contextmanager
def running():
    pytest.importorskip("psycopg", reason="the postgres extra is not installed")
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = debian[-1] if debian else shutil.which("initdb")
    if initdb is None:
        pytest.skip("PostgreSQL's server programs are not installed")
    with tempfile.TemporaryDirectory(prefix="releve-postgres-") as folder:
        server = Postgres(Path(initdb).parent, Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop()
