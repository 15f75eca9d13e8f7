"""What a design can do, in words, for `rktbtl craft` and for the editor."""

import jax

from rktbtl_jax.games.duel.craft.abilities import abilities
from rktbtl_jax.games.duel.craft.design import Design
from rktbtl_jax.games.duel.craft.intents import Intent
from rktbtl_jax.games.duel.params import Physics

_TURNS = Intent.TURN_LEFT | Intent.TURN_RIGHT
_REMEDIES = {
    "can hover": "it needs more ^ thrusters, on both sides of its centre of mass",
    "can turn both ways": "it needs a thruster off centre for each way",
    "can stand": "it needs an L in its lowest row, on each side of its centre of mass",
}


def report(design: Design, params: Physics) -> tuple[dict[str, str], dict[str, str]]:
    """Return a design's figures, and the answers to three questions about what it can do."""
    can = jax.device_get(abilities(design, params))
    ratio = f"{can.thrust_to_weight:.2f}, or {can.steady_thrust_to_weight:.2f} without turning"
    figures = {
        "mass": f"{can.mass:.2f} kg",
        "inertia": f"{can.inertia:.2f} kg m^2",
        "fuel": f"{can.fuel:.0f}",
        "thrust to weight": ratio if params.gravity else "weightless",
    }
    for intent in Intent:
        amount = f"{can.authority[intent]:.1f} {'rad' if intent in _TURNS else 'm'}/s^2"
        if intent is Intent.FORWARD and round(abs(float(can.pull)), 1):
            side = "left" if can.pull > 0 else "right"
            amount += f", pulling {side} by {abs(can.pull):.1f} rad/s^2"
        figures[intent.words] = amount if can.authority[intent] else "none"
    answers = zip(_REMEDIES.items(), (can.hover, can.turn_both_ways, can.stand), strict=True)
    return figures, {
        question: "yes" if does else f"no: {remedy}" for (question, remedy), does in answers
    }
