"""What a scan would do."""

from collections.abc import Sequence
from typing import Any

from bot.locales.texts import Texts
from bot.rotation.plan import Planned


def as_json(planned: Planned) -> dict[str, Any]:
    connection, step = planned.case.connection, planned.step
    return {
        "partner": connection.partner,
        "label": connection.label,
        "action": step.action.kind,
        "reason": step.reason,
        "held": planned.held,
    }


def row(t: Texts, planned: Planned) -> list[str]:
    connection, step = planned.case.connection, planned.step
    why = t(f"plan.{step.reason}", connection=connection)
    return [connection.name, t(f"action.{step.action.kind}"), why]


def note(t: Texts, steps: Sequence[Planned]) -> str:
    held = sum(planned.held for planned in steps)
    return t("plan.held", count=held) if held else ""
