from xml.etree import ElementTree

import pytest

from scripts.benchmark import chart, report, results
from scripts.benchmark.results import FASTEST, Figure, Ratio, Result, Unit, ratios

MILLISECONDS = Unit("ms", 1e3)
RESULT = Result(
    {"Quintet": [1, 2, 4], "slow": [5, 6, 8], "quick": [2, 1, 2], "middling": [3, 3, 3]},
    {"Ollama": "is not on PATH"},
    "2 cores",
)


def figure(targets):
    return Figure("Q & A", MILLISECONDS, targets)


def test_a_ratio_pairs_each_round_with_its_own():
    assert list(ratios(figure({"slow": 3}), RESULT)) == [Ratio("slow", 3, 2, 5, 3)]


def test_the_fastest_peer_is_chosen_among_those_named():
    found = ratios(figure({FASTEST: 1, ("slow", "middling", "Ollama"): 2}), RESULT)
    assert [(ratio.peer, ratio.verdict) for ratio in found] == [("quick", "slower"), ("middling", "missed")]


def test_the_table_shows_losses_and_absences():
    table = report.table([(figure({"slow": 3, "quick": 2, "Ollama": 1}), RESULT)])
    assert "| Q & A | 2000 ms | slow: 6000 ms<br>" in table
    assert "3.00x (2.00 to 5.00) against slow; aim 3x: met" in table
    assert "0.50x (0.50 to 2.00) against quick; aim 2x: slower" in table
    assert "Ollama: absent (is not on PATH)" in table
    assert "not measured against Ollama" in table


def test_without_quintet_there_is_no_ratio():
    result = Result({"slow": [1]}, {"Quintet": "HTTP 502"}, "2 cores")
    assert list(ratios(figure({"slow": 1}), result)) == ["slow"]
    assert "Quintet: absent (HTTP 502)" in report.summary(figure({"slow": 1}), result)


@pytest.mark.parametrize(("limit", "verdict"), [(2.5, "met"), (1.5, "missed")])
def test_a_limit_is_held_against_our_median(limit, verdict):
    assert report.summary(Figure("Memory", MILLISECONDS, limit=limit), RESULT).endswith(verdict)


def test_a_loss_is_drawn_as_long_as_the_same_win():
    result = Result({"Quintet": [3], "slow": [9], "quick": [1]}, {}, "2 cores")
    svg = ElementTree.fromstring(chart.draw([(figure({"slow": 2, "quick": 2, "Ollama": 1}), result)]))
    lengths = {}
    for bar in svg.findall("*[@stroke-width]"):
        start, _, end = bar.get("d").replace("H", " ").removeprefix("M").split()
        lengths[bar.get("stroke")] = float(end) - float(start)
    assert lengths[chart.COLOURS["met"]] == pytest.approx(-lengths[chart.COLOURS["slower"]], abs=0.2)
    assert lengths[chart.COLOURS["met"]] > 0
    assert "not measured" in "".join(svg.itertext())


def test_separate_runs_merge(tmp_path):
    path, newer = tmp_path / "results.json", Result({"Quintet": [7]}, {}, "4 cores")
    results.save(path, {"kept": RESULT, "replaced": RESULT})
    results.save(path, {"replaced": newer})
    assert results.load(path) == {"kept": RESULT, "replaced": newer}
