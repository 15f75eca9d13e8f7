"""The world in which pilots play when none is given: the one that they were trained in."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import jax

from rktbtl_jax.errors import InputError
from rktbtl_jax.game.params import Params, default_physics
from rktbtl_jax.pilots.loading import PilotSource, label_of, load_pilot
from rktbtl_jax.pilots.pilot import Pilot
from rktbtl_jax.pilots.policy import Policy, World
from rktbtl_jax.settings import checked_physics, game_tables, with_designs
from rktbtl_jax.worlds import describe

DUEL = World(default_physics())


def changed(world: World, physics: Any, arena: Any, craft: Any) -> World:
    """With what flags name. All else stays as it is."""
    changes: dict[str, Any] = checked_physics(physics)
    if arena is not None:
        changes["arena"] = arena
    if craft is not None:
        changes["craft"] = craft if isinstance(craft, Mapping) else with_designs(world.craft, craft)
    return World(**game_tables(world.params.replace(**changes)))


def home_world(
    pilots: Iterable[tuple[str, Pilot]], change: Callable[[World], World] = lambda world: world
) -> World:
    """That of the user's own policies, which must agree once `change` is made to each.

    Without any, it is that of the bundled ones if those agree, and else the default duel.
    """
    named = [(name, policy) for name, pilot in pilots for policy in _policies_in(pilot)]
    own = [(name, policy) for name, policy in named if not policy.is_bundled]
    found = [(name, w) for name, policy in own or named for w in policy.description.worlds]
    played = [change(world) for _, world in found]
    odd = next((index for index, world in enumerate(played) if world != played[0]), None)
    if own and odd:
        first, second = (
            f"{name} was trained in {_in_words(world)}" for name, world in (found[0], found[odd])
        )
        raise InputError(
            f"{first}, but {second}: choose the world with --settings RUN/settings.toml, "
            "or with --physics, --arena and --craft; from Python, give params"
        )
    return played[0] if played and not odd else change(DUEL)


def load_to_play(
    sources: Sequence[PilotSource], params: Params | None, names: Sequence[str] = ()
) -> tuple[list[Pilot], Params | None]:
    """The pilots, ready to be compiled, and `params` or else their home world.

    None stands for the default duel, as it does everywhere.
    """
    pilots = [load_pilot(source) for source in sources]
    if params is None:
        world = home_world(zip(names or map(label_of, sources), pilots, strict=True))
        params = None if world == DUEL else world.params
    return without_worlds(pilots), params


def without_worlds(pilots: Any) -> Any:
    """So that policies of one shape share compiled code, wherever they were trained."""
    return _moved(pilots, [DUEL], is_bundled=False)


def with_the_worlds_of(members: Sequence[Pilot], stack: Any) -> Any:
    """`stack`, such that it picks the world that its members would."""
    policies = _policies_in(members)
    own = [policy for policy in policies if not policy.is_bundled]
    worlds: list[World] = []
    for policy in own or policies:
        worlds += [world for world in policy.description.worlds if world not in worlds]
    return _moved(stack, worlds, is_bundled=not own)


def _is_policy(node: Any) -> bool:
    return isinstance(node, Policy)


def _policies_in(tree: Any) -> list[Policy]:
    return [node for node in jax.tree.leaves(tree, _is_policy) if _is_policy(node)]


def _moved(tree: Any, worlds: Sequence[World], is_bundled: bool) -> Any:
    def move(node: Any) -> Any:
        if not _is_policy(node):
            return node
        first, *others = worlds
        description = replace(node.description, **first._asdict(), other_worlds=tuple(others))
        return Policy(node.weights, description, is_bundled)

    return jax.tree.map(move, tree, is_leaf=_is_policy)


def _in_words(world: World) -> str:
    differences = describe(world.params)
    return f"a world with {differences}" if differences else "the default duel"
