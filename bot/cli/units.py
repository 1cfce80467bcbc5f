"""The files that make Relève a systemd service, fitted to this installation."""

import re
import sys
from pathlib import Path

FOLDER = Path(__file__).with_name("systemd")
UNITS = ("releve.service", "releve-backup.service", "releve-backup.timer")
LAUNCHER = "releve"
_CREDENTIAL = re.compile(r"^LoadCredential=.*\n", re.MULTILINE)


def fitted(name: str, config: Path) -> str:
    """Without a settings file, the text as it is shipped, but for the program's path."""
    text = (FOLDER / name).read_text(encoding="utf-8")
    text = text.replace("/opt/releve/bin/releve", str(Path(sys.executable).with_name("releve")))
    if not config.exists():
        return text
    secrets = sorted(config.absolute().parent.glob("secrets/RELEVE_*"))
    lines = "".join(f"LoadCredential={path.name}:{path}\n" for path in secrets)
    text = text.replace("/etc/releve/releve.toml", str(config.absolute()))
    return _CREDENTIAL.sub(lambda _: lines, text)
