"""The model proposes, deterministic code decides, a ledger remembers."""

from seamgate._conversation import Conversation
from seamgate._guard import Guard, audit
from seamgate._native import Error, Rules, Verdict
from seamgate._records import Approval, Audited, Unmet
from seamgate._tool import Withheld, tool

__all__ = [
    "Approval",
    "Audited",
    "Conversation",
    "Error",
    "Guard",
    "Rules",
    "Unmet",
    "Verdict",
    "Withheld",
    "audit",
    "tool",
]
