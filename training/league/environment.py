"""The league as one environment, in which every agent is a seat that learns.

It wraps `rk.Env`. It flies the rivals, mixes the starts and adds the shaping, out of PPO's sight.
"""

import functools
import itertools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

import rktbtl_jax as rk
from rktbtl_jax.core.batch import chosen, joined, sliced
from rktbtl_jax.pilots.network import Weights, blank_memory, evaluate
from rktbtl_jax.speed.alike import MANY_PILOTS, map_alike
from rktbtl_jax.speed.fusion import one_loop
from rktbtl_jax.speed.kernel_choice import wants_kernels
from rktbtl_jax.trees import Tree, select
from training.config.hyperparameters import Hyperparameters
from training.league.episodes import Episodes, aid_left, feints, start_episodes, variety_left
from training.league.lineup import Lineup


class StepNoise(NamedTuple):
    """[horizon, ...]"""

    pilot_keys: Array  # [matches]: for the fixed pilots
    uniform: Array  # [agents, and then the rivals' seats]: samples the actions


class Noise(NamedTuple):
    """All that is random in one horizon. It is drawn for the whole batch, on whatever devices."""

    start_keys: Array  # [matches]: one start serves for the horizon, as random bits are slow
    skip: Array  # [matches], uniform
    feint: Array  # [3, matches], uniform
    steps: StepNoise


class Step(NamedTuple):
    """[agents]: what one decision led to."""

    reward: Array
    alive: Array  # its action had an effect
    active: Array  # in an episode, which can outlast the seat
    done: Array
    won: Array
    outlived: Array  # its team is out, and another is not
    restarted: Array  # its match has given way to a new one


class League:
    """For one horizon, on one device's share of the matches."""

    def __init__(
        self,
        lineup: Lineup,
        hp: Hyperparameters,
        rival_weights: Weights,
        noise: Noise,
        progress: Array,
    ) -> None:
        self._lineup, self._env, self._hp = lineup, lineup.env, hp
        self._rival_weights, self._noise, self._progress = rival_weights, noise, progress
        self._starts = start_episodes(noise.start_keys, hp, progress)
        self._shaping = hp.shaping * aid_left(hp, progress)
        self._feint = feints(noise.feint, hp)

    def skip_landings(self, episodes: Episodes) -> tuple[Episodes, Array]:
        """Restart some matches in which only one team is left, and say which.

        These matches were bootstrapped from their value, so restarting them adds no bias.
        """
        params = episodes.params(self._hp.physics)
        is_decided = sum(_teams_alive(params, episodes.state)) < 2
        skipped = is_decided & (
            self._noise.skip < self._hp.skip_landings * variety_left(self._progress)
        )
        state = self._env.restart(self._env_state(episodes), self._starts.state, ~skipped)
        return self._with_new_draws(episodes, state, skipped), skipped

    def observe(self, episodes: Episodes) -> Array:
        """[agents, fields], or a picture for each."""
        state, params = episodes.state, episodes.params(self._hp.physics)
        rows = []
        for count, alike in itertools.groupby(self._lineup.learning, operator.itemgetter(1)):
            if count:
                rows += self._seen(state, params, [seat for seat, _ in alike], slice(count))
        return joined(rows)

    def team_observation(self, observation: Array) -> Array:
        """Each agent's observation, followed by those of its mates."""
        return self._lineup.by_team(observation)

    def lesson(self, observation: Array) -> Array:
        """[..., choices]: the teacher's probabilities times its weight, or 0 without a teacher."""
        if teacher := self._hp.teacher:
            return self._hp.teacher_weight * teacher.probabilities(observation)
        return jnp.zeros((*observation.shape[:-1], self._hp.outputs), jnp.float32)

    def memory(self, episodes: Episodes) -> Any:
        """[agents, ...]: that of a recurrent network, and else ()."""
        return sliced(episodes.network_memory, slice(self._lineup.agents))

    def step(
        self, episodes: Episodes, action: Array, memory: Any, noise: StepNoise
    ) -> tuple[Episodes, Step]:
        """`memory` is kept for the next step, but is blank again wherever a match restarts."""
        lineup, before = self._lineup, self._env_state(episodes)
        choices, of_rivals = self._ask_rivals(episodes, action, noise.uniform[lineup.agents :])
        episodes = episodes._replace(network_memory=joined([memory, *of_rivals]))
        actions = lineup.by_seat(action, choices)
        given = before, actions, self._starts.state, lineup.learners, noise.pilot_keys
        aids = self._shaping, self._hp.loss_penalty, self._hp.team_spirit
        state, steps = self._env.decide(*given, _steps_by_seat, *aids)
        episodes = self._with_new_draws(episodes, state, steps[0].restarted)
        return episodes, self._by_agent(steps.__getitem__)

    def with_new_rivals(self, episodes: Episodes, is_new: Array) -> Episodes:
        """A rival that takes over a match cannot read the memory of the one before."""
        lineup = self._lineup
        of_seats = jnp.tile(is_new.repeat(lineup.matches_per_rival), len(lineup.other_seats))
        return self._forgetting(episodes, jnp.pad(of_seats, (lineup.agents, 0)))

    def _seen(self, state: Any, params: rk.Game, seats: list[int], block: slice) -> list[Array]:
        """The observation of each of these seats, in a block of the matches."""

        def seen(state: Any, params: rk.Game, keys: Array, seat: int) -> Array:
            return self._env.view.observe_one(params, state, seat, self._env.fields, keys)

        given = state, params, self._noise.start_keys
        # To give a kernel part of a batch, XLA would copy each of its arrays.
        if wants_kernels() and not self._env.view.pixels:
            return [seen(*given, seat)[block] for seat in seats]
        return map_alike(functools.partial(seen, *sliced(given, block)), seats, MANY_PILOTS)

    def _ask_rivals(
        self, episodes: Episodes, like: Array, uniform: Array
    ) -> tuple[list[Array], list[Any]]:
        """The choices and memory of each seat outside team 0, in the matches against rivals."""
        lineup, params = self._lineup, episodes.params(self._hp.physics)
        if not lineup.rivals:
            return [like[:0]] * len(lineup.other_seats), []
        truce = episodes.state.tick >= episodes.truce_tick
        shown = params.each_match(type(params).shown_to_rival, episodes.state, truce, self._feint)
        networks = jax.vmap(functools.partial(evaluate, self._hp.network))
        count, choices, memories = lineup.rivals * lineup.matches_per_rival, [], []
        for place, seen in enumerate(self._seen(shown, params, lineup.other_seats, lineup.past)):
            own = slice(place * count, (place + 1) * count)
            memory = sliced(sliced(episodes.network_memory, slice(lineup.agents, None)), own)
            inputs = seen, memory
            by_rival = jax.tree.map(lambda a: a.reshape(lineup.rivals, -1, *a.shape[1:]), inputs)
            logits, _, memory = jax.tree.map(
                lambda a: a.reshape(count, *a.shape[2:]), networks(self._rival_weights, *by_rival)
            )
            choices.append(self._hp.distribution.of(logits).sample(uniform[own]))
            memories.append(memory)
        return choices, memories

    def _by_agent(self, of_seat: Callable[[int], Tree]) -> Tree:
        return joined(sliced(of_seat(seat), slice(count)) for seat, count in self._lineup.learning)

    def _env_state(self, episodes: Episodes) -> rk.EnvState:
        # The key is never used, since `step` is given the starts and the pilots' keys.
        params = episodes.params(self._hp.physics)
        return rk.EnvState(
            episodes.state,
            params,
            jax.random.key(0),
            episodes.memory,
        )

    def _with_new_draws(self, episodes: Episodes, state: rk.EnvState, restarted: Array) -> Episodes:
        physics, truce_tick = select(restarted, self._starts[1:3], episodes[1:3])
        episodes = Episodes(
            state.matches, physics, truce_tick, state.memory, episodes.network_memory
        )
        return self._forgetting(episodes, self._lineup.by_network(restarted))

    def _forgetting(self, episodes: Episodes, forgets: Array) -> Episodes:
        blank = blank_memory(self._hp.network, forgets.shape)
        return episodes._replace(network_memory=chosen(forgets, blank, episodes.network_memory))


