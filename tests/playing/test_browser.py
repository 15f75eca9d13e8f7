"""The play page, in real browsers."""

import itertools
import re
import time
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

import rktbtl_jax as rk
from tests.browsers import (
    ODD_NAME,
    SCREENS,
    Firefox,
    boxes_of,
    canvas_of,
    cut_off,
    quiet_page,
    served,
    touch,
)
from tests.ppo_runs import resolve_settings

pytestmark = [pytest.mark.slow, pytest.mark.long]


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    own = tmp_path_factory.mktemp("pilots") / f"{ODD_NAME}.safetensors"
    rk.save_policy(rk.load_pilot("rookie"), own)
    with served(own) as address:
        yield address


@pytest.fixture
def game(browser, address):
    with quiet_page(browser) as page:
        page.goto(address)
        wait_until(page, "ready")
        yield page


@pytest.fixture
def phone(browser, address):
    size = {"width": 375, "height": 553}
    with quiet_page(browser, viewport=size, has_touch=True, is_mobile=True) as page:
        page.goto(address)
        wait_until(page, "ready")
        yield page


def wait_until(page, phase):
    expect(page.locator("body")).to_have_attribute("data-phase", phase)


def choose(page, against=None, **choices):
    """By the labels of the menus. Each is answered by a new form."""

    def answered(act):
        page.evaluate("window.before = shownForm")
        act()
        while page.evaluate("shownForm === before"):
            page.wait_for_timeout(10)

    for label, option in choices.items():
        menu = page.get_by_label(label.replace("_", " ").capitalize(), exact=True)
        answered(lambda menu=menu, option=option: menu.select_option(option))
    if against:
        page.locator("#against summary").click()
        answered(page.get_by_role("radio", name=re.compile(f"^{against} ")).click)
    wait_until(page, "ready")


def wait_for_ticks(game, ticks):
    until, deadline = game.evaluate("shownIndex") + ticks, time.monotonic() + 120
    while game.evaluate("shownIndex") < until:
        assert game.evaluate("phase") != "over"
        assert time.monotonic() < deadline
        game.wait_for_timeout(5)


def download(game, button):
    with game.expect_download() as started:
        game.get_by_role("button", name=button).click()
    return started.value.path()


def saved(game):
    return rk.Replay.load(download(game, "Save replay"))


def exported(game):
    return resolve_settings(download(game, "Export for training"), {}).params


def actions(game, seat=0):
    """Each different one, in order."""
    action = saved(game).states.last_action(seat)[1:]
    return action[np.diff(action, prepend=-1) != 0].tolist()


def type_in(game, name, value):
    game.get_by_label(f"{name}, as a number").fill(value)
    game.keyboard.press("Enter")


def on_the_button(page, name):
    box = page.get_by_role("button", name=name).bounding_box()
    return {"x": box["x"] + 20, "y": box["y"] + 15}


def drifting(game):
    """So that a match lasts, however slow the machine."""
    type_in(game, "thrust (N)", "0.1")
    type_in(game, "gravity (m/s^2)", "0")
    expect(game.locator("#thrust-to-weight")).to_have_text("weightless")


def test_keys_fly_the_rocket_and_losing_focus_lets_go(game):
    choose(game, "nobody: just land")
    expect(game.locator("#goal")).to_contain_text("Fly across")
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
    match = saved(game)
    assert match.states.rockets[0].omega[10] < 0 < match.states.rockets[0].vy[-1]
    assert match.verify() is None


