"""While JAX compiles for a command: saying so, and still obeying Ctrl-C and SIGTERM.

Python handles a signal only once XLA has returned, so a thread of its own does both.
"""

import contextlib
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
from rich.console import Console
from rich.control import Control
from rich.segment import ControlType

from rktbtl_jax.speed.compiling import TITLES

_VERBS = {
    "/jax/core/compile/jaxpr_trace_duration": "Tracing",
    "/jax/core/compile/jaxpr_to_mlir_module_duration": "Lowering",
    "/jax/core/compile/backend_compile_duration": "Compiling",
}
_POLL_SECONDS = 0.1
_NOTICEABLE = 0.4  # seconds; a shorter stage is neither shown nor cut short
_SECONDS_BETWEEN_LINES = 10  # anywhere but on a terminal
_STOPS = signal.SIGINT, signal.SIGTERM


class _Stage(NamedTuple):
    words: str
    began: float


class Watcher:
    def __init__(self) -> None:
        self.last_words: Callable[[], str] = str  # for a command that is stopped while it compiles
        self._stages: dict[int, list[_Stage]] = {}  # by thread, with the outermost first
        self._screen = Console(file=sys.stderr, markup=False, highlight=False)
        self._lock, self._is_shown = threading.Lock(), False

    def began(self, event: str, *_: Any, **details: Any) -> None:
        if event in _VERBS:
            name = details.get("fun_name", "").removeprefix("jit(").removesuffix(")")
            title = TITLES.get(name, "the game")
            stage = _Stage(f"{_VERBS[event]} {title}", time.monotonic())
            self._stages.setdefault(threading.get_ident(), []).append(stage)

    def ended(self, event: str, *_: Any, **__: Any) -> None:
        if event in _VERBS and (own := self._stages.get(threading.get_ident())):
            own.pop()
            if isinstance(sys.exception(), KeyboardInterrupt) and _VERBS[event] == "Compiling":
                # JAX has stopped waiting, but XLA works on, and would crash as Python exits.
                self._exit(signal.SIGINT)
            if not own:
                with self._lock:
                    self._erase()

    def watch(self, signals: socket.socket) -> None:
        """Show what is compiling, and obey signals, until the other end of `signals` is closed."""
        stop, waiting_since, lines = 0, time.monotonic(), 0
        signals.settimeout(_POLL_SECONDS)
        while True:
            with contextlib.suppress(TimeoutError):
                if not (received := signals.recv(1)):
                    return
                stop = received[0] if received[0] in _STOPS else stop
            with self._lock:
                now, stage = time.monotonic(), self._present_stage()
                if stage is None:
                    waiting_since, lines = now, 0
                elif stop and now - stage.began > _NOTICEABLE:
                    self._exit(stop)
                elif (waited := now - waiting_since) > _NOTICEABLE:
                    words = f"{stage.words}... {waited:.0f} s"
                    if self._screen.is_interactive:
                        self._erase()
                        self._screen.print(words, end="", no_wrap=True)
                        self._is_shown = True
                    elif waited // _SECONDS_BETWEEN_LINES > lines:
                        self._screen.print(words)
                        lines += 1

    def _present_stage(self) -> _Stage | None:
        outermost = [stage for stages in list(self._stages.values()) for stage in stages[:1]]
        return min(outermost, key=lambda stage: stage.began, default=None)

    def _erase(self) -> None:
        if self._is_shown:
            self._screen.control(
                Control(ControlType.CARRIAGE_RETURN, (ControlType.ERASE_IN_LINE, 2))
            )
            self._is_shown = False

    def _exit(self, number: int) -> None:
        """End the process at once. Files are written atomically, so none is left half done."""
        try:
            self._erase()
            self._screen.show_cursor()
            if words := self.last_words():
                self._screen.print(words, soft_wrap=True)
            sys.stdout.flush()
        finally:
            os._exit(128 + number)


@contextlib.contextmanager
def watching_the_compiler() -> Iterator[Watcher]:
    watcher = Watcher()
    with contextlib.ExitStack() as stack:
        signals, alarm = map(stack.enter_context, socket.socketpair())
        alarm.setblocking(False)
        thread = threading.Thread(target=watcher.watch, args=[signals], daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(alarm.close)
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(alarm.fileno()))
        jax.monitoring.register_scalar_listener(watcher.began)
        stack.callback(jax.monitoring.unregister_scalar_listener, watcher.began)
        jax.monitoring.register_event_duration_secs_listener(watcher.ended)
        stack.callback(jax.monitoring.unregister_event_duration_listener, watcher.ended)
        yield watcher
