"""The bundled policies are as strong as the docs say."""

import numpy as np
import pytest

import rktbtl_jax as rk
from tests.helpers import ROOT
from training.resolving import resolve_settings

FOLDER = ROOT / "rktbtl_jax" / "pilots" / "trained"


@pytest.mark.parametrize("name", ["veteran", "champion", "ranger"])
def test_it_is_small_and_its_settings_describe_it_without_the_held_out_pilots(name):
    assert (FOLDER / f"{name}.safetensors").stat().st_size < 2_000_000
    settings, policy = resolve_settings(FOLDER / f"{name}.toml", {}), rk.load_pilot(name)
    assert settings.hidden == policy.description.network.hidden
    assert settings.fields == policy.description.fields
    assert not {"hunter", "ambusher"} & {*settings.opponents, settings.eval_opponent}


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
def test_the_champion_beats_the_lander_with_mass_and_thrust_drawn_within_15_percent():
    mass, thrust = np.random.default_rng(0).uniform(0.85, 1.15, (2, 1000))
    params = rk.Params(mass=1.4 * mass, thrust=29 * thrust)
    assert rk.judge("champion", "lander", 2000, 0, params).wins >= 0.85
