"""Which members of the pool are kept and drawn."""

import functools

import jax
import jax.numpy as jnp
import numpy as np

from rktbtl_jax.league.pool import Pool
from tests.helpers import KEY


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


def test_the_newest_exploiters_are_always_in_play():
    pool = Pool.of({"name": jnp.int32(0)}, 8 + 3, 8).holding({"name": 8}, 8)
    assert pool.after_a_round(KEY, 0.0, 0.0, 8).rival_weights["name"][1] == 8
    for place in (9, 10):
        pool = pool.holding({"name": place}, place).after_a_round(KEY, 0.0, 0.0, 8)
        assert pool.rival_weights["name"][1::4].tolist() == [place, place - 1]
