"""How lately each card was written or loaded. Tiers are computed at each look and never stored."""

from collections.abc import Iterable
from datetime import date
from functools import cache
from typing import NamedTuple, get_args

from tagmemd.config.settings import Tier
from tagmemd.engine.cards.shelf import Stored
from tagmemd.engine.cards.store import Cards
from tagmemd.messages import say

TIERS: tuple[Tier, ...] = get_args(Tier)
TIER_NAMES: dict[str, Tier] = dict(zip(("近期", "之前", "很久之前", "远古", "遗忘"), TIERS, strict=True))


class Dated(NamedTuple):
    stored: Stored
    hits: int
    last_used: str
    # The day of the last save or load, and how long ago that was. An imported card may have none.
    active: str
    days: int
    tier: Tier

    def age(self) -> str:
        if not self.active:
            return say("cards.undated")
        if self.days < 2:
            return say("cards.yesterday" if self.days else "cards.today")
        return say("cards.days_ago", days=self.days)


def dated(cards: Cards, held: Iterable[Stored]) -> list[Dated]:
    usage, today = cards.usage, date.today()
    limits = cards.library.config.current.cards.tier_days.model_dump().values()

    @cache
    def age(day: str) -> tuple[int, Tier]:
        days = max(0, (today - (date.fromisoformat(day) if day else date.min)).days)
        return days, TIERS[sum(days > limit for limit in limits)]

    found = []
    for stored in held:
        hits, last = usage.of(stored.key)
        active = max(last, stored.card.updated, stored.card.created)
        found.append(Dated(stored, hits, last, active, *age(active)))
    return found


def index_order(card: Dated) -> tuple[int, int, int, tuple[str, str]]:
    return TIERS.index(card.tier), -card.hits, card.days, card.stored.key


def tier_label(tier: Tier) -> str:
    return say(f"cards.tier_{tier}")
