"""The duel's rockets, two against two. Try `rktbtl play --game doubles:Doubles` in this folder."""

import jax
import jax.numpy as jnp

import rktbtl_jax as rk
from rktbtl_jax.physics import Vec


def place_of(rocket):
    return Vec(rocket.x, rocket.y)


class Doubles(rk.RocketGame, batched=True):
    """Wreck both rockets of the other team, and then land either of yours on its pad."""

    spacing = rk.number(5.0, "m", 3, 10, "between two mates at the start")
    time_limit = 40.0

    rules = "doubles-v1"
    teams = (0, 0, 1, 1)

    def reset(self, key):
        """Each team starts high above the other's pad."""
        jitter = self.spawn_jitter * jax.random.uniform(key, (4, 2), minval=-1)

        def rocket(seat):
            x = -self.side_of(seat) * (self.pad_x + (seat % 2 - 0.5) * self.spacing)
            return self.placed(rk.Rocket(x=x + jitter[seat, 0], y=self.start_y + jitter[seat, 1]))

        return rk.RocketState(rockets=tuple(map(rocket, self.seats)))

    def has_won(self, state, team):
        first, second = (self.has_landed(state, seat) for seat in self.seats_of(team))
        return (first | second) & ~self.any_alive(state, self.seats_of(1 - team))

    def observe(self, state, seat):
        """Every seat sees its own pad on the right, and the nearer living opponent first."""
        me, side = state.rockets[seat], self.side_of(seat)
        fields = self.motion(me, side) | {
            "pad_x": (self.pad_x - side * me.x) / 10,
            "pad_y": (self.deck_y - me.y) / 10,
            "height": me.y / self.arena_height,
            "fuel": me.fuel / self.fuel,
            "landed": me.stable_ticks / self.landing_ticks,
        }
        near, far = self.opponents_of(state, seat)
        for name, other in {"mate": state.rockets[seat ^ 1], "near": near, "far": far}.items():
            seen = {"x": side * (other.x - me.x) / 10, "y": (other.y - me.y) / 10, "alive": 1}
            for field, value in (seen | self.motion(other, side)).items():
                fields[f"{name}_{field}"] = jnp.where(other.alive, value, 0)
        return fields

    def motion(self, rocket, side):
        return {
            "vx": side * rocket.vx / 10,
            "vy": rocket.vy / 10,
            "sin": side * jnp.sin(rocket.theta),
            "cos": jnp.cos(rocket.theta),
            "spin": side * rocket.omega / 5,
        }

    def opponents_of(self, state, seat):
        """Return the nearer opponent and the farther one. A wreck counts as far away."""
        a, b = (state.rockets[other] for other in self.seats_of(1 - self.teams[seat]))
        here = place_of(state.rockets[seat])
        is_a_nearer = (place_of(a) - here).length() < (place_of(b) - here).length()
        is_a_first = a.alive & (is_a_nearer | ~b.alive)

        def either(first, second):
            return jax.tree.map(lambda x, y: jnp.where(is_a_first, x, y), first, second)

        return either(a, b), either(b, a)

    # The rest is optional, and makes it far quicker to learn.

    training_opponents = ("idle", "random")

    def training_defaults(self, randomised):
        return {"opponent_share": 0.25, "past_share": 0.5, "team_spirit": 0.5}

    def shaping(self, before, after, seat):
        """Credit for progress. A rocket that dies gives back what it had for the kills."""
        gain = self.progress(after, seat) - self.progress(before, seat)
        penalty = 0.1 + 0.25 * self.wrecked(before, seat)
        earned = jnp.where(after.rockets[seat].alive, gain, -penalty)
        return jnp.where(before.rockets[seat].alive, earned, 0)

    def wrecked(self, state, seat):
        others = self.seats_of(1 - self.teams[seat])
        return sum(jnp.where(state.rockets[other].alive, 0.0, 1.0) for other in others)

    def progress(self, state, seat):
        """Stay upright, close in on an opponent while one lives, and then settle on the pad."""
        me, (near, _) = state.rockets[seat], self.opponents_of(state, seat)
        width, spot = (
            2 * self.arena_half_width,
            Vec(self.side_of(seat) * self.pad_x, self.deck_y + 1),
        )
        to_spot, speed = (spot - place_of(me)).length(), Vec(me.vx, me.vy).length()
        settled = 1 / ((1 + to_spot / 3) * (1 + speed / 3))
        landed = jnp.minimum(me.stable_ticks / self.landing_ticks, 1)
        homing = 0.4 * (1 - to_spot / width) + 0.3 * (settled + landed)
        chasing = 0.3 * (1 - (place_of(near) - place_of(me)).length() / width)
        poise = 0.1 * (jnp.cos(me.theta) - jnp.minimum(abs(me.omega), 10) / 4)
        return poise + 0.25 * self.wrecked(state, seat) + jnp.where(near.alive, chasing, homing)

    def training_start(self, key, start, mix):
        """In an easy start, one team is wrecked and a rocket of the other hangs over its pad."""
        easy, team, across, up, scatter, *places = jax.random.uniform(key, (13,))
        is_easy, rockets = easy < mix.easy, []
        for seat, rocket in enumerate(start.rockets):
            x = (2 * places[seat] - 1) * (self.arena_half_width - 3)
            y = self.deck_y + 3 + places[4 + seat] * (self.arena_height - self.deck_y - 6)
            x, y = (
                jnp.where(scatter < mix.scattered, *each) for each in ((x, rocket.x), (y, rocket.y))
            )
            survives = (team < 0.5) == (self.teams[seat] == 0)
            if seat % 2 == 0:
                over_its_pad = self.side_of(seat) * self.pad_x + 4 * (across - 0.5)
                x = jnp.where(is_easy & survives, over_its_pad, x)
                y = jnp.where(is_easy & survives, self.deck_y + 1.1 + 4 * up**2, y)
            is_wreck = is_easy & ~survives
            death = jnp.where(is_wreck, rk.Death.GROUND.value, 0)
            y = jnp.where(is_wreck, self.hull_radius, y)
            rockets.append(self.placed(rk.Rocket(x=x, y=y, death=death)))
        return start.replace(rockets=tuple(rockets))

    def gauges(self, state, team):
        rockets = [state.rockets[seat] for seat in self.seats_of(team)]
        return {f"fuel {n}": r.alive * r.fuel / self.fuel for n, r in enumerate(rockets, 1)}
