"""`rk.play`: a pilot to fight, as a page."""

import os
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

from rktbtl_jax.core.game import Game
from rktbtl_jax.pilots.home_world import check_all_play, home_world
from rktbtl_jax.pilots.loading import PilotSource, label_of, load_pilot, name_of
from rktbtl_jax.util.files import check_output, write_atomically
from rktbtl_jax.worlds.registry import params_for

SUFFIX = ".html"
_CELL_HEIGHT = 720  # pixels


@dataclass(frozen=True)
class Fight:
    """A page in which a person fights a pilot. As a notebook cell's value, it can be played."""

    html: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page as one .html file, which needs nothing else."""
        check_output(path := Path(path).expanduser(), "page", (SUFFIX,))
        write_atomically(path, self.html.encode())

    def _repr_html_(self) -> str:
        return (
            f'<iframe sandbox="allow-scripts allow-downloads" title="Play" height="{_CELL_HEIGHT}" '
            f'style="border:0;width:100%" srcdoc="{escape(self.html)}"></iframe>'
        )


def play(pilot: PilotSource, params: Game | None = None, *, name: str | None = None) -> Fight:
    """Return a page in which a person fights this pilot, in `params` or else its own world."""
    from rktbtl_jax.exporting.page.writing import fight_page  # which most programs never need

    given = None if params is None else params_for((), params)
    labelled = label_of(pilot), load_pilot(pilot, game=given)
    check_all_play([labelled], world := given or home_world([labelled]))
    return Fight(fight_page(labelled[1], name or name_of(pilot), world))
