"""Real browsers: Chromium through Playwright, and Firefox through WebDriver BiDi."""

import base64
import contextlib
import io
import itertools
import json
import re
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from websockets.sync.client import connect

from tests.helpers import ROOT, without_progress

expect.set_options(timeout=120_000)

ODD_NAME = "<img src=x onerror=alert(1)>"
SCREENS = [(320, 520), (375, 553), (360, 640)]
SCREENS += [(844, 390), (844, 340), (667, 300), (768, 1024), (1280, 720)]


@contextlib.contextmanager
def chromium():
    """The one on PATH, or else that of `playwright install chromium`."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@contextlib.contextmanager
def quiet_page(browser, **options):
    """With a console that must stay clean."""
    page, noise = browser.new_page(**options), []
    page.set_default_timeout(120_000)
    for event in ("console", "pageerror", "dialog", "requestfailed"):
        page.on(event, lambda what: noise.append(what))
    with contextlib.closing(page):
        yield page
        assert not noise


@contextlib.contextmanager
def served(*arguments):
    command = [sys.executable, "-m", "rktbtl_jax", "play", "--port=0", "--no-browser", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=ROOT, text=True, **pipes) as game:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", game.stdout.readline())[0]
        finally:
            game.send_signal(signal.SIGINT)
        assert (without_progress(game.communicate(timeout=60)[1]), game.returncode) == ("", 0)


def touch(screen, kind, *fingers):
    """`screen` is a page's CDP session, and `kind` is Start, Move or End."""
    screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})


def cut_off(page, selector):
    """The texts of those elements whose content does not fit them."""
    fits = "e.scrollWidth <= e.clientWidth + 1 && e.scrollHeight <= e.clientHeight + 1"
    return page.locator(f"{selector} >> visible=true").evaluate_all(
        f"all => all.filter(e => !({fits})).map(e => e.textContent)"
    )


def canvas_of(page):
    url = page.locator("#arena").evaluate("canvas => canvas.toDataURL()")
    picture = Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))
    return np.array(picture.convert("RGB")).astype(int)


def boxes_of(page, selector):
    """[elements, 4]: the left, top, right and bottom of those that are shown."""
    boxes = page.locator(f"{selector} >> visible=true").evaluate_all(
        "all => all.map(each => each.getBoundingClientRect().toJSON())"
    )
    return np.array([[box[side] for side in ("left", "top", "right", "bottom")] for box in boxes])


class Firefox:
    """Playwright drives only its own build of Firefox, and this drives the one on PATH."""

    def __init__(self, socket):
        self._socket, self._ids, self.errors = socket, itertools.count(), []
        self._call("session.new", capabilities={})
        self._call("session.subscribe", events=["log.entryAdded"])
        self._tab = self._call("browsingContext.create", type="tab")["context"]

    @classmethod
    @contextlib.contextmanager
    def launched(cls, profile):
        program = shutil.which("firefox-esr") or "firefox"
        command = [program, "--headless", "--profile", profile, "--remote-debugging-port=0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                found = (re.search(r"ws://127\.0\.0\.1:\d+", line) for line in process.stderr)
                address = f"{next(filter(None, found))[0]}/session"
                with connect(address, proxy=None, max_size=None) as socket:
                    yield cls(socket)
            finally:
                process.terminate()

    def goto(self, url):
        self._call("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    def evaluate(self, expression):
        target = {"context": self._tab}
        found = self._call(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        assert found["type"] == "success", found
        return found["result"].get("value")

    def wait_until(self, expression):
        deadline = time.monotonic() + 120
        while not self.evaluate(f"Boolean({expression})"):
            assert time.monotonic() < deadline, expression
            time.sleep(0.05)

    def press(self, key):
        self._act("key", [{"type": kind, "value": key} for kind in ("keyDown", "keyUp")])

    def click(self, selector):
        element = f"document.querySelector({selector!r})"
        self.evaluate(f"{element}.scrollIntoView({{block: 'nearest'}})")
        box = json.loads(self.evaluate(f"JSON.stringify({element}.getBoundingClientRect())"))
        at = {"x": int(box["x"] + box["width"] / 2), "y": int(box["y"] + box["height"] / 2)}
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._act("pointer", [{"type": "pointerMove", **at}, *presses])

    def _act(self, kind, actions):
        sources = [{"type": kind, "id": kind, "actions": actions}]
        self._call("input.performActions", context=self._tab, actions=sources)

    def _call(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(120)))["type"] == "event":
            self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]
