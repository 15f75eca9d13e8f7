"""What a league draws for each match of the duel: its start, its parameters, truces and feints."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rktbtl_jax as rk
from rktbtl_jax.league.chance import seeds_for
from rktbtl_jax.league.episodes import start_episodes
from rktbtl_jax.league.observing import _shown_to_rivals
from rktbtl_jax.league.rewards import extra_rewards
from rktbtl_jax.league.state import Clock, WorldState
from tests.helpers import KEY, stage, to_rows

RANGES = {"mass": [1, 2], "thrust": [20, 40]}


@pytest.fixture(scope="module")
def world():
    return _world()


@functools.cache
def _world():
    given = {"opponents": [], "past_share": 0.5, "fade": 0.5, "randomise": RANGES}
    return rk.League(rk.Params(), 4000, act=lambda *_: None, **given).worlds[0]


def draw(progress, **changes):
    conditions = dataclasses.replace(_world().conditions, **changes)
    return _start(seeds_for(KEY, jnp.arange(4000)), jnp.uint32(0), conditions, progress)


_start = jax.jit(start_episodes)


def holding(episodes):
    blank = WorldState(*[()] * len(WorldState._fields))
    return blank._replace(episodes=episodes, seeds=seeds_for(KEY, jnp.arange(4000)))


def at(progress):
    return Clock(jnp.uint32(0), jnp.uint32(0), jnp.float32(progress))


def test_each_match_draws_its_physics_from_the_ranges():
    params = draw(0.0).params(rk.Params(gravity=3))
    for values, ends in [(params.mass, (1, 2)), (params.thrust, (20, 40))]:
        counts = np.histogram(values, 4, ends)[0]
        assert counts.sum() == 4000
        assert counts.min() > 900
    assert abs(np.corrcoef(params.mass, params.thrust)[0, 1]) < 0.05
    assert params.gravity == 3


@pytest.mark.parametrize(("progress", "share"), [(0, 0.25), (0.25, 0.375), (0.6, 0.5), (1, 1)])
def test_the_starts_fade_to_the_true_one(progress, share):
    rocket = draw(float(progress)).state.rockets[0]
    is_true = (rocket.vx == 0) & (rocket.y > 20)
    assert is_true.mean() == pytest.approx(share, abs=0 if share == 1 else 0.03)


def test_wild_starts_are_in_the_arena_and_half_are_about_to_hit():
    rows = to_rows(draw(0.0, easy_starts=0.0, scattered_starts=1.0, wild_share=1.0).state)
    assert ((abs(rows[..., 0]) < 16) & (abs(rows[..., 1] - 14) < 14)).mean() > 0.995
    (offset, velocity) = np.split(rows[:, 1, :4] - rows[:, 0, :4], 2, axis=1)
    gaps = np.linalg.norm(offset + np.linspace(0, 1.5, 90)[:, None, None] * velocity, axis=-1)
    assert 0.4 < (gaps.min(0) < 2).mean() < 0.65
    speeds = np.hypot(rows[..., 2], rows[..., 3]).mean(0)
    assert speeds[0] == pytest.approx(speeds[1], rel=0.05)


def test_no_start_is_outside_the_walls_where_the_pads_are():
    starts = draw(0.0, params=rk.Params(pad_width=100), easy_starts=0.0)
    assert abs(to_rows(starts.state)[..., 0]).max() < 16


@pytest.mark.parametrize(("progress", "skipped"), [(0.5, 0.4), (0.9, 0.2), (1.0, 0.0)])
def test_only_decided_matches_are_skipped(world, progress, skipped):
    starts = draw(1.0)
    first, second = starts.state.rockets
    state = starts.state.replace(rockets=(first, second.replace(death=np.arange(4000) % 2)))
    world = dataclasses.replace(
        world, conditions=dataclasses.replace(world.conditions, skip_landings=0.4)
    )
    marked = world.skipping_landings(holding(starts._replace(state=state)), at(progress)).is_skipped
    assert marked[1::2].mean() == pytest.approx(skipped, abs=0.03 * bool(skipped))
    assert not marked[::2].any()


def shown(world, episodes, **changes):
    conditions = dataclasses.replace(world.conditions, **changes)
    seen = _shown_to_rivals(holding(episodes), world.lineup, conditions, at(1.0))
    np.testing.assert_array_equal(to_rows(seen)[:2000], to_rows(episodes.state)[:2000])  # self-play
    return jax.tree.map(lambda leaf: leaf[2000:], (episodes.state, seen))


@pytest.mark.parametrize(("ticks", "share"), [(0, 0.3), (600, 0.6)])
def test_in_a_truce_a_rival_sees_its_opponent_dead(world, ticks, share):
    episodes = draw(1.0)
    later = episodes._replace(state=episodes.state.replace(tick=episodes.state.tick + ticks))
    opponent, rival = shown(world, later)[1].rockets
    assert (~opponent.alive).mean() == pytest.approx(share, abs=0.03)
    assert rival.alive.all()


@pytest.mark.parametrize("share", [0.0, 0.3])
def test_in_a_feint_a_rival_sees_itself_elsewhere(world, share):
    true, seen = shown(world, draw(1.0), feint_share=share)
    assert (seen.rockets[0].x == true.rockets[0].x).all()
    shift = (to_rows(seen) - to_rows(true))[:, 1, :2]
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
    assert list(extra_rewards(rk.Params(), before, after, 0.0, 2.0)) == rewards
