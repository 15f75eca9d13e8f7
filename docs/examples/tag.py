"""A game with roles, on the public physics. Try `rktbtl play --game tag:Tag` in this folder."""

import jax
import jax.numpy as jnp

import rktbtl_jax as rk
from rktbtl_jax.physics import Box, Disc, Vec, direction, move, touch, wrap

RUNNER = 2  # its seat


class Yard(rk.GameState):
    places: tuple[Vec, ...]  # by seat
    velocities: tuple[Vec, ...]
    rocks: tuple[Vec, ...]
    breath: jax.Array  # seconds of dashing that the runner has left
    is_tagged: jax.Array


def chase(key, state, seat, params):
    """A chaser heads for the runner, and the runner flees the nearer chaser."""
    here = state.places[seat]
    if seat == RUNNER:
        pushes = [(here - other) * (here - other).length() ** -3 for other in state.places[:RUNNER]]
        way = (pushes[0] + pushes[1]).unit() - here * (1 / params.half_width)
    else:
        way = state.places[RUNNER] + state.velocities[RUNNER] * 0.3 - here
    way = way.unit()
    return 1 * (way.x < -0.3) + 2 * (way.x > 0.3) + 4 * (way.y < -0.3) + 8 * (way.y > 0.3)


class Tag(rk.Game, batched=True):
    """The two chasers win if either touches the runner. The runner wins if time runs out."""

    obstacles = rk.count(2, 0, 4, "rocks in the yard")
    half_width = rk.number(6.0, "m", 5, 50, "from the centre to a wall")
    radius = rk.number(0.35, "m", 0.1, 0.5, "of a player")
    rock_radius = rk.number(0.9, "m", 0.1, 1, "of an obstacle")
    chaser_push = rk.number(9.0, "m/s^2", 0, 100, "a chaser's acceleration")
    runner_push = rk.number(12.0, "m/s^2", 0, 100, "the runner's acceleration")
    dash = rk.number(1.6, "", 1, 10, "multiplies that while it dashes")
    full_breath = rk.number(1.5, "s", 0, 100, "of dashing, in a whole match")
    drag = rk.number(2.5, "1/s", 0, 20, "slows every player")
    time_limit = 15.0
    dt = 1 / 30

    rules = "tag-v1"
    teams = (0, 0, 1)
    roles = ("chaser", "chaser", "runner")
    buttons = (
        rk.Button("Left", ("A",)),
        rk.Button("Right", ("D",)),
        rk.Button("Down", ("S",)),
        rk.Button("Up", ("W",)),
        rk.Button("Dash", ("F",), roles=("runner",)),
    )

    def reset(self, key):
        """The players start on a wide ring, and the rocks lie on a narrow one."""
        turns = jax.random.uniform(key, (2,))

        def ring(count, share, turn):
            angles = [wrap(2 * jnp.pi * (turn + place / count)) for place in range(count)]
            return tuple(direction(angle) * (share * self.half_width) for angle in angles)

        return Yard(
            places=ring(3, 0.8, turns[0]),
            velocities=(Vec(0.0, 0.0),) * 3,
            rocks=ring(self.obstacles, 0.4, turns[1]),
            breath=self.full_breath,
            is_tagged=False,
        )

    def step(self, state, actions):
        dashes = (actions[RUNNER] & 16 > 0) & (state.breath > 0)
        of_the_runner = self.runner_push * jnp.where(dashes, self.dash, 1)
        players = []
        for seat, push in enumerate([self.chaser_push, self.chaser_push, of_the_runner]):
            left, right, down, up = (actions[seat] >> bit & 1 for bit in range(4))
            way = Vec.of(right - left, up - down).unit()
            player = Disc(state.places[seat], self.radius, velocity=state.velocities[seat])
            players.append(player.accelerated(way * push, self.dt).slowed(self.drag, self.dt))

        rocks, edge = [Disc(place, self.rock_radius) for place in state.rocks], self.half_width
        box = Box(-edge, -edge, edge, edge)
        players = move(players, self.dt, fixed=rocks, box=box, restitution=0.3)
        first, second = (touch(chaser, players[RUNNER]).gap <= 0 for chaser in players[:RUNNER])
        return state.replace(
            places=tuple(player.position for player in players),
            velocities=tuple(player.velocity for player in players),
            breath=state.breath - dashes * self.dt,
            is_tagged=first | second,
        )

    def has_won(self, state, team):
        has_escaped = ~state.is_tagged & (state.tick >= self.tick_limit)
        return has_escaped if team == self.teams[RUNNER] else state.is_tagged

    def observe(self, state, seat):
        """Each role has its own names for the other two, and only the runner knows its breath."""
        is_runner = seat == RUNNER
        others = (
            {"chaser_1": 0, "chaser_2": 1} if is_runner else {"mate": 1 - seat, "runner": RUNNER}
        )
        here, scale = state.places[seat], 1 / self.half_width
        vectors = {"": here * scale, "v": state.velocities[seat] * 0.25}
        for name, other in others.items():
            vectors[f"{name}_"] = (state.places[other] - here) * scale
            vectors[f"{name}_v"] = state.velocities[other] * 0.25
        for number, rock in enumerate(state.rocks, 1):
            vectors[f"rock_{number}_"] = (rock - here) * scale
        fields = {name + axis: getattr(v, axis) for name, v in vectors.items() for axis in "xy"}
        fields["time_left"] = 1 - state.tick / self.tick_limit
        return fields | ({"breath": state.breath} if is_runner else {})

    # The rest is optional.

    pilots = {"chase": chase}  # noqa: RUF012
    training_opponents, eval_opponent = ("chase",), "chase"

    def shaping(self, before, after, seat):
        """The chasers earn a little as the nearer one closes in, and the runner pays that."""

        def gap(state):
            first, second, runner = state.places
            return jnp.minimum((first - runner).length(), (second - runner).length())

        closer = 0.3 * (gap(before) - gap(after)) / self.half_width
        return -closer if seat == RUNNER else closer

    def position(self, state, seat):
        return state.places[seat].x, state.places[seat].y

    def gauges(self, state, team):
        is_runner = team == self.teams[RUNNER]
        return {"breath": state.breath / max(self.full_breath, 1e-6)} if is_runner else {}

    def draw(self, canvas, state):
        edge = self.half_width
        canvas.show(-edge, -edge, edge, edge)
        canvas.box("#24402f", 0, 0, 2 * edge, 2 * edge)
        for rock in state.rocks:
            canvas.disc("#7d8296", rock.x, rock.y, self.rock_radius)
        for team, place in zip(self.teams, state.places, strict=True):
            canvas.disc(team, place.x, place.y, self.radius)
