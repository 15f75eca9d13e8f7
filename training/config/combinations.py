"""Settings that are each valid, but cannot go together. A message names both."""

import flax.linen as nn

from rktbtl_jax.benchmarking.suite import load_suite
from rktbtl_jax.core.batch import MAX_SEED
from rktbtl_jax.league.resolving import check_worlds
from rktbtl_jax.pilots.network import MAX_LAYERS, OPTIONS
from rktbtl_jax.util.errors import InputError
from training.config.settings import MAX_BATCH, MAX_RUNS, Settings

_MAX_PIXEL_BYTES = 8 << 30  # of the pictures in one update


def check_together(settings: Settings, network: nn.Module | None) -> None:
    check_worlds(settings.all_worlds)
    for each in settings.all_worlds:
        _check_the_policy(each, network)
        _check_the_sizes(each)
    if settings.exploiters and (settings.seeds > 1 or settings.vary_at_once):
        raise InputError("the runs of a sweep cannot train exploiters")
    if both := sorted(settings.vary.keys() & settings.schedule.keys()):
        raise InputError(f"{both[0]} follows a schedule, so to vary it would change nothing")
    if settings.suite:
        _check_the_suite(settings)
    if both := sorted(settings.vary.keys() & settings.randomise.keys()):
        raise InputError(f"{both[0]} is randomised, so to vary it would change nothing")


def _check_the_suite(settings: Settings) -> None:
    params, of_the_suite = settings.params, load_suite(settings.suite).params
    if params.name != of_the_suite.name or params.has_throttle:
        throttle = " with a throttle" * params.has_throttle
        raise InputError(
            f"the suite {settings.suite} is for the game {of_the_suite.name}, "
            f"and this run is of {params.name}{throttle}"
        )


def _check_the_policy(settings: Settings, network: nn.Module | None) -> None:
    if settings.action_space.is_continuous != settings.params.has_throttle:
        source = "the policy of start_from has" if settings.start_from else "this run has"
        raise InputError(
            f"throttle trains a continuous policy, and {source} the control {settings.control}"
        )
    if settings.memory and network is not None:
        raise InputError(
            "memory and network cannot go together: give your own network an init_memory instead"
        )
    if network is not None and (used := [name for name in OPTIONS if getattr(settings, name)]):
        raise InputError(f"{used[0]} is for the usual network, and not for your own")


def _check_the_sizes(settings: Settings) -> None:
    if not 1 <= len(settings.hidden) <= MAX_LAYERS:
        raise InputError(f"hidden must list 1 to {MAX_LAYERS} widths, not {len(settings.hidden)}")
    if settings.runs > MAX_RUNS:
        raise InputError(f"a sweep holds at most {MAX_RUNS:,} runs, not {settings.runs:,}")
    seats, most, reason = len(settings.params.teams), MAX_BATCH, ""
    if settings.pixels:
        most = min(most, _MAX_PIXEL_BYTES // settings.observation.size)
        reason = f" with pixels = {settings.pixels}"
    if seats * settings.runs_at_once * settings.matches * settings.horizon > most:
        runs = ", over all runs," * settings.is_sweep
        raise InputError(f"matches times horizon{runs} must not exceed {most // seats:,}{reason}")
    if settings.seed + settings.seeds - 1 > MAX_SEED:
        raise InputError(f"the last of the seeds must not exceed {MAX_SEED:,}")
