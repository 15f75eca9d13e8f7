"""Results as text tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from rich.console import Group
from rich.table import Column, Table
from rich.text import Text

from rktbtl_jax.benchmarking.best_responses import Attacker, worst_of
from rktbtl_jax.benchmarking.scoring import Benchmark
from rktbtl_jax.benchmarking.suite import load_suite
from rktbtl_jax.judging.duels import Duel, Quartiles, Side
from rktbtl_jax.judging.partners import CrossPlay
from rktbtl_jax.judging.shares import CONFIDENCE, Share
from rktbtl_jax.judging.tournaments import Tournament, pairs_of


def duel_tables(names: tuple[str, str], duel: Duel) -> Group:
    sides = [pair for pair in zip(names, (duel.pilot, duel.opponent), strict=True) if pair[1].teams]
    tallies = [f"{name} a match" for name in duel.pilot.tallies]
    table = _table([""], ["wins", "mean return", "time to win, s", *tallies])
    for name, side in sides:
        figures = _share(side.wins), _return(side.mean_return), _time(side.seconds_to_win)
        table.add_row(Text(name), *figures, *_tallies([side]))
        for role, wins in side.wins_by_role.items():
            table.add_row(f"  as {role}", _share(wins), _return(side.returns_by_role[role]))
        if not side.wins_by_role and side.teams[1:]:
            for team, wins in zip(side.teams, side.wins_by_team, strict=True):
                table.add_row(f"  as team {team}", _share(wins))
    table.add_row("no winner", _share(duel.no_winner))
    table.add_row("  out of time", _percent(duel.out_of_time))
    for name, side in sides:
        if side.diverged:
            table.add_row(Text(f"{name} diverged"), _percent(side.diverged))
    return Group(table, "", *_deaths([(name, [side]) for name, side in sides]), _note(duel))


def partner_tables(result: CrossPlay) -> Group:
    """Return the matrices of cross-play, whose columns are numbered as their rows are."""
    parts: list[Any] = []
    for figure, title, shown in (
        ("mean_return", "mean return", _return),
        ("wins", "wins, %", _percent),
    ):
        table = _table([title], [str(number) for number in range(len(result.names))])
        for number, (name, row) in enumerate(
            zip(result.names, getattr(result, figure), strict=True)
        ):
            table.add_row(Text(f"{number} {name}"), *map(shown, row))
        own, others = shown(result.with_itself(figure)), shown(result.with_strangers(figure))
        parts += [table, f"With itself {own}, and with a stranger {others}.", ""]
    seating = "The row flies the team's first seat, and the column its others."
    return Group(*parts, Text(f"{seating} Returns are of the reward {result.reward}."))


def tournament_tables(result: Tournament) -> Group:
    names = list(result.ratings)
    duels = {a: [result.duels[a, b] for b in names if b != a] for a in names}
    tallies = [
        f"{name} {way}" for way in ("for", "against") for name in duels[names[0]][0].pilot.tallies
    ]
    standings = _table(
        ["pilot"], ["rating", "wins", "losses", "no winner", "mean return", *tallies]
    )
    for name, own in duels.items():
        means = np.mean([(d.wins.value, d.losses.value, d.no_winner.value) for d in own], axis=0)
        scored = _tallies([d.pilot for d in own]) + _tallies([d.opponent for d in own])
        figures = *map(_percent, means), _return(np.mean([d.mean_return for d in own]))
        standings.add_row(Text(name), f"{result.ratings[name]:.0f}", *figures, *scored)

    pairs = _table(
        ["pilot", "against"],
        ["wins", "losses", "no winner", "time to win, s", *tallies],
    )
    for a, b in pairs_of(result):
        duel = result.duels[a, b]
        shares = map(_share, (duel.wins, duel.losses, duel.no_winner))
        pairs.add_row(
            Text(a),
            Text(b),
            *shares,
            _time(duel.pilot.seconds_to_win),
            *_tallies([duel.pilot]),
            *_tallies([duel.opponent]),
        )
    deaths = _deaths([(name, [duel.pilot for duel in own]) for name, own in duels.items()])
    note = _note(duels[names[0]][0])
    return Group(standings, "", pairs, "", _wins_by_side(result), "", *deaths, note)


def _wins_by_side(result: Tournament) -> Table:
    def by_side(side: Side) -> Mapping[str, Share]:
        by_team = zip(side.teams, side.wins_by_team, strict=True)
        return side.wins_by_role or {f"team {team}": wins for team, wins in by_team}

    rows = {pair: by_side(result.duels[pair].pilot) for pair in pairs_of(result)}
    table = _table(["pilot", "against"], [f"wins as {name}" for name in next(iter(rows.values()))])
    for (a, b), shares in rows.items():
        table.add_row(Text(a), Text(b), *map(_share, shares.values()))
    return table


def benchmark_tables(result: Benchmark) -> Group:
    suite, runs, met = load_suite(result.suite), result.runs, result.trained_against
    who = runs[0][0] if len(runs) == 1 else f"The mean of {len(runs)} runs"
    low, high = map(_percent, result.score[1:])
    heading = (
        f"{who} scores {_percent(result.score.value)} on {result.suite} "
        f"({CONFIDENCE:.0%} interval {low} to {high}{', over seeds' * (len(runs) > 1)})"
    )
    ladder = _table(["against"], ["wins", "losses", "no winner"])
    for name, row in result.opponents.items():
        ladder.add_row(name + " *" * (name in met), *map(_share, row))
    by_run = _table(["run"], ["score"])
    for name, score in runs:
        by_run.add_row(Text(name), _share(score))

    tables = [ladder, *[by_run] * (len(runs) > 1), *_attacks(result)]
    notes = [f"The score is the percent won of {suite.matches:,} matches against each opponent."]
    if result.diverged:
        notes.append(f"It diverged, and gave NaN, in {_percent(result.diverged)}% of them.")
    if met:
        notes.append(f"* It trained against these members of the ladder: {', '.join(met)}.")
    if not result.is_training_known:
        notes.append("Its training is not all on record, so it may have met any of the ladder.")
    if result.attackers:
        notes.append(f"Each attacker trained for {suite.best_response['steps']:,} steps.")
    versions = ", ".join(f"{name} {result.versions[name]}" for name in ("rktbtl-jax", "jax"))
    notes.append(f"Suite digest {result.digest[:12]}, {versions}.")
    return Group(Text(heading), "", *(part for table in tables for part in (table, "")), *notes)


def _attacks(result: Benchmark) -> list[Table | Text]:
    """Return the pilot's shares against each attacker, and then the worst one's curve."""
    if not result.attackers:
        return []

    def name(attacker: Attacker) -> str:
        target = f", of {attacker.target}" * (len(result.runs) > 1)
        return f"{attacker.kind.replace('_', ' ')}, seed {attacker.seed}{target}"

    each = _table(
        ["against the attacker"], ["wins", "losses", "no winner", "its steps to win half"]
    )
    for attacker in result.attackers:
        half = attacker.steps_to_half
        steps = f"{half:,}" if half else f"over {max(attacker.curve):,}"
        each.add_row(Text(name(attacker)), *map(_share, attacker.shares), steps)
    worst = worst_of(result.attackers)
    verdict = (
        f"The worst attacker ({name(worst)}) wins {_share(worst.shares.losses)}. As it learned:"
    )
    points = list(worst.curve.items())[::-2][::-1]
    curve = _table(["million steps"], [f"{steps / 1e6:.3g}" for steps, _ in points])
    curve.add_row("its wins", *(f"{100 * wins:.0f}" for _, wins in points))
    return [each, Text(verdict), curve]


def _deaths(pilots: list[tuple[str, list[Side]]]) -> list[Table | str]:
    """Return the table and a blank line, or nothing for a game in which nobody dies."""
    causes = list(pilots[0][1][0].deaths)
    table = _table(["died of"], [cause.lower() for cause in causes])
    for name, sides in pilots:
        shares = (np.mean([side.deaths[cause] for side in sides]) for cause in causes)
        table.add_row(Text(name), *map(_percent, shares))
    return [table, ""] if causes else []


def _tallies(sides: list[Side]) -> list[str]:
    return [f"{np.mean([side.tallies[name] for side in sides]):.2f}" for name in sides[0].tallies]


def _table(texts: list[str], numbers: list[str]) -> Table:
    return Table(
        *(Column(title, overflow="fold") for title in texts),
        *(Column(title, justify="right", overflow="fold") for title in numbers),
        box=None,
        pad_edge=False,
    )


def _percent(share: float | np.floating) -> str:
    return f"{100 * share:.1f}"


def _note(duel: Duel) -> Text:
    return Text(
        f"Shares are in percent, with {CONFIDENCE:.0%} intervals. "
        f"Times to win are medians, with quartiles. Returns are of the reward {duel.reward}."
    )


def _return(value: float | np.floating) -> str:
    return f"{value:.3f}"


def _share(share: Share) -> str:
    return "{} ({}-{})".format(*map(_percent, share))


def _time(seconds: Quartiles | None) -> str:
    return "" if seconds is None else "{1:.1f} ({0:.1f}-{2:.1f})".format(*seconds)
