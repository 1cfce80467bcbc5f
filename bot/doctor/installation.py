"""Checks of what is on this host."""

import asyncio
import pwd
import re
import stat
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from urllib.parse import urlsplit

from sqlalchemy.exc import DBAPIError

from bot import config, paths
from bot.agents import lifecycle, upkeep
from bot.doctor.patient import Note, Patient, Result
from bot.faults import Refusal
from bot.rotation.people import Role
from bot.store import journal, marks, master_key, outbox
from bot.store.database import Store
from bot.store.work import Work

_INLINE_SECRET = re.compile(
    r"^[^#\n]*\b(password|token|api_key|client_secret|master_key|database_url|heartbeat_url)\s*=",
    re.MULTILINE,
)


async def database(patient: Patient) -> list[Result]:
    try:
        patient.store = Store(patient.settings)
    except (DBAPIError, OSError) as error:
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        postgres = bool(patient.settings.database_url)
        raise Refusal("doctor.no_database", cause=cause, postgres=postgres) from None
    return patient.store.read(lambda work: [*_contents(work)])


def _contents(work: Work) -> Iterator[Result]:
    if entry := journal.first_break(journal.after(work.tx)):
        yield Refusal("doctor.broken_journal", entry=entry)
    if master_key.rotation_is_unfinished(work.tx, work.settings):
        yield Refusal("doctor.rotation_unfinished")
    elif (left := master_key.next_key_file(work.settings)).exists():
        yield Refusal("doctor.spare_key", path=str(left))
    if marks.get(work.tx, outbox.PAUSE):
        yield Note("doctor.paused")
    if not (last := marks.get(work.tx, upkeep.BACKED_UP)):
        yield Note("doctor.no_backup")
    elif work.now - datetime.fromisoformat(last) > upkeep.BACKUP_PATIENCE:
        yield Refusal("upkeep.backup_overdue", since=last)


async def files(patient: Patient) -> list[Result]:
    return [*_file_faults(patient.settings, patient.config)]


def _file_faults(settings: config.Settings, path: Path) -> Iterator[Result]:
    """The settings and the secrets may be read by a group: the service's own."""
    secrets = sorted(path.parent.glob("secrets/*"))
    shared = [*secrets, *filter(None, [getattr(settings.mail.oauth, "service_account_file", None)])]
    shared += [key for one in settings.targets.values() if (key := getattr(one, "key_file", None))]
    inline = _INLINE_SECRET.search(path.read_text(encoding="utf-8-sig"))
    private = [settings.data_dir, *settings.data_dir.glob("master.key*")]
    private += settings.data_dir.glob("*.db")
    forbidden = {path: (0o027, "g-w,o=") if inline else (0o022, "go-w")}
    forbidden |= dict.fromkeys(shared, (0o027, "g-w,o=")) | dict.fromkeys(private, (0o077, "go="))
    for file, (bits, remedy) in forbidden.items():
        if paths.exists(file) and (mode := stat.S_IMODE(file.stat().st_mode)) & bits:
            yield Refusal("doctor.too_open", path=str(file), mode=f"{mode:04o}", remedy=remedy)
    for file in secrets:
        if paths.is_file(file) and not file.read_bytes().strip():
            yield Refusal("doctor.empty_secret", path=str(file))
    for pattern in "replaced-*.db", "format-*.db", "master.key.until-*":
        for file in sorted(settings.data_dir.glob(pattern)):
            yield Note("doctor.left_over", path=str(file))


async def people(patient: Patient) -> list[Result]:
    settings, found = patient.settings, list[Result]()
    approvers = [one for one in settings.holding(Role.APPROVER) if one.email or settings.telegram]
    if len(approvers) == 1:
        alone = settings.in_charge(Role.OPERATOR) == approvers
        if alone and not settings.policy.allow_self_approval:
            found.append(Refusal("doctor.no_other_approver", name=approvers[0].name))
        else:
            found.append(Note("doctor.one_approver", name=approvers[0].name))
    for person in settings.people:
        if not (person.email or settings.telegram):
            found.append(Refusal("doctor.unreachable_person", name=person.name))
        if person.login and not _has_account(person.login):
            found.append(Note("doctor.no_account", name=person.name, login=person.login))
    if not any(person.login for person in settings.people):
        found.append(Note("doctor.no_logins"))
    return found + (patient.store.read(_without_approver) if patient.store else [])


def _has_account(login: str) -> bool:
    try:
        return bool(pwd.getpwnam(login))
    except KeyError:
        return False


def _without_approver(work: Work) -> list[Result]:
    return [
        Refusal("doctor.no_approver_for", name=case.connection.name)
        for case in work.cases()
        if not lifecycle.eligible_approvers(work, case)
    ]


async def network(patient: Patient) -> list[Result]:
    assert patient.settings.network.proxy
    url = urlsplit(patient.settings.network.proxy.get_secret_value())
    if url.scheme not in ("http", "https") or not url.hostname:
        raise Refusal("doctor.bad_proxy")
    try:
        connecting = asyncio.open_connection(url.hostname, url.port or url.scheme)
        (await asyncio.wait_for(connecting, 10))[1].close()
    except OSError as error:
        raise Refusal("doctor.no_proxy", host=url.hostname, cause=str(error) or "timeout") from None
    return []
