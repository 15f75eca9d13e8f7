"""The functions by which a page plays a match: the game's own rules, and the pilot."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax import Array, lax

from rktbtl_jax.core.engine import as_actions, blank_state
from rktbtl_jax.core.game import Game
from rktbtl_jax.exporting.page.compiling import Compiler, flat
from rktbtl_jax.exporting.page.traced_canvas import MOST_KEPT
from rktbtl_jax.pilots.memory import first_memory
from rktbtl_jax.pilots.pilot import Pilot, ask_one
from rktbtl_jax.playing.live_match import first_state, pilots_keys, working_keys
from rktbtl_jax.sim.stepping import play_tick


def inputs_of(pilot: Pilot, params: Game) -> dict[str, Any]:
    """Return the shapes of all that `web/local_match.js` sets."""
    whole, real = (jax.ShapeDtypeStruct((), dtype) for dtype in (np.int32, np.float32))
    return {
        "physics": [jax.ShapeDtypeStruct((), params.specs[n].dtype) for n in params.look.sliders],
        "state": blank_state(params),
        "before": blank_state(params),  # the state of the last frame
        "memory": jax.eval_shape(lambda: _first_memories(pilot, params)),
        "kept": jax.ShapeDtypeStruct((MOST_KEPT,), np.float32),
        **dict.fromkeys(("seed", "map", "seat", "keys"), whole),
        **dict.fromkeys(("seconds", "wish"), real),
    }


def tuned(params: Game, physics: Sequence[Array]) -> Game:
    """Return the parameters with the sliders' numbers, and all others in NumPy."""
    return jax.device_get(params).with_unchecked(
        **dict(zip(params.look.sliders, physics, strict=True))
    )


def add_the_match(compiler: Compiler, pilot: Pilot, params: Game, seats: Sequence[int]) -> None:
    """`seats` are those that the person may take."""

    def start(given: Any, _: Any) -> Any:
        own = tuned(params, given.physics)
        state = first_state(given.seed, given.map, own, is_solo=False)
        return {"state": flat(state), "memory": flat(jax.jit(_first_memories)(pilot, own))}

    def tick(given: Any, _: Any) -> Any:
        state, memory = _tick(pilot, vars(given), tuned(params, given.physics), tuple(seats))
        return {"state": flat(state), "memory": flat(memory)}

    def status(given: Any, _: Any) -> Any:
        state, own = given.state, tuned(params, given.physics)
        return {"tick": state.tick, "outcome": state.outcome, "dt": own.dt}

    def working(given: Any, _: Any) -> Any:
        own = tuned(params, given.physics)
        return sum((given.seat == seat) * working_keys(given.state, own, seat) for seat in seats)

    def follow(given: Any, _: Any) -> Any:
        own = tuned(params, given.physics)
        return {name: dict(own.adjusted({name: given.wish})) for name in params.look.sliders}

    def faults(given: Any, _: Any) -> Any:
        return dict(tuned(params, given.physics).faults_together())

    for function in (start, tick, status, working, follow, faults):
        compiler.add(function.__name__, function)


def _first_memories(pilot: Pilot, params: Game) -> list[Any]:
    return [first_memory(pilot, params)] * len(params.teams)


@functools.partial(jax.jit, static_argnames="seats")
def _tick(pilot: Pilot, given: dict[str, Any], params: Game, seats: tuple[int, ...]) -> Any:
    state, keys = given["state"], pilots_keys(given["seed"], given["state"], params)

    def act(seat: int, memory: Any) -> tuple[Array, Any]:
        def person() -> tuple[Array, Any]:
            action = params.look.for_seat(seat).keypad.action(given["keys"], state, seat)
            return as_actions(params, action, ()), memory

        def machine() -> tuple[Array, Any]:
            decision = ask_one(pilot, keys[seat], state, seat, params, memory)
            return as_actions(params, decision.action, ()), decision.memory

        if seats == (seat,):
            return person()
        return lax.cond(given["seat"] == seat, person, machine) if seat in seats else machine()

    actions, memory = zip(*map(act, params.seats, given["memory"]), strict=True)
    return play_tick(state, actions, params), list(memory)
