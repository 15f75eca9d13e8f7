"""Pictures show what the states say."""

import html
import re
import sys

import av
import jax
import numpy as np
import pytest
from PIL import Image, ImageSequence

import rktbtl_jax as rk
from rktbtl_jax import cli, plots
from tests.helpers import DATA, PARKED, command, stage

SAMPLE = DATA / "formats" / "replay-v1.replay"
ODD_NAME = "_$\\x$ </script><img src=x onerror=alert(1)> 火"
GOLD, BLUE = (255, 201, 60), (76, 201, 240)


@pytest.fixture(scope="module")
def match():
    return rk.Replay.load(SAMPLE)


@pytest.fixture(scope="module")
def moment(match):
    """Half a second around the kill."""
    kill = match.states.rockets[1].alive.sum()
    states = jax.tree.map(lambda leaf: leaf[kill - 15 : kill + 16], match.states)
    return rk.Replay.of(states, match.params, [ODD_NAME, "b"])


def colour_at(picture, x, y):
    """The default arena is 972 of 1000 units wide, and 14 above the picture's foot."""
    height, width, _ = picture.shape
    across, up = 500 + x * 972 / 32, 14 + y * 972 / 32
    return tuple(picture[int(height - up * width / 1000), int(across * width / 1000)].tolist())


def test_a_rocket_is_drawn_where_it_is_with_its_flame_and_legs():
    lying = {"x": -4, "y": 15, "theta": -np.pi / 2, "action": rk.Action.LEFT}
    picture = rk.render(stage(lying, PARKED), width=2000)
    sky = rk.render(stage({"y": 25}, {"y": 25}), width=2000)
    assert (picture.shape, picture.dtype) == ((1960, 2000, 3), np.uint8)
    assert colour_at(picture, -4 + 0.9, 15 - 0.06) == GOLD
    assert max(colour_at(picture, -4 - 0.2, 15)) < 50
    assert colour_at(picture, -4 - 0.9, 15 + 0.28)[0] == 255
    assert colour_at(picture, -4 - 0.9, 15 - 0.28) == colour_at(sky, -4 - 0.9, 15 - 0.28)
    assert min(colour_at(picture, 10 + 0.24 + 0.65 * np.sin(0.6), 7.44)) > 200
    assert colour_at(picture, 12, 7.35) == BLUE

    dry = rk.render(stage(lying | {"fuel": 0}, PARKED | {"legs_out": False}), width=2000)
    for place in [(-4 - 0.9, 15 + 0.28), (10.6, 7.44)]:
        assert colour_at(dry, *place) == colour_at(sky, *place)


@pytest.mark.parametrize(("row", "colour", "share"), [(52, BLUE, 0.25), (75, GOLD, 0.5)])
def test_the_bars_are_as_long_as_the_fuel_and_the_landing(row, colour, share):
    picture = rk.render(stage(PARKED | {"fuel": 25, "stable_ticks": 30}), width=1000)
    assert (picture[row, :450] == colour).all(-1).sum() == 280 * share


def test_a_death_explodes_and_the_fire_goes_out(match):
    def fire(tick):
        """The share of a square around the place of death that is orange."""
        picture, near = match.frame(tick), np.linspace(-1, 1, 20)
        x, y = victim.x[kill] + near, victim.y[kill] + near
        red, _, blue = np.array([colour_at(picture, a, b) for a in x for b in y]).T
        return (red - blue > 80).mean()

    victim = match.states.rockets[1]
    kill = victim.alive.sum()
    assert fire(kill + 8) > 2 * fire(kill - 1) > 0  # before it, there are noses and flames
    assert fire(kill + 60) == 0


