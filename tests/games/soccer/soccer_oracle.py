"""Soccer's tick in plain float64, one event at a time, sharing nothing with the package.

Points are complex numbers. It also notes how near it came to a threshold, where float32 may decide
the other way.
"""

import cmath
import dataclasses
import itertools
import math


@dataclasses.dataclass
class Body:
    at: complex
    velocity: complex
    radius: float
    mass: float
    heading: float = 0.0
    ticks: int = 0  # until a ship's gun is loaded, or until a bullet is gone

    @property
    def is_a_bullet(self):
        return self.radius == 0


class Tick:
    """`bullets` has a list of slots for each ship, with None in a free one. All change in place."""

    def __init__(self, ships, ball, bullets, actions, p):
        self.ships, self.ball, self.bullets, self.p = ships, ball, bullets, p
        self.contacts, self.blasts, self.scorer = 0, 0, None
        self.margin = math.inf  # in metres

        for ship, slots, action in zip(ships, bullets, actions, strict=True):
            if action & 8 and ship.ticks == 0 and None in slots:
                ahead = cmath.exp(1j * ship.heading)
                at, velocity = (
                    ship.at + p.ship_radius * ahead,
                    ship.velocity + p.bullet_speed * ahead,
                )
                life = max(round(p.bullet_life / p.dt), 1)
                slots[slots.index(None)] = Body(at, velocity, 0, p.bullet_mass, ticks=life)
                ship.ticks = round(p.reload / p.dt)
            ship.heading += p.turn_rate * p.dt * ((action & 1) - (action >> 1 & 1))
            if action & 4:
                ship.velocity += p.thrust * p.dt * cmath.exp(1j * ship.heading)

        kept = math.exp(-p.friction * p.dt)
        for body in self.bodies():
            body.velocity *= kept
        self.move(p.dt * (1 + kept) / (2 * kept))

        for body in self.bodies():
            body.ticks = max(body.ticks - 1, 0)
        self.remove(lambda bullet: bullet.ticks == 0)

    def bodies(self):
        return [*self.ships, self.ball, *filter(None, itertools.chain(*self.bullets))]

    def remove(self, is_gone):
        for slots in self.bullets:
            slots[:] = [None if each is None or is_gone(each) else each for each in slots]

    def move(self, left):
        while self.contacts < 50:
            (time, resolve, body), *later = sorted(self.events(left), key=lambda event: event[0])
            for other_time, _, other in later[:1]:
                slowest = min(abs(body.velocity), abs(other.velocity))
                self.margin = min(self.margin, (other_time - time) * max(slowest, 1))
            for each in self.bodies():
                each.at += each.velocity * time
            left -= time
            if resolve is None:
                return
            resolve()
            if self.scorer is not None:
                return
            self.contacts += 1

    def events(self, left):
        """Each as its time, what to do then, and a body in it."""
        p = self.p
        yield left, None, Body(0, 1e9, 0, 0)
        for body, (normal, wall) in itertools.product(
            self.bodies(), [(1, p.width), (-1, p.width), (1j, p.height), (-1j, p.height)]
        ):
            if (speed := (body.velocity / normal).real) > 0:
                room = wall / 2 - body.radius - (body.at / normal).real
                yield max(room, 0) / speed, lambda b=body, n=normal: self.reflect(b, n), body
        for a, b in itertools.combinations(self.bodies(), 2):
            if not a.is_a_bullet:
                for time in self.impact(
                    a.at - b.at, a.velocity - b.velocity, a.radius + b.radius, left
                ):
                    yield (
                        time,
                        lambda a=a, b=b: self.collide(a, b),
                        Body(0, a.velocity - b.velocity, 0, 0),
                    )
        for team, x in enumerate([p.goal_x, -p.goal_x]):
            offset, reach = self.ball.at - x, p.goal_radius + p.ball_radius
            for time in (
                [0]
                if abs(offset) <= reach
                else self.impact(offset, self.ball.velocity, reach, left)
            ):
                yield time, lambda team=team: setattr(self, "scorer", team), self.ball

    def impact(self, offset, velocity, reach, left):
        a, b = abs(velocity) ** 2, (offset * velocity.conjugate()).real
        if b < 0:
            if -b / a < left + reach / math.sqrt(a):
                miss = abs(offset - velocity * b / a)
                self.margin = min(self.margin, abs(miss - reach) / 10)
            if (discriminant := b * b - a * (abs(offset) ** 2 - reach**2)) > 0:
                yield max((-b - math.sqrt(discriminant)) / a, 0)

    def reflect(self, body, normal):
        body.velocity -= 2 * (body.velocity / normal).real * normal

    def collide(self, a, b):
        normal = (b.at - a.at) / abs(b.at - a.at)
        u, v = (a.velocity / normal).real, (b.velocity / normal).real
        centre = (a.mass * u + b.mass * v) / (a.mass + b.mass)
        a.velocity += 2 * (centre - u) * normal
        b.velocity += 2 * (centre - v) * normal
        if b.is_a_bullet:
            self.blasts += 1
            self.remove(lambda bullet: bullet is b)
            for body in self.bodies():
                distance = abs(body.at - b.at)
                self.margin = min(self.margin, abs(distance - self.p.blast_radius))
                if distance <= self.p.blast_radius:
                    gain = math.sqrt(2 * self.p.blast_energy / body.mass)
                    body.velocity += gain * (body.at - b.at) / distance