def test_an_arena_is_chosen_drawn_kept_and_still_there_after_a_reload(game):
    def terrain_after_a_rematch():
        game.keyboard.press("r")
        wait_until(game, "ready")
        game.keyboard.press("a")
        wait_for_ticks(game, 2)
        return saved(game).states.arena.terrain[0].x[0]

    choose(game, "idle", arena="armed")
    expect(game.locator("#legend")).to_contain_text("hazard")
    drifting(game)
    first, second = terrain_after_a_rematch(), terrain_after_a_rematch()
    game.get_by_label("Keep this map").check()
    assert first != second == terrain_after_a_rematch()

    game.reload()
    expect(game.locator("#notice")).to_contain_text("Your last set-up is back")
    expect(game.locator("#thrust-to-weight")).to_have_text("weightless")
    expect(game.locator("#opponent")).to_contain_text("idle")
    assert terrain_after_a_rematch() == second
    game.keyboard.press("p")
    wait_until(game, "paused")
    match, picture, world = saved(game), canvas_of(game), exported(game)
    assert (world.air.wind, world.gravity) == (5, 0)
    # Nothing covers the arena in a pause: the page is the array, without its panel.
    array = match.frame(-1, picture.shape[1]).astype(int)[-len(picture) :]
    assert (abs(picture - array)[20:].max(-1) > 60).mean() < 0.01

    game.get_by_role("button", name="Start afresh").click()
    expect(game.get_by_label("Arena", exact=True)).to_have_value("classic")
    expect(game.locator("#opponent b")).to_have_text(ODD_NAME)
    assert game.locator("img").count() == 0


def test_two_people_fly_fire_and_shield_by_keys_and_by_buttons(game):
    choose(game, "a friend", arena="armed")
    drifting(game)
    for key in ("d", "ArrowLeft", "f", "l"):
        game.keyboard.press(key)
        wait_for_ticks(game, 15)
    game.get_by_role("button", name="Fire").nth(1).click()
    wait_for_ticks(game, 15)
    assert [[a for a in actions(game, seat) if a] for seat in (0, 1)] == [[2, 256], [1, 512, 256]]
    left = [(own.magazine[-1], own.energy[-1]) for own in saved(game).states.arena.weapons]
    assert left == [(14, 50), (14, 25)]
    expect(game.locator("#goal")).to_contain_text("turn to aim")
    game.set_viewport_size({"width": 320, "height": 520})
    assert cut_off(game, ":is(#hud, button, .gauge)") == []


def test_two_fingers_hold_both_boosters_and_a_third_pauses(phone):
    choose(phone, "nobody: just land")
    drifting(phone)
    phone.evaluate("scrollTo(0, 0)")
    expect(phone.locator("#next")).to_have_text("Touch a button to start.")
    screen, fingers = phone.context.new_cdp_session(phone), []
    for name in ("Left booster", "Right booster", "Pause"):
        fingers.append({"id": len(fingers), **on_the_button(phone, name)})
        touch(screen, "Start", *fingers)
        wait_for_ticks(phone, 12)
    touch(screen, "End", fingers[-1])
    wait_until(phone, "paused")
    touch(screen, "End")
    assert actions(phone) == [1, 3]
    phone.get_by_role("button", name="Resume").tap()
    wait_for_ticks(phone, 12)
    assert actions(phone) == [1, 3, 0]


def test_a_thumb_slides_from_key_to_key_and_off_rematch(phone):
    drifting(phone)
    choose(phone, "idle")
    phone.evaluate("scrollTo(0, 0)")
    screen = phone.context.new_cdp_session(phone)
    for kind, name in [("Start", "Left booster"), ("Move", "Right booster"), ("Move", "Rematch")]:
        touch(screen, kind, on_the_button(phone, name))
        wait_for_ticks(phone, 12)
    touch(screen, "End")
    touch(screen, "Start", on_the_button(phone, "Rematch"))
    touch(screen, "Move", on_the_button(phone, "Left booster"))
    touch(screen, "End")
    wait_for_ticks(phone, 12)
    assert actions(phone) == [1, 2, 0]
    phone.get_by_role("button", name="Rematch").tap()
    wait_until(phone, "ready")


