"""Anthropic's API: one request, under one deadline."""

import asyncio
from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import anthropic
from anthropic.types import Message, ModelInfo
from pydantic import BaseModel

from bot.config import Settings
from bot.faults import Unavailable

Json = dict[str, Any]
DEADLINE_SECONDS = 45  # For one call, network retries included.

_CACHE_WRITE, _CACHE_READ = 1.25, 0.1  # Of the price of an input token.


@dataclass(frozen=True, slots=True)
class Answer:
    stop_reason: str | None
    content: list[Json]  # As received: a thinking block must go back unchanged.
    fresh_tokens: int
    written_tokens: int
    cached_tokens: int
    output_tokens: int

    @property
    def text(self) -> str:
        return "".join(block["text"] for block in self.content if block["type"] == "text")

    @property
    def calls(self) -> list[Json]:
        return [block for block in self.content if block["type"] == "tool_use"]

    @property
    def input_tokens(self) -> int:
        return self.fresh_tokens + self.written_tokens + self.cached_tokens

    def cost(self, price: tuple[float, float]) -> float:
        cache = self.written_tokens * _CACHE_WRITE + self.cached_tokens * _CACHE_READ
        return dollars(price, self.fresh_tokens + cache, self.output_tokens)


def dollars(price: tuple[float, float], tokens_in: float, tokens_out: int) -> float:
    return (tokens_in * price[0] + tokens_out * price[1]) / 1e6


def json_format(shape: type[BaseModel], effort: str) -> Json:
    """The part of a request that asks for this JSON. Bounds are left to local validation."""
    output = {"type": "json_schema", "schema": anthropic.transform_schema(shape)}
    return {"output_config": {"effort": effort, "format": output}}


def tool_list(tools: Mapping[str, type[BaseModel]], effort: str) -> Json:
    """The part of a request that offers these tools, each described by its docstring."""
    offered = []
    for name, shape in tools.items():
        schema = anthropic.transform_schema(shape)
        description = " ".join(schema.pop("description").split())
        offered.append(
            {"name": name, "description": description, "strict": True, "input_schema": schema}
        )
    return {"output_config": {"effort": effort}, "tools": offered}


class Claude:
    """Raises `Unavailable`, or `TimeoutError` at the deadline."""

    def __init__(self, settings: Settings) -> None:
        assert settings.claude
        self._settings = settings
        self._client = anthropic.AsyncAnthropic(
            api_key=settings.claude.api_key.get_secret_value(),
            base_url=settings.claude.base_url,
            open_telemetry=False,
            http_client=anthropic.DefaultAioHttpClient(
                proxy=settings.network.proxy_for(settings.claude.base_url),
                verify=settings.network.tls(),
                trust_env=False,
                follow_redirects=False,
            ),
        )

    async def ask(
        self, model: str, system: str, messages: Sequence[Any], max_tokens: int, form: Json
    ) -> Answer:
        """`form` comes from `json_format` or `tool_list`."""
        # Not `parse()`: it ignores the stop reason, and loses the usage of a cut-off answer.
        message = await self._bounded(
            self._client.messages.create(
                model=model,
                max_tokens=max_tokens,
                system=[{"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}],
                messages=messages,
                extra_body=form,  # Already in wire form, so the library need not walk it each time.
            )
        )
        if not (isinstance(message, Message) and message.usage and message.content is not None):
            raise Unavailable("the answer is not a message; check claude.base_url and the proxy")
        usage = message.usage
        return Answer(
            message.stop_reason,
            [block.to_dict() for block in message.content],
            usage.input_tokens,
            usage.cache_creation_input_tokens or 0,
            usage.cache_read_input_tokens or 0,
            usage.output_tokens,
        )

    async def model(self, name: str) -> ModelInfo:
        return await self._bounded(self._client.models.retrieve(name))

    async def _bounded[T](self, request: Awaitable[T]) -> T:
        try:
            # The library retries, and obeys a Retry-After of any length.
            async with asyncio.timeout(DEADLINE_SECONDS):
                return await request
        except (anthropic.APIError, ValueError) as error:
            raise Unavailable(self._settings.without_secrets(_cause(error))[:200]) from error

    async def close(self) -> None:
        await self._client.close()


def _cause(error: Exception) -> str:
    if not isinstance(error, anthropic.APIStatusError):
        return str(error.__cause__ or error) or str(error)
    match error.body:
        case {"error": {"details": {"error_code": said}}} | {"error": {"message": said}}:
            return f"HTTP {error.status_code}: {said}"
    return f"HTTP {error.status_code}"
