"""The files that make Relève a systemd service, fitted to this installation."""

import re
import sys
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bot.config import Settings

FOLDER = Path(__file__).with_name("systemd")
SERVICE = "releve.service"
UNITS = (SERVICE, "releve-backup.service", "releve-backup.timer")
LAUNCHER = "releve"
_CREDENTIAL = re.compile(r"^LoadCredential=.*\n", re.MULTILINE)
_STATE = Path("/var/lib/releve")


def fitted(name: str, config: Path, settings: Settings | None) -> str:
    """Without settings, the text as it is shipped, but for the program's path."""
    program, config = Path(sys.executable).with_name("releve"), config.absolute()
    text = (FOLDER / name).read_text(encoding="utf-8")
    text = text.replace("/opt/releve/bin/releve", _word(program))
    if settings is None:
        return text
    text = text.replace("/etc/releve/releve.toml", _word(config))
    written = {settings.data_dir, *(_target_folders(settings) if name == SERVICE else ())}
    lines = [
        *(f"LoadCredential={p.name}:{p}" for p in sorted(config.parent.glob("secrets/RELEVE_*"))),
        *(f"ReadWritePaths={_word(f'-{path}')}" for path in sorted(written - {_STATE})),
    ]
    if any(path.parts[1:2] in (("home",), ("root",)) for path in (program, config, *written)):
        text = text.replace("ProtectHome=yes", "ProtectHome=read-only")
    return _CREDENTIAL.sub(lambda _: "".join(f"{line}\n" for line in lines), text)


def _target_folders(settings: Settings) -> list[Path]:
    """A target replaces a file by renaming its neighbour, so it needs the whole folder."""
    paths = [
        Path(target.path)
        for target in settings.targets.values()
        if target.kind == "key_file" or (target.kind == "authorized_keys" and not target.host)
    ]
    return [Path(*takewhile(lambda part: "{" not in part, path.parent.parts)) for path in paths]


def _word(path: Path | str) -> str:
    return f'"{path}"' if " " in str(path) else str(path)
