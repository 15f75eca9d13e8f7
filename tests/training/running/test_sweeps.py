"""Sweeps, and networks of a user's own. Each compiles a trainer anew."""

import flax.linen as nn
import jax
import matplotlib.image
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rktbtl_jax as rk
from rktbtl_jax.pilots.network import check_network
from tests.helpers import KEY, finish, launch, row_of
from tests.sprint import TINY_FLAGS, Sprint, hurried
from training import sweep, train
from training.records.summary import summarise
from training.running.display import Display


class TwoTowers(nn.Module):
    width: int = 16

    @nn.compact
    def __call__(self, x):
        def tower(outputs):
            hidden = nn.relu(nn.Dense(self.width)(x))
            return nn.Dense(outputs, kernel_init=nn.initializers.orthogonal(0.01))(hidden)

        return tower(4), tower(1)


def from_nnx():
    from flax import nnx  # only here, as flax 0.12.12 cannot import it under JAX 0.12.2

    class Newer(nnx.Module):
        def __init__(self, inputs, rngs):
            self.hidden, self.head = nnx.Linear(inputs, 32, rngs=rngs), nnx.Linear(32, 5, rngs=rngs)

        def __call__(self, x):
            x = self.head(nnx.relu(self.hidden(x)))
            return x[:, :4], x[:, 4]

    return nnx.bridge.to_linen(Newer, 2)


def test_the_summary_is_the_mean_and_spread_over_seeds_at_the_last_report():
    table = pd.DataFrame(np.random.default_rng(0).random((12, 4)))
    table.columns = ["wins", "losses", "no_winner", "value_loss"]
    table["steps"], table["clip"] = np.repeat([1, 2], 6), np.tile(np.repeat([0.1, 0.2], 3), 2)
    table["run"], table["mean_return"] = np.tile(range(6), 2), 10 * table["wins"]
    rows = table.to_dict("records")
    found = pd.DataFrame(summarise(rows, ["clip"], ["value_loss"])).set_index("clip")
    last = table[table["steps"] == 2].groupby("clip")
    np.testing.assert_allclose(found["wins"], last["wins"].mean())
    np.testing.assert_allclose(found["losses_sd"], last["losses"].std())
    assert found["seeds"].tolist() == [3, 3]
    for clip, own in last:
        interval = stats.ttest_1samp(own["mean_return"], 0).confidence_interval(0.95)
        np.testing.assert_allclose(
            found.loc[clip, ["mean_return_low", "mean_return_high"]], interval
        )
    assert 0 <= found["wins_low"].min() <= found["wins_high"].max() <= 1


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (TwoTowers, "an instance of a flax.linen.Module"),
        (nn.Dense(5), r"into \[n, 4\] logits and \[n\] values"),
        (nn.BatchNorm(use_running_average=False), "this one has batch_stats"),
        (TwoTowers([3]), "must be hashable"),
    ],
)
def test_a_network_that_does_not_fit_is_named(network, message):
    with pytest.raises(rk.InputError, match=message):
        check_network(network, row_of(28), 4)


def test_one_run_and_a_sweep_are_not_mistaken_for_each_other():
    with pytest.raises(rk.InputError, match=r"call training\.sweep"):
        train(preset="smoke", seeds=2)
    with pytest.raises(rk.InputError, match="a sweep needs"):
        sweep(preset="smoke")


@pytest.mark.slow
@pytest.mark.parametrize(("make", "reward"), [(TwoTowers, "win"), (from_nnx, "zero_sum")])
def test_a_network_of_your_own_learns_and_is_stored(make, reward, tmp_path):
    network = make()
    game = {"exploit": rk.load_pilot("idle"), "physics": (params := hurried()), "reward": reward}
    options = {"preset": "smoke", "steps": 4e4, "network": network, "out": tmp_path, "quiet": True}
    pilot, metrics = train(**options, **game)
    assert rk.rollout("random", "idle", 100, 0, params).score().wins < 0.3
    assert metrics["wins"][-1] >= 0.8

    with pytest.raises(rk.InputError, match=r"rk.load_pilot\(path, network="):
        rk.load_pilot(tmp_path)
    with pytest.raises(rk.InputError, match="was given from Python: give it again"):
        train(**options, resume=True)
    with pytest.raises(rk.InputError, match="the checkpoint is of another network"):
        train(**options | {"network": None}, **game, resume=True)
    for again in (
        rk.load_pilot(tmp_path, network=network),
        train(**options, **game, resume=True)[0],
    ):
        jax.tree.map(np.testing.assert_array_equal, again, pilot)
        assert again(KEY, rk.reset(KEY, params), 1, params).shape == ()


@pytest.mark.slow
def test_a_sweep_is_independent_runs_and_resumes(tmp_path, monkeypatch):
    short = {"preset": "smoke", "game": Sprint, "steps": 1280, "reports": 2, "quiet": True}
    grid = {"seeds": 2, "vary": {"learning_rate": [0.001, 0.01], "lead": [0.25, 0.75]}}
    pilots, metrics, results = sweep(**short, **grid)
    assert metrics["run"].tolist() == [*range(8)] * 2
    assert results["lead"].tolist() == [0.25, 0.75] * 2
    alone = train(**short, seed=1, learning_rate=0.01, physics={"lead": 0.75}).pilot
    gaps = [
        abs(p.weights["head"]["kernel"] - alone.weights["head"]["kernel"]).max() for p in pilots
    ]
    assert gaps[7] < 1e-4 < 1e-3 < min(gaps[:7])

    with monkeypatch.context() as patch:
        patch.setattr(Display, "report", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            sweep(**short, **grid, out=tmp_path)
    sweep(out=tmp_path, resume=True, quiet=True)
    jax.tree.map(np.testing.assert_array_equal, rk.load_pilot(tmp_path / "7"), pilots[7])
    assert rk.load_pilot(tmp_path / "7").params.lead == 0.75
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "results.csv"), pd.DataFrame(results))
    assert matplotlib.image.imread(tmp_path / "curves.png").std() > 0.05


@pytest.mark.slow
def test_the_command_spreads_a_sweep_over_devices_and_outlives_a_diverged_run(tmp_path):
    script = """
import sys, jax.numpy as jnp
from training import ppo
update = ppo.PPO.update
def spoilt(self, model, batch, key, progress):
    poison = jnp.where((self.clip > 1) & (progress > 0.5), jnp.nan, 1)
    return update(self, model, batch._replace(target=batch.target * poison), key, progress)
ppo.PPO.update = spoilt
ppo.main()
"""
    flags = [*TINY_FLAGS, "--vary", "clip=0.1,2,0.3", "--out", tmp_path]
    ((printed, _),) = finish(launch(["-c", script, *flags], 2))
    assert "on 2 of 2 devices (cpu): 3 runs of" in printed
    assert "wins %" in printed
    assert pd.read_csv(tmp_path / "results.csv")["diverged"].tolist() == [0, 1, 0]
    assert rk.load_pilot(tmp_path / "1").period == 4
