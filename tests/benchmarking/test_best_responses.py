"""Which attacker counts as the worst, and what the report says of it."""

import json

import numpy as np
import pytest
from rich.console import Console

import rktbtl_jax as rk
import training
from rktbtl_jax.benchmarking import best_responses, scoring
from rktbtl_jax.cli import main
from rktbtl_jax.core.state import win_code
from rktbtl_jax.reports.documents import benchmark_json
from rktbtl_jax.reports.tables import benchmark_tables
from tests.helpers import command

# By kind and seed, an attacker's wins at each report. It ends as strong as at the last.
CURVES = {
    (False, 0): [0.0, 0.1, 0.2],
    (False, 1): [0.1, 0.5, 0.9],
    (False, 2): [0.6, 0.4, 0.3],
    (True, 0): [0.2, 0.3, 0.4],
    (True, 1): [0.2, 0.3, 0.7],
    (True, 2): [0.2, 0.2, 0.1],
}


@pytest.fixture
def result(monkeypatch):
    """A benchmark with those attackers in the place of trained ones."""

    def train(seed, start_from=None, **_):
        wins = np.array(CURVES[start_from is not None, seed])
        return wins[-1], {"steps": np.array([1, 2, 3]) * 10**6, "wins": wins}

    def play(pilot, opponent, *_):
        is_lost = np.arange(100) < (round(100 * opponent) if isinstance(opponent, float) else 0)
        return np.where(is_lost, win_code(1), win_code(0)), np.zeros(100, bool)

    monkeypatch.setattr(training, "train", train, raising=False)
    for module in (best_responses, scoring):
        monkeypatch.setattr(module, "play", play)
    return rk.bench("cadet", exploit=True)


def test_the_worst_of_each_kind_is_reported_apart_from_the_score(result):
    losses = {kind: row.losses.value for kind, row in result.best_responses.items()}
    assert losses == {"from_scratch": 0.9, "from_own_weights": 0.7}
    assert result.score.value == 1


def test_an_attacker_has_won_half_at_the_first_report_that_says_so(result):
    halves = [None, 2_000_000, 1_000_000, None, 3_000_000, None]
    assert [attacker.steps_to_half for attacker in result.attackers] == halves
    document = json.loads(benchmark_json(result))
    assert [each["steps_to_half"] for each in document["attackers"]] == halves
    assert document["attackers"][1]["curve"][1] == {"steps": 2_000_000, "wins": 0.5}


def test_the_tables_name_the_worst_attacker_and_give_its_curve(result, capsys):
    Console(width=120).print(benchmark_tables(result))
    text = " ".join(capsys.readouterr().out.split())
    assert "The worst attacker (from scratch, seed 1) wins 90.0" in text
    assert "million steps 1 3 its wins 10 90" in text
    assert "over 3,000,000" in text


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--attackers", "2"], "--attackers needs --exploit"),
        (["--picture", "curves.png"], "--picture needs --exploit"),
        (["--exploit", "--attackers", "0"], "attackers must be"),
        (["--exploit", "--picture", "curves.txt"], "curves.txt"),
    ],
)
def test_bad_flags_are_refused_before_any_match(flags, message, monkeypatch):
    monkeypatch.setattr(scoring, "play", None)
    assert message in command(main, monkeypatch, "bench", "cadet", *flags)
