"""A game from nothing. Try `rktbtl play --game sumo:Sumo` in this folder."""

import jax
import jax.numpy as jnp

import rktbtl_jax as rk


class Ring(rk.GameState):
    position: jax.Array  # [discs, 2]
    velocity: jax.Array  # [discs, 2]
    is_out: jax.Array  # [discs]


def length(vectors):
    return jnp.sqrt(jnp.sum(vectors**2, axis=-1) + 1e-12)


class Sumo(rk.Game):
    """Push the other discs out of the ring, and be the last one in it."""

    discs = rk.count(3, 2, 8, "players in the ring")
    ring = rk.number(5.0, "m", 2, 50, "radius of the ring")
    radius = rk.number(0.8, "m", 0.1, 1, "of a disc")
    push = rk.number(12.0, "m/s^2", 0, 100, "acceleration from one button")
    drag = rk.number(1.5, "1/s", 0, 20, "slows every disc")
    stiffness = rk.number(400.0, "1/s^2", 0, 1000, "of the spring between discs that overlap")
    time_limit = 20.0

    rules = "sumo-v1"
    buttons = (
        rk.Button("Left", ("A", "ArrowLeft")),
        rk.Button("Right", ("D", "ArrowRight")),
        rk.Button("Down", ("S", "ArrowDown")),
        rk.Button("Up", ("W", "ArrowUp")),
    )

    @property
    def teams(self):
        return tuple(range(self.discs))  # each disc is a team of its own

    def reset(self, key):
        turns = jax.random.uniform(key) + jnp.arange(self.discs) / self.discs
        angle = 2 * jnp.pi * turns
        position = self.ring / 2 * jnp.stack([jnp.cos(angle), jnp.sin(angle)], axis=-1)
        is_out = jnp.zeros(self.discs, bool)
        return Ring(position=position, velocity=jnp.zeros_like(position), is_out=is_out)

    def step(self, state, actions):
        left, right, down, up = ((actions >> bit & 1).astype(jnp.float32) for bit in range(4))
        thrust = self.push * jnp.stack([right - left, up - down], axis=-1)

        # All contacts come from the same snapshot, so no seat is favoured.
        apart = state.position[:, None] - state.position[None]  # [discs, discs, 2]
        distance = length(apart)
        overlap = jnp.where(state.is_out[None], 0, jnp.maximum(2 * self.radius - distance, 0))
        contact = self.stiffness * jnp.sum(apart * (overlap / distance)[..., None], axis=1)

        velocity = (state.velocity + (thrust + contact) * self.dt) * jnp.exp(-self.drag * self.dt)
        velocity = jnp.where(state.is_out[:, None], 0, velocity)
        position = state.position + velocity * self.dt
        is_out = state.is_out | (length(position) > self.ring)
        return state.replace(position=position, velocity=velocity, is_out=is_out)

    def is_alive(self, state, seat):
        return ~state.is_out[seat]

    def has_won(self, state, team):
        return self.is_alive(state, team) & (jnp.sum(state.is_out) == self.discs - 1)

    def observe(self, state, seat):
        """The seat's own disc comes first, so that one network can play every seat."""
        fields = {}
        for place in range(self.discs):
            disc, prefix = (seat + place) % self.discs, f"other_{place}_" if place else ""
            origin = state.position[seat] if place else 0
            x, y = (state.position[disc] - origin) / self.ring
            vx, vy = state.velocity[disc] / 5
            seen = {"x": x, "y": y, "vx": vx, "vy": vy, "in": 1.0}
            for name, value in seen.items():
                fields[prefix + name] = jnp.where(state.is_out[disc], 0, value)
        return fields

    # The rest is optional.

    def shaping(self, before, after, seat):
        """A little for each other disc that goes out, and a penalty for going out."""
        fell = (after.is_out & ~before.is_out).astype(jnp.float32)
        return 0.2 * jnp.sum(fell) - 0.5 * fell[seat]

    def position(self, state, seat):
        return state.position[seat, 0], state.position[seat, 1]

    def draw_pixels(self, raster, state, seat):
        raster.look_from(*state.position[seat], reach=2 * self.ring)
        raster.disc("#8a6f4d", 0, 0, self.ring)
        for disc, (x, y) in enumerate(state.position):
            colour = "#4cc9f0" if disc == seat else "#ff6b81"
            raster.disc(colour, x, y, self.radius, opacity=~state.is_out[disc])

    def draw(self, canvas, state):
        edge = self.ring + self.radius
        canvas.show(-edge, -edge, edge, edge)
        canvas.disc("#e9dcc0", 0, 0, self.ring)
        canvas.disc("#8a6f4d", 0, 0, 0.97 * self.ring)
        for seat, (x, y) in enumerate(state.position):
            team = self.teams[seat]
            canvas.disc("#5b5f73" if state.is_out[seat] else team, x, y, self.radius)
            canvas.text("#0c0f1f", x, y - 0.1, canvas.names[team][:7], size=17)
