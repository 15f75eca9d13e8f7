"""Putting off Ctrl-C and SIGTERM until a checkpoint is written."""

import signal
import threading
from typing import Any, Self


class Terminated(SystemExit):
    """What `KeyboardInterrupt` is for Ctrl-C, for SIGTERM."""


class Interrupts:
    """Notes the first signal in `received`. A second one is dealt with as it was before."""

    def __init__(self, enabled: bool) -> None:
        self.received = 0
        self._enabled = enabled and threading.current_thread() is threading.main_thread()
        self._before: dict[int, Any] = {}

    def __enter__(self) -> Self:
        for number in [signal.SIGINT, signal.SIGTERM] * self._enabled:
            if signal.getsignal(number) not in {signal.SIG_IGN, None}:
                self._before[number] = signal.signal(number, self._note)
        return self

    def __exit__(self, *_: object) -> None:
        while self._before:
            signal.signal(*self._before.popitem())

    def _note(self, number: int, _: object) -> None:
        self.received = number
        self.__exit__()


def stop_for(number: int) -> BaseException:
    return KeyboardInterrupt() if number == signal.SIGINT else Terminated(128 + number)
