"""Whether to remind a model that its work may deserve a card."""

from collections.abc import Sequence
from typing import Literal

from tagmemd.config.settings import Settings
from tagmemd.messages import say

LEAST_CALLS = 3
_SAVE = "task_memory_save"
# Looking something up in the memory is not work that could be worth remembering.
_OURS = ("memory_", "task_memory_", "local_memory_")

Moment = Literal["mid-turn", "turn-end"]


def reminder(settings: Settings, at: Moment, tools: Sequence[str], *, reminded: bool, subagent: bool) -> str:
    """Blank for no reminder. `tools` names each call of this turn so far."""
    is_wanted = settings.enabled and settings.allow_agent_write and settings.cards.auto_capture
    if not is_wanted or at != settings.cards.capture_at or reminded or subagent:
        return ""
    if _SAVE in tools or sum(not name.startswith(_OURS) for name in tools) < LEAST_CALLS:
        return ""
    return say("cards.capture_mid_turn" if at == "mid-turn" else "cards.capture_turn_end")