@pytest.mark.parametrize("opponent", ["idle", "a friend"])
def test_every_control_fits_every_screen_and_none_covers_the_arena(phone, opponent):
    choose(phone, opponent, your_craft="wasp")
    for width, height in SCREENS:
        phone.set_viewport_size({"width": width, "height": height})
        phone.evaluate("scrollTo(0, 0)")
        boxes = boxes_of(phone, "#stage :is(button, #arena, #banner, #hud)")
        assert (boxes >= 0).all()
        assert (boxes[:, 2:] <= [width, height]).all()
        for a, b in itertools.combinations(boxes, 2):
            assert (np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).min() <= 0.5
        keys, (arena,) = boxes_of(phone, ".pad button"), boxes_of(phone, "#arena")
        assert (keys[:, 2:] - keys[:, :2]).min() >= 40
        assert min(arena[2:] - arena[:2]) > 0.7 * min(width, height)
        assert cut_off(phone, ":is(#banner, #hud, button, .gauge)") == []
        assert keys[:, 1].min() - boxes_of(phone, "#rematch")[0, 3] >= 40
        assert phone.evaluate("document.documentElement.scrollWidth") <= width


def test_a_slider_changes_the_flight_and_is_exported_and_reset(game):
    choose(game, "nobody: just land")
    drifting(game)
    game.keyboard.press("a")
    wait_for_ticks(game, 10)
    game.locator("#gravity-slider").fill("-0.5")
    expect(game.get_by_label("gravity (m/s^2), as a number")).to_have_value("4.5")
    expect(game.get_by_role("status")).to_have_text("Not this time")
    fall = np.diff(saved(game).states.rockets[0].vy) * 60
    assert (fall[8], fall[-40]) == pytest.approx((0, -4.5), abs=0.2)
    assert exported(game).gravity == 4.5
    game.get_by_role("button", name="Reset").click()
    expect(game.locator("#thrust-to-weight")).to_have_text("4.6")
    expect(game.locator("#angular-authority")).to_have_text("7.53 rad/s²")
    expect(game.locator("#gravity-slider")).to_have_value("0")


def test_a_control_keeps_its_own_keys_and_the_game_gets_the_rest(game):
    number = game.get_by_label("gravity (m/s^2), as a number")
    game.locator("#gravity-slider").focus()
    game.keyboard.press("ArrowLeft")
    expect(number).to_have_value("8.91")
    type_in(game, "gravity (m/s^2)", "1e9")
    expect(game.get_by_role("alert").filter(has_text="must be a number from 0 to")).to_be_visible()
    expect(number).to_have_value("8.91")
    game.get_by_role("button", name="Reset").click()
    expect(game.get_by_text("must be a number from 0 to")).to_have_count(0)

    game.locator("#mass-slider").click()
    wait_until(game, "ready")
    game.keyboard.press("ArrowLeft")
    wait_until(game, "flying")
    game.keyboard.press("r")
    wait_until(game, "ready")
    number.click()
    game.keyboard.press("d")
    wait_for_ticks(game, 2)
    assert actions(game)[0] == 2


def test_a_match_says_how_it_ends_and_its_replay_outlasts_the_rematch(game):
    choose(game, "lander")
    expect(game.get_by_role("button", name="Save replay")).to_be_disabled()
    for key, wanted in [("a", "Playing"), ("p", "Paused"), ("p", "You are out")]:
        game.keyboard.press(key)
        expect(game.get_by_role("status")).to_have_text(wanted)
    expect(game.locator("#next")).to_have_text("Press R to play again.")
    expect(game.get_by_role("status")).to_have_text("lander wins")
    expect(game.locator("#reason")).to_have_text(
        re.compile(r"After .* s: player .*, lander landed")
    )
    game.keyboard.press("r")
    wait_until(game, "ready")
    assert saved(game).outcome == rk.Outcome.SEAT_1_WINS
    assert "lander wins" in download(game, "Save as a page").read_text()
    for _ in range(2):
        game.reload()
        expect(game.locator("#notice")).to_contain_text("still has it")
    assert saved(game).outcome == rk.Outcome.SEAT_1_WINS


