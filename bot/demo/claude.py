"""A loopback stand-in for Anthropic's Messages and Models APIs, with a scripted model behind it."""

import asyncio
import json
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web

from bot.demo import claude_contract as contract
from bot.demo import keyword_model
from bot.demo.claude_contract import Json
from bot.demo.stand_in import StandIn

API_KEY = "sk-ant-stand-in-0000000000000000"
_CACHE_MINIMUM = 512  # Tokens. A shorter prefix is silently not cached.
_ERRORS = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


@dataclass(frozen=True)
class Say:
    """Text, or a value to send as JSON."""

    text: str | Json
    stop_reason: str = "end_turn"


@dataclass(frozen=True)
class Use:
    """Tool calls, each a name and its input."""

    calls: list[tuple[str, Json]]
    stop_reason: str = "tool_use"


@dataclass(frozen=True)
class Fail:
    status: int
    headers: dict[str, str] = field(default_factory=lambda: {"retry-after-ms": "1"})
    code: str | None = None


@dataclass(frozen=True)
class Hang:
    """Wait, then play the next step."""

    seconds: float = 3600


Step = Say | Use | Fail | Hang


def _by_keywords(request: Json) -> Step:
    answer = keyword_model.answer(request)
    return Use(answer) if isinstance(answer, list) else Say(answer)


class ClaudeStandIn(StandIn):
    """Each request takes the next scripted step or, when there is none, what `model` returns."""

    largest_request = 32 * 2**20

    def __init__(self, model: Callable[[Json], Step] = _by_keywords) -> None:
        self.model = model
        self.requests: list[Json] = []
        self.refused: list[str] = []  # Why each request that broke the contract was refused.
        self.models: dict[str, Json] = {name: {"lifecycle": "active"} for name in contract.MODELS}
        self._script: deque[Step] = deque()
        self._cached: set[str] = set()

    def routes(self) -> list[web.RouteDef]:
        return [web.post("/v1/messages", self._messages), web.get("/v1/models/{name}", self._model)]

    @property
    def settings(self) -> Json:
        """The `[claude]` section that leads here."""
        return {"api_key": API_KEY, "base_url": self.url}

    def script(self, *steps: Step) -> None:
        self._script.extend(steps)

    async def _model(self, request: web.Request) -> web.Response:
        name = request.match_info["name"]
        if (refusal := _unauthorised(request)) is not None:
            return refusal
        if name not in self.models:
            return _error(Fail(404), f"model: {name}")
        known = {"id": name, "display_name": name, "created_at": "2026-10-07T00:00:00Z"}
        return web.json_response({"type": "model", **known, **self.models[name]})

    async def _messages(self, request: web.Request) -> web.Response:
        if (refusal := _unauthorised(request)) is not None:
            return refusal
        self.requests.append(body := await request.json())
        if self.models.get(body.get("model"), {}).get("lifecycle", "retired") == "retired":
            return _error(Fail(404), f"model: {body.get('model')}")
        if fault := next(contract.faults(body), None):
            self.refused.append(fault)
            return _error(Fail(400), fault)
        step = await self._next_step(body)
        if isinstance(step, Fail):
            return _error(step, "scripted failure")
        return web.json_response(self._message(body, step))

    async def _next_step(self, body: Json) -> Say | Use | Fail:
        step = self._script.popleft() if self._script else self.model(body)
        if not isinstance(step, Hang):
            return step
        await asyncio.sleep(step.seconds)
        return await self._next_step(body)

    def _message(self, body: Json, step: Say | Use) -> Json:
        number, signature = len(self.requests), contract.signature(body, body["messages"])
        content: list[Json] = [{"type": "thinking", "thinking": "", "signature": signature}]
        if isinstance(step, Use):
            content += [
                {"type": "tool_use", "id": f"toolu_{number}_{n}", "name": name, "input": given}
                for n, (name, given) in enumerate(step.calls)
            ]
        elif step.text:
            text = step.text if isinstance(step.text, str) else json.dumps(step.text)
            content.append({"type": "text", "text": text})
        refusal = {"type": "refusal", "category": "cyber"}
        return {
            "type": "message",
            "id": f"msg_{number}",
            "role": "assistant",
            "model": body["model"],
            "content": content,
            "stop_reason": step.stop_reason,
            "stop_details": refusal if step.stop_reason == "refusal" else None,
            "stop_sequence": None,
            "usage": self._usage(body) | {"output_tokens": _tokens(content)},
        }

    def _usage(self, body: Json) -> Json:
        prefix = json.dumps([body["model"], body.get("tools"), body.get("system")])
        size = len(prefix) // 4
        cached = size if '"cache_control"' in prefix and size >= _CACHE_MINIMUM else 0
        read = cached if prefix in self._cached else 0
        self._cached.add(prefix)
        return {
            "input_tokens": size - cached + _tokens(body["messages"]),
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": cached - read,
        }


def _tokens(value: Any) -> int:
    return len(json.dumps(value)) // 4


def _unauthorised(request: web.Request) -> web.Response | None:
    if request.headers.get("Authorization") != f"Bearer {API_KEY}":
        return _error(Fail(401), "invalid API key")
    if "anthropic-version" not in request.headers:
        return _error(Fail(400), "anthropic-version: header is required")
    return None


def _error(fail: Fail, message: str) -> web.Response:
    error: Json = {"type": _ERRORS.get(fail.status, "api_error"), "message": message}
    if fail.code:
        error["details"] = {"error_code": fail.code}
    body = {"type": "error", "error": error}
    return web.json_response(body, status=fail.status, headers=fail.headers)
