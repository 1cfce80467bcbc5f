"""From a target's settings to the code that drives it."""

from bot.config import Settings, SimulatedTarget
from bot.rotation.model import Destination
from bot.targets.contract import NeedsPerson, Target
from bot.targets.simulated import Simulated


def open_target(settings: Settings, destination: Destination) -> Target:
    match settings.target_named(destination.name):
        case SimulatedTarget():
            return Simulated()
    raise NeedsPerson
