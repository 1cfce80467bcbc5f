"""Prompts: versioned files in four blocks, which a team can replace one by one."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from bot import paths
from bot.faults import Refusal

NAMES = ("sort", "act", "reply", "remark")
SHIPPED = Path(__file__).with_name("prompts")
_BLOCKS = ["Role", "Rules", "Output format", "Examples"]


@dataclass(frozen=True, slots=True)
class Prompt:
    version: str  # The file's own, then a digest: an edit shows even if nobody raised the number.
    text: str


def load_all(folder: Path | None) -> dict[str, Prompt]:
    own = {name for name in NAMES if folder and paths.is_file(folder / f"{name}.md")}
    if folder and not own:
        raise Refusal("claude.no_prompts", path=str(folder), names=NAMES)
    return {
        name: _load((folder if folder and name in own else SHIPPED) / f"{name}.md")
        for name in NAMES
    }


def _load(path: Path) -> Prompt:
    try:
        first, _, text = path.read_text(encoding="utf-8-sig").strip().partition("\n")
    except UnicodeDecodeError:
        raise Refusal("claude.bad_prompt", path=str(path), blocks=_BLOCKS) from None
    version = re.fullmatch(r"Version: *(\S+)\s*", first)
    if not version or re.findall(r"^# (.*\S)", text, re.MULTILINE) != _BLOCKS:
        raise Refusal("claude.bad_prompt", path=str(path), blocks=_BLOCKS)
    return Prompt(f"{version[1]}.{hashlib.sha256(text.encode()).hexdigest()[:6]}", text.strip())
