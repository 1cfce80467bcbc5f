"""The model's part of a chat message: the small one answers it, or hands it to the large one."""

from typing import Literal

from pydantic import BaseModel

from bot.agents.orchestrator import guards
from bot.agents.orchestrator.errand import Errand
from bot.agents.orchestrator.exchange import Exchange, LeftToAPerson, Task, as_text
from bot.agents.orchestrator.tools import TOOLS, Act, Tool
from bot.claude.client import Answer, Json, json_format, tool_list
from bot.faults import Refusal
from bot.store.database import Store

MAX_CALLS = 40
STEP = " > "


class Sorted(BaseModel):
    route: Literal["simple", "complex"]
    answer: str
    show: Literal["nothing", "status", "history", "last_reply"]


SORT = Task("sort", json_format(Sorted, effort="low"))
ACT = Task("act", tool_list(TOOLS, effort="medium"), large=True, max_tokens=4000)


async def sort(exchange: Exchange) -> Sorted:
    found = await exchange.ask(_read_sorted)
    exchange.run.decision = found.route
    return found


def _read_sorted(answer: Answer) -> Sorted:
    found = Sorted.model_validate_json(answer.text)
    if found.route == "simple" and not found.answer.strip():
        raise ValueError("a simple message needs its answer")
    return found


async def step(exchange: Exchange) -> str | dict[str, Tool]:
    """The large model's final words, or its next tool calls by id."""
    taken, decision = await exchange.ask(_read_step)
    exchange.run.decision = STEP.join(filter(None, [exchange.run.decision, decision]))
    return taken


def _read_step(answer: Answer) -> tuple[str | dict[str, Tool], str]:
    if not answer.calls:
        if not answer.text.strip():
            raise ValueError("it was empty")
        return answer.text, "answer"
    calls, names = {}, set()
    for call in answer.calls:
        if call["name"] not in TOOLS:
            raise ValueError("there is no such tool")
        calls[call["id"]] = tool = TOOLS[call["name"]].model_validate(call["input"])
        names.add(tool.action if isinstance(tool, Act) else call["name"])
    return calls, "+".join(sorted(names))


async def act(exchange: Exchange, store: Store, errand: Errand) -> str:
    """Let the large model use its tools until it answers. `errand` collects what it asks for."""
    used = 0
    while not isinstance(calls := await step(exchange), str):
        if (used := used + len(calls)) > MAX_CALLS:
            raise LeftToAPerson(exchange.run, "capped")
        exchange.tell([await _use(store, errand, *call) for call in calls.items()])
    return calls


async def _use(store: Store, errand: Errand, call: str, tool: Tool) -> Json:
    try:
        result = await (store.look if tool.only_reads else store.run)(tool.use, errand)
    except Refusal as refusal:
        result = {"error": errand.t.refusal(refusal)}
    # A refusal may name a fingerprint.
    content = guards.without_public_keys(as_text(result))
    return {
        "type": "tool_result",
        "tool_use_id": call,
        "content": content,
        "is_error": "error" in result,
    }