def test_every_slider_at_its_ends(game):
    game.get_by_text("Everything else").click()
    params, refused = rk.Params(), set()
    for end, limit in [("1", "high"), ("-1", "low")]:
        for name, spec in rk.Params.specs.items():
            game.keyboard.press("r" if game.evaluate("phase") == "over" else "a")
            game.locator(f"#{name}-slider").fill(end)
            try:
                params = params.replace(**{name: getattr(spec, limit)})
            except rk.InputError as refusal:
                refused.add(name)
                expect(game.get_by_role("alert").filter(has_text=str(refusal))).to_be_visible()
        assert exported(game).to_dict() == pytest.approx(params.to_dict())
    assert refused == {
        "arena_half_width",
        "arena_height",
        "pad_x",
        "pad_y",
        "start_y",
        "spawn_jitter",
    }
    game.get_by_role("button", name="Reset").click()
    choose(game, "lander")


def test_a_craft_has_the_keys_that_light_something(game):
    choose(game, "idle", your_craft="dart")
    offered = game.locator(".pad button >> visible=true")
    expect(offered).to_have_text(
        [re.compile(each) for each in ("Turn left", "Turn right", "Forward")]
    )
    choose(game, your_craft="wasp")
    expect(game.locator("#thrust-to-weight")).to_have_text("1.88")
    expect(game.get_by_role("meter", name="player: hull")).to_have_attribute("aria-valuenow", "100")
    drifting(game)
    for key in "wsqead":
        game.keyboard.down(key)
        wait_for_ticks(game, 3)
        game.keyboard.up(key)
        wait_for_ticks(game, 3)
    # The wasp's thrusters are v v > < ^ ^, and those at its sides are in line with its centre.
    lit = [0b110000, 0b000011, 0b001000, 0b000100, 0b100001, 0b010010]
    assert [action for action in actions(game) if action] == lit
    assert [each.grid for each in exported(game).craft.designs] == [
        rk.load_design(name).grid for name in ("wasp", "dart")
    ]


def test_a_craft_is_built_appraised_saved_and_flown(phone):
    def place(module, *cells):
        phone.get_by_role("radio", name=module).tap()
        for row, column in cells:
            phone.get_by_label(f"row {row}, column {column}:").tap()

    choose(phone, "idle")
    phone.get_by_role("button", name="Build a craft").tap()
    before = phone.locator("#grid").inner_html()
    phone.get_by_label("An example").select_option(label="nothing")
    phone.get_by_label("An example").press("c")
    expect(phone.get_by_role("radio", name="core")).to_be_checked()
    assert phone.locator("#grid").inner_html() == before
    phone.get_by_role("button", name="Replace the drawing").tap()
    place("block", (5, 4), (5, 6))
    expect(phone.locator("#fault")).to_have_text("A craft needs a core: choose it, and place it.")
    expect(phone.locator("#grid .faulty")).to_have_count(0)
    expect(phone.get_by_role("button", name="Fly it")).to_be_disabled()
    place("core", (5, 5))
    expect(phone.locator("#report dd").first).to_contain_text("no: it needs more ^ thrusters")
    place("up", (6, 4), (6, 6), (8, 8))
    expect(phone.locator("#grid .faulty")).to_have_accessible_name("row 8, column 8: up ^")
    phone.get_by_role("button", name="Undo").tap()
    expect(phone.locator("#report")).to_contain_text("can hoveryescan turn both waysyescan standno")
    wanted = rk.load_design("FCF\n^.^\n").grid
    assert rk.load_design(download(phone, "Save design")).grid == wanted

    phone.get_by_role("button", name="Fly it").tap()
    expect(phone.locator("#choice-own_craft :checked")).to_have_text("your own design")
    choose(phone, your_craft="wasp")
    choose(phone, your_craft="your own design")
    wait_until(phone, "ready")
    phone.get_by_role("button", name="Forward").tap()
    wait_for_ticks(phone, 2)
    assert saved(phone).params.craft.designs[0].grid == wanted


