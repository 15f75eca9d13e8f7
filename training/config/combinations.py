"""Settings that are each valid, but cannot go together. A message names both."""

import flax.linen as nn
import numpy as np

from rktbtl_jax.errors import InputError
from rktbtl_jax.pilots.network import MAX_LAYERS
from rktbtl_jax.rollouts import MAX_SEED
from training.config.settings import MAX_BATCH, MAX_RUNS, Settings

_MAX_PIXEL_BYTES = 8 << 30  # of the pictures in one update
# Drawn at random. A game's check reads a few numbers, and all their combinations then come up.
_CORNERS = 512


def check_together(settings: Settings, network: nn.Module | None) -> None:
    for each in (settings, *settings.other_worlds):
        _check_the_policy(each, network)
        _check_the_sizes(each)
    if settings.worlds:
        _check_the_worlds(settings)
    if settings.is_sweep and settings.exploiters:
        raise InputError("the runs of a sweep cannot train exploiters")
    if both := sorted(settings.vary.keys() & settings.randomise.keys()):
        raise InputError(f"{both[0]} is randomised, so to vary it would change nothing")


def check_extremes(settings: Settings) -> None:
    """Every world that `randomise` and `vary` can give must be one that `physics` would take."""
    for each in (settings, *settings.other_worlds):
        ranges = {**settings.randomise, **(settings.vary if each is settings else {})}
        rng, specs = np.random.default_rng(0), each.physics.all_specs()
        corners = {
            name: rng.choice([min(values), max(values)], _CORNERS)
            for name, values in ranges.items()
            if name in specs
        }
        try:
            if corners:
                each.physics.replace(**corners)
        except InputError as error:
            raise InputError(f"with the values given for {', '.join(corners)}: {error}") from None


def _check_the_policy(settings: Settings, network: nn.Module | None) -> None:
    game = settings.physics
    settings.view.checked(settings.fields).check_suits(game)
    if settings.action_space.is_continuous != game.has_throttle:
        source = "the policy of start_from has" if settings.start_from else "this run has"
        raise InputError(
            f"throttle trains a continuous policy, and {source} the control {settings.control}"
        )
    if settings.memory and network is not None:
        raise InputError(
            "memory and network cannot go together: give your own network an init_memory instead"
        )
    if settings.central_critic and settings.largest_team == 1:
        teams = "team_size is 1" if "team_size" in game.specs else f"the game {game.name} has none"
        raise InputError(f"central_critic needs a team of several seats, and {teams}")
    if settings.central_critic and settings.pixels:
        raise InputError("central_critic and pixels cannot go together: the critic reads fields")


def _check_the_worlds(settings: Settings) -> None:
    games = [each.physics for each in (settings, *settings.other_worlds)]

    def sizes(control: str) -> set[int]:
        return {game.control(control).choices for game in games}

    if len(found := sizes(settings.control)) > 1:
        fitting = [name for name in settings.physics.controls if len(sizes(name)) == 1]
        raise InputError(
            f"the control {settings.control} has from {min(found)} to {max(found)} choices in "
            f"these worlds: set control to one of {', '.join(fitting) or 'the same size in all'}"
        )
    if settings.central_critic:
        raise InputError("central_critic and worlds cannot go together: its inputs are one team's")


def _check_the_sizes(settings: Settings) -> None:
    if not 1 <= len(settings.hidden) <= MAX_LAYERS:
        raise InputError(f"hidden must list 1 to {MAX_LAYERS} widths, not {len(settings.hidden)}")
    if settings.minibatches > settings.matches:
        raise InputError(
            f"minibatches ({settings.minibatches}) must not exceed matches ({settings.matches})"
        )
    if settings.runs > MAX_RUNS:
        raise InputError(f"a sweep holds at most {MAX_RUNS:,} runs, not {settings.runs:,}")
    seats, most, reason = len(settings.physics.teams), MAX_BATCH, ""
    if settings.pixels:
        most = min(most, _MAX_PIXEL_BYTES // settings.observation.size)
        reason = f" with pixels = {settings.pixels}"
    if seats * settings.runs * settings.matches * settings.horizon > most:
        runs = ", over all runs," * settings.is_sweep
        raise InputError(f"matches times horizon{runs} must not exceed {most // seats:,}{reason}")
    if settings.seed + settings.seeds - 1 > MAX_SEED:
        raise InputError(f"the last of the seeds must not exceed {MAX_SEED:,}")
