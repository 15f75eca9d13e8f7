"""The bundled policies are as strong as the docs say."""

import itertools

import chex
import jax.numpy as jnp
import pytest

import rktbtl_jax as rk
from rktbtl_jax.judging.duels import Paying, load_roster, play_duel
from rktbtl_jax.pilots.loading import ALIASES, BUNDLED
from tests.helpers import ROOT
from tests.ppo_runs import resolve_settings, resumed_settings
from training.config.resolving import to_toml

MATCHES = 2000
FOLDER = ROOT / "rktbtl_jax" / "pilots" / "trained"
OLD_POLICIES = [
    ROOT / "benchmarks" / "policies" / f"default-seed-{n}.safetensors" for n in range(3)
]


@pytest.mark.parametrize("run", sorted({p.stem for p in FOLDER.glob("*.toml")} - {"opponents"}))
def test_it_is_small_and_its_settings_describe_it_without_the_held_out_pilots(run):
    name = run.removesuffix("-league")
    assert (FOLDER / f"{ALIASES.get(name, name)}.safetensors").stat().st_size < 2_000_000
    settings, policy = resolve_settings(FOLDER / f"{run}.toml", {}), rk.load_pilot(name)
    assert settings.hidden == policy.description.network.hidden
    assert settings.fields == policy.description.fields
    met = {name for each in (settings, *settings.other_worlds) for name in each.opponents}
    assert (met | {settings.start_from}) & set(BUNDLED) <= set(policy.trained_against)
    assert not {"hunter", "ambusher", "squad"} & {*policy.trained_against, settings.eval_opponent}


def test_a_run_stores_the_lasting_name_of_the_champion(tmp_path):
    given = {"opponents": ["idle", "champion"], "eval_opponent": "champion"}
    (path := tmp_path / "settings.toml").write_text(text := to_toml(resolve_settings(None, given)))
    assert 'opponents = ["idle", "champion-0.5"]' in text
    assert resumed_settings(path, None, given).eval_opponent == "champion-0.5"
    # Runs of 0.5.0 and 0.6.0 stored the bare name.
    path.write_text(text.replace("champion-0.5", "champion"))
    assert resumed_settings(path, None, {}).eval_opponent == "champion-0.5"
    chex.assert_trees_all_equal(rk.load_pilot("champion"), rk.load_pilot("champion-0.5"))


def assert_as_documented(wins, percent, matches=MATCHES):
    """Within 3.3 standard errors of the gap between two samples, as rounding differs by machine."""
    share = min(percent / 100, 0.999)
    assert wins == pytest.approx(
        percent / 100, abs=3.3 * (2 * share * (1 - share) / matches) ** 0.5
    )


def documented_wins(pilot):
    """That pilot's column in the table of scores, by opponent."""
    page = (ROOT / "docs" / "policies.md").read_text(encoding="utf-8")
    table = page[page.index("| opponent |") :].partition("\n\n")[0]
    head, _, *rows = ([c.strip(" `") for c in line.split("|")[1:-1]] for line in table.splitlines())
    cells = {row[0]: row[head.index(pilot)] for row in rows}
    return {name: float(cell.split()[0]) for name, cell in cells.items() if cell}


@pytest.mark.slow
@pytest.mark.long
def test_the_table_of_scores_holds():
    table = {pilot: documented_wins(pilot) for pilot in ("rookie", "veteran", "champion")}
    names = ["champion", *table["champion"]]
    assert len(names) == 14
    sources = [OLD_POLICIES[int(name[-1])] if "yardstick" in name else name for name in names]
    # As one roster, so that all the pairs share a compiled program.
    pilots = dict(zip(names, load_roster(sources, rk.Params())[0], strict=True))
    for pilot, column in table.items():
        for opponent, percent in column.items():
            duel = play_duel(
                pilots[pilot], pilots[opponent], MATCHES // 2, 0, None, Paying("win", 4), [0, 1]
            )
            assert_as_documented(duel.wins.value, percent)


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.parametrize(
    ("world", "opponent", "percent"),
    [
        ({}, "champion", 39),
        ({"arena": "wild"}, "lander", 92.5),
        ({"craft": "barge"}, "lander", 88.7),
        ({"craft": "barge"}, "hunter", 78),
    ],
)
def test_the_ace_is_as_strong_as_documented(world, opponent, percent):
    assert f"| {percent} /" in (ROOT / "docs" / "policies.md").read_text(encoding="utf-8")
    wins = rk.rollout("ace", opponent, 1000, 0, rk.Params(**world)).score().wins
    assert_as_documented(wins, percent, 1000)


@pytest.mark.slow
@pytest.mark.long
def test_the_cadet_lands_and_is_no_stronger_than_the_rookie():
    assert_as_documented(rk.rollout("cadet", None, MATCHES).score().wins, 99.9)
    assert_as_documented(rk.judge("cadet", "rookie", MATCHES).wins, 4.8)


@pytest.mark.slow
@pytest.mark.parametrize(("pilot", "percent"), [("ranger", 79.0), ("champion", 19.9)])
@pytest.mark.long
def test_the_scores_against_the_lander_in_new_arenas(pilot, percent):
    assert f"| {percent} /" in (ROOT / "docs" / "arenas.md").read_text(encoding="utf-8")
    assert_as_documented(
        rk.judge(pilot, "lander", MATCHES, 0, rk.Params(arena="wild")).wins, percent
    )


@pytest.mark.slow
@pytest.mark.parametrize(("mass", "thrust"), list(itertools.product([0.85, 1.15], repeat=2)))
@pytest.mark.long
def test_the_champion_beats_the_lander_with_mass_and_thrust_15_percent_off(mass, thrust):
    params = rk.Params(mass=1.4 * mass, thrust=29 * thrust)
    assert rk.judge("champion", "lander", MATCHES, 0, params).wins >= 0.99


@pytest.mark.slow
@pytest.mark.long
def test_the_champion_beats_a_pilot_that_dodges_then_attacks_then_parks():
    acts = [rk.load_pilot(name) for name in ("dodger", "hunter", "camper")]

    def by_turns(key, state, seat, params):
        dodge, attack, park = (act(key, state, seat, params) for act in acts)
        return jnp.select([state.tick < 120, state.tick < 360], [dodge, attack], park)

    assert rk.rollout("champion", by_turns, 500, 0).score().wins >= 0.9