def test_a_gif_and_an_mp4_show_the_match_in_real_time(moment, tmp_path):
    seconds, wanted = 0.5 + 1.5, moment.frame(20, 320).astype(int)
    for name in ("a.GIF", "a.mp4"):
        moment.save(tmp_path / name, 320)
    with Image.open(tmp_path / "a.GIF") as gif:
        pictures = [
            (np.array(p.convert("RGB")), p.info["duration"]) for p in ImageSequence.Iterator(gif)
        ]
    assert sum(duration for _, duration in pictures) / 1000 == pytest.approx(seconds, abs=0.04)
    assert np.argmin([((each - wanted) ** 2).mean() for each, _ in pictures]) == 10
    assert abs(pictures[10][0] - wanted).mean() < 2
    with av.open(tmp_path / "a.mp4") as video:
        frames = list(video.decode())
    assert frames[-1].time == pytest.approx(seconds, abs=0.02)
    assert np.argmin([((f.to_ndarray(format="rgb24") - wanted) ** 2).mean() for f in frames]) == 20


def test_a_page_needs_nothing_else_and_keeps_names_as_text(moment):
    page = moment.html()
    assert "<img" not in page
    assert html.escape(ODD_NAME) in page
    assert re.findall(r'(?:src|href)="(.*?)"', page) == ["data:,"]
    assert html.unescape(re.search(r'srcdoc="(.*?)"', moment._repr_html_(), re.S)[1]) == page


def test_the_plots_hold_the_batch(tmp_path):
    def start(key, params):
        x = jax.random.uniform(key, minval=-5, maxval=5)
        return rk.place(rk.Rocket(x=x, y=5), rk.Rocket(x=14, y=20, vx=9, theta=1), params)

    results = rk.rollout("idle", "idle", 8, start=start, trajectories=True, max_ticks=90)
    names = ["a", ODD_NAME[:-2]]
    deaths, flights = plots.deaths(results, names), plots.flights(results, names)
    floor, wall = (panel.collections[0] for panel in deaths.axes)
    assert (floor.get_label(), wall.get_label()) == ("hit the ground: 8", "hit a wall: 8")
    np.testing.assert_allclose(floor.get_offsets()[:, 0], results.trajectories.rockets[0].x[:, 0])
    # Where it died, and not where its wreck came down.
    np.testing.assert_allclose(wall.get_offsets(), [[15.7, 19.8]] * 8, atol=0.1)
    ends = [path[-1] for path in flights.axes[0].collections[1].get_segments()]
    np.testing.assert_allclose(ends, wall.get_offsets())
    assert flights.legends[0].get_texts()[1].get_text() == f"{names[1]}: wins 0%"
    assert all(figure._repr_png_().startswith(b"\x89PNG") for figure in (deaths, flights))


def test_the_telemetry_is_the_matchs(match):
    flier, victim = match.states.rockets
    lines = plots.telemetry(match).axes[1].lines
    np.testing.assert_allclose(lines[0].get_xydata(), np.c_[match.states.tick / 60, flier.y], 1e-6)
    assert len(lines[1].get_xdata()) == victim.alive.sum() + 1


def test_the_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    flags = "--out", "a.replay", "--out", "a.html", "--physics", "time_limit=1.5"
    assert command(cli.main, monkeypatch, "watch", "idle", *flags) == 0
    assert "idle alone (time_limit=1.5), 1.5 s: nobody wins, time is up" in capsys.readouterr().out
    assert command(cli.main, monkeypatch, "watch", "a.replay", "--out", "b.html") == 0
    assert command(cli.main, monkeypatch, "plot", "telemetry", "a.replay", "--out", "c.svg") == 0

    monkeypatch.setitem(sys.modules, "av", None)
    for arguments, message in [
        ("watch idle --out a.avi", "must end in .html, .gif, .mp4 or .replay"),
        ("watch idle --out nowhere/a.gif", "no folder nowhere"),
        ("watch a.replay lander --out a.gif", "takes no opponent"),
        ("watch b.replay --out a.gif", "does not exist"),
        ("watch a.replay --out a.gif --width 9", "at least 64"),
        ("watch a.replay --out a.mp4", 'pip install ".[video]"'),
        ("plot deaths a.replay --out a.png", "name pilots"),
    ]:
        assert message in command(cli.main, monkeypatch, *arguments.split())
    assert {path.name for path in tmp_path.iterdir()} == {"a.replay", "a.html", "b.html", "c.svg"}
