"""`releve doctor`: every check in turn, whatever became of the ones before."""

from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from bot.config import Settings
from bot.doctor import installation, services
from bot.doctor.causes import plain
from bot.doctor.patient import Note, Patient, Result
from bot.faults import Refusal
from bot.keys.redact import redact
from bot.locales.texts import Texts

Check = Callable[[Patient], Awaitable[list[Result]]]


@dataclass(frozen=True, slots=True)
class Finding:
    check: str
    state: Literal["ok", "note", "fault"]
    text: str


def _checks(settings: Settings) -> list[Check]:
    wanted: dict[Check, object] = {
        installation.database: True,
        installation.files: True,
        installation.people: True,
        installation.network: settings.network.proxy,
        services.imap: True,
        services.smtp: True,
        services.round_trip: True,
        services.telegram: settings.telegram,
        services.speech: settings.telegram,
        services.claude: settings.claude,
        services.airtable: settings.airtable,
        services.targets: True,
        services.web: settings.web,
        services.heartbeat: settings.monitoring.heartbeat_url,
    }
    return [check for check, configured in wanted.items() if configured]


async def examine(settings: Settings, config: Path, t: Texts) -> AsyncIterator[Finding]:
    patient = Patient(settings, config)
    try:
        for check in _checks(settings):
            name = check.__name__
            results = await _results(check, patient)
            if not results:
                patient.sound.add(name)
                yield Finding(name, "ok", t(f"doctor.{name}_ok"))
            for result in results:
                facts = dict(result.facts)
                if isinstance(cause := facts.get("cause"), str):
                    facts["cause"] = plain(cause, t)
                text = settings.without_secrets(redact(t(result.code, **facts)))
                yield Finding(name, "note" if isinstance(result, Note) else "fault", text)
    finally:
        if patient.store:
            patient.store.close()


async def _results(check: Check, patient: Patient) -> list[Result]:
    try:
        return await check(patient)
    except Refusal as refusal:
        return [refusal]
    except Exception as error:
        cause = str(error).partition("\n")[0]
        return [Refusal("doctor.crashed", kind=type(error).__name__, cause=cause)]
