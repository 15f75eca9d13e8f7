"""A replay as one HTML page that needs nothing else."""

import base64
import gzip
import html
import json
import string
from pathlib import Path
from typing import Any

from rktbtl_jax.core.marks import HEIGHT, LONGEST_LIFE, PANEL_HEIGHT, TEAM_COLOURS, WIDTH, Frame
from rktbtl_jax.replays.recording import Recording
from rktbtl_jax.util.files import SIGNATURE
from rktbtl_jax.watching.animation import Animator, moments_of
from rktbtl_jax.watching.inspector import inspection, places
from rktbtl_jax.watching.sky import sky

WEB = Path(__file__).parent.parent / "web"
_SCRIPTS = (
    *("dom.js", "packing.js", "painter.js", "hud.js", "legend.js"),
    *("inspector.js", "timeline.js", "player.js"),
)
# The page may not touch its frame, so it says how tall it is.
_FOLLOW_THE_HEIGHT = (
    "window.addEventListener('message', ({source, data}) => {"
    "if (source === this.contentWindow && data.height) this.style.height = +data.height + 'px'});"
    "this.contentWindow.postMessage('measure', '*')"
)


def backdrop() -> dict[str, Any]:
    """Return what `painter.js` and `hud.js` need before any frame."""
    return {
        "width": WIDTH,
        "height": HEIGHT - PANEL_HEIGHT,
        "longestLife": LONGEST_LIFE,
        "sky": sky(),
        "colours": TEAM_COLOURS,
    }


def abridged(frame: Frame, before: Frame | None) -> tuple[Any, ...]:
    """Return a frame without its shapes, if they are those of the frame before."""
    return (None, *frame[1:]) if before and frame.shapes is before.shapes else frame


def to_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), check_circular=False)


def page(match: Recording) -> str:
    animator, look = Animator(match.names), match.params.look
    scenes = ((*animator.scene(*each), animator.viewport) for each in moments_of(match))
    frames, readouts, viewports = zip(*scenes, strict=True)
    film = {
        "backdrop": backdrop(),
        "names": match.names,
        "legend": [sign for sign in look.legend if sign.is_in_replays],
        "places": places(match, viewports),
        "frames": list(map(abridged, frames, [None, *frames])),
        "readouts": readouts[: match.ticks + 1],
        "firstTick": int(match.states.tick[0]),
        "seconds": match.seconds.round(7).tolist(),
        **inspection(match),
    }
    return string.Template(read_web_files("replay.html")).substitute(
        signature=SIGNATURE,
        title=html.escape(repr(match)),
        style=read_web_files("style.css", "replay.css"),
        script=read_web_files(*_SCRIPTS),
        film=base64.b64encode(gzip.compress(to_json(film).encode(), 5, mtime=0)).decode(),
    )


def inline(page: str) -> str:
    """Return a page for a notebook's cell. A frame keeps its names and styles apart."""
    return (
        '<iframe sandbox="allow-scripts" title="Replay" height="640" '
        f'style="border:0;width:100%;max-width:1000px" onload="{html.escape(_FOLLOW_THE_HEIGHT)}" '
        f'srcdoc="{html.escape(page)}"></iframe>'
    )


def read_web_files(*names: str) -> str:
    return "".join((WEB / name).read_text(encoding="utf-8") for name in names)
