"""Requests and canned replies for each model API. Every reply is one tool call, which Seamgate must judge."""

import json
from dataclasses import dataclass
from typing import Any

# The load generator puts a new number here in each request, so that each is a new turn.
UNIQUE = "@UNIQUE@"
SCHEMA = {
    "type": "object",
    "properties": {"order_id": {"type": "string"}, "amount": {"type": "number", "minimum": 0}},
    "required": ["order_id", "amount"],
    "additionalProperties": False,
}
ARGUMENTS = {"order_id": "A-1001", "amount": 20}
RULES = """
tool refund (order_id: str, amount: dec) -> json : -
value known on refund (order_id: str) = starts-with(order_id, "A-") else refuse "No such order."
value small on refund (amount: dec) = amount <= 100 else hold "Large refunds need approval."
limit each on refund (amount: dec) = spend amount upto 1000000 per conversation else refuse "Too much."
"""
SENTENCES = [
    "The parcel came on Tuesday and one of the two mugs was cracked. ",
    'Its label says "fragile", so I think that it was dropped on the way. ',
    "Could you check the order and tell me what happens next?\n",
]


def prose(length: int, part: int) -> str:
    text = f"Part {part} of request {UNIQUE}. "
    while len(text) < length:
        text += f"{len(text)}: {SENTENCES[len(text) % len(SENTENCES)]}"
    return text


def history(messages: int, length: int) -> list[dict[str, str]]:
    """Alternates so as to end with the user."""
    return [
        {"role": "user" if (messages - n) % 2 else "assistant", "content": prose(length, n)} for n in range(messages)
    ]


@dataclass(frozen=True)
class Shape:
    messages: list[dict[str, str]]
    # Requests take turns among this many named conversations. With none, each opens a conversation of its own.
    conversations: int = 0


def ongoing(messages: int, length: int) -> Shape:
    """A long conversation that is sent again whole, as clients do, with a new last message."""
    *earlier, last = history(messages, length)
    return Shape([*({**said, "content": said["content"].replace(UNIQUE, "0")} for said in earlier), last], 64)


@dataclass(frozen=True)
class Api:
    name: str
    path: str
    history_field: str
    fields: dict[str, Any]
    reply: dict[str, Any]

    def request(self, messages: list[dict[str, str]], model: str) -> str:
        return json.dumps({"model": model, **self.fields, self.history_field: messages})


# nginx fills in $request_id, so that ids never repeat.
CALL = {"name": "refund", "arguments": json.dumps(ARGUMENTS)}
TOOL = {"name": "refund", "description": "Refund an order."}
CHAT = Api(
    "Chat Completions",
    "/v1/chat/completions",
    "messages",
    {"tools": [{"type": "function", "function": {**TOOL, "parameters": SCHEMA}}]},
    {
        "id": "chatcmpl-$request_id",
        "object": "chat.completion",
        "created": 1,
        "model": "mock",
        "choices": [
            {
                "index": 0,
                "finish_reason": "tool_calls",
                "message": {
                    "role": "assistant",
                    "content": None,
                    "tool_calls": [{"id": "call_$request_id", "type": "function", "function": CALL}],
                },
            }
        ],
        "usage": {"prompt_tokens": 250, "completion_tokens": 20, "total_tokens": 270},
    },
)
MESSAGES = Api(
    "Messages",
    "/v1/messages",
    "messages",
    {"max_tokens": 100, "tools": [{**TOOL, "input_schema": SCHEMA}]},
    {
        "id": "msg_$request_id",
        "type": "message",
        "role": "assistant",
        "model": "mock",
        "stop_reason": "tool_use",
        "content": [{"type": "tool_use", "id": "toolu_$request_id", "name": "refund", "input": ARGUMENTS}],
        "usage": {"input_tokens": 250, "output_tokens": 20},
    },
)
RESPONSES = Api(
    "Responses",
    "/v1/responses",
    "input",
    {"tools": [{"type": "function", **TOOL, "parameters": SCHEMA}]},
    {
        "id": "resp_$request_id",
        "object": "response",
        "model": "mock",
        "status": "completed",
        "output": [{"type": "function_call", "id": "fc_$request_id", "call_id": "call_$request_id", **CALL}],
        "usage": {"input_tokens": 250, "output_tokens": 20, "total_tokens": 270},
    },
)
APIS = [CHAT, MESSAGES, RESPONSES]
