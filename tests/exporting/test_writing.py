"""What becomes a page, and what is refused."""

import jax
import pytest
from sumo import Sumo

import rktbtl_jax as rk
from rktbtl_jax import cli
from rktbtl_jax.exporting.page.writing import compiled_world
from rktbtl_jax.playing.menu import own_opponent
from tests.helpers import command
from tests.hunt import Hunt


@pytest.mark.filterwarnings("error:the page")
def test_a_pilot_of_one_role_leaves_the_person_the_other():
    params = Hunt()
    crew = rk.load_pilot(f"{params.roles[0]}=random", game=params)
    _, world = compiled_world(own_opponent("crew", crew, params), params)
    assert [each["label"] for each in world["seats"]] == [f"2: red {params.roles[2]}"]


@pytest.mark.filterwarnings("error:the page")
def test_a_users_plain_python_is_traced_whatever_jax_is_set_to():
    with jax.enable_x64(), jax.numpy_dtype_promotion("strict"):
        assert "runInstructions" in rk.play("random", Sumo(discs=2)).html


def fussy(key, state, seat, params):
    return jax.lax.top_k(state.position[seat], 1)[1][0]


def test_a_primitive_that_a_page_lacks_is_refused_by_name():
    with pytest.raises(
        rk.InputError, match=r"cannot hold fussy in .*Sumo, because it uses JAX's top_k"
    ):
        rk.play(fussy, Sumo())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["idle", "--out", "mine.html"], "is not a page that rktbtl can make again"),
        (["idle", "--out", "new.htm"], "must end in .html or .onnx"),
        (["idle", "--out", "new.html", "--random-input"], "is for an .onnx model"),
        (["champion", "--out", "new.onnx", "--arena", "wild"], "a model holds no world"),
        (["champion", "--out", "new.html", "--game", "soccer"], "cannot play soccer"),
    ],
)
def test_the_command_names_the_cause(arguments, message, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (own := tmp_path / "mine.html").write_text("my own")
    assert message in command(cli.main, monkeypatch, "export", *arguments)
    assert (list(tmp_path.iterdir()), own.read_text()) == ([own], "my own")
