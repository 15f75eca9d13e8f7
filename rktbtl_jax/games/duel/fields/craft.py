"""The fields of a craft, in its own frame. A rocket gives them too."""

from rktbtl_jax.core.fields import Field
from rktbtl_jax.games.duel.craft.intents import Intent
from rktbtl_jax.games.duel.craft.thrusters import Effect
from rktbtl_jax.games.duel.fields.observation import Observation
from rktbtl_jax.games.duel.rocket import MAX_THRUSTERS


def _response_fields(intent: Intent, parts: str) -> dict[str, Field]:
    name = str(intent.name).lower()

    def of(seen: Observation) -> Effect:
        return seen.airframe.responses[intent]

    fields = {
        "x": Field(20, "m/s^2", f"to its right, from `{name}`", lambda v: of(v).push.x),
        "y": Field(20, "m/s^2", f"ahead, from `{name}`", lambda v: of(v).push.y),
        "turn": Field(10, "rad/s^2", f"anticlockwise, from `{name}`", lambda v: of(v).turn),
    }
    return {f"{name}_{part}": fields[part] for part in parts.split()}


def _outline_fields(name: str, sides: str, meaning: str) -> dict[str, Field]:
    def field(side: str) -> Field:
        return Field(
            1, "m", f"{side}, {meaning}", lambda v: getattr(getattr(v.airframe, name), side)
        )

    return {f"{name}_{side}": field(side) for side in sides.split()}


def _thruster_fields(slot: int) -> dict[str, Field]:
    def of(seen: Observation) -> Effect:
        return seen.airframe.thruster(slot)

    name = f"thruster_{slot}"
    return {
        f"{name}_x": Field(1, "", "1 if it pushes right, -1 if left", lambda v: of(v).push.x),
        f"{name}_y": Field(1, "", "1 if it pushes ahead, -1 if back", lambda v: of(v).push.y),
        f"{name}_lever": Field(1, "m", "anticlockwise; all are 0 once lost", lambda v: of(v).turn),
    }


LAYOUT_FIELDS = {
    **_response_fields(Intent.FORWARD, "y turn"),
    **_response_fields(Intent.BACK, "y turn"),
    **_response_fields(Intent.STRAFE_LEFT, "x turn"),
    **_response_fields(Intent.STRAFE_RIGHT, "x turn"),
    **_response_fields(Intent.TURN_LEFT, "x y turn"),
    **_response_fields(Intent.TURN_RIGHT, "x y turn"),
    **_outline_fields("stance", "left right below", "from the centre of mass to its feet"),
    **_outline_fields("outline", "left right above", "from the centre of mass to its edge"),
    "craft_mass": Field(3, "kg", "of what is attached", lambda v: v.airframe.mass),
    "craft_inertia": Field(2, "kg m^2", "the same", lambda v: v.airframe.inertia),
    "modules": Field(16, "", "that are attached", lambda v: v.airframe.modules),
    "opponent_modules": Field(16, "", "the same", lambda v: v.opponents_airframe.modules),
}
CRAFT_FIELDS = LAYOUT_FIELDS | {
    name: field for slot in range(MAX_THRUSTERS) for name, field in _thruster_fields(slot).items()
}
