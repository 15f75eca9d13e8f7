"""Soccer: teams of round ships push a ball into a goal, by ramming it or by shooting it.

The physics is that of Starship Soccer, by Simon P. Bullen (1997 to 1999).
"""

from rktbtl_jax.games.soccer.game import Soccer
from rktbtl_jax.games.soccer.start import place
from rktbtl_jax.games.soccer.state import Action, Ball, Bullet, Ship, State

__all__ = ["Action", "Ball", "Bullet", "Ship", "Soccer", "State", "place"]
