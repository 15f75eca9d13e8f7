"""The commands that a run suggests as it ends, ready to paste into the shell that started it."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

from rktbtl_jax.pilots.loading import BUNDLED, as_source
from training.settings import Settings


def quoted(argument: str) -> str:
    """cmd.exe knows only double quotes, which PowerShell takes too."""
    if sys.platform != "win32":
        return shlex.quote(argument)
    return argument if re.fullmatch(r"[\w.:/\\-]+", argument) else f'"{argument}"'


def next_steps(folder: Path, settings: Settings) -> list[str]:
    """How to judge, watch and fight the run in `folder`."""
    run, rktbtl = quoted(as_source(folder)), _rktbtl()
    # A pilot of the user's own might be of another world, and so would need more flags.
    opponent = settings.eval_opponent if settings.eval_opponent in BUNDLED else "lander"
    if os.path.exists(opponent):  # so its name is taken, perhaps by this very run
        opponent = next(name for name in ("hunter", *BUNDLED) if not os.path.exists(name))
    pilots = run if settings.solo else f"{run} {opponent}"
    return [
        f"Judge it:  {rktbtl} {'solo' if settings.solo else 'duel'} {pilots}",
        f"Watch it:  {rktbtl} watch {pilots} --out {quoted(str(folder / 'match.html'))}",
        f"Fight it:  {rktbtl} play {run}",
    ]


def _rktbtl() -> str:
    # uv's environment is not the shell's, and an isolated one is gone once the run ends.
    if "UV_RUN_RECURSION_DEPTH" in os.environ:
        is_a_clone = Path("training").resolve() == Path(__file__).resolve().parent
        options = '--isolated --with-editable ".[play]" ' if is_a_clone else ""
        return f"uv run {options}rktbtl"
    found = shutil.which("rktbtl")
    if found and Path(found).parent == Path(sysconfig.get_path("scripts")):
        return "rktbtl"
    return f"{quoted(sys.executable)} -m rktbtl_jax"
