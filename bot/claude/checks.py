"""For `releve doctor`: does the key work, and are the configured models still served?"""

from bot.claude.client import Claude
from bot.config import Settings
from bot.faults import Refusal, Unavailable


async def check(settings: Settings) -> list[Refusal]:
    """Each fault, with its remedy. It spends no token."""
    assert settings.claude
    claude, faults = Claude(settings), []
    try:
        for setting in ("small_model", "large_model"):
            facts = {"setting": setting, "model": getattr(settings.claude, setting)}
            try:
                model = await claude.model(facts["model"])
            except (Unavailable, TimeoutError) as error:
                if getattr(error.__cause__, "status_code", None) != 404:
                    return [Refusal("claude.unreachable", cause=str(error) or "timeout")]
                faults.append(Refusal("claude.model_unknown", **facts))
                continue
            if model.lifecycle in ("deprecated", "retired"):
                faults.append(
                    Refusal(f"claude.model_{model.lifecycle}", on=model.retires_at, **facts)
                )
        return faults
    finally:
        await claude.close()
