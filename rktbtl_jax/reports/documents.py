"""Results as JSON."""

import json
from collections.abc import Mapping
from typing import Any

from rktbtl_jax.benchmarking.best_responses import Attacker
from rktbtl_jax.benchmarking.playing import Row
from rktbtl_jax.benchmarking.scoring import Benchmark
from rktbtl_jax.benchmarking.suite import load_suite
from rktbtl_jax.core.game import Game
from rktbtl_jax.judging.duels import Duel, Side
from rktbtl_jax.judging.partners import CrossPlay
from rktbtl_jax.judging.shares import CONFIDENCE
from rktbtl_jax.judging.tournaments import Tournament, pairs_of
from rktbtl_jax.worlds.tables import named_tables

VERSION = 1


def duel_json(names: tuple[str, str], duel: Duel, seed: int, params: Game) -> str:
    return _document(_duel(names, duel), seed, params)


def tournament_json(result: Tournament, seed: int, params: Game) -> str:
    duels = [_duel(pair, result.duels[pair]) for pair in pairs_of(result)]
    return _document({"ratings": result.ratings, "duels": duels}, seed, params)


def cross_play_json(result: CrossPlay, seed: int, params: Game) -> str:
    matrices = {name: getattr(result, name).tolist() for name in ("wins", "mean_return")}
    return _document(result._asdict() | matrices, seed, params)


def benchmark_json(result: Benchmark) -> str:
    suite = load_suite(result.suite)
    content = {
        "suite": result.suite,
        "digest": result.digest,
        "score": result.score._asdict(),
        "matches": suite.matches,
        "opponents": [
            {"name": name, "digest": suite.ladder[name], **_shares(row)}
            for name, row in result.opponents.items()
        ],
        "runs": [{"name": name, "score": score._asdict()} for name, score in result.runs],
        "trained_against": result.trained_against,
        "is_training_known": result.is_training_known,
        "diverged": result.diverged,
        "best_responses": {
            name: {"steps": suite.best_response["steps"], **_shares(row)}
            for name, row in result.best_responses.items()
        },
        "attackers": list(map(_attacker, result.attackers)),
        "versions": result.versions,
    }
    return _document(content, suite.seed, suite.params)


def _document(content: Mapping[str, Any], seed: int, params: Game) -> str:
    about = {"version": VERSION, "rules": params.rules, "seed": seed, "confidence": CONFIDENCE}
    return json.dumps({**about, **content, **named_tables(params)}, indent=1)


def _duel(names: tuple[str, str], duel: Duel) -> dict[str, Any]:
    return {
        "matches": duel.matches,
        **_shares(duel),
        "reward": duel.reward,
        "out_of_time": duel.out_of_time,
        "pilot": _side(names[0], duel.pilot),
        "opponent": _side(names[1], duel.opponent),
    }


def _attacker(attacker: Attacker) -> dict[str, Any]:
    return {
        "target": attacker.target,
        "kind": attacker.kind,
        "seed": attacker.seed,
        **_shares(attacker.shares),
        "steps_to_half": attacker.steps_to_half,
        "curve": [{"steps": steps, "wins": wins} for steps, wins in attacker.curve.items()],
    }


def _shares(result: Duel | Row) -> dict[str, Any]:
    return {name: getattr(result, name)._asdict() for name in Row._fields}


def _side(name: str, side: Side) -> dict[str, Any]:
    seconds = side.seconds_to_win and side.seconds_to_win._asdict()
    tallies = {"tallies": side.tallies} if side.tallies else {}
    roles = {
        role: {"wins": wins._asdict(), "mean_return": side.returns_by_role[role]}
        for role, wins in side.wins_by_role.items()
    }
    return {
        "name": name,
        "mean_return": side.mean_return if side.teams else None,
        "teams": side.teams,
        "wins_by_team": [share._asdict() for share in side.wins_by_team],
        "deaths": side.deaths,
        "seconds_to_win": seconds,
        "diverged": side.diverged,
        **tallies,
        **({"roles": roles} if roles else {}),
    }
