"""The games and opponents on offer. A page picks among them, and so can name no file or module."""

import contextlib
import functools
import inspect
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, cast

from rktbtl_jax.core.game import Game
from rktbtl_jax.pilots.home_world import check_all_play, without_worlds
from rktbtl_jax.pilots.loading import load_bundled, load_pilot, name_of
from rktbtl_jax.pilots.pilot import Pilot, Script, check_flies, check_plays, members_of
from rktbtl_jax.pilots.policy import Policy
from rktbtl_jax.playing.live_match import Opponent, compile_for
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.worlds.registry import GAMES
from rktbtl_jax.worlds.tables import describe

GROUPS = PRACTICE, SCRIPTED, TRAINED, YOURS, FRIEND = (
    "Practice",
    "Scripted",
    "Trained",
    "Yours",
    "A friend",
)
_PLAYER = "player"
_FOR_PRACTICE = "idle", "random"
_FRIEND = Opponent(
    "a friend", ("blue", "red"), group=FRIEND, note="Two people on this keyboard or screen."
)


class Menu(NamedTuple):
    games: Mapping[str, Game]  # by name, with their parameters; the command's own comes first
    own: Sequence[Opponent]

    def opponents(self, params: Game) -> dict[str, Opponent]:
        """Return the opponents on offer, by id and in the order of their groups."""
        found = dict(self._each_opponent(params))
        return dict(sorted(found.items(), key=lambda each: GROUPS.index(each[1].group)))

    def first_opponent(self, params: Game) -> str:
        """Return the id of a pilot that the command named, or else of the best for a newcomer."""
        return next(self._each_opponent(params))[0]

    def stand_in(self, params: Game, before: Opponent) -> str:
        """Return the id of a pilot to take an opponent's place: the user's own, or one like it."""
        pilots = {name: each for name, each in self._each_opponent(params) if each.pilot}
        kinds = {YOURS, TRAINED if isinstance(before.pilot, Policy) else SCRIPTED}
        return min(pilots, key=lambda name: pilots[name].group not in kinds, default=None) or (
            self.first_opponent(params)
        )

    def _each_opponent(self, params: Game) -> Iterator[tuple[str, Opponent]]:
        look = params.look
        for index, opponent in enumerate(self.own):
            with contextlib.suppress(InputError):
                assert opponent.pilot
                check_plays(opponent.pilot, params, "")
                check_flies(opponent.pilot, params.seats[1:], params, "")
                yield f"own {index}", opponent
        if params.has_solo:
            yield (
                "alone",
                Opponent(look.solo_label, (_PLAYER, ""), None, True, PRACTICE, look.solo_note),
            )
        for name in sorted(look.opponents, key=_FOR_PRACTICE.__contains__):
            pilot = _bundled(name, cast(Any, type(params)))
            group = (
                PRACTICE
                if name in _FOR_PRACTICE
                else TRAINED
                if isinstance(pilot, Policy)
                else SCRIPTED
            )
            yield f"bundled {name}", _flown_by(name, pilot, group, look.notes.get(name, ""))
        shares_keys = len(set(map(params.button_mask_of, params.role_names))) < 2
        if params.teams == (0, 1) and shares_keys and all(k.codes[1:] for k in look.keypad.keys):
            yield "friend", _FRIEND


def menu_of(sources: Sequence[str], params: Game) -> Menu:
    """Return what the play page offers.

    A user's own pilots are tried out now, so that a fault in one stops the command.
    """
    loaded = [(source, load_pilot(source, game=params)) for source in sources]
    check_all_play(loaded, params)
    for source, pilot in loaded:
        check_flies(pilot, params.seats[1:], params, source)
    own = [own_opponent(name_of(s), pilot, params) for s, pilot in loaded]
    others = {name: game() for name, game in GAMES.items() if name != params.name}
    menu = Menu({params.name: params, **others}, own)
    for opponent in own or [menu.opponents(params)[menu.first_opponent(params)]]:
        compile_for(opponent, params)
    return menu


def own_opponent(name: str, pilot: Pilot, params: Game) -> Opponent:
    """Return a pilot that the user has named. A bundled one keeps its note."""
    is_bundled = isinstance(pilot, Policy) and pilot.is_bundled
    note = params.look.notes.get(name, "") * is_bundled or _origin(pilot, params)
    return _flown_by(name, pilot, YOURS, note)


@functools.cache
def _bundled(name: str, game: type[Game]) -> Pilot:
    return load_bundled(name, game)


def _flown_by(name: str, pilot: Pilot, group: str, note: str) -> Opponent:
    """A scripted pilot describes itself in the first paragraph of its docstring."""
    told = inspect.getdoc(pilot.fly) if isinstance(pilot, Script) else None
    note = note or " ".join((told or "").partition("\n\n")[0].split())
    return Opponent(name, (_PLAYER, name), without_worlds(pilot), group=group, note=note)


def _origin(pilot: Pilot, params: Game) -> str:
    if not (policies := [each for each in members_of(pilot) if isinstance(each, Policy)]):
        return ""
    world = policies[0].description.worlds[0]
    differences = type(params).name == world.game and describe(world.params(type(params)))
    return f"A policy, trained with {differences}." if differences else "A trained policy."
