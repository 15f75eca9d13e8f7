"""Soccer for `rk.pixels`. Every ship sees its team in blue, attacking to the right."""

from jax.typing import ArrayLike

from rktbtl_jax.core.marks import GOLD, INK, TEAM_COLOURS
from rktbtl_jax.core.raster import Raster
from rktbtl_jax.games.soccer.params import Physics, side_of
from rktbtl_jax.games.soccer.state import Moving, State
from rktbtl_jax.physics.vector import direction

_REACH = 80.0  # metres to each side
_WAKE = 0.25  # seconds of its present velocity that trail behind each object
_SPACE = "#30364d"
_BULLET_RADIUS = 1.2  # metres; a bullet is a point, which would not show


def draw_pixels(raster: Raster, state: State, seat: int, params: Physics) -> None:
    own, side = state.ships[seat], side_of(params.teams[seat])
    raster.look_from(own.x, own.y, _REACH, mirrored=side < 0)
    # The turf is redder upfield and bluer toward +y, which tells a ship's place.
    turf = 28 + raster.x * (side * 48 / params.width), 36, 52 + raster.y * (56 / params.height)
    raster.fill(_SPACE)
    raster.box(turf, 0, 0, params.width, params.height)
    for colour, end in zip(TEAM_COLOURS, (-side, side), strict=False):
        raster.disc(colour, end * params.goal_x, 0, params.goal_radius, 0.35)

    def wake(colour: str, thing: Moving, radius: ArrayLike, opacity: ArrayLike) -> None:
        tail = thing.position - thing.velocity * _WAKE
        raster.line(colour, tail.x, tail.y, thing.x, thing.y, radius, opacity)

    wake(INK, state.ball, params.ball_radius / 2, 0.4)
    raster.disc(INK, state.ball.x, state.ball.y, params.ball_radius)
    mates = params.seats_of(params.teams[seat])
    for other in [*params.seats_of(1 - params.teams[seat]), *mates]:
        ship, colour = state.ships[other], TEAM_COLOURS[other not in mates]
        for bullet in state.bullets[other]:
            raster.disc(colour, bullet.x, bullet.y, _BULLET_RADIUS, bullet.flies)
        wake(colour, ship, params.ship_radius / 2, 0.4)
        raster.disc(colour, ship.x, ship.y, params.ship_radius)
        nose = ship.position + direction(ship.heading) * params.ship_radius
        raster.disc(GOLD, nose.x, nose.y, params.ship_radius / 2)
