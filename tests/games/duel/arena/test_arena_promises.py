"""What holds over many arenas: they are playable, fair, repeatable, and solid."""

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import ndimage

import rktbtl_jax as rk
from rktbtl_jax.games.duel.arena.features import FEATURES
from tests.games.duel.arena.arena_helpers import capsules, to_segment
from tests.games.duel.test_tunnelling import thrown_at
from tests.helpers import (
    KEY,
    THETA,
    absurd_params,
    centreline,
    from_rows,
    mirrored,
    segment_distance,
    to_rows,
    wrapped,
)

pytestmark = pytest.mark.slow

WILD = rk.Params(arena="wild")
CLEARANCE, CELL = 1.22, 0.25
GRID = np.stack(np.mgrid[-16 : 16 + CELL : CELL, 0 : 28 + CELL : CELL], -1).astype(np.float32)
MATCHES = 10_000

reset_each = jax.jit(jax.vmap(rk.reset, (0, None)))


@pytest.fixture(scope="module")
def starts():
    return reset_each(jax.random.split(KEY, MATCHES), WILD)


@jax.jit
@jax.vmap
def free_cells(shapes):
    """A route with the rocket's clearance passes within half a cell's diagonal of these."""
    room = CLEARANCE - CELL / 2**0.5
    pads = [(np.array([s * 7.6, 7.2]), np.array([s * 12.4, 7.2]), 0.2) for s in (1, -1)]
    is_free = (abs(GRID - np.array([0, 14])) <= np.array([16, 14]) - room).all(-1)
    for start, end, radius in [*shapes, *pads]:
        along, x, y = end - start, GRID[..., 0] - start[0], GRID[..., 1] - start[1]
        share = jnp.clip((x * along[0] + y * along[1]) / (along @ along + 1e-12), 0, 1)
        is_free &= (x - share * along[0]) ** 2 + (y - share * along[1]) ** 2 >= (radius + room) ** 2
    return is_free


def blocked(terrain):
    """By SciPy, on a grid of its own over the whole arena."""
    cells = np.asarray(free_cells([shape[:3] for shape in capsules(terrain)]))
    places = [(64 + int(x / CELL), int(y / CELL)) for x in (10, -10) for y in (22, 10)]
    for is_free in cells:
        regions, _ = ndimage.label(is_free, np.ones((3, 3)))
        reached = {regions[place] for place in places}
        yield len(reached) > 1 or 0 in reached or not reached <= set(regions[64])


@pytest.mark.long
def test_no_arena_of_100_000_is_blocked_short_of_obstacles_or_unmirrored():
    kinds = np.zeros(len(rk.Kind))
    for key in jax.random.split(KEY, 10):
        scenes = reset_each(jax.random.split(key, MATCHES), WILD).arena
        for first in range(0, MATCHES, 1000):
            some = jax.tree.map(lambda leaf, at=first: leaf[at : at + 1000], scenes.terrain)
            assert not any(blocked(some))
        pieces = scenes.pieces()[:8]
        for right, left in zip(pieces[::2], pieces[1::2], strict=True):
            assert right.stands.all()
            flipped = [-left.line.origin.x, left.line.origin.y, -left.line.axis.x]
            chex.assert_trees_all_equal(
                jax.tree.leaves(right), [left.kind, *flipped, *jax.tree.leaves(left)[4:]]
            )
            kinds += np.bincount(right.kind, minlength=len(kinds))
    np.testing.assert_allclose(kinds / kinds.sum(), [0, 0.5, 0.2, 0.2, 0.1, 0], atol=0.003)


def test_the_fill_agrees_with_scipy_where_many_draws_are_blocked():
    from rktbtl_jax.games.duel.arena.reach import is_playable

    terrain = reset_each(jax.random.split(KEY, MATCHES), WILD).arena.terrain
    terrain = jax.tree.map(lambda leaf: leaf[:1000], terrain)
    fat = [each._replace(radius=each.radius + 1.3) for each in terrain]
    ours = jax.vmap(lambda half: is_playable([each.piece(1) for each in half], WILD))(fat)
    theirs = ~np.array(list(blocked(fat)))
    assert 0.1 < theirs.mean() < 0.9
    assert not (ours & ~theirs).any()
    assert ours.sum() > 0.8 * theirs.sum()


