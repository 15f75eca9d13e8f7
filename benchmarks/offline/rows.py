"""The rows that docs/performance.md gives for a real H100, as programs to count."""

from typing import Any

import jax

import rktbtl_jax as rk
from benchmarks import workloads
from benchmarks.cases import WORLDS
from benchmarks.offline.compiling import device
from benchmarks.offline.measuring import of_main_loop
from benchmarks.offline.predicting import MATCHES, Figures
from rktbtl_jax.runtime.devices import mesh_of
from training.config.resolving import resolve_settings
from training.ppo import trainer
from training.running.compiled import Stretch, learn
from training.running.run import Run


def of_vmap(game: str, matches: int = MATCHES) -> Figures:
    """Count a tick of a user's own `jit(scan(vmap(rk.step)))`."""
    given = jax.eval_shape(lambda: workloads.plain(matches, game).state)
    return of_main_loop(workloads.plain(1, game).run, given, matches=matches)


def of_a_rollout(*sources: Any) -> Figures:
    """Count a tick of whole matches between these pilots."""

    def play(pilots: list[Any], key: jax.Array, params: rk.Game) -> rk.Results:
        return rk.rollout(pilots[0], pilots[1], MATCHES, key, params)

    return of_main_loop(play, list(map(rk.load_pilot, sources)), jax.random.key(0), rk.Params())


def of_a_round(world: str, matches: int) -> tuple[Figures, int]:
    """The counts of a round of the `accelerator` preset, and the agents' decisions in it."""
    given = {"preset": "accelerator", "matches": matches, **WORLDS[world]}
    run = Run(resolve_settings(trainer.schema, None, given))
    state = jax.eval_shape(run.begin, None)
    mesh = mesh_of([device()])
    inputs = jax.eval_shape(lambda: (run.algorithm, run.league, Stretch(1, 0.5, 0.0)))
    counts = of_main_loop(lambda *each: learn(*each, mesh), state.learner, *inputs, matches=matches)
    return counts, run.steps_per_round
