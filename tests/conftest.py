import gc
import os
import subprocess
import sys

import pytest

from tests.desk import Desk


@pytest.fixture(autouse=True)
def _no_ambient_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("RELEVE_", "ANTHROPIC_")) or name in ("SUDO_USER", "NOTIFY_SOCKET"):
            monkeypatch.delenv(name)


@pytest.fixture
def make_desk(tmp_path):
    desks = []

    def make(**sections):
        desks.append(Desk(tmp_path / f"desk{len(desks)}", **sections))
        return desks[-1]

    yield make
    for desk in desks:
        desk.close()


@pytest.fixture
def desk(make_desk):
    return make_desk()


@pytest.fixture
def releve(tmp_path, request):
    """The real command, in its own process, in `tmp_path`."""
    root = {"PYTHONPATH": str(request.config.rootpath), "LANG": "C.UTF-8"}

    def run(*arguments, ok=True, **environment):
        result = subprocess.run(
            [sys.executable, "-m", "bot", *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | root | environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert (result.returncode == 0) == ok, result.stdout + result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run


def pytest_xdist_auto_num_workers():
    """One more than the cores, since many tests wait for a server."""
    return os.cpu_count() + 1


def pytest_collection_finish():
    """As the daemon does: each full collection would walk aiogram's and anthropic's models."""
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """CI installs every server and model, so there a skip is a fault."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
    return report
