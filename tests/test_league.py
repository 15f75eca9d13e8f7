"""The pool, the rivals, and what is drawn for each training match."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rktbtl_jax as rk
from rktbtl_jax.league.episodes import start_episodes
from rktbtl_jax.league.league import League
from rktbtl_jax.league.pool import Pool
from rktbtl_jax.league.state import Step
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.pilots.network import initial_weights
from tests.helpers import KEY, stage, to_rows
from tests.ppo_runs import resolve_settings
from training import ppo
from training.running.run import Run


def run_of(**given):
    return Run(resolve_settings(None, {"preset": "smoke"} | given))


@functools.partial(jax.jit, static_argnums=0)
def season(rounds, win_rates, end):
    """Weights that count the rounds, and 10 matches a round against each rival."""

    def one_round(pool, index):
        played = jnp.full(4, 10.0)
        won, key = played * win_rates[pool.rivals], jax.random.fold_in(KEY, index)
        newest = jnp.minimum(8 * end * index / rounds, 7).astype(int)
        return pool.holding({"round": index}, newest).after_a_round(key, played, won, 8), pool

    return jax.lax.scan(one_round, Pool.of({"round": jnp.int32(0)}, 8, 4), jnp.arange(rounds))


def test_the_pool_fields_all_that_it_holds_and_nothing_else():
    pool, history = season(8000, jnp.zeros(8), 1.0)
    assert pool.members["round"].tolist() == list(range(999, 8000, 1000))
    assert (history.rivals <= np.arange(8000)[:, None] // 1000).all()
    assert set(history.rivals[7000:].ravel().tolist()) == set(range(8))


def test_a_snapshot_that_wins_is_drawn_more_often():
    win_rates = jnp.array([0, 0, 0.3, 0, 1, 0, 0, 0])
    met = np.bincount(season(8000, win_rates, 100.0)[1].rivals[1000:].ravel())
    assert met[4] > 2 * met[2] > 6 * met[win_rates == 0].max()
    assert met.min() > 0


def test_a_rival_is_credited_with_its_own_matches_and_a_skipped_landing_counts_against_it():
    def at(*matches):
        return np.isin(np.arange(40), matches)[None]

    # Matches 8 to 13 are the first rival's, and 26 to 31 the last one's.
    seen = Step(*[None] * len(Step._fields))._replace(
        done=at(0, 8, 9, 10, 31, 32), won=at(8), outlived=at(0, 9, 11, 31, 32)
    )
    for is_exploiter, foiled in [(False, [1, 0, 0, 1]), (True, [2, 0, 0, 1])]:
        results = results_by_rival(seen, at(1, 12, 14)[0, :32], run_of().lineup, is_exploiter)
        assert results.tolist() == [[4, 1, 0, 1], foiled]


def test_the_newest_exploiters_are_always_in_play():
    pool = Pool.of({"name": jnp.int32(0)}, 8 + 3, 8).holding({"name": 8}, 8)
    assert pool.after_a_round(KEY, 0.0, 0.0, 8).rival_weights()["name"][1] == 8
    for place in (9, 10):
        pool = pool.holding({"name": place}, place).after_a_round(KEY, 0.0, 0.0, 8)
        assert pool.rival_weights()["name"][1::4].tolist() == [place, place - 1]


@pytest.fixture(scope="module")
def draw():
    hp = run_of(randomise={"mass": [1, 2], "thrust": [20, 40]}, fade=0.5).hp
    return functools.partial(jax.jit(start_episodes), jax.random.split(KEY, 4000), hp)


@jax.jit
def skipped_landings(episodes, uniforms, hp, progress):
    return league_of(hp, uniforms, progress).skip_landings(episodes)[1]


def league_of(hp, uniforms, progress=1.0):
    noise = Noise(jax.random.split(KEY, 4000), uniforms, uniforms * jnp.ones((3, 1)), None)
    return League(run_of(matches=4000).lineup, hp, None, noise, progress)


def test_each_match_draws_its_physics_from_the_ranges(draw):
    params = draw(0.0).params(rk.Params(gravity=3))
    for values, ends in [(params.mass, (1, 2)), (params.thrust, (20, 40))]:
        counts = np.histogram(values, 4, ends)[0]
        assert counts.sum() == 4000
        assert counts.min() > 900
    assert abs(np.corrcoef(params.mass, params.thrust)[0, 1]) < 0.05
    assert params.gravity == 3


@pytest.mark.parametrize(("progress", "share"), [(0, 0.25), (0.25, 0.375), (0.6, 0.5), (1, 1)])
def test_the_starts_fade_to_the_true_one(draw, progress, share):
    rocket = draw(float(progress)).state.rockets[0]
    is_true = (rocket.vx == 0) & (rocket.y > 20)
    assert is_true.mean() == pytest.approx(share, abs=0 if share == 1 else 0.03)


def test_wild_starts_are_in_the_arena_and_half_are_about_to_hit(draw):
    hp = dataclasses.replace(draw.args[1], easy_starts=0.0, scattered_starts=1.0, wild_share=1.0)
    rows = to_rows(draw.func(draw.args[0], hp, 0.0).state)
    assert ((abs(rows[..., 0]) < 16) & (abs(rows[..., 1] - 14) < 14)).mean() > 0.995
    (offset, velocity) = np.split(rows[:, 1, :4] - rows[:, 0, :4], 2, axis=1)
    gaps = np.linalg.norm(offset + np.linspace(0, 1.5, 90)[:, None, None] * velocity, axis=-1)
    assert 0.4 < (gaps.min(0) < 2).mean() < 0.65
    speeds = np.hypot(rows[..., 2], rows[..., 3]).mean(0)
    assert speeds[0] == pytest.approx(speeds[1], rel=0.05)


@pytest.mark.parametrize(("progress", "skipped"), [(0.5, 0.4), (0.9, 0.2), (1.0, 0.0)])
def test_only_decided_matches_are_skipped(draw, progress, skipped):
    hp, starts = dataclasses.replace(draw.args[1], skip_landings=0.4), draw(1.0)
    first, second = starts.state.rockets
    dead = np.arange(4000) % 2
    state = starts.state.replace(rockets=(first, second.replace(death=dead)))
    uniforms = np.arange(4000) / 4000
    restarted = skipped_landings(starts._replace(state=state), uniforms, hp, progress)
    assert restarted[1::2].mean() == pytest.approx(skipped, abs=0.001)
    assert not restarted[::2].any()


def test_no_start_is_outside_the_walls_where_the_pads_are(draw):
    hp = dataclasses.replace(draw.args[1], physics=rk.Params(pad_width=100), easy_starts=0.0)
    assert abs(to_rows(draw.func(draw.args[0], hp, 0.0).state)[..., 0]).max() < 16


def test_in_a_truce_a_rival_sees_its_opponent_dead(draw):
    episodes = draw(1.0)
    later = episodes._replace(state=episodes.state.replace(tick=episodes.state.tick + 600))
    for each, share in [(episodes, 0.3), (later, 0.6)]:
        truce = each.state.tick >= each.truce_tick
        opponent, rival = rk.Params().shown_to_rival(each.state, truce, Vec(0, 0)).rockets
        assert (~opponent.alive).mean() == pytest.approx(share, abs=0.03)
        assert rival.alive.all()


@pytest.mark.parametrize("share", [0.0, 0.3])
def test_in_a_feint_a_rival_sees_itself_elsewhere(draw, share):
    episodes, hp = draw(1.0), dataclasses.replace(draw.args[1], feint_share=share)
    feint = feints(np.random.default_rng(0).random((3, 4000)), hp)
    seen = rk.Params().shown_to_rival(episodes.state, False, feint)
    assert (seen.rockets[0].x == episodes.state.rockets[0].x).all()
    shift = (to_rows(seen) - to_rows(episodes.state))[:, 1, :2]
    assert shift.any(axis=1).mean() == pytest.approx(share, abs=0.03)
    for furthest in (*shift.max(0), *-shift.min(0)):
        assert furthest == pytest.approx(4.9 * bool(share), abs=0.05)


@pytest.mark.parametrize(
    ("dead_before", "dead_after", "rewards"),
    [
        ((0, 0), (1, 0), [-2, 0]),
        ((0, 0), (1, 1), [0, 0]),
        ((1, 0), (1, 0), [0, 0]),
        ((1, 0), (1, 1), [0, 0]),
    ],
)
def test_the_loss_penalty_falls_once_on_whoever_dies_first(dead_before, dead_after, rewards):
    before, after = (stage({"death": a}, {"death": b}) for a, b in (dead_before, dead_after))
    assert list(_extra_rewards(rk.Params(), before, after, 0.0, 2.0)) == rewards


@pytest.mark.slow
def test_each_rival_flies_its_own_snapshot_and_a_match_keeps_its_physics_to_its_end():
    run = run_of(randomise={"mass": [1, 2]}, horizon=2, easy_starts=0, scattered_starts=0)
    blank = jax.eval_shape(lambda: initial_weights(KEY, run.network, run.settings.observation))

    def always(action):
        weights = jax.tree.map(lambda leaf: np.zeros(leaf.shape, np.float32), blank)
        weights["head"]["bias"][action] = 100
        return weights

    @jax.jit
    def play(learner, rivals):
        episodes = start_episodes(jax.random.split(KEY, 32), run.hp, 0.0)
        # Every other learner is dead already.
        first, second = episodes.state.rockets
        first = first.replace(death=jnp.arange(32) % 2)
        episodes = episodes._replace(state=episodes.state.replace(rockets=(first, second)))
        keys = jax.random.split(jax.random.key(1), (3, 32))
        steps = StepNoise(keys[1:], jnp.full((2, 64), 0.5))
        noise = Noise(keys[0], jnp.ones(32), jnp.zeros((3, 32)), steps)
        league = League(run.lineup, run.hp, rivals, noise, 0.0)
        episodes = league.skip_landings(episodes)[0]
        env = Leagues([league], [run.lineup.agents])
        return episodes, ppo.rollout(learner, env, [episodes], env.noise([steps]), run.hp)[0][0]

    rivals = jax.tree.map(lambda *leaves: np.stack(leaves), *map(always, [0, 1, 2, 3]))
    before, after = play(always(3), rivals)
    assert run.lineup.block_sizes == [8, 6]
    assert (
        after.state.rockets[1].action.tolist()
        == np.repeat([3, 0, 2, 1, 3], [8, 6, 6, 6, 6]).tolist()
    )
    # Against itself the other seat still learns. Against a rival nobody does, so it restarts.
    goes_on = [True] * 8 + [True, False] * 12
    assert (after.state.tick == 8).tolist() == goes_on
    assert (after.physics["mass"] == before.physics["mass"]).tolist() == goes_on
