"""The replay page, in a real Chromium, and in a real JupyterLab."""

import dataclasses
import html
import itertools
import os
import re
import subprocess
import sys

import jax
import nbformat
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import rktbtl_jax as rk
from rktbtl_jax.games.soccer import Soccer
from tests.browsers import (
    ODD_NAME,
    SCREENS,
    boxes_of,
    canvas_of,
    cut_off,
    quiet_page,
    touch,
)
from tests.helpers import DATA, ROOT

pytestmark = [pytest.mark.slow, pytest.mark.long]
SAMPLE = DATA / "formats" / "replay-readings-v1.replay"  # veteran against lander


@pytest.fixture
def opened(browser, tmp_path):
    with quiet_page(browser) as page:

        def show(text):
            (tmp_path / "match.html").write_text(text, encoding="utf-8")
            page.goto((tmp_path / "match.html").as_uri())
            return page

        yield show


def figures(view, title):
    return view.get_by_role("group", name=title, exact=True).locator("> span:not(:first-child)")


@pytest.mark.parametrize("is_inline", [False, True])
def test_it_plays_scrubs_and_looks_like_the_array(opened, is_inline):
    match = rk.Replay.load(DATA / "formats" / "replay-v1.replay")
    match = dataclasses.replace(match, names=(ODD_NAME, "</script>"))
    page = opened(match._repr_html_() if is_inline else match.html())
    view = page.frame_locator("iframe") if is_inline else page
    expect(view.locator("#clock")).to_have_text(re.compile(r"[1-9]\.\d s"))

    tick = int(match.states.rockets[1].alive.sum()) + 8
    view.get_by_label("Time").fill(str(tick))
    expect(view.locator("#clock")).to_have_text(f"{match.seconds[tick]:.1f} s")
    seen = canvas_of(view)

    def gap(other):
        painted = Image.fromarray(match.frame(other, 1000)[84:]).resize(seen.shape[1::-1])
        return ((seen - np.array(painted))[20:] ** 2).mean()

    assert gap(tick) < 0.5 * min(gap(tick - 2), gap(tick + 2))
    assert view.locator("img").count() == 0

    view.get_by_label("Speed", exact=True).select_option("4")
    view.get_by_role("button", name="Play").click()
    expect(view.get_by_label("Time")).to_have_value(str(match.ticks))
    expect(view.locator("#toggle")).to_have_text("Play")
    expect(view.locator("#clock")).to_have_text(f"{match.seconds[-1]:.1f} s")


def test_an_event_leads_to_its_tick_and_the_inspector_shows_that_state(opened):
    match = rk.Replay.load(SAMPLE)
    page, kill = opened(match.html()), int(match.states.rockets[1].alive.sum())
    expect(page.locator("#result")).to_have_text(
        f"veteran wins after {match.seconds[-1]:.1f} s: lander was rammed, veteran landed."
    )
    page.locator("#marks").get_by_role("button", name="lander was rammed").click()
    expect(page.locator("#tick")).to_have_text(f"tick {kill}")
    for _ in range(1 + (kill - 1) % 4):  # to the decision before it
        page.get_by_label("One tick back").click()
    tick = (kill - 1) // 4 * 4
    expect(page.locator("#tick")).to_have_text(f"tick {tick}")

    state, policy = jax.tree.map(lambda leaf: leaf[tick], match.states), rk.load_pilot("veteran")
    expect(figures(page, "fuel")).to_have_text([f"{each.fuel:.2f}" for each in state.rockets])
    action = ["nothing", "left", "right", "left + right"][match.states.rockets[0].action[tick + 1]]
    expect(figures(page, "action").first).to_have_text(action)
    found = policy.evaluate(policy.observe(state))
    shown = [
        float(each[:-1]) / 100 for each in page.locator(".share :last-child").all_inner_texts()
    ]
    assert shown == pytest.approx(found.probabilities[0].tolist(), abs=0.02)
    assert float(figures(page, "value").first.inner_text()) == pytest.approx(
        float(found.value[0]), abs=0.01
    )


