"""RKT.BTL, a duel between two rockets, as a batch simulator in JAX."""

from rktbtl_jax import rewards
from rktbtl_jax.env import Env, EnvState, Transition
from rktbtl_jax.errors import InputError
from rktbtl_jax.game.arena.scene import Kind
from rktbtl_jax.game.control import MOVES, mirror_action, thrusters_for
from rktbtl_jax.game.craft.abilities import abilities
from rktbtl_jax.game.craft.catalogue import catalogue
from rktbtl_jax.game.craft.design import Design, Module
from rktbtl_jax.game.craft.intents import Intent
from rktbtl_jax.game.craft.picture import load_design
from rktbtl_jax.game.craft.staging import knock_out
from rktbtl_jax.game.observation import (
    ARENA_FIELDS,
    COLLISION_FIELDS,
    COMBAT_FIELDS,
    CRAFT_FIELDS,
    LAYOUT_FIELDS,
    OBSERVATION_FIELDS,
    OBSERVATION_LIMIT,
    observation_fields,
    observe,
)
from rktbtl_jax.game.params import RULES, Params
from rktbtl_jax.game.start import place, reset, reset_solo
from rktbtl_jax.game.state import Action, Death, Outcome, Rocket, State
from rktbtl_jax.game.step import step
from rktbtl_jax.judging.duels import Duel, duel, judge
from rktbtl_jax.judging.payoff import Payoffs, payoffs
from rktbtl_jax.judging.tournaments import Tournament, tournament
from rktbtl_jax.pilots.attitude import turn_to
from rktbtl_jax.pilots.loading import load_pilot
from rktbtl_jax.pilots.pilot import Pilot
from rktbtl_jax.pilots.policy import Policy
from rktbtl_jax.pilots.policy_file import save_policy
from rktbtl_jax.pilots.roster import stack_pilots
from rktbtl_jax.pilots.wrapping import wrap_numpy_policy, wrap_policy
from rktbtl_jax.rollouts import Results, Score, rollout
from rktbtl_jax.speed.process import speed_up
from rktbtl_jax.version import __version__
from rktbtl_jax.watching.replay import Replay, render, watch

__all__ = [
    "ARENA_FIELDS",
    "COLLISION_FIELDS",
    "COMBAT_FIELDS",
    "CRAFT_FIELDS",
    "LAYOUT_FIELDS",
    "MOVES",
    "OBSERVATION_FIELDS",
    "OBSERVATION_LIMIT",
    "RULES",
    "Action",
    "Death",
    "Design",
    "Duel",
    "Env",
    "EnvState",
    "InputError",
    "Intent",
    "Kind",
    "Module",
    "Outcome",
    "Params",
    "Payoffs",
    "Pilot",
    "Policy",
    "Replay",
    "Results",
    "Rocket",
    "Score",
    "State",
    "Tournament",
    "Transition",
    "__version__",
    "abilities",
    "catalogue",
    "duel",
    "judge",
    "knock_out",
    "load_design",
    "load_pilot",
    "mirror_action",
    "observation_fields",
    "observe",
    "payoffs",
    "place",
    "render",
    "reset",
    "reset_solo",
    "rewards",
    "rollout",
    "save_policy",
    "speed_up",
    "stack_pilots",
    "step",
    "thrusters_for",
    "tournament",
    "turn_to",
    "watch",
    "wrap_numpy_policy",
    "wrap_policy",
]
