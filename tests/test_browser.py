"""The pages, in a real Chromium: the one on PATH, or else that of `playwright install chromium`."""

import base64
import contextlib
import dataclasses
import io
import re
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import rktbtl_jax as rk
from tests.helpers import DATA, ROOT, without_progress
from training.config.resolving import resolve_settings

pytestmark = [pytest.mark.slow, pytest.mark.long]
expect.set_options(timeout=60_000)

ODD_NAME = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """With a console that must stay clean."""
    page, noise = browser.new_page(has_touch=True), []
    for event in ("console", "pageerror", "dialog", "requestfailed"):
        page.on(event, lambda what: noise.append(what))
    yield page
    assert not noise
    page.close()


@contextlib.contextmanager
def served(*arguments):
    command = [sys.executable, "-m", "rktbtl_jax", "play", *arguments, "--port=0", "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=ROOT, text=True, **pipes) as game:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", game.stdout.readline())[0]
        finally:
            game.send_signal(signal.SIGINT)
        assert (without_progress(game.communicate(timeout=60)[1]), game.returncode) == ("", 0)


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    own = tmp_path_factory.mktemp("pilots") / f"{ODD_NAME}.safetensors"
    rk.save_policy(rk.load_pilot("rookie"), own)
    with served(own) as address:
        yield address


@pytest.fixture
def game(page, address):
    page.goto(address)
    expect(page.get_by_role("status")).to_have_text("ready")
    return page


def against(game, label):
    game.get_by_label("Against").select_option(label=label)
    expect(game.get_by_role("status")).to_have_text("ready")


def wait_for_ticks(game, ticks):
    until = game.evaluate("shownIndex") + ticks
    while game.evaluate("shownIndex") < until:
        assert game.evaluate("phase") != "over"


def download(game, button):
    with game.expect_download() as started:
        game.get_by_role("button", name=button).click()
    return started.value.path()


def actions(game, seat=0):
    """Each different one, in order."""
    action = rk.Replay.load(download(game, "Save replay")).states.rockets[seat].action[1:]
    return action[np.diff(action, prepend=-1) != 0].tolist()


def drifting(game):
    """So that a match lasts, however slow the machine."""
    for name, value in [("gravity (m/s^2)", "0"), ("thrust (N)", "0.1")]:
        game.get_by_label(f"{name}, as a number").fill(value)
        game.keyboard.press("Enter")
    expect(game.locator("#thrust-to-weight")).to_have_text("weightless")


def canvas_of(page):
    url = page.locator("canvas").evaluate("canvas => canvas.toDataURL()")
    picture = Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))
    return np.array(picture.convert("RGB")).astype(int)


def test_keys_fly_the_rocket_and_losing_focus_lets_go(game):
    against(game, "nobody: just land")
    drifting(game)
    keyboard = game.keyboard
    for act in [
        lambda: keyboard.down("ArrowLeft"),
        lambda: keyboard.down("d"),
        lambda: keyboard.up("ArrowLeft"),
        lambda: game.evaluate("dispatchEvent(new Event('blur'))"),
        lambda: keyboard.down("a"),
        lambda: keyboard.down("ArrowRight"),
    ]:
        act()
        wait_for_ticks(game, 12)
    assert actions(game) == [1, 3, 2, 0, 1, 3]
    match = rk.Replay.load(download(game, "Save replay"))
    assert match.states.rockets[0].omega[10] < 0 < match.states.rockets[0].vy[-1]
    assert match.verify() is None


