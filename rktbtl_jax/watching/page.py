"""A replay as one HTML page that needs nothing else."""

import base64
import gzip
import html
import json
import string
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rktbtl_jax.core.marks import HEIGHT, LONGEST_LIFE, WIDTH, Frame
from rktbtl_jax.watching.sky import sky

WEB = Path(__file__).parent.parent / "web"


def backdrop() -> dict[str, Any]:
    """What `painter.js` needs before any frame."""
    return {"width": WIDTH, "height": HEIGHT, "longestLife": LONGEST_LIFE, "sky": sky()}


def abridged(frame: Frame, before: Frame | None) -> tuple[Any, ...]:
    """Without its shapes, if they are those of the frame before."""
    return (None, *frame[1:]) if before and frame.shapes is before.shapes else frame


def to_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), check_circular=False)


def page(frames: Sequence[Frame], seconds: np.ndarray, title: str) -> str:
    film = {
        "backdrop": backdrop(),
        "frames": list(map(abridged, frames, [None, *frames])),
        "seconds": seconds.round(3).tolist(),
    }
    return string.Template(_read("replay.html")).substitute(
        title=html.escape(title),
        style=_read("style.css"),
        script=_read("painter.js") + _read("player.js"),
        film=base64.b64encode(gzip.compress(to_json(film).encode(), 5, mtime=0)).decode(),
    )


def inline(page: str) -> str:
    """For a notebook. The frame keeps the page's names and styles apart from the notebook's."""
    return (
        '<iframe sandbox="allow-scripts" title="Replay" width="600" height="640" '
        f'style="border:0;max-width:100%" srcdoc="{html.escape(page)}"></iframe>'
    )


def _read(name: str) -> str:
    return (WEB / name).read_text(encoding="utf-8")
