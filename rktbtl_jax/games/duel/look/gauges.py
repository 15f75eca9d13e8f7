"""The bars beside a seat's name."""

from rktbtl_jax.core.state import StateOnHost
from rktbtl_jax.games.duel.craft.design import Module
from rktbtl_jax.games.duel.craft.structure import capacity_with
from rktbtl_jax.games.duel.params import Physics


def gauges(state: StateOnHost, seat: int, params: Physics) -> dict[str, float]:
    """Return a seat's gauges.

    Each is a share of what it began with, so a lost tank is lost fuel.
    """
    rocket, scene, tank = state.rockets[seat], state.arena, params.fuel
    hull = [scene.health[seat]] if scene and scene.health else []
    if state.craft:
        craft = state.craft[seat]
        first = craft.modules.there_at_first
        tank = capacity_with((first & craft.modules.are(Module.TANK)).sum(), params)
        hull.append(craft.has.sum() / first.sum())
    shares = {
        "fuel": rocket.fuel / (tank or 1),
        "landing": rocket.stable_ticks / params.landing_ticks,
    }
    if missiles := params.missiles:
        weapons = scene.weapons[seat]
        shares["missiles"] = weapons.magazine / (missiles.magazine + missiles.surge or 1)
        shares["energy"] = weapons.energy / (missiles.energy + missiles.overdrive or 1)
    return shares | ({"hull": min(hull)} if hull else {})
