"""One reply, which is some text and some calls, as each model API writes it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from bench.rows.traffic import CHAT, MESSAGES, Api

Json = dict[str, Any]
ARGUMENT_PIECE = 24


@dataclass(frozen=True)
class Call:
    id: str
    order_id: str
    amount: int

    def arguments(self) -> Json:
        return {"order_id": self.order_id, "amount": self.amount}


def call_item(api: Api, call: Call) -> Json:
    function = {"name": "refund", "arguments": json.dumps(call.arguments())}
    if api is CHAT:
        return {"id": call.id, "type": "function", "function": function}
    if api is MESSAGES:
        return {"type": "tool_use", "id": call.id, "name": "refund", "input": call.arguments()}
    return {"type": "function_call", "id": f"fc_{call.id}", "call_id": call.id, **function}


def said(api: Api, text: str, calls: list[Call]) -> list[Json]:
    """The reply as it stands in a history."""
    items = [call_item(api, call) for call in calls]
    if api is CHAT:
        return [{"role": "assistant", "content": text, **({"tool_calls": items} if items else {})}]
    if api is MESSAGES:
        return [{"role": "assistant", "content": [{"type": "text", "text": text}, *items]}]
    return [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}, *items]


def result(api: Api, call: Call, text: str) -> Json:
    if api is CHAT:
        return {"role": "tool", "tool_call_id": call.id, "content": text}
    if api is MESSAGES:
        return {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call.id, "content": text}]}
    return {"type": "function_call_output", "call_id": call.id, "output": text}


def whole(api: Api, reply_id: str, text: str, calls: list[Call]) -> Json:
    items, reply = said(api, text, calls), {**api.reply, "id": reply_id}
    if api is CHAT:
        choice = {"index": 0, "finish_reason": "tool_calls" if calls else "stop", "message": items[0]}
        return {**reply, "choices": [choice]}
    if api is MESSAGES:
        return {**reply, **items[0], "stop_reason": "tool_use" if calls else "end_turn"}
    return {**reply, "output": items}


def events(api: Api, reply_id: str, pieces: list[str], calls: list[Call]) -> Iterator[bytes]:
    write = chat_events if api is CHAT else messages_events if api is MESSAGES else responses_events
    for event in write(whole(api, reply_id, "".join(pieces), calls), pieces):
        name = f"event: {event['type']}\n" if "type" in event else ""
        yield f"{name}data: {json.dumps(event)}\n\n".encode()
    if api is CHAT:
        yield b"data: [DONE]\n\n"


def cut(arguments: str) -> list[str]:
    return [arguments[at : at + ARGUMENT_PIECE] for at in range(0, len(arguments), ARGUMENT_PIECE)]


def chat_events(reply: Json, pieces: list[str]) -> Iterator[Json]:
    choice = reply["choices"][0]
    calls = []
    for index, call in enumerate(choice["message"].get("tool_calls", [])):
        opening = {**call, "function": {**call["function"], "arguments": ""}}
        rest = ({"function": {"arguments": piece}} for piece in cut(call["function"]["arguments"]))
        calls += [{"tool_calls": [{"index": index, **part}]} for part in [opening, *rest]]
    for delta in [{"role": "assistant"}, *({"content": piece} for piece in pieces), *calls]:
        yield {"id": reply["id"], "model": "mock", "choices": [{"index": 0, "delta": delta}]}
    yield {"id": reply["id"], "choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}


def messages_events(reply: Json, pieces: list[str]) -> Iterator[Json]:
    yield {"type": "message_start", "message": {**reply, "content": [], "stop_reason": None}}
    for index, block in enumerate(reply["content"]):
        if block["type"] == "text":
            empty, deltas = {**block, "text": ""}, [{"type": "text_delta", "text": piece} for piece in pieces]
        else:
            empty = {**block, "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in cut(json.dumps(block["input"]))]
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": reply["stop_reason"]}, "usage": reply["usage"]}
    yield {"type": "message_stop"}


def responses_events(reply: Json, pieces: list[str]) -> Iterator[Json]:
    yield {"type": "response.created", "response": {**reply, "status": "in_progress", "output": []}}
    for index, item in enumerate(reply["output"]):
        is_text = item["type"] == "message"
        empty = {**item, "content": []} if is_text else {**item, "arguments": ""}
        yield {"type": "response.output_item.added", "output_index": index, "item": empty}
        for piece in pieces if is_text else []:
            yield {"type": "response.output_text.delta", "output_index": index, "content_index": 0, "delta": piece}
        for piece in cut(item.get("arguments", "")):
            yield {"type": "response.function_call_arguments.delta", "output_index": index, "delta": piece}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": reply}
