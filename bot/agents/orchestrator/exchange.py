"""One run of one prompt, within the caps and the day's budget, with its row for the log."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

from pydantic import ValidationError
from pydantic_core import to_json

from bot.agents.orchestrator.prompt import Prompt, load_all
from bot.claude.client import Answer, Claude, Json, dollars
from bot.faults import Unavailable
from bot.store import runs
from bot.store.database import Store
from bot.store.runs import Run
from bot.store.work import Work
from bot.views.runs import midnight

OUTAGES = ("down", "too_slow", "over_budget")  # Outcomes that the next run is likely to share.
MAX_REQUESTS = 8
MAX_TOKENS = 100_000  # In and out, over the whole run.
_UNUSABLE = {
    "refusal": ("refused", "you declined; this is a bank's routine upkeep of its own SFTP keys"),
    "max_tokens": ("cut_off", "it was cut off; be brief"),
    "model_context_window_exceeded": ("cut_off", "it was cut off; be brief"),
}


class LeftToAPerson(Exception):
    """The run gave nothing usable. Its row says why."""

    def __init__(self, run: Run, outcome: str, detail: str = "") -> None:
        super().__init__(outcome)
        run.outcome, run.detail = outcome, detail[:200]
        self.run = run


@dataclass(frozen=True, slots=True)
class Task:
    prompt: str
    form: Json  # The output format, or the tools.
    large: bool = False
    max_tokens: int = 2000  # For one answer. Thinking counts against it.


class Budget:
    """Today's spending, with what the requests in flight may still cost."""

    def __init__(self, limit: float) -> None:
        self.limit = limit
        self.spent = self.reserved = 0.0
        self._day: date | None = None

    def catch_up(self, day: date, logged: float) -> None:
        """The log also holds what other processes spent, but lacks our unfinished runs."""
        self.spent = max(self.spent, logged) if day == self._day else logged
        self._day = day

    def allows(self, cost: float) -> bool:
        return self.limit > 0 and self.spent + self.reserved + cost <= self.limit


class Runner:
    """What all runs share."""

    def __init__(self, store: Store) -> None:
        assert store.settings.claude
        self.store = store
        self.settings = store.settings.claude
        self.prompts = load_all(self.settings.prompts)
        self.budget = Budget(self.settings.daily_budget)
        self.claude = Claude(store.settings)

    async def look[T](self, gather: Callable[[Work], T]) -> T:
        """Gather a run's facts, and bring the budget up to date in the same transaction."""
        found, day, spent = await self.store.look(
            lambda work: (gather(work), work.today, runs.spent(work.tx, midnight(work.now)))
        )
        self.budget.catch_up(day, spent)
        return found


class Exchange:
    """The messages only ever grow, since a thinking block is tied to all that came before it."""

    def __init__(
        self,
        runner: Runner,
        task: Task,
        given: Json,
        trigger: str,
        *,
        person: str | None = None,
        prompt: Prompt | None = None,
    ) -> None:
        settings = runner.settings
        self._runner, self._task = runner, task
        self._prompt = prompt or runner.prompts[task.prompt]
        self._price = settings.large_price if task.large else settings.small_price
        self._retried = False
        self._began = time.monotonic()
        self._output: list[Json] = []
        self._messages: list[Json] = [{"role": "user", "content": as_text(given)}]
        self.run = Run(
            at=runner.store.now(),
            trigger=trigger,
            person=person,
            prompt=task.prompt,
            version=self._prompt.version,
            model=settings.large_model if task.large else settings.small_model,
            input=self._messages[0]["content"],
            outcome="interrupted",
        )

    async def ask[T](self, read: Callable[[Answer], T]) -> T:
        """The next answer, as `read` makes it out. A `ValueError` there means invalid output."""
        while True:
            answer = await self._request()
            if answer.stop_reason == ("tool_use" if answer.calls else "end_turn"):
                try:
                    value = read(answer)
                except ValueError as error:
                    outcome, fault = "invalid", explained(error)
                else:
                    self._messages.append({"role": "assistant", "content": answer.content})
                    self.run.outcome = "ok"
                    return value
            else:
                other = ("invalid", f"it stopped on {answer.stop_reason}")
                outcome, fault = _UNUSABLE.get(answer.stop_reason or "", other)
            if self._retried:
                raise LeftToAPerson(self.run, outcome, fault if outcome == "invalid" else "")
            self._retried = True
            self.tell(f"Your answer was dropped, and no tool in it ran: {fault}. Answer again.")

    def tell(self, content: str | list[Json]) -> None:
        self._messages.append({"role": "user", "content": content})
        self._note(self._messages[-1])

    async def _request(self) -> Answer:
        run, task, budget = self.run, self._task, self._runner.budget
        run.outcome = "interrupted"
        # Two characters to a token errs on the dear side, and covers a write to the cache.
        size = (len(self._prompt.text) + len(str([task.form, self._messages]))) // 2
        room = task.max_tokens * (2 if self._retried else 1)
        if run.requests >= MAX_REQUESTS or run.input_tokens + run.output_tokens + size > MAX_TOKENS:
            raise LeftToAPerson(run, "capped")
        if not budget.allows(at_most := dollars(self._price, size, room)):
            raise LeftToAPerson(run, "over_budget")
        budget.reserved += at_most
        run.requests += 1
        try:
            answer = await self._runner.claude.ask(
                run.model, self._prompt.text, self._messages, room, task.form
            )
        except TimeoutError:
            raise LeftToAPerson(run, "too_slow") from None
        except Unavailable as error:
            raise LeftToAPerson(run, "down", str(error)) from None
        finally:
            budget.reserved -= at_most
            run.milliseconds = round((time.monotonic() - self._began) * 1000)
        self._count(answer)
        return answer

    def _count(self, answer: Answer) -> None:
        run, cost = self.run, answer.cost(self._price)
        self._runner.budget.spent += cost
        run.cost += cost
        run.input_tokens += answer.input_tokens
        run.cached_tokens += answer.cached_tokens
        run.output_tokens += answer.output_tokens
        said = [block for block in answer.content if "thinking" not in block["type"]]
        self._note({"role": "assistant", "stop_reason": answer.stop_reason, "content": said})

    def _note(self, message: Json) -> None:
        self._output.append(message)
        self.run.output = as_text(self._output)


def as_text(value: object) -> str:
    return to_json(value).decode()


def explained(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    faults = (f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors()[:5])
    return "; ".join(fault.removeprefix(": ") for fault in faults)
