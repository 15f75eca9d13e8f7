"""The bundled policies are as strong as the docs say."""

import itertools
import re

import jax.numpy as jnp
import pytest

import rktbtl_jax as rk
from rktbtl_jax.games.duel.pilots.scripted import SCRIPTED
from rktbtl_jax.pilots.loading import name_of
from tests.helpers import DATA, ROOT
from training.config.resolving import resolve_settings, resumed_settings

FOLDER = ROOT / "rktbtl_jax" / "pilots" / "trained"
OLD_POLICIES = [
    ROOT / "benchmarks" / "policies" / f"default-seed-{n}.safetensors" for n in range(3)
]


@pytest.mark.parametrize("run", sorted(path.stem for path in FOLDER.glob("*.toml")))
def test_it_is_small_and_its_settings_describe_it_without_the_held_out_pilots(run):
    name = run.removesuffix("-league")
    assert (FOLDER / f"{name}.safetensors").stat().st_size < 2_000_000
    settings, policy = resolve_settings(FOLDER / f"{run}.toml", {}), rk.load_pilot(name)
    assert settings.hidden == policy.description.network.hidden
    assert settings.fields == policy.description.fields
    assert not {"hunter", "ambusher"} & {*settings.opponents, settings.eval_opponent}


def test_a_run_from_0_3_keeps_the_champion_that_it_had(tmp_path):
    text = (DATA / "formats" / "run-v1" / "settings.toml").read_text(encoding="utf-8")
    text = re.sub(r"(?m)^(eval_opponent|start_from) = .*", r'\1 = "champion"', text)
    (path := tmp_path / "settings.toml").write_text(text, encoding="utf-8")
    resumed = resumed_settings(path, None, {"eval_opponent": "champion"})
    assert resumed.eval_opponent == resolve_settings(path, {}).start_from == "champion-0.3"
    assert rk.load_pilot(resumed.eval_opponent).description.network.hidden == (128, 128)
    path.write_text('eval_opponent = "champion"', encoding="utf-8")
    assert resolve_settings(path, {}).eval_opponent == "champion"


@pytest.mark.parametrize("run", ["champion-0.4", "champion"])
def test_a_run_from_0_4_or_later_keeps_the_champion_of_its_release(tmp_path, run):
    text = (FOLDER / f"{run}.toml").read_text(encoding="utf-8")
    (path := tmp_path / "settings.toml").write_text(
        text.replace('"dodger"', '"champion"'), encoding="utf-8"
    )
    assert run in resumed_settings(path, None, {}).opponents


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
