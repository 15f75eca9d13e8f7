"""A user's own `shard_map` around a league, with JAX's checks of what varies left on."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import Mesh
from jax.sharding import PartitionSpec as P

import rktbtl_jax as rk
from tests.sprint import Sprint


def act(weights, key, observation):
    return jax.random.randint(key, observation.shape[:1], 0, weights)


def train(league, key):
    def decide(state, _):
        actions = jax.vmap(lambda key: jax.random.randint(key, (), 0, 2))(league.agent_keys(state))
        state, step = league.step(state, actions)
        return state, step.observation

    def one_round(state, progress):
        state, observations = lax.scan(decide, state, length=12)
        return league.update(state, 2, progress), observations

    state, observations = lax.scan(one_round, league.reset(key, 2)[0], jnp.linspace(0, 1, 3))
    return observations[-1, -1][:, None], state.pools[0].played[None]


def main():
    mesh, keys = Mesh(jax.devices(), ("devices",)), jax.random.split(jax.random.key(0))
    on_both = functools.partial(
        jax.shard_map, mesh=mesh, out_specs=(P(None, "devices"), P("devices"))
    )
    for params, options in [(Sprint(), {}), (rk.Params(time_limit=0.5), {"opponents": ["camper"]})]:
        league = rk.League(params, 256, act=act, round_to=2, **options)

        part = functools.partial(train, league.part(2, "devices"))
        shared, played = jax.jit(on_both(part, in_specs=P()))(keys[0])
        whole, played_whole = jax.jit(train)(league, keys[0])
        np.testing.assert_allclose(shared.ravel(), whole.ravel(), atol=1e-4)
        np.testing.assert_array_equal(played, np.repeat(played_whole, 2, 0))
        assert played.any()

        apart, _ = jax.jit(
            on_both(lambda own, league=league: train(league, own[0]), in_specs=P("devices"))
        )(keys)
        np.testing.assert_allclose(apart[:, 0], whole[:, 0], atol=1e-4)
        assert (apart[:, 0] != apart[:, 1]).any()


if __name__ == "__main__":
    main()
