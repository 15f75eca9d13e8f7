"""The original game's rules in plain float64, sharding nothing with the package.

Points are complex numbers. A rocket is a list of x, y, vx, vy, theta, omega, fuel, legs_out,
stable_ticks and death. `Tick` also notes when it meets a case in which our rules differ on purpose,
and how near it came to a threshold, where float32 may decide the other way.
"""

import cmath
import math
from types import SimpleNamespace

DT = 1 / 60
DEFAULTS = {
    "gravity": 9.0,
    "mass": 1.4,
    "width": 0.48,
    "height": 1.4,
    "com": 0.3,
    "inertia_scale": 2.95,
    "thrust": 29.0,
    "booster_offset": 0.28,
    "burn_rate": 6.15,
    "idle_rate": 0.375,
    "leg_stiffness": 1000.0,
    "leg_damping": 50.0,
    "friction": 0.39,
    "hull_radius": 0.24,
    "restitution": 0.35,
    "crush_speed": 3.0,
    "explode_speed": 5.0,
}
GROUND, CEILING, WALL, FEET, PAD, RAM = range(1, 7)


def dot(a, b):
    return (a.conjugate() * b).real


def cross(a, b):
    return (a.conjugate() * b).imag


def closest(a0, a1, b0, b1):
    """(s, t) along the two segments, by trying their crossing and then each of the four ends."""
    u, v = a1 - a0, b1 - b0
    if cross(u, v):
        s, t = cross(b0 - a0, v) / cross(u, v), cross(b0 - a0, u) / cross(u, v)
        if 0 <= s <= 1 and 0 <= t <= 1:
            return s, t

    def project(point, start, along):
        return min(max(dot(point - start, along) / abs(along) ** 2, 0), 1)

    ends = [(0, project(a0, b0, v)), (1, project(a1, b0, v))]
    ends += [(project(b0, a0, u), 0), (project(b1, a0, u), 1)]
    return min(ends, key=lambda st: abs(a0 + st[0] * u - b0 - st[1] * v))


class Rocket:
    def __init__(self, row):
        x, y, vx, vy, self.theta, self.omega, self.fuel, self.legs, self.stable, self.death = row
        self.at, self.v = complex(x, y), complex(vx, vy)
        self.was_dead = bool(self.death)

    def row(self):
        motion = [self.at.real, self.at.imag, self.v.real, self.v.imag, self.theta, self.omega]
        return [*motion, self.fuel, self.legs, self.stable, self.death]

    def arm(self, x, y):
        return complex(x, y) * cmath.exp(1j * self.theta)

    def velocity(self, arm):
        return self.v + 1j * self.omega * arm


