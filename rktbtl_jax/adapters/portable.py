"""A `LiveTask` that can be copied, pickled and forked, as other environments are."""

import copy
import functools
import os
from collections.abc import Callable
from typing import Any, Self, cast

import cloudpickle

from rktbtl_jax.adapters.live_task import LiveTask
from rktbtl_jax.adapters.task import Task
from rktbtl_jax.adapters.worker import Worker
from rktbtl_jax.runtime.forks import is_forked

_Maker = Callable[[], Task] | bytes  # pickled, until a process that can run JAX needs it


def portable(make_task: Callable[..., Task], *arguments: Any, **options: Any) -> LiveTask:
    return cast(LiveTask, _Portable(functools.partial(make_task, *arguments, **options)))


class _Portable:
    """Hands each call on to a `LiveTask`, which it makes anew wherever it finds itself.

    JAX hangs in a forked process, so there the task runs in a fresh one.
    """

    def __init__(self, maker: _Maker, episodes: Any = None) -> None:
        self._maker, self._episodes = maker, episodes
        self._live: Any = None
        self._made_in = 0

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if self._made_in != os.getpid():
            make = Worker if is_forked() else lambda function, *given: function(*given)
            self._live, self._made_in = make(_live_task, self._maker, self._now()), os.getpid()
        return getattr(self._live, name)

    def close(self) -> None:
        if isinstance(self._live, Worker) and self._made_in == os.getpid():
            self._episodes = self._now()
            self._live.stop()
            self._live, self._made_in = None, 0

    def __reduce__(self) -> tuple[Any, ...]:
        maker = self._maker if isinstance(self._maker, bytes) else cloudpickle.dumps(self._maker)
        return _Portable, (maker, self._now())

    def __deepcopy__(self, _: Any) -> Self:
        twin = type(self)(self._maker, self._now())
        if isinstance(self._live, LiveTask):
            # Its arrays never change in place, and the opponent's file may have done so.
            twin._live, twin._made_in = copy.copy(self._live), self._made_in
        return twin

    def _now(self) -> Any:
        is_anothers_worker = isinstance(self._live, Worker) and self._made_in != os.getpid()
        return self._episodes if self._live is None or is_anothers_worker else self._live.episodes()


def _live_task(maker: _Maker, episodes: Any) -> LiveTask:
    return LiveTask((cloudpickle.loads(maker) if isinstance(maker, bytes) else maker)(), episodes)
