"""What `rk.Game` gives a game, and what `rk.check_game` asks of it."""

import ast
import contextlib
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from king_of_the_hill import HillState, KingOfTheHill
from sumo import Sumo

import rktbtl_jax as rk
from tests.doubles import RIGHT, Doubles
from tests.helpers import KEY, ROOT
from tests.sprint import Sprint


@pytest.mark.parametrize("name", ["sumo", "king_of_the_hill"])
def test_an_example_is_short_and_uses_public_names_alone(name):
    text = (ROOT / "docs" / "examples" / f"{name}.py").read_text(encoding="utf-8")
    assert len(text.splitlines()) <= 130
    nodes = list(ast.walk(ast.parse(text)))
    imported = {
        a.name for n in nodes if isinstance(n, ast.Import | ast.ImportFrom) for a in n.names
    }
    assert imported == {"jax", "jax.numpy", "rktbtl_jax"}
    used = {
        n.attr for n in nodes if isinstance(n, ast.Attribute) and getattr(n.value, "id", "") == "rk"
    }
    assert used <= set(rk.__all__)


def test_make_gives_a_frozen_pytree_whose_counts_are_static():
    assert type(rk.make("duel")) is rk.Params
    assert rk.make("duel", mass=2).teams == (0, 1)
    game = rk.make("sumo:Sumo", discs=4, ring=6)
    assert (game.teams, game.ring, game.time_limit) == ((0, 1, 2, 3), 6, 20)
    assert jax.jit(lambda game: jnp.zeros(game.discs))(game).shape == (4,)
    assert pickle.loads(pickle.dumps(game)).to_dict() == game.to_dict()
    with pytest.raises(AttributeError):
        game.ring = 3


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: rk.make("dual"), "did you mean 'duel'"),
        (lambda: rk.make("sumo:Ring"), "subclass of rk.Game"),
        (lambda: rk.make("sumo:Judo"), "cannot import sumo:Judo"),
        (lambda: rk.make("sumo:Sumo", rnig=3), "did you mean 'ring'"),
        (lambda: Sumo(discs=2.5), "whole number"),
        (lambda: Sumo(discs=[2, 3]), "discs is a count"),
        (lambda: type("Bad", (rk.Game,), {"shape": rk.number(1, "", 0, 1, "")}), "is taken"),
        (lambda: rk.step(rk.reset(KEY, Sumo()), [0, 0, 0]), "not of the duel"),
        (lambda: rk.step(rk.reset(KEY), [0, 0, 0], Sumo()), "not of sumo:Sumo"),
        (lambda: rk.observe(rk.reset(KEY, Sumo()), Sumo(), ["z"]), "unknown observation field"),
        (lambda: rk.reset(KEY, Sumo), "not Sumo itself"),
    ],
)
def test_misuse_is_named(misuse, message):
    with pytest.raises(rk.InputError, match=message):
        misuse()


def ring_with(*xs):
    position = jnp.array([[x, 2.0 * seat] for seat, x in enumerate(xs)]) - jnp.array([0, 2])
    return rk.reset(KEY, Sumo()).replace(position=position)


def test_the_engine_keeps_the_clock_the_actions_and_the_outcome():
    game, state = Sumo(), rk.step(ring_with(0, 0, 0), [RIGHT + 16, 0, 0], Sumo())
    assert (state.tick, list(state.actions), state.playing) == (1, [RIGHT, 0, 0], True)
    assert state.velocity[0, 0] == pytest.approx(12 / 60 * np.exp(-1.5 / 60))
    won = rk.step(ring_with(9, 9, 0), [0, 0, 0], game)
    assert [bool(won.won_by(team)) for team in range(3)] == [False, False, True]
    assert rk.Outcome(int(won.outcome)).name == "TEAM_2_WINS"
    assert rk.step(ring_with(9, 9, 9), [0, 0, 0], game).outcome == rk.Outcome.NO_WINNER
    assert rk.step(state, [0, 0, 0], Sumo(time_limit=2 / 60)).outcome == rk.Outcome.NO_WINNER
    jax.tree.map(np.testing.assert_array_equal, rk.step(won, [RIGHT] * 3, game), won)


def test_a_variant_adds_to_the_state_and_the_observation_and_replaces_the_win():
    game = KingOfTheHill(winning_score=0.1, gravity=0)
    assert rk.observation_fields(game) == (*rk.OBSERVATION_FIELDS, "score", "opponent_score")
    for second, outcome in [(9, rk.Outcome.SEAT_0_WINS), (1, rk.Outcome.NO_WINNER)]:  # a tie
        state = rk.place(rk.Rocket(x=-1, y=17), rk.Rocket(x=second, y=17), game)
        assert isinstance(state, HillState)
        for _ in range(9):
            state = rk.step(state, [0, 0], game)
        assert (state.outcome, state.tick) == (outcome, pytest.approx(6, abs=1))
    with pytest.raises(rk.InputError, match="pass them as params"):
        rk.observe(state)