def test_the_keys_work_after_the_speed_menu_was_used(opened):
    page = opened(rk.Replay.load(SAMPLE).html())
    speed = page.get_by_label("Speed", exact=True)
    expect(page.locator("#toggle")).to_have_text("Pause")
    speed.select_option("0.25")
    for key, tick in [("Home", 0), ("ArrowRight", 1), ("Shift+ArrowRight", 61), ("ArrowLeft", 60)]:
        speed.focus()
        page.keyboard.press(key)
        expect(page.locator("#tick")).to_have_text(f"tick {tick}")
    speed.focus()
    page.keyboard.press("Space")
    expect(page.locator("#toggle")).to_have_text("Pause")
    expect(speed).to_have_value("0.25")


def test_the_picture_and_a_wide_scrubber_fit_every_screen(opened):
    page = opened(rk.Replay.load(SAMPLE).html())
    expect(page.locator(".share").first).to_be_visible()
    scrubber = page.locator("#scrubber")
    scrubber.fill(scrubber.get_attribute("max"))  # where the clock is widest
    for width, height in SCREENS:
        page.set_viewport_size({"width": width, "height": height})
        boxes = boxes_of(page, "#scrubber, #arena, #transport :is(button, select)")
        assert (boxes >= 0).all()
        assert (boxes[:, 2:] <= [width, height]).all()
        assert scrubber.bounding_box()["width"] >= 270
        assert boxes_of(page, "#speed")[0, 2] <= boxes_of(page, "#scrubber")[0, 2]
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_pilot_that_is_out_shows_no_choices(opened):
    match = rk.Replay.load(SAMPLE).flown_by([None, rk.load_pilot("veteran")])
    page, kill = opened(match.html()), int(match.states.rockets[1].alive.sum())
    for tick, shown in [(kill - 1, 4), (kill, 0)]:
        page.get_by_label("Time").fill(str(tick))
        expect(page.locator(".share >> visible=true")).to_have_count(shown)
    expect(figures(page, "action").last).to_have_text("(out)")
    expect(figures(page, "value").last).to_have_text("")


def test_long_choices_are_whole_and_marks_stay_apart_on_a_small_phone(opened):
    match = rk.Replay.load(SAMPLE)
    (reading,), (own, other) = match.readings, match.states.rockets
    reading = reading._replace(names=[f"forward + turn left + fire + {n}" for n in reading.names])
    empties = own.with_unchecked(
        fuel=np.where(np.isin(match.states.tick, [9, 11, 13]), 0, own.fuel)
    )
    states = match.states.replace(rockets=(empties, other))
    match = dataclasses.replace(match, states=states, find_readings=lambda: [reading])
    page = opened(match.html())
    page.set_viewport_size({"width": 320, "height": 500})
    page.get_by_label("Time").fill("0")
    assert cut_off(page, ":is(.share, .share span, .figures > *)") == []
    expect(page.locator("#marks button")).to_have_text(["3", "\u25bc", "\u2715"])
    for a, b in itertools.combinations(boxes_of(page, "#marks button"), 2):
        assert (np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).min() <= 0
    for tick in (9, 11, 13):
        page.locator("#marks button").first.click()
        expect(page.locator("#tick")).to_have_text(f"tick {tick}")


def test_only_a_click_or_a_drag_along_a_plot_seeks(browser):
    size = {"width": 375, "height": 700}
    with quiet_page(browser, viewport=size, has_touch=True, is_mobile=True) as page:
        page.set_content(rk.Replay.load(SAMPLE).html())
        plot, screen = page.locator("#plots canvas").nth(2), page.context.new_cdp_session(page)

        def swipe(across, down):
            page.get_by_label("Time").fill("0")
            plot.scroll_into_view_if_needed()
            start = boxes_of(page, "#plots canvas")[2, :2] + [100, 10]
            for step in range(6):
                x, y = start + step * np.array([across, down])
                touch(screen, "Move" if step else "Start", {"x": x, "y": y})
            touch(screen, "End")

        expect(page.locator("#toggle")).to_have_text("Pause")
        swipe(20, 0)
        expect(page.locator("#tick")).not_to_have_text("tick 0")
        swipe(1, -10)
        plot.click(button="right")
        assert page.locator("#tick").text_content() == "tick 0"
        plot.tap()
        expect(page.locator("#tick")).not_to_have_text("tick 0")