def results_by_rival(steps: Step, skipped: Array, lineup: Lineup, is_exploiter: Array) -> Array:
    """float32[2, rivals]: the matches played, and those that the learner lost to the rival.

    A skipped landing counts as played. Left out, it would make every rival look strong.
    """
    ends = jnp.stack([steps.done, steps.done & steps.outlived, steps.done & ~steps.won])
    counts = ends[..., lineup.past].sum(1, jnp.float32).at[0].add(skipped[lineup.past])
    played, outlived, not_won = counts.reshape(3, lineup.rivals, -1).sum(-1)
    # An exploiter has found a flaw even if both die of it.
    return jnp.stack([played, jnp.where(is_exploiter, not_won, outlived)])


def _steps_by_seat(
    params: rk.Game,
    before: Any,
    transition: rk.Transition,
    shaping: Array,
    loss_penalty: float,
    team_spirit: float,
) -> list[Step]:
    after = transition.final_state
    extra = one_loop(_extra_rewards)(params, before, after, shaping, loss_penalty)
    own = [transition.reward[:, seat] + extra[seat] for seat in params.seats]
    rewards, outlived = shared_within_teams(params, own, team_spirit), _outlived(params, after)
    alive = params.each_match(lambda game, s: [game.any_alive(s, [i]) for i in game.seats], before)
    return [
        Step(
            reward=rewards[seat],
            alive=alive[seat] & transition.active[:, seat],
            active=transition.active[:, seat],
            done=transition.done[:, seat],
            won=after.won_by(seat),
            outlived=outlived[team],
            restarted=transition.match_done,
        )
        for seat, team in enumerate(params.teams)
    ]


def _teams_alive(params: rk.Game, state: Any) -> list[Array]:
    teams = range(params.team_count)
    return params.each_match(
        lambda game, s: [game.any_alive(s, game.seats_of(t)) for t in teams], state
    )


def _outlived(params: rk.Game, state: Any) -> list[Array]:
    """By team: another has won, or is alive while this one is not."""
    alive = _teams_alive(params, state)
    anyone = functools.reduce(operator.or_, alive)
    is_won = ~state.playing & (state.outcome != rk.Outcome.NO_WINNER.value)
    return [(~own & anyone) | (is_won & ~state.won_by_team(team)) for team, own in enumerate(alive)]


def _extra_rewards(
    params: rk.Game, before: Any, after: Any, shaping: Array, loss_penalty: float
) -> list[Array]:
    """By seat."""
    credit = params.each_match(
        lambda game, *both: [game.shaping(*both, s) for s in game.seats], before, after
    )
    was_alive, is_outlived = _teams_alive(params, before), _outlived(params, after)
    return [
        shaping * credit[seat] - loss_penalty * (was_alive[team] & is_outlived[team])
        for seat, team in enumerate(params.teams)
    ]


def shared_within_teams(params: rk.Game, rewards: list[Array], team_spirit: float) -> list[Array]:
    """By seat: its own reward, moved toward the mean of its team."""
    shared = list(rewards)
    for seats in map(params.seats_of, range(params.team_count)):
        mean = sum(rewards[seat] for seat in seats) / len(seats)
        for seat in seats if len(seats) > 1 else ():
            shared[seat] += team_spirit * (mean - rewards[seat])
    return shared
