"""What a run records of its beginning, so that it goes on only as the same run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rktbtl_jax.pilots.policy_file import stored_rules
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.files import entry
from rktbtl_jax.util.run_files import POLICY_FILE
from rktbtl_jax.version import __version__
from rktbtl_jax.worlds.settings_file import ALGORITHM, INPUT_DIGESTS, RELEASE, RULES
from training.config.inputs import copy_of, digests_of
from training.config.settings import Schema, Settings


def record_of(settings: Settings) -> dict[str, Any]:
    """Return the entries that a run's settings file holds beside the settings."""
    return {
        RELEASE: __version__,
        RULES: settings.params.rules,
        ALGORITHM: settings.algorithm.__name__,
        INPUT_DIGESTS: digests_of(settings),
    }


def check_algorithm(folder: Path, stored: Mapping[str, Any], schema: Schema) -> None:
    """Refuse a run that another algorithm began. Up to 0.16.0, all were PPO's."""
    if (then := stored.get(ALGORITHM, "PPO")) != (now := schema.algorithm.__name__):
        raise InputError(
            f"the run in {folder} is of the algorithm {then!r:.80}, and not of {now!r}: "
            "resume it with that one, or begin another run with --start-from"
        )


def check_unchanged(folder: Path, stored: Mapping[str, Any], settings: Settings) -> None:
    """Refuse a run whose rules or input policies are not those that its file has `stored`."""
    # Up to 0.13.0, only the policy of a run, or of a sweep's first run, recorded the rules.
    policies = (stored_rules(folder / home / POLICY_FILE) for home in ("", "0"))
    now = settings.params.rules
    if (then := stored.get(RULES) or next(filter(None, policies), now)) != now:
        raise InputError(
            f"the run in {folder} began under the rules {then!r}, which have since become "
            f"{now!r}: restore them, or begin another run with --start-from"
        )
    recorded = entry(stored, INPUT_DIGESTS, dict) if INPUT_DIGESTS in stored else {}
    for place, digest in digests_of(settings).items():
        if recorded.get(place, digest) != digest:
            raise InputError(
                f"the run in {folder} began with another policy as its {place}: "
                f"put that one back as {folder / copy_of(place)}"
            )
