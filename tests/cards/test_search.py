import shutil

import pytest

from tagmemd.agent.card_context import relevant_cards
from tagmemd.engine.cards.health import mark_false_alarm
from tests.cards.desk import API, TOKEN, Desk, put
from tests.support.waiting import eventually


def settle(desk):
    eventually(desk.cards.open_catalog()._catalog.is_settled)


@pytest.fixture
def restart(desk):
    """Stops the cards, and gives a call that opens them again."""
    opened = []

    def start():
        opened.append(Desk(desk.bench))
        return opened[0]

    def stop():
        settle(desk)
        desk.cards.close()
        return start

    yield stop
    for again in opened:
        again.cards.close()


@pytest.mark.parametrize(
    "query", ["uepo", "OOL LIM", "QUEUEPOOL LIMIT OF", "it of si", "TRASSE", "用 REDI", "n-tag"]
)
def test_exact_text_is_found_in_any_case_and_inside_words(desk, query):
    desk.put("pool", body="QueuePool limit of size 5, Hauptstraße，改用 Redis", tags=("Own-Tag",))
    desk.put("other", body="of it si LIM ool 用")
    assert [card["name"] for card in desk.tool("index", query=query).data["cards"]] == ["pool"]
    assert desk.found(query)[0] == "pool"


def test_exact_matches_lead_and_all_matches_are_counted(desk):
    for number in range(30):
        put(desk.root, f"card-{number}", description="A pool with a limit")
    put(desk.root, "exact", body=f"{'Filler. ' * 200}pool limit")
    put(desk.root, "inside", body="whirlpool limitless")
    found = desk.tool("search", query="pool limit", limit=3).data
    assert ([hit["name"] for hit in found["hits"][:2]], found["total"]) == (["exact", "inside"], 32)
    assert desk.tool("search", query="limited pools", limit=3).data["total"] == 31


@pytest.mark.parametrize("is_indexed", [False, True])
def test_only_visible_cards_are_found(desk, is_indexed):
    def seen():
        if is_indexed:
            settle(desk)
        found = desk.tool("search", query="crossed zebra").data
        assert found["total"] == len(found["hits"]) == len(relevant_cards(desk.memory, API, "crossed zebra"))
        return [hit["name"] for hit in found["hits"]]

    desk.put("theirs", project="web", description="Zebras crossing")
    desk.put("shared", project="通用", description="Zebras crossing")
    assert seen() == ["shared"]
    own = desk.put("shared")
    assert seen() == []
    shutil.rmtree(own.parent)
    desk.cards.adopt()
    assert seen() == ["shared"]


def test_a_project_named_like_a_secret_finds_its_cards(desk):
    desk.put("a", project="sk-learn2024demo", body="Zebras crossing")
    settle(desk)
    assert desk.found("crossed zebra", cwd="/code/sk-learn2024demo") == ["a"]


def test_search_follows_a_false_alarm_and_its_withdrawal(desk):
    desk.put("deploy", body=f"Use {TOKEN}")
    settle(desk)
    mark_false_alarm(desk.cards, desk.cards.get(API, "deploy"))
    assert desk.found(f"where is {TOKEN}") == ["deploy"]
    settle(desk)
    desk.bench.config.update({"falseAlarms": None})
    assert desk.found(f"where is {TOKEN}") == desk.found(TOKEN) == []


def test_a_false_alarm_withdrawn_while_stopped_is_not_found(desk, restart):
    desk.put("deploy", body=f"Use {TOKEN}")
    mark_false_alarm(desk.cards, desk.cards.get(API, "deploy"))
    start = restart()
    desk.bench.config.update({"falseAlarms": None})
    assert start().found(f"where is {TOKEN}") == []


def test_edits_made_while_stopped_are_found(desk, restart):
    desk.put("a", body="Zebras crossing")
    desk.put("b", body="Lions sleeping")
    start = restart()
    one, other = (desk.root / "cards" / "api" / name for name in "ab")
    spare = one.rename(one.with_name("c"))
    other.rename(one)
    spare.rename(other)
    assert start().found("crossed zebra") == ["b"]
