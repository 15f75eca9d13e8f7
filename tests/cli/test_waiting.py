"""What a command does before its first result."""

import os
import re
import signal
import subprocess
import sys
import threading

import jax
import numpy as np
import pytest

from rktbtl_jax.speed.compiling import (
    Effort,
    big_program,
    compiling_ahead,
    is_short_job,
    with_effort,
)
from tests.helpers import POSIX_ONLY, ROOT

_WITHOUT_JAX = "import sys; sys.modules['jax'] = None; from rktbtl_jax.cli import main; main()"


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True)


def test_the_help_needs_no_jax():
    done = python("-c", _WITHOUT_JAX, "--help")
    assert done.returncode == 0, done.stderr
    assert re.search("tournament +Play every pilot", done.stdout)


def test_the_names_load_on_first_use():
    script = """
import sys, rktbtl_jax as rk
assert "jax" not in sys.modules and not hasattr(rk, "nothing") and "rollout" in dir(rk)
from rktbtl_jax import *
from rktbtl_jax import plots
print(Params().rules, rewards.__name__, rk.rewards.__name__, plots.__name__)
"""
    said = python("-c", script).stdout.split()
    assert said == ["duel-v1", "rktbtl_jax.rewards", "rktbtl_jax.rewards", "rktbtl_jax.plots"]


def test_a_program_is_traced_anew_for_each_effort():
    program = big_program("a test")(lambda x: x + is_short_job())
    with with_effort(Effort.NONE):
        assert program(1) == jax.jit(program)(1) == 1 + (jax.default_backend() == "cpu")
    assert program(1) == 1


def test_compiling_ahead_runs_nothing_and_saves_the_next_call_its_wait(compilations):
    calls, tracers = [], []

    @big_program("a test")
    def program(x):
        tracers.append(threading.current_thread())
        return 2 * x

    with compiling_ahead([lambda: 1 / 0, lambda: calls.append(program(np.float32(1)))]):
        pass
    assert (calls, len(compilations)) == ([], 1)
    assert float(program(np.float32(3))) == 6
    assert len(compilations) == len(tracers) == 1
    assert tracers[0] is not threading.current_thread()


@pytest.mark.slow
@POSIX_ONLY
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("trains", [False, True])
def test_a_command_says_that_it_compiles_and_a_signal_ends_it_there(number, trains, tmp_path):
    module = (
        ["training.ppo", f"--out={tmp_path}/run"] if trains else ["rktbtl_jax", "solo", "lander"]
    )
    variables = {"JAX_COMPILATION_CACHE_DIR": str(tmp_path / "cache"), "TERM": "xterm"}
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", *module, "--arena=wild"]
    with subprocess.Popen(
        command, cwd=ROOT, env=os.environ | variables, stdout=terminal, stderr=terminal
    ) as process:
        os.close(terminal)
        said = b""
        while not re.search(rb"Compiling the [a-z ]+\.\.\. \d+ s", said):
            said += os.read(screen, 1 << 16)
        process.send_signal(number)
        with pytest.raises(OSError, match="Input/output"):  # noqa: PT012, as the terminal closes
            while True:
                said += os.read(screen, 1 << 16)
    os.close(screen)
    assert process.returncode in {128 + number, -number}
    assert b"Traceback" not in said
    assert not list(tmp_path.glob("cache/jit_[pl][le]a*")), "it finished play_padded or learn"
    assert (b"To go on, give --resume" in said) == (tmp_path / "run" / "settings.toml").exists()
    assert (b"Stopped" in said) == trains
