"""Missiles in controls, policies, pilots, training, replays, pictures and adapters."""

import gzip
import json

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rktbtl_jax as rk
from rktbtl_jax import cli
from rktbtl_jax.core.engine import blank_state
from rktbtl_jax.games.duel.arena.features import arena_table
from rktbtl_jax.games.duel.arena.placing import Placed, laid_out
from tests.games.duel.arena.arena_helpers import among
from tests.games.duel.arena.missile_helpers import FIRE, SHIELD, armed, with_missile
from tests.helpers import DATA, KEY, ROOT, command
from tests.pilots.test_trained_pilots import assert_as_documented
from tests.ppo_runs import resolve_settings
from training import train
from training.config.resolving import to_toml

ALONE = rk.Params(arena={"missiles": True})
SAMPLE = DATA / "formats" / "replay-v2-armed.replay"
UNARMED = ROOT / "benchmarks" / "policies" / "marksman-unarmed.safetensors"


def test_without_missiles_nothing_of_them_is_carried():
    wild = rk.Params(arena="wild")
    assert (wild.rules, wild.button_mask, wild.control().choices) == ("arena-v1", 3, 4)
    assert not jax.tree.leaves(blank_state(wild).arena[-2:])
    assert len(jax.tree.leaves(blank_state(wild).arena.supply.jars[0])) == 7
    assert not set(rk.MISSILE_FIELDS) & set(rk.observation_fields(wild))
    assert rk.Death.MISSILE not in wild.causes


def test_armed_is_wild_with_missiles_and_a_run_keeps_them(tmp_path):
    params = rk.Params(arena={"preset": "armed", "missiles": {"in_flight": 2, "speed": 9}})
    assert params.rules == "arena-v1+missiles-v1"
    assert arena_table(params.arena).keys() == {"missiles", "terrain", "air", "jars", "transients"}
    (path := tmp_path / "run.toml").write_text(to_toml(resolve_settings(None, {"physics": params})))
    settings = resolve_settings(path, {})
    chex.assert_trees_all_equal(settings.params, params)
    assert settings.action_space.choices == 16
    assert {*rk.MISSILE_FIELDS, *rk.GUNNERY_FIELDS} < set(settings.fields)
    with pytest.raises(rk.InputError, match="another arena"):
        rk.Params(arena="armed").check_state(blank_state(params))


@pytest.mark.parametrize(
    ("craft", "name", "n"),
    [
        (None, "thrusters", 4),
        *(
            pytest.param("crab", name, n, marks=pytest.mark.slow)
            for name, n in [("thrusters", 256), ("boosters", 4), ("intents", 9)]
        ),
    ],
)
def test_a_choice_is_the_old_one_plus_n_times_the_buttons(craft, name, n):
    params = ALONE.replace(craft=craft)
    state, control, choices = rk.reset(KEY, params), params.control(name), jnp.arange(4 * n)
    assert (control.choices, params.control(f"unarmed_{name}").choices) == (4 * n, n)
    for seat in (0, 1):
        actions = jax.jit(jax.vmap(lambda c, seat=seat: control.action(c, state, seat)))(choices)
        actions = actions.reshape(4, n)
        assert actions[0].max() < FIRE
        np.testing.assert_array_equal(
            actions - actions[0], np.repeat(np.arange(4)[:, None], n, 1) * FIRE
        )


def test_mirroring_keeps_the_buttons_and_a_mask_may_name_them():
    assert rk.mirror_action(jnp.int32(1 + FIRE + SHIELD), 1) == 2 + FIRE + SHIELD
    assert ALONE.control().action(jnp.int32(FIRE + 1), rk.reset(KEY, ALONE), 1) == FIRE + 2


def test_random_presses_both_buttons_and_no_unused_bit():
    pilot, state = rk.load_pilot("random"), rk.reset(KEY, ALONE)
    actions = jax.vmap(lambda key: pilot(key, state, 1, ALONE))(jax.random.split(KEY, 500))
    assert set(actions.tolist()) == {a + b for a in range(4) for b in range(0, 1024, FIRE)}


