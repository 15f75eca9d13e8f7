"""Some rounds of an algorithm in its league, as one program over all devices."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, ShapeDtypeStruct, lax
from jax.sharding import Mesh, PartitionSpec

from rktbtl_jax.league.league import League
from rktbtl_jax.league.schedules import value_at
from rktbtl_jax.league.state import LeagueState
from rktbtl_jax.pilots.network import Weights, initial_weights
from rktbtl_jax.runtime.devices import AXIS
from rktbtl_jax.speed.compiling import Effort, big_program
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.promotion import usual_promotion
from training.algorithm import Algorithm, Metrics
from training.records.columns import RESERVED

# Beside an algorithm's own metrics: how many agents have been paid NaN or infinity.
INVALID_REWARDS = "invalid_rewards"
_MAX_METRICS = 64
# Any, since they stand in the places of the arrays that they describe.
_WHOLE: Any = PartitionSpec()
_SHARED_OUT: Any = PartitionSpec(None, AXIS)


class Learner(NamedTuple):
    """All that changes during a run."""

    model: Any
    league: LeagueState
    key: Array  # as plain numbers, which any file can hold


class Stretch(NamedTuple):
    """Some rounds of a run, over the whole of which progress goes from 0 to 1."""

    rounds: int
    progress: float
    progress_per_round: float


_SPECS = Learner(_WHOLE, LeagueState(_SHARED_OUT, _WHOLE, _WHOLE, _WHOLE), _WHOLE)


@big_program("the start of the run", static_argnames=("observation", "mesh"), effort=Effort.NONE)
@usual_promotion()
def begin(
    key: Array,
    algorithm: Algorithm,
    league: League,
    weights: Weights | None,
    observation: ShapeDtypeStruct,
    mesh: Mesh,
) -> Learner:
    """Return a run before its first round, with new weights unless some are given."""

    def on_a_device(league: League, key: Array, algorithm: Algorithm, weights: Any) -> Learner:
        key, weights_key, model_key, league_key = jax.random.split(key, 4)
        if weights is None:
            weights = initial_weights(weights_key, algorithm.actor.network, observation)
        model = algorithm.init(model_key, weights)
        state, _ = league.reset(league_key, algorithm.policy_weights(model))
        return _with_device_axis(Learner(model, state, jax.random.key_data(key)))

    return _on_each_device(on_a_device, mesh, league, key, algorithm, weights, out=_SPECS)


@big_program("the training", static_argnames="mesh")
@usual_promotion()
def learn(
    learner: Learner, algorithm: Algorithm, league: League, stretch: Stretch, mesh: Mesh
) -> tuple[Learner, Metrics]:
    """Play and learn for some rounds in one call. Also return the sums of their metrics."""
    given = learner, algorithm, stretch
    return _on_each_device(_learn, mesh, league, *given, out=(_SPECS, _WHOLE))


@big_program("the resumed run", static_argnames="mesh", effort=Effort.NONE)
def refreshed(learner: Learner, league: League, mesh: Mesh) -> Learner:
    """Return the run with all that follows from its matches and its pools worked out again."""

    def on_a_device(league: League, learner: Learner) -> Learner:
        learner = _without_device_axis(learner)
        return _with_device_axis(learner._replace(league=league.refreshed(learner.league)))

    return _on_each_device(on_a_device, mesh, league, learner, out=_SPECS)


def _learn(
    league: League, learner: Learner, algorithm: Algorithm, stretch: Stretch
) -> tuple[Learner, Metrics]:
    names: list[str] = []  # of the metrics, which are known only once a round has been traced

    def one_round(index: Array, carry: tuple[Learner, Array]) -> tuple[Learner, Array]:
        (model, state, key), sums = carry
        key, own_key = jax.random.split(jax.random.wrap_key_data(key))
        progress = stretch.progress + index * stretch.progress_per_round
        now = {name: value_at(own, progress) for name, own in algorithm.scheduled.items()}
        model, state, metrics = _checked(
            algorithm.replace(**now).iterate(model, league, state, own_key, progress)
        )
        weights = algorithm.policy_weights(model)
        state = league.update(state, weights, progress + stretch.progress_per_round)
        names[:], values = metrics, jnp.array(list(metrics.values()), jnp.float32)
        return Learner(model, state, jax.random.key_data(key)), sums.at[: len(names)].add(values)

    model, state, key = _without_device_axis(learner)
    state = state._replace(clock=state.clock._replace(progress=jnp.float32(stretch.progress)))
    first = Learner(model, state, key), jnp.zeros(_MAX_METRICS, jnp.float32)
    learner, sums = lax.fori_loop(0, stretch.rounds, one_round, first)
    invalid = sum(own.has_invalid_reward.sum(dtype=jnp.float32) for own in learner.league.worlds)
    metrics = {name: sums[place] for place, name in enumerate(names)}
    return _with_device_axis(learner), metrics | {INVALID_REWARDS: lax.psum(invalid, AXIS)}


def _checked(result: Any) -> tuple[Any, LeagueState, Metrics]:
    """Return what an algorithm's `iterate` gave, if it is what the trainer needs."""
    kinds = (object, LeagueState, Mapping)
    if not (isinstance(result, tuple) and len(result) == 3 and all(map(isinstance, result, kinds))):
        raise InputError("iterate must return (model, the league's state, a dict of metrics)")
    if len(metrics := result[2]) > _MAX_METRICS:
        raise InputError(f"an algorithm may have {_MAX_METRICS} metrics, and not {len(metrics)}")
    for name, value in metrics.items():
        if jnp.ndim(value):
            raise InputError(
                f"the metric {name!r} must be one number, not shape {jnp.shape(value)}"
            )
        if name in {*RESERVED, INVALID_REWARDS}:
            raise InputError(f"the reports have a column {name!r}: give that metric another name")
    return result


def _on_each_device(
    function: Callable[..., Any], mesh: Mesh, league: League, *given: Any, out: Any
) -> Any:
    """Call `function` with each device's own part of the league, and of any `Learner`."""
    specs = _WHOLE, *(_SPECS if isinstance(each, Learner) else _WHOLE for each in given)
    each = jax.shard_map(function, mesh=mesh, in_specs=specs, out_specs=out, check_vma=False)
    return each(league.part(mesh.shape[AXIS], AXIS), *given)


def _with_device_axis(learner: Learner) -> Learner:
    return _over_rows(lambda leaf: leaf[:, None], learner)


def _without_device_axis(learner: Learner) -> Learner:
    return _over_rows(lambda leaf: leaf[:, 0], learner)


def _over_rows(change: Callable[[Array], Array], learner: Learner) -> Learner:
    worlds = jax.tree.map(change, learner.league.worlds)
    return learner._replace(league=learner.league._replace(worlds=worlds))