def test_obstacles_keep_clear_of_the_starts_the_pads_and_each_other(starts):
    shapes = list(capsules(starts.arena.terrain))
    room = np.stack(np.mgrid[7.4:12.6:14j, 7:12:14j], -1).reshape(-1, 1, 2)
    for index, (start, end, radius, *_) in enumerate(shapes):
        assert (to_segment(room, start, end) > radius).all()
        for rocket in starts.rockets:
            at = np.stack([rocket.x, rocket.y], -1)
            assert (to_segment(at, start, end) > radius + CLEARANCE).all()
        for *other, other_radius, _, _ in shapes[:index]:
            nudged = (start, end + 1e-5), (other[0], other[1] + 1e-5)  # a disc has no length
            gap = segment_distance(*nudged[0], *nudged[1]) - radius - other_radius
            assert gap.min() > -1e-3


def test_a_key_decides_the_arena_wherever_it_is_in_a_batch(starts):
    keys = jax.random.split(KEY, MATCHES)
    for index in (0, 4321):
        one = jax.tree.map(lambda leaf, at=index: leaf[at], starts)
        assert one.arena.key == keys[index]
        chex.assert_trees_all_close(rk.reset(one.arena.key, WILD), one, atol=1e-5)
    rematch = rk.reset(KEY, WILD, arena_key=one.arena.key)
    chex.assert_trees_all_close(rematch.arena, one.arena, atol=1e-5)
    assert rematch.rockets[0].x != one.rockets[0].x
    assert len(np.unique(starts.arena.terrain[0].x)) > 0.99 * MATCHES


@pytest.fixture(scope="module")
def history():
    """[matches, ticks]"""
    results = rk.rollout("lander", "dodger", 300, 0, WILD, trajectories=True, max_ticks=1800)
    return jax.device_get(results.trajectories)


def test_jars_appear_on_time_in_the_open_middle_third(history):
    jar = history.arena.supply.jars[0]
    match, tick = np.nonzero(np.diff(jar.expires))
    waits = np.diff(tick)[np.diff(match) == 0] / 60
    assert 4 <= waits.min() < 4.05
    assert 5.95 < np.quantile(waits, 0.995) <= 6
    assert waits.mean() == pytest.approx(5, abs=0.06)
    new, scenes = jax.tree.map(lambda leaf: leaf[match, tick + 1], (jar, history.arena))
    assert (new.right & new.left).all()
    assert new.x.max() <= 16 / 3
    assert 0.3 < np.mean(new.x == 0) < 0.8
    assert new.boosts.mean() == pytest.approx(0.5, abs=0.05)
    for start, end, radius, _, stands in capsules(scenes.obstacles):
        assert (to_segment(np.c_[new.x, new.y], start, end) - radius)[stands].min() > 1


def test_transients_appear_far_from_rockets_and_close_no_route(history):
    pair, centre = (each.obstacle for each in history.arena.transients)
    assert (centre.x == 0).all()
    for obstacle in (pair, centre):
        match, tick = np.nonzero((obstacle.right[:, 1:] > 0) & (obstacle.right[:, :-1] == 0))
        assert len(match) > 100
        new, states = jax.tree.map(lambda leaf, at=(match, tick + 1): leaf[at], (obstacle, history))
        for start, end, radius, *_ in capsules([new]):
            for rocket in states.rockets:
                assert (to_segment(np.c_[rocket.x, rocket.y], start, end) - radius).min() > 3.99
        gone = [o._replace(y=np.where(o.right > 0, o.y, -99)) for o in states.arena.obstacles]
        assert not any(blocked(gone))


def test_the_mirror_image_of_any_moment_has_the_mirror_image_of_its_future(history):
    def flipped(state):
        return mirrored(state).replace(arena=state.arena.mirrored())

    states = jax.tree.map(lambda leaf: leaf[:, :-1:3].ravel(), history)
    actions = np.random.default_rng(0).integers(4, size=(len(states.tick), 2))
    after = rk.step(states, actions, WILD)
    other = rk.step(flipped(states), np.array([0, 2, 1, 3])[actions[:, ::-1]], WILD)
    assert np.less(after.arena.health, states.arena.health).any()
    assert (after.rockets[0].fuel > states.rockets[0].fuel).any()
    chex.assert_trees_all_close(flipped(after), other, atol=1e-3)
    seen = rk.observe(states, WILD), rk.observe(flipped(states), WILD)[:, ::-1]
    np.testing.assert_allclose(*seen, atol=1e-4)


@pytest.mark.long
def test_the_same_pilot_wins_equally_often_from_both_seats():
    score = rk.rollout("veteran", "veteran", 100_000, 0, WILD, max_ticks=1200).score()
    decided = score.wins + score.losses
    assert decided > 0.2
    assert abs(score.wins - score.losses) < 3 * (decided / 100_000) ** 0.5


