import asyncio
import json

import agents
import pytest
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition
from seamgate.langgraph import guarded_tools
from seamgate.openai_agents import guarded_tool

REFUND = ("refund", {"order_id": "A1", "amount": 20})
REPAIR = [REFUND, ("get_order", {"order_id": "A1"}), REFUND]


def get_order(order_id: str) -> dict:
    """Looks up an order."""
    return {"id": order_id, "status": "delivered", "total": 80}


def test_an_openai_agent_repairs_a_refused_call(guard):
    refunds = []

    async def refund(context: agents.RunContextWrapper[list], order_id: str, amount: float) -> str:
        context.context.append(amount)
        return "refunded"

    turns = [[function_call(name, json.dumps(given), call_id=f"c{n}")] for n, (name, given) in enumerate(REPAIR)]
    model = ScriptedModel([*turns, [assistant_message("Done.")]])
    agent = agents.Agent(name="support", model=model, tools=[guarded_tool(get_order), guarded_tool(refund)])
    with guard.conversation("c"):
        config = agents.RunConfig(tracing_disabled=True)
        result = asyncio.run(agents.Runner.run(agent, "Refund 20 of A1.", context=refunds, run_config=config))
    outputs = [item.output for item in result.new_items if item.type == "tool_call_output_item"]
    assert "Look up order A1" in outputs[0]
    assert (outputs[2], refunds) == ("refunded", [20])


@pytest.mark.parametrize("run", [lambda g, *a: g.invoke(*a), lambda g, *a: asyncio.run(g.ainvoke(*a))])
def test_a_graph_repairs_a_refused_call(guard, run):
    refunds = []

    def refund(order_id: str, amount: float) -> str:
        """Refunds part of an order."""
        refunds.append(amount)
        return "refunded"

    calls = [AIMessage("", tool_calls=[{"id": "same", "name": name, "args": given}]) for name, given in REPAIR]
    replies = iter([*calls, AIMessage("Done.")])
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [next(replies)]})
    graph.add_node("tools", guarded_tools(guard, [get_order, refund]))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    state = run(graph.compile(), {"messages": [("user", "Refund 20 of A1.")]}, {"configurable": {"thread_id": "t"}})
    outputs = [message.text for message in state["messages"] if message.type == "tool"]
    assert "Look up order A1" in outputs[0]
    assert (outputs[2], refunds) == ("refunded", [20])
