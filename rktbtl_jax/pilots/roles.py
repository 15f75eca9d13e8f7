"""How a role's own fields and choices stand to those of the whole game."""

from collections.abc import Sequence

from rktbtl_jax.core.game import Game
from rktbtl_jax.core.spaces import observed_names


def fields_for(params: Game, role: str, fields: Sequence[str]) -> tuple[str, ...]:
    """Return those of the fields that a role observes."""
    own = observed_names(params)[params.checked_role(role)]
    return tuple(name for name in fields if name in own)


def control_for(params: Game, role: str, control: str) -> str:
    """Return a role's action space where the whole game has `control`."""
    return role if control == "buttons" and role in params.controls else control


def default_control(params: Game, role: str) -> str:
    return control_for(params, role, next(iter(params.all_controls)))


def masks_of(params: Game, role: str) -> list[int]:
    """Return the mask that each of the choices of a role's own action space stands for."""
    own = params.button_mask_of(role)
    return [mask for mask in range(own + 1) if mask & own == mask]


def choices_by_mask(params: Game, role: str) -> list[int]:
    """Return, for each mask of all buttons, the role's own choice that has the same effect."""
    choices = {mask: choice for choice, mask in enumerate(masks_of(params, role))}
    own = params.button_mask_of(role)
    return [choices[mask & own] for mask in range(2 ** len(params.buttons))]
