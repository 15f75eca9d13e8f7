"""Additions to PPO. Each is a mixin with its own settings, and does nothing while it is off."""

from training.algorithm import Algorithm
from training.variants.central_critic import CentralCritic
from training.variants.filtering import AdvantageFiltering
from training.variants.magnet import Magnet
from training.variants.teacher import Imitation


def with_variants(ppo: type[Algorithm]) -> type[Algorithm]:
    """Return `PPO`, or a changed copy of it, with all the variants mixed in."""
    mixins = AdvantageFiltering, Imitation, Magnet, CentralCritic
    return type(ppo.__name__, (*mixins, ppo), {"__doc__": ppo.__doc__})
