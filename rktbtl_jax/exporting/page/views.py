"""The functions by which a page shows a match: the game's own picture and words."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from rktbtl_jax.core.game import Game
from rktbtl_jax.core.marks import Shapes
from rktbtl_jax.exporting.page.compiling import Compiler
from rktbtl_jax.exporting.page.exploring import Explorer, where_and_why
from rktbtl_jax.exporting.page.match import tuned
from rktbtl_jax.exporting.page.seating import Seating, names_for
from rktbtl_jax.exporting.page.sketch import sketch_of
from rktbtl_jax.exporting.page.stand_ins import standing_in
from rktbtl_jax.exporting.page.traced_canvas import TracedCanvas
from rktbtl_jax.playing.banner import Situation, banner
from rktbtl_jax.playing.live_match import Opponent
from rktbtl_jax.speed.kernels.graph import UnsupportedError
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.watching.panel import PANEL_SHAPES
from rktbtl_jax.watching.readout import readout

_PHASES = "ready", "flying", "paused", "over"


class Views:
    """Adds them to a compiler. `seats` are those that the person may take."""

    def __init__(
        self, compiler: Compiler, opponent: Opponent, params: Game, seats: Sequence[int]
    ) -> None:
        self._compiler, self._opponent, self._params, self._seats = (
            compiler,
            opponent,
            params,
            seats,
        )
        self.shapes: Shapes = dict(PANEL_SHAPES)  # those that never change
        self.sketched = ""  # why the picture is only a sketch, if it is

    def add_the_picture(self) -> None:
        try:
            self._add_frames(type(self._params).draw)
        except Exception as error:  # a user's `draw` may be any Python at all
            self.sketched = where_and_why(error)
            self._add_frames(sketch_of(self._params))

    def add_the_words(self) -> None:
        opponent = self._opponent

        def add(name: str, words: Callable[[Any, Game, Seating], Any]) -> None:
            def function(given: Any, explorer: Explorer) -> Any:
                with self._tracing(given, explorer) as (params, seating):
                    return explorer.separately(lambda: words(given, params, seating))

            try:
                self._compiler.add(name, function)
            except (InputError, UnsupportedError) as error:
                self._compiler.left_out[f"its {name} text: {error}"] = None
                self._compiler.add(name, lambda *_: None)

        def shown(given: Any, params: Game, seating: Seating) -> Situation:
            names = names_for(params.teams[seat := seating.seat()], opponent, params)
            return Situation(given.state, params, opponent, names, given.seconds, seat)

        add("readout", lambda given, params, _: readout(given.state, params))
        add("goal", lambda _, params, seating: opponent.goal_in(params, seating.seat()))
        add("figures", lambda given, params, s: params.look.for_seat(s.seat()).figures(given.state))
        for phase in _PHASES:
            add(phase, lambda *given, phase=phase: banner(phase, shown(*given)))

    def _add_frames(self, draw: Callable[[Any, Any, Any], None]) -> None:
        def frame(given: Any, explorer: Explorer) -> Any:
            slots: dict[str, int] = {}

            def draw_one_way() -> None:
                canvas = TracedCanvas(explorer, seating, given.before, given.kept, slots)
                draw(params, canvas, given.state)
                self.shapes = {**self.shapes, **canvas.unit_shapes}

            with self._tracing(given, explorer) as (params, seating):
                explorer.explored(draw_one_way)
            return explorer.effects

        self._compiler.add("frame", frame)

    @contextlib.contextmanager
    def _tracing(self, given: Any, explorer: Explorer) -> Iterator[tuple[Game, Seating]]:
        params = tuned(self._params, given.physics)
        seating = Seating(given.seat, self._seats, self._opponent, self._params)
        with standing_in(type(params)), explorer.active():
            yield params, seating
