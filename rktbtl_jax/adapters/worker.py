"""An object that lives in a fresh Python process, and is called through that process's pipes."""

import contextlib
import functools
import os
import pickle
import signal
import subprocess
import sys
import weakref
from collections.abc import Callable
from typing import Any, BinaryIO

import cloudpickle
import jax
import numpy as np


class Worker:
    """Stands for `make(*arguments)`. `multiprocessing` would refuse a vector's daemons a child."""

    def __init__(self, make: Callable[..., Any], *arguments: Any) -> None:
        environment = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", **os.environ}
        self._process: Any = subprocess.Popen(
            [sys.executable, "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        self.stop = weakref.finalize(self, _stop, self._process, os.getpid())
        self._call(make, *arguments)

    def __getattr__(self, name: str) -> Any:
        return functools.partial(self._call, name)

    def _call(self, what: Any, *arguments: Any) -> Any:
        try:
            _send(self._process.stdin, (what, arguments))
            result = pickle.load(self._process.stdout)
        except (EOFError, BrokenPipeError):
            raise RuntimeError("the process that plays this environment has ended") from None
        if isinstance(result, Exception):
            raise result
        return result


def serve() -> None:
    """The first request makes the object, and each later one names a method of it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # it ends with its caller, whose pipe then closes
    replies, held = os.fdopen(os.dup(sys.stdout.fileno()), "wb"), None
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that a pilot may print
    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            what, arguments = pickle.load(sys.stdin.buffer)
            try:
                if callable(what):
                    held, result = what(*arguments), None
                else:
                    result = jax.tree.map(_on_host, getattr(held, what)(*arguments))
            except Exception as error:
                result = error
            _send(replies, result)


def _on_host(leaf: Any) -> Any:
    return np.asarray(leaf) if isinstance(leaf, jax.Array) else leaf


def _send(pipe: BinaryIO, value: Any) -> None:
    pipe.write(cloudpickle.dumps(value))
    pipe.flush()


def _stop(process: Any, owner: int) -> None:
    if os.getpid() == owner:
        process.kill()
        process.communicate()
