"""The text that reaches a model unasked, with each message from the user."""

from collections.abc import Sequence
from typing import NamedTuple

from tagmemd.agent import quoting
from tagmemd.agent.block import Block, Item
from tagmemd.agent.briefing import Briefing, budget_of
from tagmemd.agent.memory import Memory
from tagmemd.agent.tiers import Tiers
from tagmemd.agent.updates import MESSAGE_CHARS, Updates
from tagmemd.config.settings import Settings
from tagmemd.engine.projects import Project
from tagmemd.errors import Refusal
from tagmemd.messages import say

_ALERT_CHARS = 300


class Context(NamedTuple):
    text: str
    # What the client adds to `seen` for the next message.
    ids: list[str]
    budget: int
    block: Block


def switched_off(settings: Settings) -> str:
    """The setting that keeps entries out of the context, if one does."""
    switches = {
        "enabled": settings.enabled,
        "injectEnabled": settings.inject_enabled,
        "snapshot.enabled": settings.snapshot.enabled,
    }
    return next((name for name, is_on in switches.items() if not is_on), "")


def context(
    memory: Memory, project: Project, message: str = "", seen: Sequence[str] | None = None
) -> Context:
    """Without `seen` this is the start of a conversation, which gets the briefing."""
    settings = memory.config.current
    tiers, problem = None, ""
    try:
        tiers = None if switched_off(settings) else Tiers(memory.library, settings, project)
    except Refusal as refusal:
        problem = refusal.text
    budget = budget_of(settings).total
    if seen is None:
        block, footer = _opening(memory, tiers, project, message, problem)
    else:
        budget = min(budget, MESSAGE_CHARS)
        block, footer = Block(budget), ""
        if tiers:
            updates = Updates(tiers, block, seen)
            updates.add_retractions()
            updates.add_new_pinned()
            updates.add_relevant(memory.finder, message)
    return Context(block.text(footer), [item.mark for item in block.items if item.mark], budget, block)


def _opening(
    memory: Memory, tiers: Tiers | None, project: Project, message: str, problem: str
) -> tuple[Block, str]:
    """The block and its last line."""
    settings = memory.config.current
    budget = budget_of(settings).total
    live = len(tiers.table.live()) if tiers else 0
    title = say("context.title", project=quoting.label(project.name)) if project.name else ""
    block = Block(budget, title, len(say("context.not_shown", count=live)) + 1)
    if settings.enabled and settings.inject_enabled:
        urgent = [problem, *(alert.text for alert in memory.alerts.active() if alert.urgent)]
        if alerts := " ".join(dict.fromkeys(filter(None, urgent))):
            text = say("context.alert", text=quoting.one_line(alerts, min(_ALERT_CHARS, budget // 8)))
            block.add(Item("alert:", "alert", "notice", text))
    if not tiers:
        return block, ""
    briefing = Briefing(tiers, block)
    briefing.add_pinned()
    Updates(tiers, block, ()).add_relevant(memory.finder, message, block.used + MESSAGE_CHARS)
    briefing.add_recent()
    briefing.add_clues()
    hidden = live - sum(item.form != "notice" for item in block.items)
    is_worth_saying = hidden > 0 and (settings.inject_workspace or block.items)
    return block, say("context.not_shown", count=hidden) if is_worth_saying else ""
