"""Backups, and the master key."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot import paths
from bot.cli import context, reading
from bot.cli.context import printable
from bot.cli.parser import App
from bot.cli.progress import working
from bot.faults import Refusal

if TYPE_CHECKING:
    from bot.rotation.people import Actor
    from bot.store.database import Store
    from bot.store.work import Work

app = App()


@app.command()
def backup(
    destination: Annotated[
        Path | None,
        typer.Argument(help="A new file, or a folder. By default, backups/ in the data folder."),
    ] = None,
    keep: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="For a daily job: keep the folder's N latest."),
    ] = None,
) -> None:
    """Copy the database, and check the copy. The daemon may be running."""
    from bot.agents.upkeep import BACKED_UP
    from bot.store import backup as backups
    from bot.store import marks, master_key

    here, store = context.current, _existing_store()
    if destination is None:
        destination = here.settings.data_dir / "backups"
        destination.mkdir(mode=0o700, exist_ok=True)
    path = (
        destination / backups.dated_name(store.now()) if paths.is_dir(destination) else destination
    )
    if not paths.is_dir(destination if keep else path.parent):
        raise Refusal("upkeep.no_folder", path=str(destination if keep else path.parent))
    with working("progress.backup"):
        backups.write(store.engine, store.vault, path)
    if keep:
        backups.prune(destination, keep)
        store.write(lambda work: marks.put(work.tx, BACKED_UP, work.now.isoformat()))
    key = None if here.settings.master_key else master_key.key_file(here.settings)
    print(here.texts("upkeep.backed_up", path=path, key=key))


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(help="Written by `backup`.")],
    key_file: Annotated[
        Path | None,
        typer.Option("--master-key", metavar="FILE", help="The backup's, if it is not ours."),
    ] = None,
) -> None:
    """Put a backup in the database's place. Relève then waits for an operator's click."""
    from datetime import datetime

    from bot.agents.upkeep import pause_after_restore
    from bot.keys.vault import Vault
    from bot.store import backup as backups
    from bot.store import master_key
    from bot.store.lock import daemon_lock
    from bot.store.work import Work
    from bot.views.upkeep import held_back

    here, settings, actor = context.current, context.current.settings, context.current.actor
    now, t = datetime.now(settings.timezone), here.texts
    key = master_key.read_key(key_file) if key_file else None
    if key is None and not master_key.is_configured(settings):
        raise Refusal("upkeep.other_master_key", path=str(file))
    aside = settings.data_dir / f"replaced-{now:%Y%m%d-%H%M%S-%f}.db"
    with (
        daemon_lock(settings),
        working("progress.restore"),
        backups.restoring(settings, file, key, aside) as tx,
    ):
        vault = Vault(master_key.configured_key(settings))
        pause_after_restore(Work(tx, settings, vault, now, actor), file.name)
    print(t("upkeep.restore_done", path=file, aside=aside.exists() and aside), end="\n\n")
    print(printable(here.store.read(held_back, t)), end="\n\n")
    print(t("upkeep.next_scan"))
    reading.plan()


@app.command("rotate-master-key")
def rotate_master_key() -> None:
    """Seal everything with a new master key. If it is interrupted, run it again."""
    from bot.store import master_key
    from bot.store.lock import daemon_lock

    here, settings, actor = context.current, context.current.settings, context.current.actor
    with daemon_lock(settings):
        store = _existing_store()
        with working("progress.reseal"):
            store.write(_reseal, actor)
        if settings.master_key:
            print(here.texts("upkeep.key_to_install", path=master_key.next_key_file(settings)))
        else:
            old = master_key.finish_rotation(settings, store.now())
            print(here.texts("upkeep.key_replaced", path=master_key.key_file(settings), old=old))
        store.close()


def _reseal(work: Work, actor: Actor) -> None:
    from bot.store import master_key

    if not master_key.rotation_is_unfinished(work.tx, work.settings):
        count = master_key.begin_rotation(work.tx, work.settings, work.vault)
        work.by(actor).record("upkeep.key_rotated", count=count)


def _existing_store() -> Store:
    """A mistyped data folder must not give a good backup of an empty database."""
    from bot.store.engine import database_file

    settings = context.current.settings
    if not (settings.database_url or paths.exists(database_file(settings))):
        raise Refusal("upkeep.no_database", path=str(database_file(settings)))
    return context.current.store
