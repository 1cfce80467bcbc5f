"""Whether each loop does its work."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from bot.supervision import FAILURES_BEFORE_ALERT, Loop


def is_well(loop: Loop) -> bool:
    return not loop.stuck and loop.failures < FAILURES_BEFORE_ALERT


def report(loops: Iterable[Loop]) -> dict[str, Any]:
    each = {
        loop.name: {
            "ok": is_well(loop),
            "last_success": loop.last_success
            and datetime.fromtimestamp(loop.last_success, UTC).isoformat(timespec="seconds"),
            "failures": loop.failures,
            "stuck": loop.stuck,
        }
        for loop in loops
    }
    return {"ok": all(state["ok"] for state in each.values()), "loops": each}
