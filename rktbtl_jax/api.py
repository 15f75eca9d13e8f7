"""All that `import rktbtl_jax as rk` gives."""

from rktbtl_jax import rewards
from rktbtl_jax.benchmarking.scoring import Benchmark, bench
from rktbtl_jax.benchmarking.suite import SUITES
from rktbtl_jax.checking.conformance import check_game
from rktbtl_jax.core.aids import StartMix
from rktbtl_jax.core.branching import separately
from rktbtl_jax.core.buttons import Button, Control
from rktbtl_jax.core.canvas import Canvas
from rktbtl_jax.core.fields import OBSERVATION_LIMIT
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.look import Look
from rktbtl_jax.core.marks import Polygon
from rktbtl_jax.core.raster import Raster
from rktbtl_jax.core.record import count, number, switch
from rktbtl_jax.core.rules import Cause
from rktbtl_jax.core.state import GameState, Outcome
from rktbtl_jax.core.widgets import Choice, Event, Sign
from rktbtl_jax.exporting import export_policy
from rktbtl_jax.exporting.page.fight import Fight, play
from rktbtl_jax.games.duel.aiming import Shot, aim
from rktbtl_jax.games.duel.arena.scene import Kind
from rktbtl_jax.games.duel.control import MOVES, mirror_action, thrusters_for
from rktbtl_jax.games.duel.craft.abilities import abilities
from rktbtl_jax.games.duel.craft.catalogue import catalogue
from rktbtl_jax.games.duel.craft.design import Design, Module
from rktbtl_jax.games.duel.craft.intents import Intent
from rktbtl_jax.games.duel.craft.picture import load_design
from rktbtl_jax.games.duel.game import Params
from rktbtl_jax.games.duel.observation import (
    ARENA_FIELDS,
    COLLISION_FIELDS,
    COMBAT_FIELDS,
    CRAFT_FIELDS,
    GUNNERY_FIELDS,
    LAYOUT_FIELDS,
    MISSILE_FIELDS,
    OBSERVATION_FIELDS,
    RAMMING_FIELDS,
    ROUTE_FIELDS,
)
from rktbtl_jax.games.duel.params import RULES
from rktbtl_jax.games.duel.pilots.attitude import turn_to
from rktbtl_jax.games.duel.rocket import Action, Death, Rocket
from rktbtl_jax.games.duel.rocket_game import RocketGame, RocketState
from rktbtl_jax.games.duel.staging import knock_out
from rktbtl_jax.games.duel.start import place, reset_solo
from rktbtl_jax.games.duel.state import State
from rktbtl_jax.judging.duels import Duel, duel, judge
from rktbtl_jax.judging.partners import CrossPlay, cross_play
from rktbtl_jax.judging.payoff import Payoffs, payoffs
from rktbtl_jax.judging.tournaments import Tournament, tournament
from rktbtl_jax.league.league import League
from rktbtl_jax.league.state import LeagueState, Step
from rktbtl_jax.pilots.crew import Crew
from rktbtl_jax.pilots.loading import load_pilot
from rktbtl_jax.pilots.pilot import Pilot
from rktbtl_jax.pilots.pixels import pixels
from rktbtl_jax.pilots.policy import Policy
from rktbtl_jax.pilots.policy_file import save_policy
from rktbtl_jax.pilots.roster import stack_pilots
from rktbtl_jax.pilots.wrapping import wrap_numpy_policy, wrap_policy
from rktbtl_jax.runtime.process import speed_up
from rktbtl_jax.sim.datasets import Dataset
from rktbtl_jax.sim.env import Env, EnvState, Transition
from rktbtl_jax.sim.rollouts import Results, Score, rollout
from rktbtl_jax.sim.stepping import observation_fields, observe, reset, step
from rktbtl_jax.util.errors import InputError, PilotWarning
from rktbtl_jax.version import __version__
from rktbtl_jax.watching.replay import Replay, render, watch
from rktbtl_jax.worlds.registry import make

__all__ = [
    "ARENA_FIELDS",
    "COLLISION_FIELDS",
    "COMBAT_FIELDS",
    "CRAFT_FIELDS",
    "GUNNERY_FIELDS",
    "LAYOUT_FIELDS",
    "MISSILE_FIELDS",
    "MOVES",
    "OBSERVATION_FIELDS",
    "OBSERVATION_LIMIT",
    "RAMMING_FIELDS",
    "ROUTE_FIELDS",
    "RULES",
    "SUITES",
    "Action",
    "Benchmark",
    "Button",
    "Canvas",
    "Cause",
    "Choice",
    "Control",
    "Crew",
    "CrossPlay",
    "Dataset",
    "Death",
    "Design",
    "Duel",
    "Env",
    "EnvState",
    "Event",
    "Fight",
    "Game",
    "GameState",
    "InputError",
    "Intent",
    "Kind",
    "League",
    "LeagueState",
    "Look",
    "Module",
    "Outcome",
    "Params",
    "Payoffs",
    "Pilot",
    "PilotWarning",
    "Policy",
    "Polygon",
    "Raster",
    "Replay",
    "Results",
    "Rocket",
    "RocketGame",
    "RocketState",
    "Score",
    "Shot",
    "Sign",
    "StartMix",
    "State",
    "Step",
    "Tournament",
    "Transition",
    "__version__",
    "abilities",
    "aim",
    "bench",
    "catalogue",
    "check_game",
    "count",
    "cross_play",
    "duel",
    "export_policy",
    "judge",
    "knock_out",
    "load_design",
    "load_pilot",
    "make",
    "mirror_action",
    "number",
    "observation_fields",
    "observe",
    "payoffs",
    "pixels",
    "place",
    "play",
    "render",
    "reset",
    "reset_solo",
    "rewards",
    "rollout",
    "save_policy",
    "separately",
    "speed_up",
    "stack_pilots",
    "step",
    "switch",
    "thrusters_for",
    "tournament",
    "turn_to",
    "watch",
    "wrap_numpy_policy",
    "wrap_policy",
]
