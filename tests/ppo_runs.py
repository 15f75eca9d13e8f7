"""The settings and the runs of `python -m training.ppo`, without running them."""

import functools

from training import ppo
from training.config import resolving
from training.running.run import Run

SCHEMA = ppo.trainer.schema
resolve_settings = functools.partial(resolving.resolve_settings, SCHEMA)
resumed_settings = functools.partial(resolving.resumed_settings, SCHEMA)


def run_of(**given):
    return Run(resolve_settings(None, {"preset": "smoke"} | given))
