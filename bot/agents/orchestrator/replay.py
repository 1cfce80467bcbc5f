"""Running known inputs again, to see which decisions a prompt or a model changes. Nothing acts."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from bot.agents.orchestrator import guards, reader, remark, routing
from bot.agents.orchestrator.exchange import OUTAGES, Exchange, LeftToAPerson, Runner, explained
from bot.agents.orchestrator.prompt import Prompt
from bot.claude.client import Json
from bot.config import Settings
from bot.faults import Refusal
from bot.store import runs
from bot.store.runs import Run

SHIPPED = Path(__file__).with_name("cases.jsonl")
_TASKS = {task.prompt: task for task in (routing.SORT, routing.ACT, reader.REPLY, remark.REMARK)}
_DAY = {"weekday": "Monday", "language": "en"}
_CHAT = _DAY | {
    "now": "2027-01-04T09:00",
    "from": {"name": "Operator", "roles": ["operator"]},
    "earlier": [],
    "named_in": "message",
    "connections": [],
    "connections_left_out": 0,
}
# What a case's line need not repeat.
_USUAL: dict[str, Json] = {
    "sort": _CHAT,
    "act": _CHAT,
    "reply": _DAY
    | {"today": "2027-01-04", "we_asked_them_to": "install_our_new_key", "deadline": "2027-02-15"},
}


@dataclass(frozen=True, slots=True)
class Case:
    name: str
    prompt: str
    given: Json
    expected: str  # Decisions that are all right, parted by `|`.

    @property
    def words(self) -> str:
        return " ".join(str(self.given.get("text") or self.given.get("message", "")).split())


@dataclass(frozen=True, slots=True)
class Result:
    case: str
    prompt: str
    expected: str
    before: str
    before_version: str | None  # None where `before` is the label, or what the log holds.
    after: str
    after_version: str
    changed: bool
    cost: float


class _Line(BaseModel):
    model_config = ConfigDict(extra="forbid")
    prompt: Literal["reply", "sort", "act"] = "reply"
    label: str
    text: str
    facts: dict[str, Any] = {}


def from_file(settings: Settings, path: Path) -> list[Case]:
    cases = []
    for number, raw in enumerate(path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines(), 1):
        if not raw.strip():
            continue
        try:
            line = _Line.model_validate_json(raw)
        except ValidationError as error:
            facts = {"path": str(path), "line": number, "cause": explained(error)}
            raise Refusal("claude.bad_case", **facts) from None
        words = {
            "text" if line.prompt == "reply" else "message": guards.for_prompt(settings, line.text)
        }
        given = _USUAL[line.prompt] | line.facts | words
        cases.append(Case(f"{path.name}:{number}", line.prompt, given, line.label))
    return cases


def from_log(logged: Sequence[Run]) -> list[Case]:
    """Of a run with tools, only the first step: later ones depend on that day's data."""
    return [
        Case(f"#{run.id}", run.prompt, json.loads(run.input), run.decision.split(routing.STEP)[0])
        for run in logged
        if run.input
    ]


async def compare(runner: Runner, case: Case, other: dict[str, Prompt] | None) -> Result:
    """The configured prompt against what was expected or, given `other` prompts, against those."""
    prompt = runner.prompts[case.prompt]
    first = second = await _decide(runner, case, prompt)
    if other and other[case.prompt] != prompt:
        second = await _decide(runner, case, other[case.prompt])
    before = (first.decision or first.outcome) if other else case.expected
    after = second.decision or second.outcome
    return Result(
        case=case.name,
        prompt=case.prompt,
        expected=case.expected,
        before=before,
        before_version=first.version if other else None,
        after=after,
        after_version=second.version,
        changed=after not in before.split("|"),
        cost=first.cost + (0 if second is first else second.cost),
    )


async def _decide(runner: Runner, case: Case, prompt: Prompt) -> Run:
    """It is logged and counts against the budget, like any run."""
    await runner.look(lambda work: None)
    exchange = Exchange(runner, _TASKS[case.prompt], case.given, "replay", prompt=prompt)
    with suppress(LeftToAPerson):
        match case.prompt:
            case "sort":
                await routing.sort(exchange)
            case "act":
                await routing.step(exchange)
            case "reply":
                await reader.read(exchange, case.given, runner.settings.confidence)
            case _:
                await remark.word(exchange)
    await runner.store.run(lambda work: runs.add_all(work.tx, [exchange.run]))
    if exchange.run.outcome in OUTAGES:
        raise Refusal(f"claude.{exchange.run.outcome}", detail=exchange.run.detail)
    return exchange.run
