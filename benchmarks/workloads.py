"""Our own work, as users run it: the full rules, traced parameters, and only live ticks counted."""

import functools
import operator
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.sharding import PartitionSpec

import rktbtl_jax as rk
from benchmarks.cases import CRAFT, CRASHING_TICKS, SOCCER, WORLDS, Work
from rktbtl_jax.games.duel.observation import USUAL_INPUTS
from rktbtl_jax.runtime.devices import AXIS, mesh_of
from training.config.resolving import resolve_settings
from training.config.settings import MAX_BATCH
from training.ppo import trainer
from training.running.compiled import Stretch, learn
from training.running.loop import rounds_in_a_call
from training.running.run import Run

_TICKS = 96  # hardly any match is over this soon
_DECISIONS = 24
_FIGHT_TICKS = 900  # later, crippled craft mostly lie still
_TAG = "docs.examples.tag:Tag"
_RESTLESS_FIELDS = {
    "duel": [rk.OBSERVATION_FIELDS[1]],
    "soccer": ["ball_x", "time_left"],
    _TAG: ["x", "y", "time_left"],
}
_POLICY = Path(__file__).parent / "policies" / "default-seed-0.safetensors"


def make(world: str) -> rk.Game:
    parameters = dict(WORLDS[world])
    return rk.make(parameters.pop("game", "duel"), **parameters)


def plain(matches: int, game: str = "duel") -> Work:
    def run(given: tuple[Any, Array, rk.Game]) -> tuple[Any, Array, Any]:
        states, actions, params = given
        step = jax.vmap(rk.step, in_axes=(0, 0, None))
        final, _ = lax.scan(lambda s, a: (step(s, a, params), None), states, actions)
        return None, final.tick.sum(), final

    (start_key, action_key), params = jax.random.split(jax.random.key(0)), rk.make(game)
    states = jax.vmap(rk.reset, (0, None))(jax.random.split(start_key, matches), params)
    shape = _TICKS, matches, len(params.teams)
    return Work(
        run, (states, jax.random.randint(action_key, shape, 0, params.control().choices), params)
    )


def twitcher(key: Array, state: rk.State, seat: int, params: rk.Params) -> Array:
    """Random play for next to nothing, from the last bits of its height."""
    return lax.bitcast_convert_type(state.rockets[seat].y, jnp.int32) & 255


def _rollout(first: Any, second: Any, matches: int, craft: Any = None, **options: Any) -> Work:
    def run(given: tuple[Any, Array, rk.Params]) -> tuple[Any, Array, rk.GameState]:
        (first, second), key, params = given
        results = rk.rollout(
            first, second, matches, key, params, devices=_devices(matches), **options
        )
        return None, results.ticks.sum(), results.final

    return Work(
        run,
        ((rk.load_pilot(first), rk.load_pilot(second)), jax.random.key(0), rk.Params(craft=craft)),
    )


physics = functools.partial(_rollout, twitcher, twitcher, max_ticks=_TICKS)
craft = functools.partial(physics, craft=CRAFT, max_ticks=CRASHING_TICKS)
scripted = functools.partial(_rollout, "hunter", "lander")
craft_fight = functools.partial(scripted, craft=CRAFT, max_ticks=_FIGHT_TICKS)
real = functools.partial(_rollout, "champion", "veteran")
policy = functools.partial(_rollout, _POLICY, _POLICY, max_ticks=_TICKS)


def env(matches: int, game: str = "duel", period: int = 4, **parameters: Any) -> Work:
    """Each decision stores its observation, and the next actions come from its last bits."""
    mesh, params = mesh_of(_devices(matches)), rk.make(game, **parameters)
    columns = [params.default_fields.index(name) for name in _RESTLESS_FIELDS[game]]
    each = rk.Env(matches // mesh.size, period=period)

    def decide(carry: tuple[rk.EnvState, Array], _: None) -> tuple[Any, tuple[Array, Any]]:
        state, observation = carry
        bits = [lax.bitcast_convert_type(observation[..., c], jnp.int32) for c in columns]
        actions = functools.reduce(operator.xor, bits) & each.choices(params) - 1
        after, seen = each.step(state, actions)
        ticks = (seen.final_state.tick - state.matches.tick).sum()
        return (after, seen.observation), (ticks, (seen.reward, seen.done, seen.active))

    def on_each_device(function: Any) -> Any:
        def one(given: Any) -> Any:
            result = function(jax.tree.map(lambda leaf: leaf[0], given))
            return jax.tree.map(lambda leaf: leaf[None], result)

        spec = PartitionSpec(AXIS)
        return jax.shard_map(one, mesh=mesh, in_specs=spec, out_specs=spec, check_vma=False)

    def run(carry: Any) -> tuple[Any, Array, Any]:
        play = on_each_device(lambda carry: lax.scan(decide, carry, length=_DECISIONS))
        carry, (ticks, signals) = play(carry)
        return carry, ticks.sum(), signals

    keys = jax.random.split(jax.random.key(0), mesh.size)
    reset = functools.partial(each.reset, params=params)
    return Work(run, jax.jit(on_each_device(reset))(keys))


def late(matches: int, **world: Any) -> Work:
    """Return `env`, once its matches are of all ages. Far more of them are then in contact."""
    return env(matches, **world)._replace(untimed_calls=10)


tag = functools.partial(late, game=_TAG)
tag_1 = functools.partial(tag, period=1)


def league(matches: int, minibatches: int = 32, **others: Any) -> Work:
    """Return the work of the `laptop` preset."""
    sizes = {
        "matches": matches,
        "minibatches": min(minibatches, matches),
        "horizon": min(32, MAX_BATCH // (2 * matches)),
    }
    return _rounds(**{"preset": "laptop", **sizes, **others})


def accelerator_round(matches: int) -> Work:
    return _rounds(preset="accelerator", matches=matches)


def _rounds(**settings: Any) -> Work:
    job = Run(resolve_settings(trainer.schema, None, settings))
    stretch = Stretch(min(rounds_in_a_call(job.steps_per_round), 16), 0.5, 0.0)

    def run(given: Any) -> tuple[Any, int, Any]:
        learner, *fixed = given
        learner, metrics = learn(learner, *fixed, stretch, job.mesh)
        return (learner, *fixed), job.steps_per_round * stretch.rounds, metrics

    fixed = jax.tree.map(jnp.asarray, (job.algorithm, job.league))
    return Work(run, (job.begin(None).learner, *fixed))


# The textbook recipe, which other trainers can be compared with.
ppo = functools.partial(
    league,
    optimiser="adam",
    epochs=2,
    minibatches=16,
    fields=[name for name in USUAL_INPUTS if name not in rk.COMBAT_FIELDS],
    opponents=["idle", "lander", "lander", "camper"],
    opponent_share=0.75,
    past_share=0,
)
obstacles, wild, armed, missiles = (
    functools.partial(env, arena=arena)
    for arena in ("obstacles", "wild", "armed", {"missiles": True})
)
wasp = functools.partial(env, craft="wasp")
env_late, wild_late, wasp_late = (
    functools.partial(late, **WORLDS[world]) for world in ("duel", "wild", "wasp")
)
soccer_1, soccer_3, soccer_5, soccer_10 = (
    functools.partial(env, game="soccer", team_size=size) for size in SOCCER
)
plain_soccer = functools.partial(plain, game="soccer")


def _devices(matches: int) -> list[Any]:
    """All of them, if they can take equal shares."""
    return jax.devices() if matches % jax.device_count() == 0 else jax.devices()[:1]
