"""The world in which pilots play when none is given: the one that they were trained in."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import jax

from rktbtl_jax.core.game import Game, same_game
from rktbtl_jax.pilots.loading import PilotSource, label_of, load_pilot
from rktbtl_jax.pilots.pilot import Pilot, Script, check_plays, members_of
from rktbtl_jax.pilots.policy import Policy
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.worlds.registry import DEFAULT_GAME, GAMES, game_in_a_file
from rktbtl_jax.worlds.tables import World, describe


def home_world(
    pilots: Iterable[tuple[str, Pilot]],
    game: type[Game] | None = None,
    change: Callable[[Game], Game] = lambda params: params,
) -> Game:
    """Return the world of the user's own policies, which must agree once `change` is made.

    Without any, it is that of the bundled ones if those agree, and else the game's defaults.
    Policies with several worlds agree on the first that all of them have.
    """
    pilots = list(pilots)
    named = [(name, policy) for name, pilot in pilots for policy in _policies_in(pilot)]
    game = game or game_of(pilots)
    check_all_play(pilots, game)
    named = [(name, policy) for name, policy in named if same_game(policy.game, game.name)]
    own = [(name, policy) for name, policy in named if not policy.is_bundled]
    found = [
        (name, [each.params(game) for each in (world, *policy.description.other_worlds)])
        for name, policy in own or named
        for world in policy.description.worlds
    ]
    played = [[change(params) for params in worlds] for _, worlds in found] or [[change(game())]]
    listed = [[World.of(params) for params in worlds] for worlds in played]
    for params, world in zip(played[0], listed[0], strict=True):
        if all(world in each for each in listed):
            return params
    if own:
        odd = next(index for index, each in enumerate(listed) if listed[0][0] not in each)
        first, second = (
            f"{name} was trained in {_in_words(worlds[0])}"
            for name, worlds in (found[0], found[odd])
        )
        raise InputError(
            f"{first}, but {second}: choose the world with --settings RUN/settings.toml, "
            "or with --physics, --arena and --craft; from Python, give params"
        )
    return change(game())


def load_to_play(
    sources: Sequence[PilotSource], params: Game | None, names: Sequence[str] = ()
) -> tuple[list[Pilot], Game | None]:
    """Return the pilots, ready to be compiled, and `params` or else their home world.

    None stands for the default game with its defaults, as it does everywhere.
    """
    game = params if isinstance(params, Game) else None
    pilots = [load_pilot(source, game=game) for source in sources]
    named = list(zip(names or map(label_of, sources), pilots, strict=True))
    if game:
        check_all_play(named, game)
    elif params is None and (_policies_in(pilots) or game_of(named) is not DEFAULT_GAME):
        home = home_world(named)
        params = home if type(home) is not DEFAULT_GAME or describe(home) else None
    return without_worlds(pilots), params


def check_all_play(pilots: Iterable[tuple[str, Pilot]], game: Game | type[Game]) -> None:
    for label, pilot in pilots:
        check_plays(pilot, game, label)


def without_worlds(pilots: Any) -> Any:
    """Return the pilots without their worlds, so that those of one shape share compiled code."""
    return _moved(pilots, lambda policy: [World(policy.game, {})], is_bundled=False)


def game_of(pilots: Sequence[tuple[str, Pilot]]) -> type[Game]:
    """Return the game of the first pilot that has one, or another's that is a variant of it.

    The user's own policies come first, and scripted pilots last.
    """
    games = []
    named = [(name, policy) for name, pilot in pilots for policy in _policies_in(pilot)]
    for name, policy in sorted(named, key=lambda each: each[1].is_bundled):
        try:
            games.append(game_in_a_file(policy.game))
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    members = [member for _, pilot in pilots for member in members_of(pilot)]
    games += [GAMES[p.game] for p in members if isinstance(p, Script) and p.game in GAMES]
    return functools.reduce(lambda a, b: b if issubclass(b, a) else a, games or [DEFAULT_GAME])


def with_the_worlds_of(members: Sequence[Pilot], stack: Any) -> Any:
    """Return the stack with its members' worlds, so that it picks the world that they would."""
    policies = _policies_in(members)
    own = [policy for policy in policies if not policy.is_bundled]
    worlds: list[World] = []
    for policy in own or policies:
        worlds += [world for world in policy.description.worlds if world not in worlds]
    return _moved(stack, lambda _: worlds, is_bundled=not own)


def _is_policy(node: Any) -> bool:
    return isinstance(node, Policy)


def _policies_in(tree: Any) -> list[Policy]:
    return [node for node in jax.tree.leaves(tree, _is_policy) if _is_policy(node)]


def _moved(tree: Any, worlds_of: Callable[[Policy], list[World]], is_bundled: bool) -> Any:
    def move(node: Any) -> Any:
        if not _is_policy(node):
            return node
        description = replace(node.description, worlds=tuple(worlds_of(node)), other_worlds=())
        return Policy(node.weights, description, is_bundled)

    return jax.tree.map(move, tree, is_leaf=_is_policy)


def _in_words(params: Game) -> str:
    differences = describe(params)
    return f"a world with {differences}" if differences else f"the default {params.name}"
