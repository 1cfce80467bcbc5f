"""What Anthropic's Messages API answers with a 400, as documented for the current models."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]

MODELS = ("claude-haiku-5-5", "claude-sonnet-5-6", "claude-opus-5-6")
_STRICT_TOOLS, _OPTIONAL_PROPERTIES, _UNION_PROPERTIES = 20, 24, 16
_KEYWORDS = {
    *("type", "properties", "required", "additionalProperties", "items", "minItems"),
    *("enum", "const", "anyOf", "allOf", "$ref", "$defs", "default", "pattern", "format"),
    *("title", "description"),
}
_FORMATS = {
    *("date", "date-time", "time", "duration", "email", "hostname", "uri", "uuid", "ipv4", "ipv6")
}


def signature(body: Json, earlier: list[Json]) -> str:
    """A thinking block is tied to the system prompt, the tools and every earlier message."""
    history = json.dumps([body.get("system"), body.get("tools"), earlier], sort_keys=True)
    return hashlib.sha256(history.encode()).hexdigest()


def faults(body: Json) -> Iterator[str]:
    for name in ("max_tokens", "messages"):
        if not body.get(name):
            yield f"{name}: field required"
    for name in body.keys() & {"temperature", "top_p", "top_k"}:
        yield f"{name}: not supported by this model"
    if body.get("thinking", {"type": "adaptive"})["type"] != "adaptive":
        yield "thinking: only adaptive thinking is supported"
    if body.get("tool_choice", {}).get("type") in ("any", "tool"):
        yield "tool_choice: this model cannot be forced to use a tool"
    if body.get("output_config", {}).get("effort", "low") not in _EFFORTS:
        yield "output_config.effort: unknown value"
    yield from _conversation_faults(body)
    yield from _strictness_faults(body)


_EFFORTS = ("low", "medium", "high", "xhigh", "max")


def _conversation_faults(body: Json) -> Iterator[str]:
    messages = body["messages"]
    if messages[-1]["role"] != "user":
        yield "messages: this model does not support prefill"
    awaited: set[str] = set()
    for place, message in enumerate(messages):
        content = message["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        if not blocks or any(b["type"] == "text" and not b["text"].strip() for b in blocks):
            yield f"messages.{place}: content must not be empty"
        if {b["tool_use_id"] for b in blocks if b["type"] == "tool_result"} != awaited:
            yield f"messages.{place}: each tool_use needs its tool_result in the next message"
        awaited = {b["id"] for b in blocks if b["type"] == "tool_use"}
        for block in blocks:
            if block["type"] == "thinking" and block["signature"] != signature(
                body, messages[:place]
            ):
                yield f"messages.{place}: what came before this thinking block was changed"


def _strictness_faults(body: Json) -> Iterator[str]:
    schemas = [tool["input_schema"] for tool in body.get("tools", ()) if tool.get("strict")]
    if len(schemas) > _STRICT_TOOLS:
        yield f"tools: more than {_STRICT_TOOLS} strict tools"
    if output := body.get("output_config", {}).get("format"):
        schemas.append(output["schema"])
    optional = unions = 0
    for schema in schemas:
        for node in _nodes(schema, schema, ()):
            yield from _node_faults(node)
            properties = node.get("properties", {})
            optional += len(properties.keys() - set(node.get("required", ())))
            unions += sum(
                "anyOf" in one or isinstance(one.get("type"), list) for one in properties.values()
            )
    if optional > _OPTIONAL_PROPERTIES or unions > _UNION_PROPERTIES:
        yield "schema: too many optional or union-typed properties"


def _nodes(node: Json, root: Json, through: tuple[str, ...]) -> Iterator[Json]:
    """A reference is followed; one that is external or recursive is left for the caller."""
    reference = node.get("$ref", "")
    target = root.get("$defs", {}).get(reference.removeprefix("#/$defs/"))
    if target is not None and reference not in through:
        yield from _nodes(target, root, (*through, reference))
        return
    yield node
    inner = [*node.get("properties", {}).values(), *node.get("anyOf", ()), *node.get("allOf", ())]
    for child in (*inner, *filter(None, [node.get("items")])):
        yield from _nodes(child, root, through)


def _node_faults(node: Json) -> Iterator[str]:
    for keyword in node.keys() - _KEYWORDS:
        yield f"schema: {keyword} is not supported"
    if "$ref" in node:
        yield "schema: a reference must be local, and not recursive"
    if node.get("type") == "object" and node.get("additionalProperties") is not False:
        yield "schema: additionalProperties must be false"
    if node.get("minItems", 0) > 1 or node.get("format", "date") not in _FORMATS:
        yield "schema: unsupported minItems or format"
