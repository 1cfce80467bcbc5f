"""The master key: made on first use, never again for a database that has one, and replaceable."""

from collections.abc import Iterator
from datetime import datetime
from itertools import batched
from pathlib import Path

from sqlalchemy import Table, bindparam, select

from bot import paths
from bot.config import Settings
from bot.faults import Refusal
from bot.keys.vault import Vault, new_master_key
from bot.store import drafts, marks
from bot.store.schema import Tx
from bot.store.tables import all_tables

CHECK = "master_key_check"
_BATCH = 50  # A sealed mail can weigh megabytes.


def key_file(settings: Settings) -> Path:
    return settings.data_dir / "master.key"


def next_key_file(settings: Settings) -> Path:
    """Holds the new key from before a rotation commits until that key is in its place."""
    return settings.data_dir / "master.key.new"


def open_vault(tx: Tx, settings: Settings) -> Vault | None:
    """None for a database that has no key yet."""
    return None if marks.get(tx, CHECK) is None else Vault(key_of(tx, settings))


def create_vault(tx: Tx, settings: Settings) -> Vault:
    if vault := open_vault(tx, settings):  # Another process was first.
        return vault
    if not is_configured(settings):
        write_key(key_file(settings), new_master_key())
    vault = Vault(configured_key(settings))
    marks.put(tx, CHECK, vault.seal(b"", CHECK).hex())
    return vault


def confirm(tx: Tx, vault: Vault) -> None:
    """Refuses a vault that this database is not sealed with."""
    vault.open(bytes.fromhex(marks.get(tx, CHECK)), CHECK)


def key_of(tx: Tx, settings: Settings) -> str:
    """The key that opens this database."""
    pending = next_key_file(settings)
    if paths.exists(pending) and opens(tx, key := read_key(pending)):
        return key
    confirm(tx, Vault(key := configured_key(settings)))
    return key


def opens(tx: Tx, key: str) -> bool:
    try:
        confirm(tx, Vault(key))
    except Refusal:
        return False
    return True


def is_configured(settings: Settings) -> bool:
    return bool(settings.master_key) or paths.exists(key_file(settings))


def configured_key(settings: Settings) -> str:
    if settings.master_key:
        return settings.master_key.get_secret_value().strip()
    try:
        return read_key(key_file(settings))
    except FileNotFoundError:
        raise Refusal("refusal.no_master_key", path=str(key_file(settings))) from None


def read_key(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace").strip()


def write_key(path: Path, key: str) -> None:
    """On disk before anything is sealed with it."""
    with drafts.writing(path) as draft:
        draft.write_text(key + "\n")


def sealed_values(tx: Tx, vault: Vault) -> Iterator[tuple[Table, object, bytes]]:
    """Opens every sealed value, and gives it with its table and its primary key."""
    for table in all_tables().sorted_tables:
        if "sealed" in table.c:
            [key] = table.primary_key
            keys = tx.scalars(select(key).where(table.c.sealed.is_not(None))).all()
            for some in batched(keys, _BATCH):
                batch = select(key, table.c.sealed).where(key.in_(some))
                for number, sealed in tx.execute(batch).all():
                    yield table, number, vault.open(sealed, str(number))


def reseal(tx: Tx, old: Vault, new: Vault) -> int:
    count = 0
    for table, number, secret in sealed_values(tx, old):
        [key] = table.primary_key
        row = {"wanted": number, "sealed": new.seal(secret, str(number))}
        tx.execute(table.update().where(key == bindparam("wanted")), row)
        count += 1
    marks.put(tx, CHECK, new.seal(b"", CHECK).hex())
    return count


def begin_rotation(tx: Tx, settings: Settings, old: Vault) -> int:
    """Seals all anew. Whether or not `tx` then commits, the key that opens it is on disk."""
    key = new_master_key()
    write_key(next_key_file(settings), key)
    return reseal(tx, old, Vault(key))


def rotation_is_unfinished(tx: Tx, settings: Settings) -> bool:
    """The database has its new key, and that key is not in its place yet."""
    return not (is_configured(settings) and opens(tx, configured_key(settings)))


def finish_rotation(settings: Settings, now: datetime) -> Path:
    """For a key kept in the data folder. Returns where the old one went: old backups need it."""
    old = settings.data_dir / f"master.key.until-{now:%Y%m%d-%H%M%S-%f}"
    if paths.exists(key_file(settings)):
        write_key(old, configured_key(settings))
    drafts.put_in_place(next_key_file(settings), key_file(settings))
    return old
