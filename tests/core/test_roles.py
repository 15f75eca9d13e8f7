"""Roles in the contract, and in the adapters."""

import gymnasium
import jax
import numpy as np
import pytest
from pettingzoo.test import parallel_api_test

import rktbtl_jax as rk
from rktbtl_jax.adapters.jaxmarl import MultiAgentDuel
from rktbtl_jax.adapters.pettingzoo import parallel_env
from rktbtl_jax.pilots.roles import choices_by_mask, masks_of
from tests.helpers import KEY
from tests.hunt import HOP, RUN, Hunt


def test_each_role_sees_its_own_fields_and_zeros_for_the_others():
    params = Hunt()
    assert params.fields == ("x", "mate", "ears", "is_hound", "is_hare")
    assert (params.fields_of("hound"), params.fields_of("hare")) == (("x", "mate"), ("x", "ears"))
    state = rk.reset(KEY, params)
    a, b, c = state.x
    expected = [[a, b, 0, 1, 0], [b, a, 0, 1, 0], [c, 0, 0.5, 0, 1]]
    np.testing.assert_array_equal(rk.observe(state, params), expected)
    noisy = rk.Env(2, noise=1.0).reset(KEY, params)[1]
    np.testing.assert_array_equal(noisy[0, :, 3:], np.array(expected)[:, 3:])


def test_another_roles_button_does_nothing():
    params = Hunt()
    state = rk.reset(KEY, params)
    after = rk.step(state, [HOP, RUN | HOP, RUN], params)
    assert (after.x > state.x).tolist() == [False, True, False]
    assert [int(each) for each in after.actions] == [0, RUN, 0]
    assert [key.label for key in params.look.keypad.keys] == ["Run"]
    assert (masks_of(params, "hare"), choices_by_mask(params, "hare")) == ([0, HOP], [0, 0, 1, 1])
    assert params.control("hare").action(np.int32(1), state, 2) == HOP


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"roles": ("hound", "hare")}, "a name for each of its 3 seats"),
        ({"roles": ["hound", "hound", "hare"]}, "must be a tuple"),
        ({"roles": ("hound", "hound", "the hare")}, "must be one word"),
        ({"buttons": (rk.Button("Run", roles="hond"),)}, "did you mean 'hound'"),
        ({"roles": ()}, "has no roles, and so no 'hound'"),
        ({"roles": ("hound", "hare", "hare")}, "every hare needs the same fields"),
        ({"observe": lambda self, state, seat: {"is_hare": 0}}, "the engine gives the field"),
    ],
)
def test_bad_roles_are_named(members, message):
    with pytest.raises(rk.InputError, match=message):
        rk.make(type("Broken", (Hunt,), members))


@pytest.mark.slow
def test_teams_of_other_roles_need_not_be_even():
    class Unfair(Hunt):
        runners = 2
        teams, roles = (0, 1), ("hound", "hare")

        def observe(self, state, seat):
            return {"x": state.x[seat]}

    rk.check_game(Unfair(lead=0.7))
    Unfair.roles, Unfair.buttons = ("hound", "hound"), ("Run",)
    with pytest.raises(rk.InputError, match="no side is favoured"):
        rk.check_game(type("Alike", (Unfair,), {})(lead=0.7))


@pytest.mark.slow
def test_each_agent_of_an_adapter_has_its_roles_spaces():
    env = parallel_env(game=Hunt)
    assert env.possible_agents == ["hound_0", "hound_1", "hare_0"]
    assert {env.action_space(agent).n for agent in env.possible_agents} == {2}
    before, _ = env.reset(seed=0)
    after, *_ = env.step({"hound_0": 0, "hound_1": 1, "hare_0": 1})
    moved = [after[agent][0] - before[agent][0] for agent in env.possible_agents]
    assert (moved, after["hare_0"][1]) == (pytest.approx([0, 0.12, 0.12]), 0.5)
    parallel_api_test(env, 30)

    marl = MultiAgentDuel(game=Hunt)
    assert marl.agent_classes == {"hounds": ["hound_0", "hound_1"], "hares": ["hare_0"]}
    before, state = marl.reset(KEY)
    after, *_ = marl.step(KEY, state, dict.fromkeys(marl.agents, 1))
    assert jax.tree.map(np.shape, after) == dict.fromkeys(marl.agents, (2,))
    assert after["hare_0"][0] - before["hare_0"][0] == pytest.approx(0.12)

    single = gymnasium.make(
        "rktbtl_jax.adapters.gymnasium:RktBtl/Game-v1", game=Hunt, opponent="idle", seat=2
    )
    single.reset(seed=0)
    rewards = [single.step(1)[1] for _ in range(9)]
    assert (single.observation_space.shape, sum(rewards)) == ((2,), 1)

    hopper = rk.wrap_policy(lambda key, seen: (seen[1] == 0.5).astype("int32"), role="hare")
    assert rk.rollout("idle", hopper, 4, 0, Hunt()).score(2).wins == 1
