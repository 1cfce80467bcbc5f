import anthropic
import pytest

from bot.demo.claude import API_KEY, ClaudeStandIn, Say

HELLO = {"role": "user", "content": "Hello"}
CLOSED = {"type": "object", "properties": {}, "additionalProperties": False}


def output(**properties):
    schema = CLOSED | {"properties": properties}
    return {"output_config": {"format": {"type": "json_schema", "schema": schema}}}


@pytest.fixture
async def ask():
    async with (
        ClaudeStandIn(lambda request: Say("Hi")) as claude,
        anthropic.AsyncAnthropic(
            api_key=API_KEY,
            base_url=claude.url,
            http_client=anthropic.DefaultAioHttpClient(trust_env=False),
        ) as client,
    ):
        yield lambda **body: client.messages.create(
            model="claude-sonnet-5-6", max_tokens=100, messages=[HELLO], extra_body=body
        )


async def test_it_refuses_what_the_service_refuses(ask):
    tools = [{"name": f"t{n}", "strict": True, "input_schema": CLOSED} for n in range(21)]
    refused = {
        "temperature": {"temperature": 0},
        "adaptive": {"thinking": {"type": "enabled", "budget_tokens": 50}},
        "prefill": {"messages": [HELLO, {"role": "assistant", "content": "{"}]},
        "forced": {"tools": tools[:1], "tool_choice": {"type": "any"}},
        "20 strict": {"tools": tools},
        "maximum": output(a={"type": "number", "maximum": 1}),
        "additionalProperties": output(a={"type": "object"}),
        "recursive": output(a={"$ref": "#"}),
        "optional": output(**{f"p{n}": {"type": "string"} for n in range(25)}),
    }
    for cause, body in refused.items():
        with pytest.raises(anthropic.BadRequestError, match=cause):
            await ask(**body)


async def test_history_cannot_change_under_a_thinking_block(ask):
    first = await ask(system="Monday")
    messages = [HELLO, {"role": "assistant", "content": first.to_dict()["content"]}, HELLO]
    assert (await ask(system="Monday", messages=messages)).stop_reason == "end_turn"
    with pytest.raises(anthropic.BadRequestError, match="thinking block"):
        await ask(system="Tuesday", messages=messages)
