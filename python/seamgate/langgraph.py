"""A guarded tool node for LangGraph."""

import asyncio
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langchain_core.tools import BaseTool
from langgraph.prebuilt import ToolNode
from langgraph.types import Command

from seamgate._guard import Guard
from seamgate._native import Error
from seamgate._records import Role

_ROLES: dict[str, Role] = {"system": "operator", "human": "user"}


class _Turn:
    """The calls of the model's latest message, judged together."""

    def __init__(self, guard: Guard, state: Any, config: RunnableConfig) -> None:
        thread = config.get("configurable", {}).get("thread_id")
        if thread is None:
            raise Error('the config needs {"configurable": {"thread_id": …}}, which names the conversation')
        messages: list[BaseMessage] = state["messages"] if isinstance(state, dict) else state.messages
        if not isinstance(latest := messages[-1], AIMessage):
            raise Error("the latest message is not the model's")
        self._conversation = guard.conversation(str(thread))
        unheard = list(takewhile(lambda message: not isinstance(message, ToolMessage), reversed(messages)))
        for message in reversed(unheard):
            if message.text:
                self._conversation.observe(_ROLES.get(message.type, "model"), str(message.text))
        verdicts = self._conversation.propose((call["name"], call["args"]) for call in latest.tool_calls)
        self._judged = [(call["id"], verdict) for call, verdict in zip(latest.tool_calls, verdicts, strict=True)]
        self.released = all(verdicts)

    def refusals(self) -> dict[str, list[ToolMessage]]:
        return {"messages": [ToolMessage(v.feedback, tool_call_id=id, status="error") for id, v in self._judged]}

    def report(self, output: Any) -> None:
        """A call with no message in `output`, as when the node raised, has an unknown outcome."""
        parts = output if isinstance(output, list) else [output]
        updates = [part.update if isinstance(part, Command) else part for part in parts]
        messages = [m for update in updates if isinstance(update, dict) for m in update.get("messages", ())]
        for id, verdict in self._judged:
            answer = next((m for m in messages if isinstance(m, ToolMessage) and m.tool_call_id == id), None)
            if answer is None:
                self._conversation.result(verdict.id, "", outcome="unknown")
            else:
                messages.remove(answer)
                failed = answer.status == "error"
                self._conversation.result(verdict.id, str(answer.text), outcome="failed" if failed else "ok")


def guarded_tools(guard: Guard, tools: Sequence[BaseTool | Callable[..., Any]]) -> Runnable[Any, Any]:
    """Stands in a graph where a `ToolNode` would. The thread's id names the conversation."""
    node = ToolNode(tools)

    def run(state: Any, config: RunnableConfig) -> Any:
        turn, output = _Turn(guard, state, config), None
        if not turn.released:
            return turn.refusals()
        try:
            return (output := node.invoke(state, config))
        finally:
            turn.report(output)

    async def run_async(state: Any, config: RunnableConfig) -> Any:
        turn, output = await asyncio.to_thread(_Turn, guard, state, config), None
        if not turn.released:
            return turn.refusals()
        try:
            return (output := await node.ainvoke(state, config))
        finally:
            await asyncio.shield(asyncio.to_thread(turn.report, output))

    return RunnableLambda(run, afunc=run_async, name="tools")
