"""All that one tab has chosen. The page stores it, and gives it back after a reload."""

import hashlib
import json
from typing import Any, NamedTuple

from rktbtl_jax.core.game import Game
from rktbtl_jax.playing.live_match import Opponent
from rktbtl_jax.playing.menu import Menu
from rktbtl_jax.util.errors import InputError, unknown_name
from rktbtl_jax.util.files import check_version, entry
from rktbtl_jax.worlds.settings_file import stored_params_from
from rktbtl_jax.worlds.tables import checked_physics, game_tables

VERSION = 1
PACES = (1, 0.5, 0.25)  # game seconds in a real one
MAP_BITS = 31


class Pick(NamedTuple):
    """What has been chosen for one game."""

    params: Game
    opponent: str  # its id


class Setup:
    """The game, the world and the opponent that a page has chosen.

    Each change is checked first, and one that is refused changes nothing.
    """

    def __init__(self, menu: Menu) -> None:
        self._menu = menu
        self.start_afresh()

    def start_afresh(self) -> None:
        games = self._menu.games
        self._picks = {n: Pick(each, self._menu.first_opponent(each)) for n, each in games.items()}
        self.game, self.pace = next(iter(games)), float(PACES[0])
        self.kept_map: int | None = None  # its seed

    @property
    def pick(self) -> Pick:
        return self._picks[self.game]

    @property
    def params(self) -> Game:
        return self.pick.params

    @property
    def opponent(self) -> Opponent:
        return self._menu.opponents(self.params)[self.pick.opponent]

    def choose_game(self, name: str) -> None:
        self.game = _one_of("game", name, self._picks)

    def choose_pace(self, pace: Any) -> None:
        if type(pace) not in {int, float} or pace not in PACES:
            raise InputError(f"the speed must be one of {PACES}")
        self.pace = pace

    def choose_opponent(self, name: str) -> None:
        self._keep(self.params, _one_of("opponent", name, self._menu.opponents(self.params)))

    def choose(self, name: str, value: Any) -> None:
        """Make one of the game's own choices."""
        offered = {choice.name: choice for choice in self.params.look.choices}
        choice = offered[_one_of("choice", name, offered)]
        if type(value) is not type(choice.value):
            raise InputError(f"{choice.label} cannot be {value!r}")
        if isinstance(value, str) and not (choice.takes_pictures and "\n" in value):
            _one_of(choice.label.lower(), value, choice.options)
        self._keep(self.params.look.with_choice(name, value), self.pick.opponent)
        if choice.needs_opponent and self.opponent.is_solo:
            self._keep(self.params, self._menu.stand_in(self.params, self.opponent))

    def tune(self, changes: Any) -> None:
        changes = checked_physics(type(self.params), changes)
        if fixed := changes.keys() - set(self.params.look.sliders):
            raise InputError(f"{min(fixed)} has no slider: set it with --physics")
        self._keep(self.params.replace(**changes), self.pick.opponent)

    def reset_physics(self) -> None:
        first = self._menu.games[self.game].to_dict()
        numbers = {
            name: first[name] for name, spec in self.params.specs.items() if not spec.is_static
        }
        self._keep(self.params.replace(**numbers), self.pick.opponent)

    def go_back_to(self, pick: Pick) -> None:
        self.game = pick.params.name
        self._picks[self.game] = pick

    def stored(self) -> dict[str, Any]:
        picks = self._picks.items()
        return {
            "version": VERSION,
            "game": self.game,
            "pace": self.pace,
            "map": self.kept_map,
            "games": {n: {"opponent": p.opponent, **game_tables(p.params)} for n, p in picks},
        }

    def restore(self, stored: Any) -> None:
        """Take up a stored set-up.

        It is checked as a stranger's file is, and can name nothing to open.
        """
        check_version(entry(stored, "version", int), VERSION)
        fresh = Setup(self._menu)
        for name, tables in entry(stored, "games", dict).items():
            fresh.choose_game(name)
            game, opponent = type(fresh.params), entry(tables, "opponent", str)
            for part in game.parts.keys() & tables.keys():
                game.parts[part].check_stored(entry(tables, part, dict))
            fresh._keep(stored_params_from(game, tables), opponent)
        fresh.choose_game(entry(stored, "game", str))
        fresh.choose_pace(stored.get("pace"))
        if stored.get("map") is not None:
            fresh.kept_map = entry(stored, "map", int) % 2**MAP_BITS
        vars(self).update(vars(fresh))

    def _keep(self, params: Game, opponent: str) -> None:
        """An opponent that is not on offer in this world gives way to one of its kind."""
        if opponent not in self._menu.opponents(params):
            opponent = self._menu.stand_in(params, self.opponent)
        self._picks[self.game] = Pick(params, opponent)


def signature(menu: Menu) -> str:
    """Return a signature of the command's arguments.

    A page keeps a set-up for each signature, so that new flags take effect.
    """
    launch = Setup(menu).stored(), [each.label for each in menu.own]
    return hashlib.sha256(json.dumps(launch).encode()).hexdigest()[:16]


def _one_of(kind: str, name: str, known: Any) -> str:
    if name not in known:
        raise InputError(unknown_name(kind, name[:80], known))
    return name
