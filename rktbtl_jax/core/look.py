"""How a game appears on the pages and in plots. A game may subclass this for more."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Generic, Self

import jax
import numpy as np

from rktbtl_jax.core.buttons import Key, Keypad
from rktbtl_jax.core.engine import each_match, phrase_of
from rktbtl_jax.core.marks import team_colour
from rktbtl_jax.core.state import State
from rktbtl_jax.core.throttle import mask_of_levels
from rktbtl_jax.core.widgets import OUT, SCORE, Choice, Editor, Event, Sign

PAPER_COLOURS = ("#0b84b5", "#d6405c", "#3d9a2b", "#c77700", "#8250c4", "#8a8400", "#0f9488")
_MOST_CURVES = 7
_MOST_OPTIONS = 32  # a count with more values than this is left to --physics


class Look(Generic[State]):
    main_parameters: tuple[str, ...] = ()  # whose sliders come first; none means all
    solo_label, solo_note = "nobody", "Practise alone."
    notes: Mapping[str, str] = {}  # a line on how each bundled policy plays
    credit = ""  # for the original game
    has_maps = False  # whether `on_map` does anything
    seat = 0  # the person's, of whom `advice`, `goal`, `figures` and `keypad` speak
    advises_any_seat = False  # or else `advice` is shown only in seat 0

    def __init__(self, params: Any) -> None:
        self.game = params

    def for_seat(self, seat: int) -> Self:
        seated = copy.copy(self)
        seated.seat = seat
        return seated

    @property
    def title(self) -> str:
        name = self.game.name.rpartition(":")[2]
        return name[0].upper() + name[1:]

    @property
    def goal(self) -> str:
        """The play page's words for how to win: the first paragraph of the game's docstring."""
        return " ".join((type(self.game).__doc__ or "").partition("\n\n")[0].split())

    @property
    def solo_goal(self) -> str:
        return self.goal

    @property
    def legend(self) -> Sequence[Sign]:
        return []

    @property
    def choices(self) -> Sequence[Choice]:
        """The menus of the play page. By default there is one for each of the game's counts."""
        counts = {
            n: range(int(s.low), int(s.high) + 1) for n, s in self.game.specs.items() if s.is_static
        }
        return [
            Choice(
                name,
                name.replace("_", " ").capitalize(),
                str(getattr(self.game, name)),
                [*map(str, values)],
                note=f"{self.game.specs[name].meaning.capitalize()}.".lstrip("."),
            )
            for name, values in counts.items()
            if 1 < len(values) <= _MOST_OPTIONS
        ]

    def with_choice(self, name: str, value: Any) -> Any:
        """Return the game after one of its `choices`.

        The value is one of the options, or a picture.
        """
        return self.game.replace(**{name: int(value)})

    @property
    def editor(self) -> Editor | None:
        return None

    def advice(self, state: State) -> str:
        """Return what the person should do now, in a sentence."""
        return ""

    def remark(self, state: State, team: int) -> str:
        """Return why a team that is still in an ended match won it or did not.

        It follows the name.
        """
        return ""

    def events(self, states: State) -> Iterator[Event]:
        """Yield one match's events, in any order.

        By default, they are its deaths and its tallies.
        """

        def counts(params: Any, state: State) -> Any:
            deaths = [params.death(state, seat) for seat in params.seats if params.causes]
            return deaths, [dict(params.tallies(state, team)) for team in range(params.team_count)]

        params = self.game
        deaths, tallies = jax.device_get(each_match(params, counts, states))
        for team, death in zip(params.teams, deaths, strict=False):
            for at in rises(death != 0):
                yield Event(at, team, phrase_of(params, int(death[at])), OUT)
        for team, own in enumerate(tallies):
            for name, tally in own.items():
                # A tally of fractions, such as time on a hill, counts at each whole number.
                for at in rises(np.floor(tally)):
                    yield Event(at, team, f"scored ({name}: {np.floor(tally[at]):g})", SCORE)

    @property
    def extra_seconds(self) -> float:
        """The seconds by which the game's `tick_limit` lies past its `time_limit`."""
        return 0.0

    @property
    def keypad(self) -> Keypad:
        """The keys of the person."""
        return Keypad(self._keys_of(self.seat))

    def _keys_of(self, seat: int) -> tuple[Key, ...]:
        mask = self.game.button_mask_of(self.game.role_of(seat))
        own = [button if mask >> bit & 1 else "" for bit, button in enumerate(self.game.buttons)]
        return Keypad.of(own).keys

    @property
    def opponents(self) -> Sequence[str]:
        """The bundled pilots that the play page offers."""
        return [*self.game.pilots, "random", "idle"]

    @property
    def sliders(self) -> list[str]:
        return [name for name, spec in self.game.specs.items() if not spec.is_static]

    def figures(self, state: State) -> Mapping[str, str]:
        """Return what follows from the parameters and from this state, shown above the sliders."""
        return {}

    def gauge_colour(self, caption: str, team: int) -> str:
        return team_colour(team)

    def draw_map(self, axes: Any, states: State) -> None:
        """Draw the background of a matplotlib plot of these [matches, ticks] states."""
        axes.set(aspect=1, xlabel="x", ylabel="y")

    def curves(self, states: State, seat: int) -> Mapping[str, Any]:
        """Return the numbers that `telemetry` and the replay page plot for one match, by title."""
        fields = self.game.fields_of(self.game.role_of(seat))[:_MOST_CURVES]
        return dict(zip(fields, self.game.read(states, seat, fields), strict=True))

    def held(self, states: State, seat: int) -> Mapping[str, Any]:
        """Return, by each button's label, whether the seat held it on each tick."""
        keys, mask = self._keys_of(seat), states.last_action(seat)[1:]
        if self.game.has_throttle:
            mask = mask_of_levels(mask, self.game.button_bits)
        return {key.label: mask & key.bit > 0 for key in keys}

    def action_names(self, states: State, seat: int) -> Sequence[str]:
        """Return what the seat pressed on each tick, in words."""
        held = self.held(states, seat)
        return [
            " + ".join(label.lower() for label, down in held.items() if down[at]) or "nothing"
            for at in range(len(states.tick) - 1)
        ]

    def choice_names(self, control: str, choices: int, state: State, seat: int) -> list[str]:
        """Return what each of a policy's choices really presses in this seat."""
        params, keys = self.game, Keypad.of(self.game.buttons).keys
        form = params.control(control).with_choices(choices)
        if form.is_continuous:
            masks = [params.mirror_action(np.int32(key.bit), seat) for key in keys][:choices]
        else:
            masks = jax.vmap(lambda c: form.action(c, state, seat))(
                np.arange(choices, dtype=np.int32)
            )
        return [
            " + ".join(key.label.lower() for key in keys if mask & key.bit) or "nothing"
            for mask in np.asarray(masks)
        ]


def rises(values: Any) -> list[int]:
    """Return the places at which a number is larger than the one before, or a flag comes on."""
    return (np.flatnonzero(values[1:] > values[:-1]) + 1).tolist()


def paper_colour(team: int) -> str:
    """Return a team's colour, dark enough for a white page."""
    return PAPER_COLOURS[team % len(PAPER_COLOURS)]
