"""The play page as one file, with the program that plays its matches."""

import base64
import gzip
import hashlib
import html
import re
import warnings
from typing import Any

import jax

from rktbtl_jax.core.game import Game
from rktbtl_jax.core.marks import COLOUR_NAMES
from rktbtl_jax.core.widgets import Choice
from rktbtl_jax.exporting.page.compiling import Compiler
from rktbtl_jax.exporting.page.match import add_the_match, inputs_of
from rktbtl_jax.exporting.page.seating import names_for
from rktbtl_jax.exporting.page.views import Views
from rktbtl_jax.pilots.pilot import Pilot, can_fly, check_flies, interface_of
from rktbtl_jax.playing.form import form_of_a_world, relation_in
from rktbtl_jax.playing.live_match import Opponent
from rktbtl_jax.playing.menu import own_opponent
from rktbtl_jax.playing.setup import MAP_BITS
from rktbtl_jax.replays.replay_file import layout_of
from rktbtl_jax.speed.kernels.graph import UnsupportedError
from rktbtl_jax.util.errors import InputError, PageWarning
from rktbtl_jax.util.files import SIGNATURE
from rktbtl_jax.watching.animation import EPILOGUE
from rktbtl_jax.watching.page import backdrop, read_web_files, to_json

_SERVED_LINK = "server_link.js"
_LOCAL_LINK = "machine.js", "replay_writer.js", "local_match.js", "local_link.js"
_NO_NETWORK = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"
)


def fight_page(pilot: Pilot, name: str, params: Game) -> str:
    """Return the page in which a person fights this pilot."""
    opponent = own_opponent(name, pilot, params)
    with jax.enable_x64(False):  # a cell holds no 64-bit integer
        javascript, world = compiled_world(opponent, params)
    text = to_json(world).encode()
    packed = base64.b64encode(gzip.compress(text, mtime=0)).decode()
    signature = hashlib.sha256(text).hexdigest()[:16]  # under which a browser keeps the set-up
    page = read_web_files("game.html")
    styles = re.findall(r'<link rel="stylesheet" href="(.+?)">\n', page)
    scripts = re.findall(r'<script src="(.+?)" defer></script>\n', page)
    place = scripts.index(_SERVED_LINK)
    scripts[place : place + 1] = _LOCAL_LINK
    head = (
        f'<meta name="generator" content="{SIGNATURE}">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_NO_NETWORK}">\n'
        f"<title>{html.escape(f'{params.look.title} {relation_in(params)} {name}')}</title>\n"
        f"<style>\n{read_web_files(*styles)}</style>\n"
    )
    end = (
        f'<script type="application/octet-stream" id="world" data-signature="{signature}">'
        f"{packed}</script>\n"
        f"<script>\n{read_web_files(*scripts)}{javascript}</script>\n"
    )
    page = re.sub(r'(<title>|<link rel="stylesheet"|<script src=).*\n', "", page)
    start, body = page.split("</head>")
    return f"{start}{head}</head>{body.replace('</body>', f'{end}</body>')}"


def compiled_world(opponent: Opponent, params: Game) -> tuple[str, dict[str, Any]]:
    """Return the generated JavaScript, and all that `web/local_link.js` reads."""
    pilot = opponent.pilot
    assert pilot
    others = {seat: [each for each in params.seats if each != seat] for seat in params.seats}
    seats = [seat for seat in others if all(can_fly(pilot, each, params) for each in others[seat])]
    if not seats:
        check_flies(pilot, others[0], params, opponent.label)
    flown = [seat for seat in params.seats if seats != [seat]]
    try:
        if any(interface_of(pilot, params, seat).spec.pixels for seat in flown):
            raise UnsupportedError("it sees pixels, through JAX's conv_general_dilated")
        compiler = Compiler(inputs_of(pilot, params))
        add_the_match(compiler, pilot, params, seats)
        views = Views(compiler, opponent, params, seats)
        views.add_the_picture()
        views.add_the_words()
    except UnsupportedError as error:
        raise InputError(
            f"a page cannot hold {opponent.label} in {params.name}, because {error}: "
            "fight it with rktbtl play"
        ) from None
    lacks = [f"leaves out a part that cannot be traced ({why})" for why in compiler.left_out]
    if why := views.sketched:
        lacks.insert(0, f"shows a simpler picture, since draw cannot be traced ({why})")
    for lack in lacks:
        warnings.warn(f"the page {lack}", PageWarning, stacklevel=4)
    world = {
        "backdrop": backdrop(),
        "shapes": views.shapes,
        "epilogue": EPILOGUE,
        "mapBits": MAP_BITS,
        "physics": params.to_dict(),
        "sliders": params.look.sliders,
        "seats": [_seat(seat, seats, opponent, params) for seat in seats],
        "replay": layout_of(params),
        "program": compiler.program(),
    }
    return compiler.javascript(), world


def _seat(seat: int, seats: list[int], opponent: Opponent, params: Game) -> dict[str, Any]:
    """Return what the page shows while the person has this seat."""
    labels = [_label_of(each, params) for each in seats]
    note = f"{opponent.label} flies all the others." * (len(params.teams) > 2)
    choices = [Choice("seat", "Your seat", _label_of(seat, params), labels, note=note)]
    shown = {"id": "own", "label": opponent.label, "group": opponent.group, "note": opponent.note}
    return {
        "seat": seat,
        "label": _label_of(seat, params),
        "names": names_for(params.teams[seat], opponent, params),
        "form": {
            **form_of_a_world(params, opponent, seat),
            "games": [(params.name, params.look.title)],
            "choices": [choice._asdict() for choice in choices if len(seats) > 1],
            "opponents": [shown],
            "opponent": shown["id"],
            "isExported": True,
        },
    }


def _label_of(seat: int, params: Game) -> str:
    colour = COLOUR_NAMES[params.teams[seat] % len(COLOUR_NAMES)]
    return f"{seat}: {colour} {params.role_of(seat)}".strip()
