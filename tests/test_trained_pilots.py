"""The bundled policies are as strong as the docs say."""

import itertools

import chex
import jax.numpy as jnp
import pytest

import rktbtl_jax as rk
from rktbtl_jax.pilots.loading import ALIASES, SCRIPTED, name_of
from tests.helpers import ROOT
from training.config.resolving import resolve_settings, resumed_settings, to_toml

FOLDER = ROOT / "rktbtl_jax" / "pilots" / "trained"
OLD_POLICIES = [
    ROOT / "benchmarks" / "policies" / f"default-seed-{n}.safetensors" for n in range(3)
]


@pytest.mark.parametrize("run", sorted(path.stem for path in FOLDER.glob("*.toml")))
def test_it_is_small_and_its_settings_describe_it_without_the_held_out_pilots(run):
    name = run.removesuffix("-league")
    assert (FOLDER / f"{ALIASES.get(name, name)}.safetensors").stat().st_size < 2_000_000
    settings, policy = resolve_settings(FOLDER / f"{run}.toml", {}), rk.load_pilot(name)
    assert settings.hidden == policy.description.network.hidden
    assert settings.fields == policy.description.fields
    assert not {"hunter", "ambusher"} & {*settings.opponents, settings.eval_opponent}


def test_a_run_stores_the_lasting_name_of_the_champion(tmp_path):
    given = {"opponents": ["idle", "champion"], "eval_opponent": "champion"}
    (path := tmp_path / "settings.toml").write_text(text := to_toml(resolve_settings(None, given)))
    assert 'opponents = ["idle", "champion-0.5"]' in text
    assert resumed_settings(path, None, given).eval_opponent == "champion-0.5"
    # Runs of 0.5.0 and 0.6.0 stored the bare name.
    path.write_text(text.replace("champion-0.5", "champion"))
    assert resumed_settings(path, None, {}).eval_opponent == "champion-0.5"
    chex.assert_trees_all_equal(rk.load_pilot("champion"), rk.load_pilot("champion-0.5"))


@pytest.mark.slow
def test_each_is_stronger_than_the_last():
    ladder = ["rookie", "veteran", "champion"]
    assert list(rk.tournament(ladder, 2000).ratings) == ladder[::-1]


@pytest.mark.slow
def test_the_ranger_beats_the_lander_in_new_arenas_and_more_often_than_the_champion():
    wild = rk.Params(arena="wild")
    ranger, champion = (rk.duel(p, "lander", 2000, 0, wild).wins for p in ("ranger", "champion"))
    assert ranger.value >= 0.75
    assert ranger.low > champion.high + 0.1


@pytest.mark.slow
@pytest.mark.parametrize(("mass", "thrust"), list(itertools.product([0.85, 1.15], repeat=2)))
def test_the_champion_beats_the_lander_with_mass_and_thrust_15_percent_off(mass, thrust):
    params = rk.Params(mass=1.4 * mass, thrust=29 * thrust)
    assert rk.judge("champion", "lander", 2000, 0, params).wins >= 0.85


@pytest.mark.slow
@pytest.mark.parametrize("opponent", [*SCRIPTED, *OLD_POLICIES], ids=name_of)
def test_the_champion_beats_every_scripted_pilot_and_old_policy(opponent):
    assert rk.judge("champion", opponent, 2000).wins >= (0.9 if opponent in SCRIPTED else 0.7)


@pytest.mark.slow
def test_the_champion_beats_a_pilot_that_dodges_then_attacks_then_parks():
    acts = [rk.load_pilot(name) for name in ("dodger", "hunter", "camper")]

    def by_turns(key, state, seat, params):
        dodge, attack, park = (act(key, state, seat, params) for act in acts)
        return jnp.select([state.tick < 120, state.tick < 360], [dodge, attack], park)

    assert rk.rollout("champion", by_turns, 500, 0).score().wins >= 0.9
