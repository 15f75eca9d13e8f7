"""`python -m benchmarks.pages [WORLD ...]`: the size and speed of exported pages, in Chromium."""

import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, sync_playwright

import rktbtl_jax as rk
from rktbtl_jax.games.soccer import Soccer

_SLOWDOWN, _SECONDS = 4, 10
_PHONE: Any = {"width": 390, "height": 750}
_WORLDS = {
    "duel": ("champion", rk.Params()),
    "wild": ("ace", rk.Params(arena="wild")),
    "armed": ("marksman", rk.Params(arena="armed")),
    "craft": ("ace", rk.Params(craft="random")),
    "armed-craft": ("ace", rk.Params(arena="armed", craft="wasp")),
    "soccer": ("united", Soccer()),
    "soccer-5": ("united", Soccer(team_size=5)),
    "soccer-10": ("united", Soccer(team_size=10)),
}
_WHEN_READY = """new MutationObserver(() => {
  if (document.body?.dataset.phase === "ready") window.readyAt ??= performance.now();
}).observe(document, { subtree: true, attributes: true })"""
# Adds up game time and real time while a match runs, and begins another when one ends.
# A frame is one tick.
_PLAY = """([seconds, dt]) => new Promise((done) => {
  let [played, real, painted, before] = [0, 0, 0];
  function look() {
    const now = { at: performance.now() / 1000, frames: shownIndex };
    if (phase === "flying" && before && now.frames >= before.frames) {
      [played, real] = [played + (now.frames - before.frames) * dt, real + now.at - before.at];
      painted++;
    }
    before = phase === "flying" ? now : null;
    if (phase === "over") send("rematch");
    if (phase === "ready") send("pause", false);
    real < seconds ? requestAnimationFrame(look) : done([played / real, painted / real]);
  }
  look();
})"""


def measure(browser: Browser, path: Path, pilot: str, params: Any) -> str:
    began = time.perf_counter()
    rk.play(pilot, params).save(path)
    seconds = time.perf_counter() - began
    with browser.new_context(viewport=_PHONE) as context:
        page = context.new_page()
        page.add_init_script(_WHEN_READY)
        page.goto(path.as_uri())
        ready = page.wait_for_function("window.readyAt").json_value() / 1000
        context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": _SLOWDOWN})
        pace, painted = page.evaluate(_PLAY, [_SECONDS, float(params.dt)])
    return (
        f"{path.stat().st_size / 1000:,.0f} kB in {seconds:.1f} s, ready in {ready:.2f} s; "
        f"{_SLOWDOWN} times slower: {pace:.3f} of real time, {painted:.0f} pictures a second"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name in sys.argv[1:] or _WORLDS:
            print(f"{name}: {measure(chromium, Path(folder, f'{name}.html'), *_WORLDS[name])}")
