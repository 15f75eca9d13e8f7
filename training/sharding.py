"""How a run's matches are shared out over devices, so that their number changes no result.

The devices take the matches in turn, so each has the same mix of opponents. An array with a row
for each match or agent is held as [rows on a device, devices].
"""

import jax
from jax.sharding import Mesh

from rktbtl_jax.league.league import League
from rktbtl_jax.runtime.devices import mesh_of
from rktbtl_jax.util.errors import InputError
from training.algorithm import Algorithm

_FEWEST_MATCHES = 64  # on a device; with fewer, it mostly waits for the others


def devices_worth_using(matches: int) -> int:
    """Return how many devices to give so many matches. Several hosts must use all of theirs."""
    most = jax.device_count() if jax.process_count() > 1 else max(matches // _FEWEST_MATCHES, 1)
    return min(jax.device_count(), most)


def mesh_for(league: League, algorithm: Algorithm) -> Mesh:
    """Return as many of the devices as can each take an equal share."""
    devices, groups, matches = (
        jax.devices(),
        algorithm.groups(league),
        league.worlds[0].lineup.matches,
    )
    if jax.process_count() == 1:
        devices = devices[: greatest_divisor(groups, devices_worth_using(matches))]
    elif not algorithm.shares_devices:
        raise InputError(f"{type(algorithm).__name__} runs on one device, and so on one host")
    if groups % len(devices):
        raise InputError(
            f"{matches:,} matches form {groups} equal groups, which {len(devices)} devices "
            f"cannot share: begin a run with round_to = {len(devices)}"
        )
    return mesh_of(devices)


def greatest_divisor(number: int, most: int) -> int:
    return max(divisor for divisor in range(1, most + 1) if number % divisor == 0)
