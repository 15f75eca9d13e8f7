"""Other batch simulators, with random actions. Those in JAX run under `jit(scan(vmap(step)))`."""

import functools
import math
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

import rktbtl_jax as rk
from benchmarks.cases import Work

_STEPS = 96
_VMAS_BATCH = 100_000  # it is slower with 1,000 or 10,000


def cartpole(batch: int) -> Work:
    import gymnax

    env, params = gymnax.make("CartPole-v1")

    def step(key: Array, carry: Any, action: Array, params: Any) -> tuple[Any, Array]:
        observation, state, reward, *_ = env.step(key, carry[1], action, params)
        return (observation, state), reward

    return _stepping(lambda key: env.reset(key, params), step, batch, 2, (), params)


def mpe(batch: int, name: str = "MPE_simple_push_v3", **sizes: int) -> Work:
    import jaxmarl

    env = jaxmarl.make(name, **sizes)

    def step(key: Array, carry: Any, actions: Array, _: None) -> tuple[Any, Any]:
        by_agent = dict(zip(env.agents, actions, strict=True))
        observations, state, rewards, *_ = env.step(key, carry[1], by_agent)
        return (observations, state), rewards

    return _stepping(env.reset, step, batch, 5, (len(env.agents),))


# With the numbers of chasers, runners and obstacles of our own `Tag`.
mpe_tag = functools.partial(mpe, name="MPE_simple_tag_v3", num_adversaries=2)


def jax2d_duel(batch: int) -> Work:
    """Two boxes with two thrusters each, two pads and a floor. There are no legs and no rules."""
    from jax2d.engine import PhysicsEngine, create_empty_sim
    from jax2d.scene import add_rectangle_to_scene, add_thruster_to_scene
    from jax2d.sim_state import SimParams, StaticSimParams

    p = rk.Params().to_dict()
    # Jax2D needs room for some circles and joints, even if none is used.
    sizes = StaticSimParams(
        num_polygons=5, num_circles=2, num_joints=1, num_thrusters=4, num_static_fixated_polys=3
    )
    scene = create_empty_sim(sizes, add_floor=False, add_walls_and_ceiling=False)
    scene = scene.replace(gravity=jnp.array([0, -p["gravity"]]))

    def add_box(x: float, y: float, width: float, height: float, **options: Any) -> int:
        nonlocal scene
        position, size = jnp.array([x, y], float), jnp.array([width, height], float)
        scene, (_, index) = add_rectangle_to_scene(scene, sizes, position, size, **options)
        return index

    add_box(0, -0.5, 2 * p["arena_half_width"], 1, fixated=True)
    for side in (-1, 1):
        y = p["pad_y"] + p["pad_thickness"] / 2
        add_box(side * p["pad_x"], y, p["pad_width"], p["pad_thickness"], fixated=True)
    for side in (-1, 1):
        density = p["mass"] / (p["width"] * p["height"])
        rocket = add_box(side * p["pad_x"], p["start_y"], p["width"], p["height"], density=density)
        for offset in (-p["booster_offset"], p["booster_offset"]):
            at = jnp.array([offset, 0])
            scene, _ = add_thruster_to_scene(scene, rocket, at, math.pi / 2, p["thrust"])
    engine = PhysicsEngine(sizes)

    def step(_: Array, scene: Any, lit: Array, params: Any) -> tuple[Any, None]:
        return engine.step(scene, params, jnp.pad(lit.astype(float), (1, 0)))[0], None

    params = SimParams(base_thruster_power=1.0, clip_position=100.0)
    return _stepping(lambda _: scene, step, batch, 2, (4,), params)


def football() -> float:
    """Steps a second of VMAS's football on one thread, with its observations and rewards."""
    import torch

    env = _football()
    actions = env.get_random_actions()
    with torch.no_grad():
        began = time.perf_counter()
        env.step(actions)
    return _VMAS_BATCH / (time.perf_counter() - began)


@functools.cache
def _football() -> Any:
    import torch
    import vmas

    torch.set_num_threads(1)
    teams = {"n_blue_agents": 3, "n_red_agents": 3, "ai_blue_agents": False, "ai_red_agents": False}
    return vmas.make_env("football", _VMAS_BATCH, continuous_actions=False, seed=0, **teams)


def _stepping(
    reset: Callable[[Array], Any],
    step: Callable[[Array, Any, Array, Any], tuple[Any, Any]],
    batch: int,
    choices: int,
    action_shape: tuple[int, ...],
    params: Any = None,
) -> Work:
    def run(given: tuple[Any, Array, Array]) -> tuple[None, int, Any]:
        first, keys, actions = given
        each = jax.vmap(step, (0, 0, 0, None))
        results = lax.scan(lambda c, x: each(x[0], c, x[1], params), first, (keys, actions))
        return None, _STEPS * batch, results

    reset_key, step_key, action_key = jax.random.split(jax.random.key(0), 3)
    first = jax.vmap(reset)(jax.random.split(reset_key, batch))
    actions = jax.random.randint(action_key, (_STEPS, batch, *action_shape), 0, choices)
    return Work(run, (first, jax.random.split(step_key, (_STEPS, batch)), actions))
