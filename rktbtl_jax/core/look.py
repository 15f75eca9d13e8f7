"""How a game appears on the play page and in plots. A game may subclass this for more."""

from collections.abc import Mapping, Sequence
from typing import Any

from rktbtl_jax.core.buttons import Keypad
from rktbtl_jax.core.marks import team_colour
from rktbtl_jax.core.throttle import mask_of_levels

PAPER_COLOURS = ("#0b84b5", "#d6405c", "#3d9a2b", "#c77700", "#8250c4", "#8a8400", "#0f9488")
_MOST_CURVES = 7


class Look:
    main_parameters: tuple[str, ...] = ()  # whose sliders come first; none means all
    solo_label = "nobody"
    credit = ""  # for the original game
    has_maps = False  # whether `on_map` does anything

    def __init__(self, game: Any) -> None:
        self.game = game

    @property
    def title(self) -> str:
        name = self.game.name.rpartition(":")[2]
        return name[0].upper() + name[1:]

    @property
    def goal(self) -> str:
        """For the play page: the first paragraph of the game's docstring."""
        return " ".join((type(self.game).__doc__ or "").partition("\n\n")[0].split())

    @property
    def extra_seconds(self) -> float:
        """By which the game's `tick_limit` lies past its `time_limit`."""
        return 0.0

    @property
    def keypad(self) -> Keypad:
        return Keypad.of(self.game.buttons)

    @property
    def opponents(self) -> Sequence[str]:
        """The bundled pilots that the play page offers."""
        return [*self.game.pilots, "random", "idle"]

    @property
    def sliders(self) -> list[str]:
        return [name for name, spec in self.game.specs.items() if not spec.is_static]

    def figures(self, state: Any) -> Mapping[str, str]:
        """What follows from the parameters, shown above their sliders."""
        return {}

    def gauge_colour(self, caption: str, team: int) -> str:
        return team_colour(team)

    def draw_map(self, axes: Any, states: Any) -> None:
        """The background of a matplotlib plot of these [matches, ticks] states."""
        axes.set(aspect=1, xlabel="x", ylabel="y")

    def curves(self, states: Any, seat: int) -> Mapping[str, Any]:
        """The numbers that `telemetry` plots for one match, by title."""
        fields = self.game.default_fields[:_MOST_CURVES]
        return dict(zip(fields, self.game.read(states, seat, fields), strict=True))

    def held(self, states: Any, seat: int) -> Mapping[str, Any]:
        """bool[ticks] for each button."""
        keys, mask = Keypad.of(self.game.buttons).keys, states.last_action(seat)[1:]
        if self.game.has_throttle:
            mask = mask_of_levels(mask, self.game.button_bits)
        return {key.label: mask & key.bit > 0 for key in keys}


def paper_colour(team: int) -> str:
    """A team's colour, dark enough for a white page."""
    return PAPER_COLOURS[team % len(PAPER_COLOURS)]
