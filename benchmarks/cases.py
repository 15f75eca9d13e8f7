"""What can be measured. Importing this starts nothing and needs no peer."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from jax import Array

# As settings of the trainer.
WORLDS: Mapping[str, Mapping[str, Any]] = {
    "duel": {},
    "wild": {"arena": "wild"},
    "armed": {"arena": "armed"},
    "wasp": {"craft": "wasp"},
    "soccer": {"game": "soccer"},
}
# The case that times `rk.Env` in each world.
ENV_CASES = {"env" if world == "duel" else world: world for world in WORLDS}
CRAFT = "barge", "wasp"  # the two largest bundled designs
SOCCER = {1: "soccer-1", 3: "soccer", 5: "soccer-5", 10: "soccer-10"}  # by the ships a side
CRASHING_TICKS = 240  # by then, random play has flown nearly all into something


class Work(NamedTuple):
    """`run(state)` gives the next state or None for the same, its steps, and all its results."""

    run: Callable[[Any], tuple[Any, Array | int, Any]]
    state: Any
    untimed_calls: int = 0


class Case(NamedTuple):
    title: str
    unit: str
    maker: str  # "module:function" under `benchmarks`, from a batch size to a `Work`
    needs: str | None = None  # a package
    ours: bool = False  # runs after `rk.speed_up()`, over all devices
    scalar: bool = False  # `maker` times itself, on one core, and gives steps a second
    gpu_only: bool = False
    multiple: int = 1  # a larger batch is rounded to a multiple of this


CASES: Mapping[str, Case] = {
    "baseline": Case("scalar C", "ticks", "scalar:baseline", scalar=True),
    "plain": Case("plain jit(scan(vmap(step)))", "ticks", "workloads:plain"),
    "physics": Case("physics", "ticks", "workloads:physics", ours=True),
    "env": Case("environment", "ticks", "workloads:env", ours=True),
    "obstacles": Case("environment, obstacles", "ticks", "workloads:obstacles", ours=True),
    "wild": Case("environment, wild", "ticks", "workloads:wild", ours=True),
    "missiles": Case("environment, missiles", "ticks", "workloads:missiles", ours=True),
    "armed": Case("environment, armed", "ticks", "workloads:armed", ours=True),
    "wasp": Case("environment, wasp", "ticks", "workloads:wasp", ours=True),
    **{
        f"{name}-late": Case(
            f"environment, {world}, after 16 s", "ticks", f"workloads:{name}_late", ours=True
        )
        for name, world in (("env", "duel"), ("wild", "wild"), ("wasp", "wasp"))
    },
    "craft": Case("physics, craft", "ticks", "workloads:craft", ours=True),
    "craft-fight": Case(
        "hunter against lander, craft", "ticks", "workloads:craft_fight", ours=True
    ),
    **{
        name: Case(
            f"environment, soccer, {size} a side", "ticks", f"workloads:soccer_{size}", ours=True
        )
        for size, name in SOCCER.items()
    },
    "soccer-plain": Case("plain, soccer, 3 a side", "ticks", "workloads:plain_soccer"),
    "tag": Case("environment, Tag", "ticks", "workloads:tag", ours=True),
    "tag-1": Case(
        "environment, Tag, deciding on every tick", "ticks", "workloads:tag_1", ours=True
    ),
    "scripted": Case("hunter against lander", "ticks", "workloads:scripted", ours=True),
    "policy": Case("policy against policy", "ticks", "workloads:policy", ours=True),
    "real": Case("champion against veteran", "ticks", "workloads:real", ours=True),
    "ppo": Case("PPO", "decisions", "workloads:ppo", ours=True, multiple=64),
    "league": Case("the laptop preset", "decisions", "workloads:league", ours=True, multiple=64),
    "round": Case(
        "the accelerator preset",
        "decisions",
        "workloads:accelerator_round",
        ours=True,
        gpu_only=True,
        multiple=64,
    ),
    "vector": Case(
        "Gymnasium, native vector of 4,096",
        "steps",
        "vector_envs:native",
        needs="gymnasium",
        scalar=True,
    ),
    "sync": Case(
        "Gymnasium, SyncVectorEnv of 4,096",
        "steps",
        "vector_envs:sync",
        needs="gymnasium",
        scalar=True,
    ),
    "pymunk": Case("pymunk", "ticks", "scalar:pymunk_duel", needs="pymunk", scalar=True),
    "pymunk-craft": Case(
        "pymunk, craft", "ticks", "scalar:pymunk_craft", needs="pymunk", scalar=True
    ),
    "jax2d": Case("Jax2D", "ticks", "peers:jax2d_duel", needs="jax2d"),
    "cartpole": Case("gymnax CartPole", "steps", "peers:cartpole", needs="gymnax"),
    "mpe": Case("JaxMARL MPE simple_push", "steps", "peers:mpe", needs="jaxmarl"),
    "mpe-tag": Case("JaxMARL MPE simple_tag", "steps", "peers:mpe_tag", needs="jaxmarl"),
    "vmas": Case("VMAS football, 3 a side", "steps", "peers:football", needs="vmas", scalar=True),
}
