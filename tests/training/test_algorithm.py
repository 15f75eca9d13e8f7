"""An algorithm of a user's own gets the trainer's flags, checkpoints, reports and sweeps."""

from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from jax import lax

import rktbtl_jax as rk
import training
from rktbtl_jax import cli
from tests.helpers import ROOT, PowerCut, command, cut_the_power, on_call
from tests.sprint import TINY, TINY_FLAGS
from training.config.resolving import resolve_settings
from training.running import loop


class Nudged(NamedTuple):
    weights: dict


class Nudge(training.Algorithm):
    """Raises the first action's score in each round, by [up to] `size`."""

    size: float = training.setting(1, "How far.", 0, 10)
    learning_rate = training.setting(0.125, "Named as PPO's is, but its own.")
    widths: tuple[float, ...] = training.setting((0.5,), "A list.")
    horizon = 4
    defaults = {"layer_norm": True}  # noqa: RUF012
    is_greedy = True

    def init(self, key, weights):
        return Nudged(weights)

    def iterate(self, model, league, state, key, progress):
        def decide(state, key):
            state, step = league.step(state, self.actor(model.weights, key, state.observation))
            return state, step.reward.mean()

        state, rewards = lax.scan(decide, state, jax.random.split(key, self.horizon))
        head = model.weights["head"] | {"bias": model.weights["head"]["bias"].at[1].add(self.size)}
        metrics = {"reward": rewards.mean(), "progress": progress}
        return Nudged(model.weights | {"head": head}), state, metrics


TRAINER = training.Trainer(Nudge)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    TRAINER.train(**TINY, size=0.5, out=(out := tmp_path_factory.mktemp("nudge")), quiet=True)
    return out


def test_its_run_has_its_own_settings_and_metrics(run):
    policy, table = rk.load_pilot(run), pd.read_csv(run / "metrics.csv")
    assert policy.weights["head"]["bias"][1] == 0.5 * 32
    assert (policy.description.samples, policy.network.layer_norm) == (False, True)
    assert table["wins"].tolist() == [1] * 4
    np.testing.assert_allclose(table["progress"], (8 * np.arange(4) + 3.5) / 32, rtol=1e-5)
    text = (run / "settings.toml").read_text()
    assert ('algorithm = "Nudge"' in text, "size = 0.5" in text, "clip" in text) == (
        True,
        True,
        False,
    )
    assert (run / "curves.png").exists()


def test_it_resumes_as_itself_and_as_no_other(run, tmp_path, monkeypatch):
    on_call(monkeypatch, loop, "save_checkpoint", 3, cut_the_power)
    with pytest.raises(PowerCut):
        TRAINER.train(run / "settings.toml", out=tmp_path, quiet=True)
    with pytest.raises(rk.InputError, match="is of the algorithm 'Nudge', and not of 'PPO'"):
        training.train(out=tmp_path, resume=True)
    with pytest.raises(rk.InputError, match=r"has size = 0\.5, not 2"):
        TRAINER.train(out=tmp_path, resume=True, size=2)
    TRAINER.train(out=tmp_path, resume=True, quiet=True)
    tables = [pd.read_csv(each / "metrics.csv")["reward"].tolist() for each in (run, tmp_path)]
    assert tables[0] == tables[1]


def test_other_commands_take_its_settings_file(run, monkeypatch):
    assert (
        command(
            cli.main,
            monkeypatch,
            "duel",
            run,
            "idle",
            "--matches=2",
            "--settings",
            run / "settings.toml",
            TINY_FLAGS[1],
        )
        == 0
    )


def test_its_flags_are_its_own(monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("COLUMNS", "200")
    assert command(TRAINER.main, monkeypatch, "--help") == 0
    shown = capsys.readouterr().out
    assert ("--size" in shown, "by [up to]" in shown, "--clip" in shown) == (True, True, False)
    for flag, message in [
        ("--size=11", "size must be from 0 to 10"),
        ("--widths=a", "numbers with commas"),
    ]:
        assert message in command(TRAINER.main, monkeypatch, flag, "--out", tmp_path)


def test_defaults_that_were_tuned_for_ppo_leave_it_alone():
    settings = resolve_settings(TRAINER.schema, None, {"game": "soccer"})
    assert (settings.learning_rate, settings.horizon, settings.reward) == (0.125, 4, "goals")


@pytest.mark.slow
def test_its_numbers_can_vary_and_it_can_meet_exploiters_or_go_on_as_ppo(run):
    pilots = TRAINER.sweep(**TINY, vary={"size": [0, 2]}, quiet=True).pilots
    assert [each.weights["head"]["bias"][1] for each in pilots] == [0, 64]
    metrics = TRAINER.train(**TINY, exploiters=2, exploiter_steps=1000, quiet=True).metrics
    assert len(metrics["exploiter_wins"]) == 4
    still = training.train(preset="smoke", start_from=run, learning_rate=0, quiet=True).pilot
    chex.assert_trees_all_equal(still.weights, rk.load_pilot(run).weights)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"steps": training.setting(1, "")}, "cannot declare a setting 'steps'"),
        ({"rate": training.setting(None, "")}, "the default of rate must be a number"),
        ({"horizon": 0}, "horizon must be from 1"),
        ({"defaults": {"stpes": 1}}, "in the defaults of Odd: unknown setting 'stpes'"),
        ({"iterate": training.Algorithm.iterate}, "Odd must define iterate"),
        ({"iterate": lambda _, model, league, state, *rest: (model, state)}, "iterate must return"),
        ({"iterate": lambda _, m, __, s, *rest: (m, s, {"wins": 1.0})}, "have a column 'wins'"),
        (
            {"iterate": lambda _, m, __, s, *rest: (m, s, {"q": jnp.ones(2)})},
            "'q' must be one number",
        ),
        ({"init": lambda _, key, weights: weights}, "has no weights: define policy_weights"),
    ],
)
def test_a_faulty_algorithm_is_told_what_is_wrong(members, message):
    with pytest.raises(rk.InputError, match=message):
        training.Trainer(type("Odd", (Nudge,), members)).train(**TINY, quiet=True)


def test_a_changed_copy_of_ppo_keeps_its_flags_and_runs_the_change():
    source = (ROOT / "training" / "ppo.py").read_text().replace('"alive_share"', '"mine"')
    exec(source, copied := {"__name__": "my_ppo"})
    assert copied["trainer"].schema.declared == training.train.__self__.schema.declared
    assert "mine" in copied["train"](**TINY, steps=1, magnet_weight=0.1, quiet=True).metrics
