"""Checks of the outside. Each library is imported only if its service is configured."""

import asyncio
import socket
from collections import defaultdict
from importlib.util import find_spec

from bot.doctor.patient import Note, Patient, Result
from bot.faults import Refusal, Unavailable
from bot.mail import checks as mailbox
from bot.rotation.model import Connection, Protocol
from bot.store import connections
from bot.store.lock import daemon_is_running

REMOTE_SAMPLE = 5  # Each costs a login or a process, and a target can serve thousands.
_FAULTS_SHOWN = 10


async def imap(patient: Patient) -> list[Result]:
    await mailbox.check_oauth(patient.settings)
    await mailbox.check_imap(patient.settings)
    return []


async def smtp(patient: Patient) -> list[Result]:
    await mailbox.check_smtp(patient.settings)
    return []


async def round_trip(patient: Patient) -> list[Result]:
    if not {"imap", "smtp"} <= patient.sound:
        return [Note("doctor.not_tried")]
    await mailbox.check_round_trip(patient.settings)
    return []


async def telegram(patient: Patient) -> list[Result]:
    from bot.telegram.checks import check

    return [*await check(patient.settings)]


async def speech(patient: Patient) -> list[Result]:
    if find_spec("faster_whisper") is None:
        return [Note("doctor.no_speech")]
    from bot.speech.checks import check

    await check(patient.settings)
    return []


async def claude(patient: Patient) -> list[Result]:
    from bot.claude.checks import check

    return [*await check(patient.settings)]


async def airtable(patient: Patient) -> list[Result]:
    from bot.sync import setup, snapshot

    layout = patient.store.read(snapshot.known_layout) if patient.store else None
    return [*await setup.check(patient.settings, layout)]


async def targets(patient: Patient) -> list[Result]:
    if patient.store is None:
        return [Note("doctor.not_tried")]
    settings, found = patient.settings, list[Result]()
    served: defaultdict[str, list[Connection]] = defaultdict(list)
    for row in patient.store.read(lambda work: connections.everyone(work.tx)):
        if row.protocol is Protocol.SFTP:
            served[settings.destination(row).name].append(row)
    for name in sorted(served.keys() | settings.targets.keys()):
        found += await _target(patient, name, served[name])
    return found


async def _target(patient: Patient, name: str, rows: list[Connection]) -> list[Result]:
    from bot.targets.opening import fault_of

    target = patient.settings.target_named(name)
    if target is None:
        return [Refusal("doctor.no_target", target=name, name=rows[0].name)]
    if target.kind in ("manual", "simulated"):
        return []
    if not rows:
        return [Note("doctor.unused_target", target=name)]
    local = target.kind == "key_file" or (target.kind == "authorized_keys" and not target.host)
    tried, found = rows if local else rows[:REMOTE_SAMPLE], list[Result]()
    for count, row in enumerate(tried, 1):
        if fault := await fault_of(patient.settings, row):
            found.append(Refusal("doctor.target_fault", target=name, name=row.name, fault=fault))
        if count < len(rows) and (count == len(tried) or len(found) == _FAULTS_SHOWN):
            return [*found, Note("doctor.sampled", target=name, count=count, total=len(rows))]
    return found


async def web(patient: Patient) -> list[Result]:
    import aiohttp

    section = patient.settings.web
    assert section
    place = f"{section.host}:{section.port}"
    family = socket.AF_INET6 if ":" in section.host else socket.AF_INET
    try:
        if not await asyncio.to_thread(daemon_is_running, patient.settings):
            socket.create_server((section.host, section.port), family=family).close()
            return [Note("doctor.web_stopped", place=place)]
        host = f"[{section.host}]" if family == socket.AF_INET6 else section.host
        url, timeout = f"http://{host}:{section.port}/healthz", aiohttp.ClientTimeout(10)
        async with aiohttp.request("GET", url, timeout=timeout) as answer:
            loops = (await answer.json())["loops"]
    except (OSError, aiohttp.ClientError) as error:
        raise Refusal("doctor.no_web", place=place, cause=str(error) or "timeout") from None
    failing = [name for name, state in loops.items() if not state["ok"]]
    return [Refusal("doctor.loops_failing", loops=failing)] if failing else []


async def heartbeat(patient: Patient) -> list[Result]:
    from bot.web.heartbeat import beat

    assert patient.settings.monitoring.heartbeat_url
    try:
        await beat(patient.settings.monitoring.heartbeat_url, patient.settings.network)
    except Unavailable as error:
        raise Refusal("doctor.no_heartbeat", cause=str(error)) from None
    return []
