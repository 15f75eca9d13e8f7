"""Work that is compiled once for many seats gives what each seat's own copy gives."""

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import rktbtl_jax as rk
from rktbtl_jax.pilots.pilot import ask
from rktbtl_jax.speed.alike import MANY, map_alike
from tests.helpers import KEY

SEATS = range(MANY)
VALUES = list(np.random.default_rng(0).normal(size=(MANY, 5)).astype(np.float32))


def own_and_all(values, seat):
    return jnp.sin(values[seat]) * sum(values), {"seat": jnp.int32(seat), "first": values[0]}


def by_team(values, seat):
    return jnp.sin(values[seat]) if seat % 2 else -jnp.sin(values[seat])


def with_other_constants(values, seat):
    return jnp.sin(values[seat] * (seat + 0.5) + np.arange(5, dtype=np.float32) ** seat)


def behind_a_branch(values, seat):
    own = jax.nn.relu(values[seat])
    return lax.cond(own[0] > 0, lambda: jnp.sin(own), lambda: own - values[0])


def with_a_constant_inside_a_loop(values, seat):
    return lax.fori_loop(0, 3, lambda _, x: jnp.sin(x + seat // 4), values[seat])


def with_a_key(values, seat):
    return jnp.sin(values[seat] + jax.random.uniform(jax.random.fold_in(KEY, seat)))


def for_nobody_in_particular(values, seat):
    return jnp.sin(values[0])


def each_in_its_own_way(values, seat):
    return jnp.sin(values[seat][: 1 + seat % 5] ** (2 + seat))


@pytest.mark.parametrize(
    ("work", "copies"),
    [
        (own_and_all, 1),
        (by_team, 2),
        (with_other_constants, 1),
        (behind_a_branch, 1),
        (with_a_constant_inside_a_loop, 2),
        (with_a_key, 1),
        (for_nobody_in_particular, 1),
        (each_in_its_own_way, MANY),
    ],
)
def test_like_work_is_compiled_once_and_gives_the_same(work, copies):
    def together(values):
        return map_alike(lambda seat: work(values, seat), SEATS)

    def apart(values):
        return [work(values, seat) for seat in SEATS]

    def with_gradient(function):
        def total(values):
            return sum(jnp.sum(leaf * 1.0) for leaf in jax.tree.leaves(function(values)))

        return jax.jit(lambda values: (function(values), jax.grad(total)(values)))(VALUES)

    found, wanted = with_gradient(together), with_gradient(apart)
    chex.assert_trees_all_close(found, wanted, rtol=1e-5, atol=1e-5)
    assert str(jax.make_jaxpr(together)(VALUES)).count("= sin") == copies


def test_each_seat_still_has_its_side_effects():
    seen = []

    def work(value):
        jax.debug.callback(lambda each: seen.append(float(each)), value, ordered=True)

    jax.block_until_ready(jax.jit(lambda values: map_alike(work, values))(list(map(float, SEATS))))
    jax.effects_barrier()
    assert seen == list(SEATS)


def test_a_callback_gets_no_further_axis():
    def on_the_host(values):
        return np.full_like(values, values.ndim)

    @jax.jit
    def work(values):
        return jax.pure_callback(on_the_host, values, values, vmap_method="expand_dims")

    np.testing.assert_array_equal(jax.jit(lambda values: map_alike(work, values))(VALUES), 1)


def test_constants_keep_their_types_under_the_strict_settings():
    def work(values, seat):
        whole = values[seat].astype(jnp.int32) + seat
        return values[seat] * (seat + 0.5) * (1 if seat else -1), whole, whole * int(seat > 2)

    with jax.enable_x64(), jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"):
        found = jax.jit(lambda values: map_alike(lambda seat: work(values, seat), SEATS))(VALUES)
        wanted = [work(list(map(jnp.asarray, VALUES)), seat) for seat in SEATS]
    chex.assert_trees_all_equal(found, wanted, strict=True)


@pytest.mark.slow
def test_soccer_grows_with_its_ships_and_not_with_their_pairs():
    def equations(team_size):
        params, env = rk.make("soccer", team_size=team_size), rk.Env(256)
        state, _ = jax.eval_shape(env.reset, KEY, params)
        text = jax.jit(env.step).lower(state, np.zeros((256, 2 * team_size), int)).as_text()
        return text.count("\n")

    assert equations(10) < 2 * equations(5)


@pytest.mark.slow
def test_a_large_team_sees_and_flies_as_each_ship_does_alone():
    params = rk.make("soccer", team_size=4, width=120, height=100)
    state = rk.rollout("striker", "random", 16, 0, params, max_ticks=60).final
    assert np.any([bullet.flies for own in state.bullets for bullet in own], 0).mean() > 0.5
    alone = jax.jit(
        lambda state: [params.read(state, seat, params.default_fields) for seat in params.seats]
    )
    np.testing.assert_allclose(
        rk.observe(state, params), np.transpose(alone(state), (2, 0, 1)), atol=1e-5
    )

    keys, seats = jax.random.split(KEY, 16), params.seats_of(1)

    @jax.jit
    def actions(pilot, state):
        """Of the team as one, and then of each seat by itself."""
        groups = [seats, *([seat] for seat in seats)]
        asked = (ask(pilot, keys, state, own, params, [()] * len(own)) for own in groups)
        return jnp.stack([decision.action for decisions in asked for decision in decisions])

    for name in ("squad", "united"):
        as_one, by_itself = np.split(actions(rk.load_pilot(name), state), 2)
        np.testing.assert_array_equal(as_one, by_itself)
        assert len(np.unique(as_one)) > 3
