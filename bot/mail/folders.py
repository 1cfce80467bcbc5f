"""A mailbox's folders: their names, and what each is for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from bot.config import Imap
from bot.faults import Unavailable

_LINE = re.compile(r'\(([^)]*)\) (?:"\\?."|NIL) (.+)')
# For servers that do not mark their folders (RFC 6154).
_JUNK = re.compile(r"(.*[./])?(junk( e-?mail)?|spam|(courrier )?indésirables?)", re.IGNORECASE)
_OUR_OWN = re.compile(
    r"(.*[./])?(sent( \w+)?|drafts|outbox|(\w+ )?envoyés|brouillons|boîte d.envoi"
    r"|calend(ar|rier)|contacts|journal|notes|tasks|tâches)([./].*)?",
    re.IGNORECASE,
)
_NOT_FOR_RECEIVED = frozenset({r"\sent", r"\drafts", r"\noselect", r"\nonexistent"})


@dataclass(frozen=True, slots=True)
class Folder:
    wire_name: str
    flags: frozenset[str] = frozenset()

    @property
    def name(self) -> str:
        """As a person sees it. RFC 3501 §5.1.3 spells other alphabets in a variant of UTF-7."""
        return re.sub(r"&([A-Za-z0-9+,]*)-", lambda run: _decoded(run[1]) or "&", self.wire_name)


def _decoded(run: str) -> str:
    return run and f"+{run}-".replace(",", "/").encode().decode("utf-7", "replace")


def listed(lines: Sequence[bytes]) -> list[Folder]:
    """From the answer to LIST, where a name is bare, quoted, or a literal on the next line."""
    texts = [line.decode(errors="replace") for line in lines]
    folders = []
    for line, following in pairwise(texts):
        if found := _LINE.fullmatch(line):
            flags, name = found.groups()
            if name.startswith('"'):
                name = re.sub(r"\\(.)", r"\1", name[1:-1])
            elif name.startswith("{"):
                name = following
            folders.append(Folder(name, frozenset(flags.lower().split())))
    return folders


def inbox(folders: Sequence[Folder], imap: Imap) -> Folder:
    return _named(folders, imap.folder, "folder")


def junk(folders: Sequence[Folder], imap: Imap) -> Folder | None:
    if imap.junk_folder:
        return _named(folders, imap.junk_folder, "junk_folder")
    marked = [folder for folder in folders if r"\junk" in folder.flags]
    return next(iter(marked or [one for one in folders if _JUNK.fullmatch(one.name)]), None)


def others(folders: Sequence[Folder], imap: Imap) -> list[Folder]:
    """Where a received mail may have been filed."""
    followed = inbox(folders, imap), junk(folders, imap)
    return [
        one
        for one in folders
        if not (one in followed or one.flags & _NOT_FOR_RECEIVED or _OUR_OWN.fullmatch(one.name))
    ]


def _named(folders: Sequence[Folder], name: str, setting: str) -> Folder:
    for folder in folders:
        if folder.name.casefold() == name.casefold():
            return folder
    names = ", ".join(folder.name for folder in folders)
    raise Unavailable(f'mail.imap.{setting}: there is no folder "{name}" among {names}')
