"""What the model was asked to do, and what it cost."""

from datetime import datetime, time

from bot.locales.texts import Texts
from bot.store import runs
from bot.store.runs import Run
from bot.store.work import Work
from bot.views.message import Message, paragraphs, section


def midnight(now: datetime) -> datetime:
    """When the daily budget began."""
    return datetime.combine(now.date(), time(), now.tzinfo)


def dollars(t: Texts, amount: float) -> str:
    # A reply costs a few hundredths of a cent, which must not read as nothing.
    return t("claude.dollars", amount=f"{amount:.4f}" if 0 < amount < 0.1 else f"{amount:.2f}")


def cost(work: Work, t: Texts) -> Message:
    if work.settings.claude is None:
        return Message(t("claude.not_configured"))
    today = midnight(work.now)
    month = runs.totals(work.tx, today.replace(day=1))
    title = t(
        "claude.cost_today",
        spent=dollars(t, runs.spent(work.tx, today)),
        budget=dollars(t, work.settings.claude.daily_budget),
    )
    heading = t("claude.cost_month", spent=dollars(t, sum(total.cost for total in month)))
    lines = [t("claude.cost_line", total=total, cost=dollars(t, total.cost)) for total in month]
    trouble = [
        t("claude.last_failed", at=run.at, why=why(t, run))
        for run in runs.latest(work.tx, 1)
        if run.outcome != "ok"
    ]
    return Message(title, paragraphs(section(t, heading, lines), *trouble))


def why(t: Texts, run: Run) -> str:
    return t(f"claude.{run.outcome}", detail=run.detail)


def table(work: Work, t: Texts, logged: list[Run]) -> tuple[list[str], list[list[str]]]:
    rows = [
        [
            str(run.id),
            f"{run.at.astimezone(work.now.tzinfo):%Y-%m-%d %H:%M}",
            run.trigger,
            f"{run.prompt} {run.version}",
            run.outcome,
            str(run.milliseconds),
            f"{run.input_tokens}+{run.output_tokens}",
            dollars(t, run.cost),
            " → ".join(filter(None, [run.decision, run.action])) or run.detail,
        ]
        for run in logged
    ]
    return t("claude.run_columns").split("|"), rows


def bodies(t: Texts, run: Run) -> str:
    return t("claude.run_purged") if run.input is None else t("claude.run_bodies", run=run)
