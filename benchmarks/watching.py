"""`python -m benchmarks.watching [WORLD ...]`: how soon matches are drawn, and how steadily."""

import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from websockets.sync.client import connect

import rktbtl_jax as rk

_SECONDS, _LIVE_SECONDS = 20, 10
_SAFE = "--physics=gravity=0", "--physics=thrust=0.1"  # so that nobody crashes meanwhile
_LIVE = {
    "duel": ("champion", *_SAFE),
    "armed": ("marksman", *_SAFE),
    "armed-craft": ("gunner", "--arena=armed", "--craft=wasp", *_SAFE),
    "soccer": ("united",),
    "soccer-5": ("squad", "--physics=team_size=5"),
    "short-ticks": ("champion", "--physics=dt=0.002", *_SAFE),
}


def time_to_write(path: Path) -> float:
    """To play a match that lasts its whole time, and write it."""
    began = time.perf_counter()
    match = rk.watch("dodger", "dodger", params=rk.Params(time_limit=_SECONDS))
    match.save(path)
    assert round(match.seconds[-1]) == _SECONDS
    return time.perf_counter() - began


def live_play(*arguments: str) -> tuple[float, np.ndarray]:
    """Game seconds in a real one, and the real seconds between frames, as a page gets them."""
    command = [sys.executable, "-m", "rktbtl_jax", "play", "--port=0", "--no-browser", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as game:
        try:
            assert game.stdout
            (address,) = re.findall(r"http://(\S+)", game.stdout.readline())
            with connect(f"ws://{address}game", proxy=None) as page:
                page.send(json.dumps({"kind": "keys", "value": [1, 0]}))
                seen: list[tuple[float, float]] = []
                while not seen or seen[0][1] - seen[-1][1] < _LIVE_SECONDS:
                    view = json.loads(page.recv(120))["value"]
                    if view.get("phase") == "flying":
                        clock = float(view["readout"][0])
                        seen.append((time.perf_counter(), clock))
                    elif view.get("phase") == "over":  # a missile can still end it early
                        break
        finally:
            game.terminate()
    arrivals, clocks = np.transpose(seen)
    return -np.polyfit(arrivals - arrivals[0], clocks, 1)[0], np.diff(arrivals)


if __name__ == "__main__":
    rk.speed_up()
    with tempfile.TemporaryDirectory() as folder:
        time_to_write(Path(folder, "compiles.replay"))
        for suffix in (".replay", ".html", ".gif", ".mp4"):
            seconds = time_to_write(path := Path(folder, f"match{suffix}"))
            print(
                f"{suffix}: {seconds:.2f} s, {_SECONDS / seconds:.1f} times as fast as the match, "
                f"{path.stat().st_size / 1000:,.0f} kB"
            )
    for name in sys.argv[1:] or _LIVE:
        pace, gaps = live_play(*_LIVE[name])
        low, high = np.percentile(1000 * gaps, [1, 99])
        print(f"play {name}: {pace:.3f} of real time; 98 % {low:.1f} to {high:.1f} ms apart")