@pytest.mark.long
def test_the_lander_finds_its_way():
    assert rk.rollout("lander", None, 2000, 0, rk.Params(arena="obstacles")).score().wins >= 0.9


CROSSED = [{"kind": "pillar", "x": 0, "y": 15}, {"kind": "pillar", "x": 1, "y": 22, "angle": 0.4}]


@pytest.mark.parametrize("obstacles", [4, CROSSED], ids=["drawn", "across the centre"])
def test_no_hull_crosses_an_obstacle_at_80_metres_a_second(obstacles):
    features = {"terrain": {"obstacles": obstacles}, "transients": {"pause": 0, "lifetime": 1e4}}
    params, rng = rk.Params(arena={"preset": "wild", **features}), np.random.default_rng(0)

    def tick(state):
        return rk.step(state, np.zeros((MATCHES, 2), int), params).replace(outcome=state.outcome)

    state = reset_each(jax.random.split(KEY, MATCHES), params)
    for _ in range(20):
        state = tick(state)
    shapes = [
        (start, end + 1e-5, radius, stands & (kind != rk.Kind.HAZARD))
        for start, end, radius, kind, stands in capsules(state.arena.obstacles)
    ]
    middles = np.array([(start + end) / 2 for start, end, *_ in shapes])

    def gaps(rows):
        """[piece, match, seat]"""
        hull = centreline(rows)
        pairs = (
            (segment_distance(*hull, a[:, None], b[:, None]), is_solid)
            for a, b, _, is_solid in shapes
        )
        return np.array([np.where(is_solid[:, None], gap, 9) for gap, is_solid in pairs])

    aims = middles[rng.integers(len(middles), size=MATCHES), np.arange(MATCHES)]
    rows = np.stack([thrown_at(rng, MATCHES, *aims.T) for _ in range(2)], 1)
    radii = np.array([radius for _, _, radius, _ in shapes])[..., None]
    is_clear = (gaps(rows) > radii + 0.24).all((0, 2)) & (
        abs(rows[..., :2] - [0, 14]) < [15, 13]
    ).all((1, 2))
    unbreakable = params.arena.terrain.replace(hit_points=1e6)
    params = params.replace(arena=params.arena.replace(terrain=unbreakable))
    state, touched = from_rows(rows).replace(arena=state.arena), np.zeros(MATCHES, bool)
    for _ in range(6):
        before, state = to_rows(state), tick(state)
        move = to_rows(state) - before
        move[..., THETA] = wrapped(move[..., THETA])
        nearest = np.min([gaps(before + share * move) for share in np.linspace(0, 1, 13)], 0)
        assert nearest[:, is_clear].min() > 0
        touched |= (nearest < radii + 0.25).any((0, 2))
    assert (touched & is_clear).sum() > 1500


@pytest.mark.long
def test_nothing_stops_being_finite_anywhere_within_the_limits():
    rng, count = np.random.default_rng(0), 2000

    def anywhere(spec):
        between = np.exp(rng.uniform(np.log(max(spec.low, 1e-4)), np.log(spec.high), count))
        return np.choose(
            rng.integers(5, size=count), [spec.low, spec.high, between, *[spec.default] * 2]
        )

    arena = {
        name: {n: anywhere(s) for n, s in kind.specs.items() if not s.is_static}
        for name, kind in FEATURES.items()
    }
    # As a stored file or traced values may have them, since some have no weight above 0.
    params = rk.Params.as_stored(**vars(absurd_params(rng, count)) | {"arena": arena})
    final = rk.rollout("random", "lander", count, 0, params, max_ticks=600).final
    assert all(
        np.isfinite(leaf).all() for leaf in jax.tree.leaves((final, rk.observe(final, params)))
    )


def test_automatic_reset_gives_every_ended_match_a_new_arena_that_its_key_decides():
    env = rk.Env(2048, period=30)
    limits = rk.Params(arena="obstacles", time_limit=20)
    state, observation = env.reset(KEY, limits)
    assert observation.shape == (2048, 2, len(rk.OBSERVATION_FIELDS) + len(rk.ARENA_FIELDS))
    late = jnp.where(jnp.arange(2048) % 40 == 0, 1199, 0)
    state, seen = env.step(
        state._replace(matches=state.matches.replace(tick=late)), np.zeros((2048, 2), int)
    )
    assert seen.match_done.sum() == 52
    assert len(np.unique(state.matches.arena.key_words[0])) == 2048
    fresh = jax.tree.map(lambda leaf: leaf[40], state.matches)
    chex.assert_trees_all_close(rk.reset(fresh.arena.key, limits), fresh, atol=1e-5)
