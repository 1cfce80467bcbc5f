"""`releve run`, set to kill itself. Forked from a process that has done the slow imports."""

import itertools
import multiprocessing
import os
import signal
import sys

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        "bot.daemon",
        "bot.handlers.loops",
        "bot.agents.orchestrator.main",
        "bot.sync.loop",
        "bot.logs",
    ]
)


def start(folder, dies_at=None):
    """With `dies_at`, SIGKILL comes at that write to the database: before it commits."""
    process = _FORKS.Process(target=_run, args=(str(folder), dies_at))
    process.start()
    return process


def _run(folder, dies_at):
    from sqlalchemy import Engine, event

    from bot.cli.main import main

    writes = itertools.count(1)

    @event.listens_for(Engine, "after_cursor_execute")
    def maybe_die(connection, cursor, statement, *_):
        if statement.startswith(("INSERT", "UPDATE", "DELETE")) and next(writes) == dies_at:
            os.kill(os.getpid(), signal.SIGKILL)

    os.chdir(folder)
    os.dup2(os.open("daemon.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
    sys.argv = ["releve", "run"]
    main()
