"""Exported pages, played in real browsers and held to what Python computes and draws."""

import base64
import json
import re

import jax
import numpy as np
import pytest
from doubles import Doubles
from playwright.sync_api import expect
from sumo import Sumo
from tag import Tag

import rktbtl_jax as rk
from rktbtl_jax.core.engine import blank_state
from rktbtl_jax.games.soccer import Soccer
from rktbtl_jax.playing.banner import Situation, banner
from rktbtl_jax.playing.live_match import Opponent
from rktbtl_jax.watching.animation import Animator
from tests.browsers import ODD_NAME, Firefox, canvas_of, cut_off, quiet_page, touch
from tests.helpers import finish, launch

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error:the page")]

WORLDS = {
    "duel": lambda: ("champion", rk.Params()),
    "armed": lambda: ("marksman", rk.Params(arena="armed")),
    "craft": lambda: ("ace", rk.Params(craft="random")),
    "soccer": lambda: ("united", Soccer(team_size=2)),
    "throttle": lambda: ("lander", rk.Params(throttle=True)),
    "sumo": lambda: ("random", Sumo()),
    "tag": lambda: ("random", Tag()),
    "doubles": lambda: ("random", Doubles()),
}
# Plays a match in the last seat, with keys that follow from the tick. It returns each frame.
PLAY = """(async () => {
  const world = await unpack(byId("world").textContent);
  const [machine, seat] = [new Machine(world.program), world.seats.at(-1)];
  const match = new LocalMatch(machine, world, seat, world.physics, 5, 6);
  const [frames, all] = [[], seat.form.keys.reduce((mask, { bit }) => mask | bit, 0)];
  for (let tick = 0; ; tick++) {
    const words = machine.call(match.isOver ? "over" : "flying");
    frames.push([match.draw(), machine.call("readout"), words]);
    if (match.isOver || tick === 600) break;
    match.tick((Math.imul(tick >> 3, 2654435761) >>> 12) & all);
  }
  const file = new Uint8Array(await replayFile(world.replay, match.record));
  const replay = btoa(Array.from(file, (byte) => String.fromCharCode(byte)).join(""));
  const rows = match.record.rows.map((row) => [...row]);
  return JSON.stringify({ frames, replay, rows, names: seat.names });
})()"""


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with Firefox.launched(tmp_path_factory.mktemp("profile")) as launched:
        yield launched


def saved(fight, folder):
    fight.save(path := folder / "fight.html")
    return path.as_uri()


def ready(page, url):
    page.goto(url)
    expect(page.locator("#status")).to_have_text("Ready")


def replay_of(packed, folder, params):
    (path := folder / "match.replay").write_bytes(base64.b64decode(packed))
    return rk.Replay.load(path, type(params))


def state_of(row, params):
    leaves, structure = jax.tree.flatten(blank_state(params))
    parts = np.split(row, np.cumsum([leaf.size for leaf in leaves])[:-1])
    own = (
        p.astype(like.dtype).reshape(like.shape)[()] for p, like in zip(parts, leaves, strict=True)
    )
    return jax.tree.unflatten(structure, own)


def flat(tree):
    leaves = jax.tree.leaves(json.loads(json.dumps(tree, default=np.generic.item)))
    return [a for a in leaves if isinstance(a, str)], [a for a in leaves if not isinstance(a, str)]


def assert_alike(found, wanted, within):
    (words, numbers), (own_words, own_numbers) = flat(found), flat(wanted)
    assert words == own_words
    np.testing.assert_allclose(np.array(numbers, float), np.array(own_numbers, float), 1e-4, within)


@pytest.mark.parametrize("world", WORLDS)
def test_a_page_plays_and_draws_as_python_does(world, browser, firefox, tmp_path):
    pilot, params = WORLDS[world]()
    url, seat = saved(rk.play(pilot, params), tmp_path), params.seats[-1]
    with quiet_page(browser) as page:
        ready(page, url)
        played = json.loads(page.evaluate(PLAY))
    firefox.goto(url)
    for each in (played["replay"], firefox.evaluate(f"{PLAY}.then((a) => JSON.parse(a).replay)")):
        replay = replay_of(each, tmp_path, params)
        assert replay.ticks > 30
        assert replay.verify() is None
    assert not firefox.errors

    animator, on_host, shapes = Animator(played["names"]), jax.device_get(params), {}
    animator._canvas.has_person = lambda each: each == seat
    against = Opponent("", ("", ""), pilot=object())
    for tick, (row, (drawn, readout, words)) in enumerate(
        zip(played["rows"], played["frames"], strict=True)
    ):
        state = state_of(np.array(row), params)
        frame, own_readout = animator.scene(state, on_host)
        # Python rounds a place to a tenth and a drift to a whole, which float32 may tip.
        assert_alike(drawn[1], frame.sparks, within=1.001)
        assert_alike(drawn[2:], frame[2:], within=0.11)
        shapes |= (changed := dict(drawn[0]))
        assert_alike(changed, {name: frame.shapes[name] for name in changed}, within=0.002)
        assert_alike(readout[1:], own_readout[1:], within=0.0011)
        assert abs(float(readout[0]) - float(own_readout.clock)) < 0.11
        situation = Situation(
            state, on_host, against, played["names"], tick * float(params.dt), seat
        )
        assert_alike(words, banner("flying" if state.playing else "over", situation), within=0)


