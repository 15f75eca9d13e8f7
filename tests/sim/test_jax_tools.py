"""JAX's strict settings, donation, and the ordinary ways to store a pytree."""

import copy
import pickle

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import serialization

import rktbtl_jax as rk
from tests.helpers import KEY, finish, launch

STRICT = {
    "JAX_NUMPY_RANK_PROMOTION": "raise",
    "JAX_NUMPY_DTYPE_PROMOTION": "strict",
    "JAX_LEGACY_PRNG_KEY": "error",
}
_TRACE_EVERYTHING = """
import jax, jax.numpy as jnp, rktbtl_jax as rk
from rktbtl_jax.pilots.loading import BUNDLED
key, fields = jax.random.key(0), rk.COMBAT_FIELDS + rk.COLLISION_FIELDS
teams, soccer = ["chaser", "striker", "squad", "united"], rk.make("soccer", team_size=2)
env = rk.Env(256, reward="shaped", opponents=teams, fields=soccer.fields)
jax.jit(env.step).lower(jax.eval_shape(env.reset, key, soccer)[0], jnp.zeros((256, 4), int))
worlds = {"thrusters": rk.Params(), "intents": rk.Params(arena="wild", craft="wasp")}
for control, params in worlds.items():
    pilots = [name for name in BUNDLED if params.craft or name != "mechanic"]
    pilots = [name for name in pilots if name not in teams]
    env = rk.Env(256, reward="shaped", control=control, opponents=pilots, fields=fields)
    jax.jit(env.step).lower(jax.eval_shape(env.reset, key, params)[0], jnp.zeros((256, 2), int))
    jax.eval_shape(lambda: rk.rollout("hunter", None, 256, key, params))
    state = jax.eval_shape(rk.reset, key, params)
    jax.eval_shape(lambda s: rk.observe(rk.step(s, [1, 2], params), params), state)
    jax.eval_shape(lambda s: [rk.load_pilot(p)(key, s, 1, params) for p in pilots], state)
    jax.eval_shape(lambda s: rk.rewards.shaped(s, s, 0, params), state)
jax.eval_shape(lambda s: rk.knock_out(s, 0, 1, params), state)
assert rk.abilities("wasp").hover
assert rk.watch("hunter", "lander").verify() is None
"""


@pytest.mark.slow
def test_everything_works_under_the_strict_settings(tmp_path):
    smoke = [
        "-m",
        "training.ppo",
        "--preset=smoke",
        "--reports=1",
        "--replays=0",
        "--out",
        tmp_path,
    ]
    finish(launch(["-c", _TRACE_EVERYTHING], 1, **STRICT))
    finish(launch(smoke, 1, **STRICT))


def test_the_environment_is_traced_under_them():
    env = rk.Env(8)
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        state = jax.eval_shape(env.reset, KEY)[0]
        _, transition = jax.eval_shape(env.step, state, jnp.zeros((8, 2), int))
    assert transition.reward.dtype == np.float32


def test_donating_what_we_hand_out_deletes_nothing_else():
    params, consume = (
        rk.Params(),
        jax.jit(lambda tree: jax.tree.map(jnp.copy, tree), donate_argnums=0),
    )
    for given in (None, params):
        state = rk.Env(8).reset(KEY, given)[0]
        consume(state)
        assert state.params.mass.is_deleted()
        assert rk.reset(KEY, given).rockets[0].fuel == 100


@pytest.mark.parametrize(
    "world", [{}, pytest.param({"arena": {"air": True}, "craft": "wasp"}, marks=pytest.mark.slow)]
)
def test_flax_and_pickle_give_our_pytrees_back(world):
    params = rk.Params(mass=2, **world)
    state = rk.Env(8).reset(KEY, params)[0]
    state = state._replace(key=jax.random.key_data(state.key))  # flax stores no typed key
    parts = [state.matches.rockets[0], state.matches.arena, state.matches.craft]
    tree = [
        params,
        state,
        state.matches,
        rk.Results(state.matches, None, state.matches.tick, state.matches.playing),
        rk.load_pilot("rookie"),
        *parts,
    ]
    blank = jax.tree.map(jnp.zeros_like, tree)
    restored = serialization.from_bytes(blank, serialization.to_bytes(tree))
    for again in (restored, pickle.loads(pickle.dumps(tree)), copy.deepcopy(tree)):
        chex.assert_trees_all_equal(again, tree)


def test_flax_names_a_part_that_the_target_lacks():
    with pytest.raises(rk.InputError, match=r"arena\.air"):
        serialization.from_bytes(rk.Params(), serialization.to_bytes(rk.Params(arena="wild")))


def test_a_scripted_pilot_can_be_pickled():
    assert pickle.loads(pickle.dumps(rk.load_pilot("lander"))) == rk.load_pilot("lander")