@pytest.mark.parametrize(("width", "height"), [(600, 500), (560, 315)])
def test_it_fits_a_frame_of_a_fixed_size(opened, width, height):
    source = html.escape(rk.Replay.load(SAMPLE).html())
    page = opened(f'<iframe width="{width}" height="{height}" srcdoc="{source}"></iframe>')
    expect((view := page.frame_locator("iframe")).locator("#toggle")).to_have_text("Pause")
    boxes = boxes_of(view, "#scrubber, #arena, #transport :is(button, select)")
    assert (boxes >= 0).all()
    assert (boxes[:, 2:] <= [width, height]).all()


def test_the_inspected_ship_is_marked_and_the_solo_task_is_explained(opened):
    match = rk.watch("idle", "idle", 0, Soccer(team_size=2, time_limit=0.1, extra_time=0))
    page = opened(match.html())
    page.locator("#scrubber").fill("0")
    before = canvas_of(page)
    page.get_by_label("The seat in column 1").select_option(index=1)
    changed = np.argwhere((canvas_of(page) != before).any(-1)) / before.shape[1]
    # The rings have moved between the two ships at the left, which differ in y.
    assert changed[:, 1].max() < 0.5
    assert np.ptp(changed[:, 0]) > abs(match.states.ships[0].y - match.states.ships[1].y)[0] / 290
    assert "gold ring" not in page.locator("#legend").text_content()

    page = opened(dataclasses.replace(rk.Replay.load(SAMPLE), names=("a", "")).html())
    expect(page.locator("#task")).to_contain_text("The wreck is the opponent")


def test_in_jupyterlab_it_fits_its_frame_and_rests_while_out_of_sight(browser, tmp_path):
    source = f"import rktbtl_jax as rk\nrk.Replay.load({str(SAMPLE)!r})"
    cells = [
        nbformat.v4.new_code_cell(source),
        nbformat.v4.new_markdown_cell("text\n\n" * 100 + "Finis"),
    ]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), tmp_path / "a.ipynb")
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    # Without these it would ask the internet for news, for updates and for extensions.
    command += ["--LabApp.news_url=", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    own = {f"JUPYTER_{each}_DIR": str(tmp_path / each) for each in ("CONFIG", "DATA", "RUNTIME")}
    options = {"cwd": tmp_path, "env": os.environ | own | {"PYTHONPATH": str(ROOT)}}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as lab:
        try:
            found = (re.search(r"(http://127\S+/lab)(\?token=\w+)", line) for line in lab.stderr)
            home, token = next(filter(None, found)).groups()
            page = browser.new_page()
            page.goto(f"{home}/tree/a.ipynb{token}")
            expect(page.get_by_text("| Idle")).to_be_visible()
            page.locator(".jp-CodeCell .cm-content").first.click()
            page.keyboard.press("Control+Enter")

            frame, view = (
                page.locator(".jp-OutputArea iframe"),
                page.frame_locator(".jp-OutputArea iframe"),
            )
            expect(view.locator("#clock")).to_have_text(re.compile(r"[1-9]\.\d s"))
            view.get_by_label("Speed", exact=True).select_option("0.1")
            heights = set()
            for width in (1400, 700):
                page.set_viewport_size({"width": width, "height": 720})
                page.wait_for_timeout(500)
                height = np.ceil(
                    view.locator("body").evaluate("e => e.getBoundingClientRect().height")
                )
                expect(frame).to_have_css("height", f"{height:.0f}px")
                heights.add(height)
            assert len(heights) == 2

            view.locator("#back").click()
            page.keyboard.press("Home")
            page.keyboard.press("Space")
            page.get_by_text("Finis").last.scroll_into_view_if_needed()
            page.wait_for_timeout(1000)
            tick = view.locator("#tick").text_content()
            page.wait_for_timeout(1000)
            assert view.locator("#tick").text_content() == tick
            frame.scroll_into_view_if_needed()
            expect(view.locator("#tick")).not_to_have_text(tick)
        finally:
            lab.terminate()
