"""From a target's settings to the code that drives it, and from its failures to words."""

from bot import config
from bot.config import Settings
from bot.faults import Refusal
from bot.keys.redact import redact
from bot.locales.texts import texts_in
from bot.rotation.model import Connection, Destination
from bot.targets.authorized_keys import AuthorizedKeys
from bot.targets.command import Command
from bot.targets.contract import FAILURES, NeedsPerson, Target
from bot.targets.key_file import KeyFile
from bot.targets.sftpgo import Sftpgo
from bot.targets.simulated import Simulated


def open_target(settings: Settings, destination: Destination) -> Target:
    match target := settings.target_named(destination.name):
        case config.SimulatedTarget():
            return Simulated()
        case config.KeyFileTarget():
            return KeyFile(target)
        case config.AuthorizedKeysTarget():
            return AuthorizedKeys(target)
        case config.CommandTarget():
            return Command(target)
        case config.SftpgoTarget():
            return Sftpgo(target, settings.network)
    raise NeedsPerson


def explain(settings: Settings, error: Exception) -> str:
    """One line that is safe to store."""
    ours = isinstance(error, Refusal) and texts_in(settings.language).refusal(error)
    return " ".join(settings.without_secrets(redact(ours or str(error))).split())[:300]


async def fault_of(settings: Settings, connection: Connection) -> str | None:
    """For `doctor`: what would stop this connection's target. Changes nothing."""
    try:
        await open_target(settings, settings.destination(connection)).check(connection)
    except NeedsPerson:
        return None
    except FAILURES as error:
        return explain(settings, error)
    return None