def test_the_sample_still_shows_its_fight():
    match = rk.Replay.load(SAMPLE)
    assert match.rules == "arena-v1+missiles-v1"
    assert match.states.rockets[1].death[-1] == rk.Death.MISSILE


@pytest.mark.slow
def test_the_observation_tells_of_weapons_and_the_worst_threat():
    params = armed()
    state = among([], {"x": -5.0, "y": 15.0}, {"x": 5.0, "y": 20.0}, params)
    state = with_missile(state, -1, 15.3, -20, 0, seat=1)
    state = with_missile(state, -4, 15, 20, 0, slot=1)  # nearer, but on its way out
    state = rk.step(state, [0, SHIELD], params)
    seen = dict(zip(rk.MISSILE_FIELDS, params.read(state, 0, rk.MISSILE_FIELDS), strict=True))
    wanted = {"magazine": 0.5, "energy": 1, "shield_left": 0, "opponent_energy": 0.5}
    wanted |= {"opponent_shield_left": 59 / 60, "incoming_dx": 11 / 30, "incoming_dy": 0.03}
    wanted |= {"incoming_vx": -1, "incoming_nearness": 2 / (2 + np.hypot(0.3, 11 / 30))}
    assert {name: float(seen[name]) for name in wanted} == pytest.approx(wanted, abs=1e-5)
    aimed = state.rockets[0].replace(theta=rk.aim(state, 0, params)[0].angle)
    state = state.replace(rockets=(aimed, state.rockets[1]))
    assert params.read(state, 0, ["shot_nearness"])[0] > 0.95


@pytest.mark.slow
def test_a_burst_is_drawn_in_two_rings_with_the_shadow_of_cover():
    params = armed(missiles={"range": 0.1})
    state = among([], {"x": -14.0, "y": 26.0}, {"x": 14.0, "y": 26.0}, params)
    wall = laid_out(Placed.of({"kind": "pillar", "x": 5.6, "y": 15, "length": 4}))
    scene = state.arena._replace(terrain=(wall, *state.arena.terrain[1:]))
    quiet = state.replace(arena=scene)

    def picture(start):
        states = jax.tree.map(lambda *a: jnp.stack(a), start, rk.step(start, [0, 0], params))
        return rk.Replay.of(states, params).frame(1, 1000).astype(int)

    change = (picture(with_missile(quiet, 4.9, 15, 20, 0)) - picture(quiet))[..., :2].sum(-1)
    inner, outer, beyond, covered = (change[510, round(500 + 30.375 * x)] for x in (4, 3, 2, 6.3))
    assert inner > outer > 50
    assert (beyond, covered) == (0, 0)


@pytest.mark.slow
def test_the_game_keeps_its_promises_with_missiles():
    rk.check_game(ALONE)


@pytest.mark.slow
def test_policies_fly_with_or_without_missiles():
    def pressed(name, params):
        pilot, state = rk.load_pilot(name), rk.reset(KEY, params)
        actions = jax.vmap(lambda key: pilot(key, state, 1, params))(jax.random.split(KEY, 5000))
        return int(actions.max())

    assert pressed("veteran", ALONE) <= 3 < pressed("marksman", ALONE)
    unarmed = rk.rollout("marksman", None, 20, 0, rk.Params(), trajectories=True, max_ticks=200)
    assert set(np.unique(unarmed.trajectories.rockets[0].action)) == {0, 1, 2, 3}


@pytest.mark.slow
def test_an_unarmed_policy_goes_on_training_with_the_new_choices(tmp_path):
    given = {"preset": "smoke", "arena": {"missiles": True}, "learning_rate": 0, "replays": 0}
    train(out=tmp_path, start_from="veteran", quiet=True, **given)
    new, old = (rk.load_pilot(each).weights["head"] for each in (tmp_path, "veteran"))
    np.testing.assert_array_equal(new["kernel"], old["kernel"][:, np.r_[[0, 1, 2, 3] * 4, 4]])
    np.testing.assert_allclose(new["bias"][4:8], old["bias"][:4] - 3, atol=1e-6)
    assert rk.load_pilot(tmp_path).params.missiles.in_flight == 3


