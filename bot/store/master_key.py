"""The master key: made on first use, and never again for a database that has one."""

import os
from pathlib import Path

from bot.config import Settings
from bot.faults import Refusal
from bot.keys.vault import Vault, new_master_key
from bot.store import marks
from bot.store.schema import Tx

CHECK = "master_key_check"


def key_file(settings: Settings) -> Path:
    return settings.data_dir / "master.key"


def open_vault(tx: Tx, settings: Settings) -> Vault | None:
    """None for a database that has no key yet."""
    check = marks.get(tx, CHECK)
    if check is None:
        return None
    vault = Vault(_read(settings))
    vault.open(bytes.fromhex(check), CHECK)
    return vault


def create_vault(tx: Tx, settings: Settings) -> Vault:
    if vault := open_vault(tx, settings):  # Another process was first.
        return vault
    if not (settings.master_key or key_file(settings).exists()):
        with os.fdopen(os.open(key_file(settings), os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
            print(new_master_key(), file=file, flush=True)
            os.fsync(file.fileno())
    vault = Vault(_read(settings))
    marks.put(tx, CHECK, vault.seal(b"", CHECK).hex())
    return vault


def _read(settings: Settings) -> str:
    if settings.master_key:
        return settings.master_key.get_secret_value()
    try:
        return key_file(settings).read_text(errors="replace")
    except FileNotFoundError:
        raise Refusal("refusal.no_master_key", path=str(key_file(settings))) from None