@pytest.mark.parametrize(
    "game",
    [
        Sumo,
        pytest.param(lambda: Doubles(gust=0.1), marks=pytest.mark.slow),
        pytest.param(KingOfTheHill, marks=pytest.mark.slow),
        pytest.param(lambda: rk.Params(time_limit=10), marks=pytest.mark.slow),
    ],
)
def test_a_sound_game_passes(game):
    assert rk.check_game(game()) is None


def stepped(change):
    return {"step": lambda self, state, actions: change(Sumo.step(self, state, actions))}


def check_a_broken_game(changes, message):
    with pytest.raises(rk.InputError, match=message):
        rk.check_game(type("Broken", (Sumo,), changes)(time_limit=5))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rules": None}, "must have a rules id"),
        ({"teams": (0, 2, 2)}, "no team left out"),
        ({"buttons": ()}, "1 to 10 buttons"),
        ({"has_won": rk.Game.has_won}, "must define has_won"),
        ({"reset": lambda self, key: {}}, "must be an rk.GameState"),
        ({"is_alive": lambda self, state, seat: ~state.is_out}, "is_alive .* one number"),
        (
            {"has_won": lambda self, s, team: bool(s.tick)},
            r"has_won .* jit.*test_contract.py, line",
        ),
        ({"observe": lambda self, s, seat: {"at": s.position}}, "'at' must be one number"),
        (stepped(lambda s: s.replace(is_out=1.0 * s.is_out)), r"is_out from bool\[3\] to float32"),
        (
            stepped(lambda s: s.replace(position=s.position + np.random.default_rng().random())),
            "step is pure",
        ),
    ],
)
def test_a_game_that_cannot_be_traced_is_named(changes, message):
    check_a_broken_game(changes, message)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (stepped(lambda s: s.replace(velocity=s.velocity / (s.tick - 7))), "stays finite"),
        (stepped(lambda s: s.replace(is_out=s.is_out & (s.tick % 9 > 0))), "out stays out"),
        (
            stepped(lambda s: s.replace(velocity=s.velocity.at[0].multiply(0.5))),
            "no side is favoured",
        ),
        (
            {"draw": lambda self, canvas, state: canvas.disc("red", 0, 0, 1)},
            "cannot draw.*a colour is",
        ),
    ],
)
def test_a_game_that_goes_wrong_in_play_is_named(changes, message):
    check_a_broken_game(changes, message)


def test_a_variant_needs_a_rules_id_of_its_own():
    with pytest.raises(rk.InputError, match="of its own, and not 'duel-v1'"):
        rk.check_game(type("Lazy", (rk.Params,), {})())


def test_a_field_that_only_one_seat_gets_is_named():
    def observe(self, state, seat):
        return Sprint.observe(self, state, seat) | ({"secret": 1.0} if seat else {})

    game = type("Unequal", (Sprint,), {"observe": observe})()
    for use in (rk.check_game, rk.observation_fields):
        with pytest.raises(rk.InputError, match="'secret' to seat 1, and not to seat 0"):
            use(game)


class Batched(Sprint, batched=True):
    def step(self, state, actions):
        return state.replace(x=state.x + 0.03 * jnp.stack(actions, -1))

    def has_won(self, state, team):
        return state.x[..., team] >= 1

    def observe(self, state, seat):
        return {"x": state.x[..., seat]}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({}, None),
        ({"step": lambda g, s, a: s.replace(x=s.x - 0.1 * s.x.mean())}, r"step\.x differs"),
        ({"observe": lambda g, s, seat: {"x": s.x[..., seat].max()}}, r"observe\.0\.x differs"),
        ({"has_won": Sprint.has_won}, "has batched=True, so its methods must take a batch"),
    ],
)
@pytest.mark.slow
def test_a_batched_games_batches_are_compared_with_its_single_matches(changes, message):
    game = type("Variant", (Batched,), changes, batched=True)()
    with pytest.raises(rk.InputError, match=message) if message else contextlib.nullcontext():
        rk.check_game(game, matches=32)


@pytest.mark.parametrize(
    ("name", "teams", "message"),
    [("soccer", (0, 0, 1), "two teams of team_size"), ("duel", (0, 0, 1, 1), "has two seats")],
)
def test_a_variant_keeps_its_games_seats(name, teams, message):
    variant = type("Crowded", (type(rk.make(name)),), {"teams": teams, "rules": "crowded-v1"})
    for use in (variant, lambda: rk.make(variant)):
        with pytest.raises(rk.InputError, match=message):
            use()