@pytest.mark.slow
def test_the_adapters_fire():
    import gymnasium

    from rktbtl_jax.adapters import gymnasium as _  # noqa: F401

    env = gymnasium.make("RktBtl/Landing-v1", arena={"missiles": True})
    env.reset(seed=0)
    assert env.action_space.n == 16
    assert env.step(3 + 4 * 3)[0] in env.observation_space
    weapons = env.unwrapped.match.arena.weapons[0]
    assert (weapons.magazine, weapons.energy) == (14, 25)


@pytest.mark.slow
@pytest.mark.long
def test_the_gunner_shoots_the_lander_down():
    results = rk.rollout("gunner", "lander", 1000, 0, rk.Params(arena="armed"))
    assert results.score().wins >= 0.85
    assert (results.deaths[:, 1] == rk.Death.MISSILE).mean() > 0.75


@pytest.mark.slow
def test_the_gunner_shields_itself_and_fetches_a_surge():
    params, gunner = armed(), jax.jit(rk.load_pilot("gunner"), static_argnums=2)
    state = among([], {"x": -5.0, "y": 15.0}, {"x": 5.0, "y": 20.0}, params)
    shots = [with_missile(state, -2, y, -20, 0, seat=1) for y in (15, 22)]
    assert [int(gunner(KEY, each, 0, params)) & SHIELD for each in shots] == [SHIELD, 0]

    scene, params = state.arena, params.replace(gravity=9)
    jar = scene.supply.jars[0]._replace(x=1.0, y=13.0, expires=9999, left=True, surges=True)
    jar = jax.tree.map(lambda a, like: jnp.asarray(a, like.dtype), jar, scene.supply.jars[0])
    empty = scene.weapons[0]._replace(magazine=jnp.float32(0))
    supply = scene.supply._replace(jars=(jar, scene.supply.jars[1]))
    state = state.replace(
        arena=scene._replace(supply=supply, weapons=(empty, scene.weapons[1])),
        rockets=(state.rockets[0], state.rockets[1].replace(x=10.0, y=8.4, legs_out=True)),
    )
    for _ in range(400):
        state = rk.step(state, [gunner(KEY, state, 0, params), 0], params)
    assert not state.arena.supply.jars[0].left


@pytest.mark.slow
@pytest.mark.long
def test_the_armed_policy_beats_the_unarmed_one_by_missiles_and_rams(monkeypatch, capsys):
    assert (
        command(cli.main, monkeypatch, "duel", "marksman", UNARMED, "--matches=2000", "--json") == 0
    )
    document = json.loads(capsys.readouterr().out)
    assert_as_documented(document["wins"]["value"], 53.9)
    assert_as_documented(document["losses"]["value"], 27.0)
    deaths = document["opponent"]["deaths"]
    assert deaths["MISSILE"] > deaths["RAM"] > 0.02


@pytest.mark.slow
def test_honest_replays_verify_and_a_forged_one_does_not(tmp_path):
    results = rk.rollout("marksman", "marksman", 16, 0, trajectories=True, max_ticks=600)
    assert (results.deaths == rk.Death.MISSILE).sum() >= 2
    for match in range(16):
        rk.Replay.from_rollout(results, match).save(path := tmp_path / "match.replay")
        assert rk.Replay.load(path).verify() is None
    assert rk.Replay.load(SAMPLE).verify() is None
    document = json.loads(gzip.decompress(SAMPLE.read_bytes()))
    document["arena"]["track"]["missiles.0.0.damage"]["values"][1] = 5
    path.write_bytes(gzip.compress(json.dumps(document).encode()))
    assert rk.Replay.load(path).verify().field == "the arena's missiles.0.0.damage"


@pytest.mark.slow
@pytest.mark.long
def test_an_attack_steers_round_a_wall():
    pillar = {"kind": "pillar", "x": 0, "y": 20, "length": 8}
    params = rk.Params(arena={"terrain": {"obstacles": [pillar]}})
    results = rk.rollout("hunter", "camper", 200, 0, params, max_ticks=1500)
    assert (results.deaths[:, 0] == rk.Death.OBSTACLE).mean() < 0.03
    assert (results.deaths[:, 1] != 0).mean() > 0.3