@pytest.fixture(scope="module")
def duel(tmp_path_factory):
    path = tmp_path_factory.mktemp("duel") / "fight.html"
    finish(launch(["-m", "rktbtl_jax", "export", "champion", "--out", path]))
    assert path.stat().st_size < 1_000_000
    return path.as_uri()


def downloaded(page, folder):
    with page.expect_download() as download:
        page.click("#replay")
    download.value.save_as(path := folder / "saved.replay")
    return rk.Replay.load(path)


def test_a_person_chooses_a_seat_tunes_the_world_and_saves_the_match(browser, duel, tmp_path):
    with quiet_page(browser) as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        ready(page, duel)
        assert "gold nose" in page.inner_text("#legend")
        page.select_option("#choice-seat", "1: red")
        expect(page.locator(".name")).to_have_text(["champion", "player"])
        page.get_by_label("pad x (m), as a number").evaluate(
            "e => e.closest('details').open = true"
        )
        page.get_by_label("pad x (m), as a number").fill("100")
        page.keyboard.press("Enter")
        expect(page.locator("#notice")).to_contain_text("lie outside the arena")
        expect(page.get_by_label("pad x (m), as a number")).to_have_value("10")
        page.keyboard.down("a")
        expect(page.locator("#time-left b")).not_to_have_text("60.0")
        page.keyboard.press("p")
        page.keyboard.up("a")
        expect(page.locator("#status")).to_have_text("Paused")
        page.get_by_label("gravity (m/s^2), as a number").fill("20")
        page.keyboard.press("Enter")
        expect(page.locator("#thrust-to-weight")).to_have_text("2.07")
        page.keyboard.press("p")
        expect(page.locator("#next")).to_have_text("Press R to play again.")
        replay = downloaded(page, tmp_path)
        assert [url for url in asked if not url.startswith("blob:")] == [duel]
        page.reload()
        expect(page.locator(".name")).to_have_text(["champion", "player"])
        expect(page.get_by_label("gravity (m/s^2), as a number")).to_have_value("20")
    assert replay.verify() is None
    assert replay.names == ("champion", "player")
    assert replay.states.last_action(1)[1] == rk.Action.LEFT
    assert [replay.physics[at]["gravity"] for at in (0, -1)] == [9, 20]


def test_the_keys_and_the_button_work_in_firefox(firefox, duel, tmp_path):
    firefox.goto(duel)
    firefox.wait_until("document.body.dataset.phase === 'ready'")
    firefox.evaluate("HTMLAnchorElement.prototype.click = () => {}")  # in place of a download
    firefox.evaluate("URL.createObjectURL = (blob) => (window.file = blob)")
    firefox.press("d")
    firefox.wait_until("shownIndex > 30")
    firefox.click("#replay")
    firefox.wait_until("window.file")
    packed = firefox.evaluate("file.bytes().then((bytes) => btoa(String.fromCharCode(...bytes)))")
    replay = replay_of(packed, tmp_path, rk.Params())
    assert replay.states.last_action(0)[1] == rk.Action.RIGHT
    assert replay.verify() is None
    assert not firefox.errors


def test_it_is_played_by_touch_on_a_small_phone(browser, duel):
    phone = {"viewport": {"width": 320, "height": 568}, "has_touch": True, "is_mobile": True}
    with quiet_page(browser, **phone) as page:
        ready(page, duel)
        assert cut_off(page, ":is(#banner, #hud, button, .gauge)") == []
        box = page.locator("#left-pad button").bounding_box()
        touch(page.context.new_cdp_session(page), "Start", {"x": box["x"] + 9, "y": box["y"] + 9})
        expect(page.locator("#status")).not_to_have_text("Ready")


class Boastful(Sumo):
    """</script><img src=x onerror=alert(1)> Push them out."""


def test_in_a_cell_names_and_docstrings_stay_text(browser):
    cell = rk.play("random", Boastful(), name=ODD_NAME)._repr_html_()
    with quiet_page(browser) as page:
        page.set_content(cell)
        inside = page.frame_locator("iframe")
        expect(inside.locator(".name").nth(1)).to_have_text(ODD_NAME)
        expect(inside.locator("#goal")).to_have_text(Boastful.__doc__)
        inside.locator("#pause").click()
        expect(inside.locator("#status")).not_to_have_text("Ready")
        assert inside.locator("img").count() == 0
        with page.expect_download():
            inside.locator("#replay").click()


class Untraceable(Sumo):
    def draw(self, canvas, state):
        super().draw(canvas, state.replace(position=state.position.tolist()))

    def gauges(self, state, team):
        return {"time": state.tick.item() / 100}


def test_a_draw_that_cannot_be_traced_gives_a_sketch_that_follows_the_match(browser, tmp_path):
    with pytest.warns(UserWarning, match=r"test_fight\.py, line \d+") as told:
        url = saved(rk.play("random", Untraceable()), tmp_path)
    assert [re.match("the page (shows|leaves)", str(each.message))[1] for each in told] == [
        "shows",
        "leaves",
    ]
    with quiet_page(browser) as page:
        ready(page, url)
        assert (canvas_of(page) == (0x8A, 0x6F, 0x4D)).all(-1).mean() > 0.3  # the ring
        played = json.loads(page.evaluate(PLAY))
    animator, params = Animator(played["names"]), jax.device_get(Untraceable())
    state = state_of(np.array(played["rows"][30]), params)
    wanted = animator.scene(state, params)[0].marks
    assert_alike(played["frames"][30][0][2][: len(wanted)], wanted, within=0.3)