class Tick:
    def __init__(self, rows, actions, **params):
        p = self.p = SimpleNamespace(**DEFAULTS | params)
        box = (p.width**2 + p.height**2) / 12 + ((p.com - 0.5) * p.height) ** 2
        self.inertia = p.inertia_scale * p.mass * box
        self.differs, self.margin, self.events = False, math.inf, set()

        a, b = Rocket(rows[0]), Rocket(rows[1])
        for rocket, action, target in ((a, actions[0], 10), (b, actions[1], -10)):
            if rocket.death:
                self.fall(rocket)
            else:
                self.fly(rocket, action, target)
        self.moved = [a.row(), b.row()]
        self.touch(a, b, self.hull(b), 2 * p.hull_radius, RAM)
        for rocket in (a, b):
            for centre in (-10, 10):
                pad = (complex(centre - 2.4, 7.2), complex(centre + 2.4, 7.2))
                self.touch(rocket, None, pad, p.hull_radius + 0.2, PAD)

        self.rows, self.outcome = [a.row(), b.row()], 0
        if a.death and b.death:
            self.outcome = 3
        elif b.death and a.stable >= 60:
            self.outcome = 1
        elif a.death and b.stable >= 60:
            self.outcome = 2

    def below(self, value, limit):
        self.margin = min(self.margin, abs(value - limit))
        return value < limit

    def hull(self, r):
        p = self.p
        return r.at + r.arm(0, -p.com * p.height), r.at + r.arm(0, (1 - p.com) * p.height)

    def euler(self, r, force, torque):
        r.v += (force / self.p.mass - 1j * self.p.gravity) * DT
        r.omega += torque / self.inertia * DT
        r.at += r.v * DT
        r.theta += r.omega * DT

    def fall(self, r):
        radius = self.p.hull_radius
        self.euler(r, 0, 0)
        if self.below(r.at.imag, radius):
            r.at, r.v, r.omega = complex(r.at.real, radius), complex(0.7 * r.v.real), 0.6 * r.omega
        r.at = complex(min(max(r.at.real, radius - 16), 16 - radius), r.at.imag)

    def fly(self, r, action, target):
        p = self.p
        left, right = (action & 1, action >> 1 & 1) if r.fuel > 0 else (0, 0)
        force = r.arm(0, (left + right) * p.thrust)
        torque = (right - left) * p.thrust * p.booster_offset

        to_pad = min(abs(r.at - complex(centre, 7)) for centre in (-10, 10))
        if self.below(to_pad, 5):
            r.legs = 1
        elif not self.below(to_pad, 6.25):
            r.legs = 0

        on_target, exploded = 0, False
        for side in (-1, 1) if r.legs else ():
            arm = r.arm(
                side * (p.width / 2 + 0.7 * math.sin(0.6)), -p.com * p.height - 0.7 * math.cos(0.6)
            )
            foot, u = r.at + arm, r.velocity(arm)
            depth = 7.4 - foot.imag
            for centre in (-10, 10):
                if self.below(abs(foot.real - centre), 2.6) and self.below(abs(depth - 0.2), 0.2):
                    normal = max(0, p.leg_stiffness * depth - p.leg_damping * u.imag)
                    grip = p.friction * normal
                    push = complex(min(max(-p.leg_damping / 2 * u.real, -grip), grip), normal)
                    force, torque = force + push, torque + cross(arm, push)
                    on_target += centre == target
                    exploded |= self.below(p.explode_speed, abs(u.imag))
                    self.events.add("foot")

        self.euler(r, force, torque)
        r.fuel = max(0, r.fuel - ((left + right) * p.burn_rate + p.idle_rate) * DT)
        r.death = FEET if exploded else self.bounds(r)
        if not r.death:
            still = (
                on_target == 2
                and self.below(abs(r.v), 0.4)
                and self.below(abs(r.theta), 0.2)
                and self.below(abs(r.omega), 0.4)
            )
            r.stable = r.stable + 1 if still else 0

    def bounds(self, r):
        engine, nose = self.hull(r)
        if self.below(engine.imag, 0):
            return GROUND
        if self.below(28, engine.imag):
            return CEILING
        if self.below(16, abs(engine.real)):
            return WALL
        for side in (-1, 1):
            if self.below(16, side * nose.real):
                r.at -= nose.real - side * 16
                r.v = complex(side * min(side * r.v.real, 0), r.v.imag)
                self.events.add("nose")
        if self.below(28, nose.imag):
            r.at -= 1j * (nose.imag - 28)
            r.v = complex(r.v.real, min(r.v.imag, 0))
            self.events.add("nose")
        self.differs |= self.below(nose.imag, 0)
        return 0

    def touch(self, a, b, other, reach, cause):
        """`b` is None for a pad."""
        p, (a0, a1), (b0, b1) = self.p, self.hull(a), other
        s, t = closest(a0, a1, b0, b1)
        qa, qb = a0 + s * (a1 - a0), b0 + t * (b1 - b0)
        distance = abs(qa - qb)
        if not self.below(distance, reach):
            return
        sine = cross(a1 - a0, b1 - b0) / abs(a1 - a0) / abs(b1 - b0)
        self.differs |= self.below(abs(sine), math.sin(0.02)) or distance < reach - 0.15
        if distance == 0:
            return
        self.events.add("hull" if b else "pad")
        for r in (a, b) if b else ():
            is_at_a_wall = abs(r.at.real) >= 16 - p.hull_radius
            self.differs |= r.was_dead and is_at_a_wall and r.at.real * r.v.real > 0

        normal, point = (qa - qb) / distance, (qa + qb) / 2
        sides = [(a, 1, point - a.at, s)] + ([(b, -1, point - b.at, t)] if b else [])
        vn = sum(sign * dot(r.velocity(arm), normal) for r, sign, arm, _ in sides)
        give = sum(1 / p.mass + cross(arm, normal) ** 2 / self.inertia for _, _, arm, _ in sides)
        impulse = -(1 + p.restitution) * vn / give if vn < 0 else 0
        for r, sign, arm, along in sides:
            r.v += sign * impulse * normal / p.mass
            r.omega += sign * impulse * cross(arm, normal) / self.inertia
            r.at += sign * normal * (reach - distance) / len(sides)
            if not r.death and self.below(along, 0.5) and self.below(p.crush_speed, -vn):
                r.death = cause
