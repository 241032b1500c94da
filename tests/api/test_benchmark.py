import pytest

from benchmarks.scale import __main__ as scale


def test_the_benchmark_times_or_excuses_every_route_tool_and_command(monkeypatch):
    scale.check_coverage()
    monkeypatch.delitem(scale.PARTS, "purge")
    with pytest.raises(SystemExit, match="POST /purge"):
        scale.check_coverage()
