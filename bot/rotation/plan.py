"""A scan's steps, and which of them wait for an operator's click."""

from collections.abc import Container, Iterable
from dataclasses import dataclass
from datetime import datetime

from bot.rotation.actions import Remind, mails_the_partner
from bot.rotation.model import Case
from bot.rotation.policy import Policy
from bot.rotation.steps import Step, due_steps


@dataclass(frozen=True, slots=True)
class Planned:
    case: Case
    step: Step
    held: bool


def plan_for(
    cases: Iterable[Case], busy: Container[int], policy: Policy, now: datetime, *, trusted: bool
) -> list[Planned]:
    """`busy` connections have their step under way. An untrusted scan mails no partner."""
    steps = [
        (case, step)
        for case in cases
        for step in due_steps(case, policy, now)
        if case.connection.id not in busy or step.action.kind == "alert_expiry"
    ]
    bulk = sum(_counts_as_bulk(step) for _, step in steps) > policy.bulk_limit

    def held(step: Step) -> bool:
        return (bulk and _counts_as_bulk(step)) if trusted else mails_the_partner(step.action)

    return [Planned(case, step, held(step)) for case, step in steps]


def _counts_as_bulk(step: Step) -> bool:
    return mails_the_partner(step.action) and not isinstance(step.action, Remind)
