"""What a run records of its beginning, so that it goes on only as the same run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rktbtl_jax.core.files import entry
from rktbtl_jax.errors import InputError
from rktbtl_jax.pilots.loading import POLICY_FILE
from rktbtl_jax.pilots.policy_file import stored_rules
from rktbtl_jax.settings_file import INPUT_DIGESTS, RELEASE, RULES
from rktbtl_jax.version import __version__
from training.config.inputs import copy_of, digests_of
from training.config.settings import Settings


def record_of(settings: Settings) -> dict[str, Any]:
    """The entries that a run's settings file holds beside the settings."""
    digests = digests_of(vars(settings))
    return {RELEASE: __version__, RULES: settings.physics.rules, INPUT_DIGESTS: digests}


def check_unchanged(folder: Path, stored: Mapping[str, Any], settings: Settings) -> None:
    """`stored` holds the entries of the run's settings file."""
    # Up to 0.13.0, only the policy of a run, or of a sweep's first run, recorded the rules.
    policies = (stored_rules(folder / home / POLICY_FILE) for home in ("", "0"))
    now = settings.physics.rules
    if (then := stored.get(RULES) or next(filter(None, policies), now)) != now:
        raise InputError(
            f"the run in {folder} began under the rules {then!r}, which have since become "
            f"{now!r}: restore them, or begin another run with --start-from"
        )
    recorded = entry(stored, INPUT_DIGESTS, dict) if INPUT_DIGESTS in stored else {}
    for place, digest in digests_of(vars(settings)).items():
        if recorded.get(place, digest) != digest:
            raise InputError(
                f"the run in {folder} began with another policy as its {place}: "
                f"put that one back as {folder / copy_of(place)}"
            )
