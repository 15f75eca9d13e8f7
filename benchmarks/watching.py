"""`python -m benchmarks.watching`: how soon a match can be watched, and how steadily played."""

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

_SECONDS, _LIVE_TICKS = 20, 600


def time_to_write(path: Path) -> float:
    """To play a match that lasts its whole time, and write it."""
    began = time.perf_counter()
    match = rk.watch("dodger", "dodger", params=rk.Params(time_limit=_SECONDS))
    match.save(path)
    assert round(match.seconds[-1]) == _SECONDS
    return time.perf_counter() - began


def gaps_between_frames() -> np.ndarray:
    """In seconds, as a page would get them, against `champion` and with nothing able to kill."""
    safe = "--physics=gravity=0", "--physics=fuel=0"
    command = [sys.executable, "-m", "rktbtl_jax", "play", "champion", "--port=0", "--no-browser"]
    with subprocess.Popen([*command, *safe], stdout=subprocess.PIPE, text=True) as game:
        try:
            assert game.stdout
            (address,) = re.findall(r"http://(\S+)", game.stdout.readline())
            with connect(f"ws://{address}game", proxy=None) as page:
                page.send(json.dumps({"kind": "keys", "value": [3, 0]}))
                arrivals: list[float] = []
                while len(arrivals) <= _LIVE_TICKS:
                    if json.loads(page.recv(60))["value"].get("phase") == "flying":
                        arrivals.append(time.perf_counter())
        finally:
            game.terminate()
    return np.diff(arrivals)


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
    gaps = 1000 * gaps_between_frames()
    low, high = np.percentile(gaps, [1, 99])
    print(f"play: {1000 / gaps.mean():.2f} ticks a second; 98 % {low:.1f} to {high:.1f} ms apart")