def test_a_craft_for_the_opponent_is_flown_by_one_and_one_without_thrusters_can_start(game):
    choose(game, "nobody: just land")
    game.get_by_role("button", name="Build a craft").click()
    game.get_by_label("An example").select_option(label="nothing")
    game.get_by_role("button", name="Replace the drawing").click()
    game.keyboard.press("c")
    game.get_by_label("row 5, column 5:").click()
    game.get_by_role("button", name="Give it to the opponent").click()
    expect(game.locator("#notice")).to_contain_text("so you now face")
    assert [len(each.grid) > 1 for each in exported(game).craft.designs] == [True, False]
    choose(game, "idle", your_craft="your own design")
    expect(game.locator("#next")).to_contain_text("No key does anything")
    game.locator("#pause").get_by_text("Start").click()
    expect(game.get_by_role("button", name="Save replay")).to_be_enabled()


def test_soccer_is_chosen_on_the_page_and_the_duel_keeps_its_set_up(game):
    type_in(game, "gravity (m/s^2)", "3")
    choose(game, game="soccer", team_size="2")
    expect(game).to_have_title("Soccer")
    expect(game.locator("#credit")).to_contain_text("Bullen")
    expect(game.locator("#choices")).to_contain_text("The most bullets that a ship can have")
    game.get_by_text("Everything else").click()
    type_in(game, "goals to win", "7")
    expect(game.locator("#goal")).to_contain_text("wins with 7 goals, or by leading after 120 s")
    for key in "wsa":
        game.keyboard.down(key)
        wait_for_ticks(game, 12)
    match = saved(game)
    own, mate = (held[1:] for held in match.states.actions[:2])
    assert own[np.diff(own, prepend=-1) != 0].tolist() == [4, 12, 13]
    assert (mate.any(), match.params.teams) == (True, (0, 0, 1, 1))
    choose(game, game="duel")
    assert exported(game).gravity == 3


def test_the_page_says_that_the_server_has_stopped_and_comes_back(browser):
    with quiet_page(browser) as page:
        with served() as address:
            page.goto(address)
            expect(page.locator("#opponent b")).to_have_text("nobody: just land")
            drifting(page)
            page.keyboard.press("a")
            wait_for_ticks(page, 2)
            page.set_viewport_size({"width": 375, "height": 553})
            page.locator("#credit").scroll_into_view_if_needed()
        expect(page.locator("#curtain")).to_contain_text("The game has stopped")
        expect(page.locator("#curtain-text")).to_be_in_viewport()
        enabled = page.locator(":is(button, select, input):enabled >> visible=true")
        expect(enabled).to_have_text(["Reconnect"])
        with served(f"--port={urlsplit(address).port}"):
            enabled.click()
            expect(page.locator("#notice")).to_contain_text("is back")
            expect(page.locator("#notice")).to_contain_text("Your last match was lost")
            wait_until(page, "ready")
            assert exported(page).gravity == 0


def test_firefox_plays_builds_and_replays(game, address, tmp_path):
    game.keyboard.press("a")
    wait_for_ticks(game, 30)
    (tmp_path / "match.html").write_bytes(download(game, "Save as a page").read_bytes())
    (profile := tmp_path / "profile").mkdir()
    with Firefox.launched(profile) as firefox:
        firefox.goto(address)
        firefox.wait_until("phase === 'ready'")
        firefox.press("d")
        firefox.wait_until("shownIndex > 5 && byId('arena').width > 300")
        firefox.click("#pause")
        firefox.wait_until("phase === 'paused'")
        firefox.click("#edit")
        firefox.wait_until("byId('report').textContent.includes('can hoveryes')")
        firefox.click("#grid button")
        firefox.wait_until("byId('fault').textContent.includes('The marked module is loose')")

        firefox.goto((tmp_path / "match.html").as_uri())
        firefox.wait_until("document.querySelector('.share')")
        firefox.evaluate("byId('speed').focus()")
        for key in "\ue011\ue014\ue014":  # Home, and the right arrow twice
            firefox.press(key)
        firefox.click("#forward")
        firefox.wait_until("byId('tick').textContent === 'tick 3'")
        assert (firefox.evaluate("byId('speed').value"), firefox.errors) == ("1", [])