def test_a_wild_arena_is_drawn_kept_for_a_rematch_and_exported(page):
    def terrain_after_a_rematch():
        page.keyboard.press("r")
        expect(page.get_by_role("status")).to_have_text("ready")
        return rk.Replay.load(download(page, "Save replay")).states.arena.terrain[0].x[0]

    with served("ranger", "--arena=wild") as address:
        page.goto(address)
        expect(page.get_by_role("status")).to_have_text("ready")
        first, second = terrain_after_a_rematch(), terrain_after_a_rematch()
        page.get_by_label("Keep this arena").check()
        assert first != second == terrain_after_a_rematch()
        drifting(page)
        page.keyboard.down("a")
        wait_for_ticks(page, 30)
        page.keyboard.press("p")
        expect(page.get_by_role("status")).to_have_text("paused")
        match = rk.Replay.load(download(page, "Save replay"))
        settings = resolve_settings(download(page, "Export for training"), {})
        picture = canvas_of(page)
        page.goto("about:blank")
    assert settings.physics.air.wind == 5
    # Away from the banner, the page is nearer to the arena's picture than to the bare duel's.
    bare = rk.Replay.of(match.states.replace(arena=None), match.params.replace(arena=None))
    pictures = [each.frame(-1, picture.shape[1]).astype(int) for each in (match, bare)]
    rows = min(len(picture), len(pictures[0]))
    rows = np.r_[rows // 9 : rows // 3, rows // 2 + 9 : rows]
    # Only where those differ, since a drawn arena may cover little of the page.
    differ = abs(pictures[0] - pictures[1])[rows].max(-1) > 40
    errors = [abs(picture[rows] - each[rows])[differ].mean() for each in pictures]
    assert errors[0] < errors[1] / 2


def test_keys_and_touches_fire_and_shield(page):
    with served("--arena=armed") as address:
        page.goto(address)
        expect(page.get_by_role("status")).to_have_text("ready")
        against(page, "a friend, on this keyboard")
        drifting(page)
        for key in ("f", "l"):
            page.keyboard.press(key)
            wait_for_ticks(page, 15)
        page.get_by_role("button", name="Fire").nth(1).tap()
        wait_for_ticks(page, 15)
        match = rk.Replay.load(download(page, "Save replay"))
        page.goto("about:blank")
    left = [(own.magazine[-1], own.energy[-1]) for own in match.states.arena.weapons]
    assert left == [(14, 50), (14, 25)]


def test_two_people_and_the_touch_buttons(game):
    against(game, "a friend, on this keyboard")
    drifting(game)
    for key in ("d", "ArrowLeft"):
        game.keyboard.press(key)
        wait_for_ticks(game, 12)
    game.get_by_role("button", name="Right booster").nth(1).tap()
    wait_for_ticks(game, 12)
    assert (actions(game, 0), actions(game, 1)) == ([2, 0], [0, 1, 0, 2, 0])


def test_a_slider_changes_the_flight_and_is_exported_and_reset(game):
    against(game, "nobody: just land")
    drifting(game)
    game.keyboard.press("a")
    wait_for_ticks(game, 10)
    game.locator("#gravity-slider").fill("-0.5")
    expect(game.get_by_label("gravity (m/s^2), as a number")).to_have_value("4.5")
    expect(game.get_by_role("status")).to_have_text("nobody wins")
    fall = np.diff(rk.Replay.load(download(game, "Save replay")).states.rockets[0].vy) * 60
    assert (fall[8], fall[-40]) == pytest.approx((0, -4.5), abs=0.2)
    assert resolve_settings(download(game, "Export for training"), {}).physics.gravity == 4.5
    game.get_by_role("button", name="Reset").click()
    expect(game.locator("#thrust-to-weight")).to_have_text("4.6")
    expect(game.locator("#angular-authority")).to_have_text("7.53 rad/s²")
    expect(game.locator("#gravity-slider")).to_have_value("0")


def test_a_match_pauses_ends_and_restarts(game):
    status = game.get_by_role("status")
    against(game, "lander")
    ready = canvas_of(game)
    for key, wanted in [("a", "flying"), ("p", "paused"), ("p", re.compile("wins"))]:
        game.keyboard.press(key)
        expect(status).to_have_text(wanted)
    assert (canvas_of(game) != ready).any()
    game.keyboard.press("r")
    expect(status).to_have_text("ready")
    assert rk.Replay.load(download(game, "Save replay")).ticks == 0


def test_every_slider_at_its_ends(game):
    game.get_by_text("Everything else").click()
    for end, limit in [("1", "high"), ("-1", "low")]:
        for name in rk.Params.specs:
            game.keyboard.press("r" if game.evaluate("phase") == "over" else "a")
            game.locator(f"#{name}-slider").fill(end)
        physics = resolve_settings(download(game, "Export for training"), {}).physics
        limits = {name: getattr(spec, limit) for name, spec in rk.Params.specs.items()}
        assert physics.to_dict() == pytest.approx(limits)
    game.get_by_role("button", name="Reset").click()
    against(game, "lander")


def test_a_pilots_name_stays_text(game):
    expect(game.locator("option").first).to_have_text(ODD_NAME)
    assert game.locator("img").count() == 0


@pytest.mark.parametrize("is_inline", [False, True])
def test_a_replays_page_plays_scrubs_and_looks_like_the_array(page, tmp_path, is_inline):
    match = rk.Replay.load(DATA / "formats" / "replay-v1.replay")
    match = dataclasses.replace(match, names=(ODD_NAME, "</script>"))
    path = tmp_path / "match.html"
    path.write_text(match._repr_html_() if is_inline else match.html(), encoding="utf-8")
    page.goto(path.as_uri())
    view = page.frame_locator("iframe") if is_inline else page
    expect(view.locator("#clock")).to_have_text(re.compile(r"[1-9]\.\d s"))

    tick = int(match.states.rockets[1].alive.sum()) + 8
    view.get_by_label("Time").fill(str(tick))
    expect(view.locator("#clock")).to_have_text(f"{tick / 60:.1f} s")
    seen = canvas_of(view)

    def gap(other):
        painted = Image.fromarray(match.frame(other, seen.shape[1])).resize(seen.shape[1::-1])
        return ((seen - np.array(painted))[100:] ** 2).mean()

    assert gap(tick) < 0.5 * min(gap(tick - 2), gap(tick + 2))
    assert view.locator("img").count() == 0

    view.get_by_label("Speed").select_option("4")
    view.get_by_role("button", name="Play").click()
    expect(view.get_by_label("Time")).to_have_value(str(match.ticks + 90))
    expect(view.get_by_role("button")).to_have_text("Play")


def test_six_keys_fly_a_craft(page):
    with served("idle", "--craft", "wasp") as address:
        page.goto(address)
        expect(page.get_by_role("status")).to_have_text("ready")
        expect(page.locator("#thrust-to-weight")).to_have_text("1.88")
        drifting(page)
        for key in "wsqead":
            page.keyboard.down(key)
            expect(page.get_by_role("status")).to_have_text("flying")
            wait_for_ticks(page, 3)
            page.keyboard.up(key)
            wait_for_ticks(page, 3)
        # The wasp's thrusters are v v > < ^ ^, and those at its sides are in line with its centre.
        lit = [0b110000, 0b000011, 0b001000, 0b000100, 0b100001, 0b010010]
        assert [action for action in actions(page) if action] == lit
        assert rk.Replay.load(download(page, "Save replay")).verify() is None
        exported = resolve_settings(download(page, "Export for training"), {})
        assert exported.physics.craft.designs[0].grid == rk.load_design("wasp").grid


def test_one_ship_of_a_soccer_team_is_flown(page):
    with served("--game=soccer", "--physics=team_size=2") as address:
        page.goto(address)
        expect(page.get_by_role("status")).to_have_text("ready")
        expect(page).to_have_title("Soccer")
        expect(page.locator("#credit")).to_contain_text("Bullen")
        for key in "wsa":
            page.keyboard.down(key)
            wait_for_ticks(page, 12)
        match = rk.Replay.load(download(page, "Save replay"))
    own, mate = (held[1:] for held in match.states.actions[:2])
    assert own[np.diff(own, prepend=-1) != 0].tolist() == [4, 12, 13]
    assert mate.any()
    assert match.verify() is None
