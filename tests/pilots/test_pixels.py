"""Pictures that are drawn on the device."""

import jax
import numpy as np
import pytest
from king_of_the_hill import KingOfTheHill
from sumo import Sumo

import rktbtl_jax as rk
from tests.helpers import KEY, mirrored, stage

WHITE = "#ffffff"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "arguments", "area"),
    [
        ("disc", (3.3, -2.1, 4), np.pi * 16),
        ("box", (3.3, -2.1, 7.4, 0.5), 7.4 * 0.5),
        ("box", (3.3, -2.1, 7.4, 3, 0.6), 7.4 * 3),
        ("line", (0.3, -6.1, 6.3, 1.9, 2), 10 * 4 + np.pi * 4),
        ("line", (3.3, -2.1, 3.3, -2.1, 4), np.pi * 16),
    ],
)
def test_a_shape_has_its_area_and_its_centre(shape, arguments, area):
    raster = rk.Raster(64)
    raster.look_from(1.0, 2.0, reach=16.0)
    getattr(raster, shape)(WHITE, *arguments)
    cover = np.array(raster.picture()[..., 0]) / 255
    assert cover.sum() * 0.5**2 == pytest.approx(area, rel=0.01)
    centre = [np.sum(cover * axis) / cover.sum() for axis in (raster.x, raster.y)]
    assert centre == pytest.approx([3.3, -2.1], abs=0.02)


@pytest.mark.slow
def test_a_rocket_is_in_the_middle_and_the_seats_are_mirror_images():
    state = stage({"x": 6.0, "y": 11.0, "fuel": 25}, {"x": 2.0, "y": 15.0, "theta": 1.0, "vx": 4.0})
    pictures = np.array(rk.pixels(state, sight=8))
    assert (pictures.shape, pictures.dtype) == ((2, 64, 64, 3), np.uint8)
    np.testing.assert_allclose(
        np.array(rk.pixels(mirrored(state), sight=8), int)[::-1], pictures, atol=1
    )

    def is_blue(pixel):
        return pixel[2] > 150 > pixel[0]

    # A pixel is a quarter of a metre: the other rocket is at (-4, 4), and the target at (4, -3.8).
    assert is_blue(pictures[0, 32, 32])
    assert pictures[0, 16, 16, 0] > 200
    assert is_blue(pictures[0, 47, 48])
    assert is_blue(pictures[1, 32, 32])
    assert pictures[1, 48, 16, 0] > 200
    assert (pictures[0, 0, :, 1] > 150).tolist() == [True] * 16 + [False] * 48  # its fuel


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        lambda: rk.Params(arena="armed", spawn_jitter=0),
        lambda: rk.Params(craft="dart", spawn_jitter=0),
        lambda: rk.make("soccer", team_size=1, kick_off_jitter=0),
    ],
    ids=["armed", "craft", "soccer"],
)
def test_both_sides_see_a_fair_start_alike(make):
    params = make()
    pictures = np.array(rk.pixels(rk.reset(KEY, params), params, 48), int)
    np.testing.assert_allclose(pictures[0], pictures[1], atol=1)
    assert pictures[0, 22:26, 22:26, 1].max() > 100  # itself


@pytest.mark.slow
def test_batches_vmap_and_env_agree_in_a_users_game():
    params = Sumo(ring=np.array([3.0, 5.0]))
    state, seen = rk.Env(2, pixels=16).reset(KEY, params)
    mapped = jax.jit(jax.vmap(lambda *each: rk.pixels(*each, size=16)))(state.matches, params)
    assert seen.shape == (2, 3, 16, 16, 3)
    np.testing.assert_array_equal(seen, mapped)
    np.testing.assert_array_equal(seen, rk.pixels(state.matches, params, 16))
    assert (seen[0] != seen[1]).any()


def test_a_game_that_draws_none_is_named():
    class Blind(KingOfTheHill):
        rules, draw_pixels = "blind-v1", rk.Game.draw_pixels

    with pytest.raises(rk.InputError, match="Blind gives no pixels"):
        rk.Env(2, pixels=32).reset(KEY, Blind())
