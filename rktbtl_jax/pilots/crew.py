"""`Crew`: several pilots as one, each in the seats of its own."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import jax
from jax import Array

from rktbtl_jax.core.batch import check_index
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.omission import unless_omitted
from rktbtl_jax.core.state import GameState
from rktbtl_jax.pilots.memory import first_memory, has_memory
from rktbtl_jax.pilots.pilot import (
    Decider,
    Decision,
    Interface,
    Pilot,
    ask,
    ask_one,
    can_fly,
    check_flies,
    interface_of,
    members_of,
)
from rktbtl_jax.pilots.policy import Policy
from rktbtl_jax.util.errors import InputError, InputTypeError, unknown_name
from rktbtl_jax.worlds.registry import params_for

Place = str | int | None  # a role, a seat, or any seat that no earlier member flies


@jax.tree_util.register_pytree_with_keys_class
class Crew(Decider):
    """A pilot that hands each seat to one of its members. `rk.load_pilot` makes one.

    A seat goes to the first member whose place fits, and which can fly it. Without `places`, there
    is a member for each seat of the game, or else for each seat of a team.
    """

    def __init__(self, pilots: Sequence[Pilot], places: Sequence[Place] | None = None) -> None:
        self.pilots, self.places = tuple(pilots), None if places is None else tuple(places)

    def __getitem__(self, role: str) -> Pilot:
        """Return the pilot of one role."""
        if role not in (by_role := self._by_role()):
            raise InputError(unknown_name("role", str(role), by_role))
        return by_role[role]

    @property
    def roles(self) -> tuple[str, ...]:
        """The roles that have a pilot of their own."""
        return tuple(self._by_role())

    @property
    def members(self) -> tuple[Pilot, ...]:
        return tuple(member for pilot in self.pilots for member in members_of(pilot))

    @property
    def policies(self) -> list[Policy]:
        return [member for member in self.members if isinstance(member, Policy)]

    @property
    def weights(self) -> list[Any]:
        return [policy.weights for policy in self.policies]

    @property
    def params(self) -> Game:
        """The game that its first policy was trained in, with the parameters of that training."""
        if not self.policies:
            raise InputError("this crew has no trained policy, and so no world of its own")
        return self.policies[0].params

    @property
    def init_memory(self) -> Callable[[Game], Any]:
        """What gives each member's first memory. If none has any, this raises `AttributeError`."""
        if not any(map(has_memory, self.pilots)):
            raise AttributeError("no pilot of this crew has a memory")
        return lambda params: [first_memory(pilot, params) for pilot in self.pilots]

    def flies(self, seat: int, params: Game) -> bool:
        return self._index(seat, params) is not None

    def pilot_for(self, seat: int, params: Game) -> Pilot:
        """Return the single pilot that flies a seat."""
        return pilot_for(self.pilots[self._checked_index(seat, params)], seat, params)

    def interface(self, params: Game, seat: int) -> Interface:
        return interface_of(self.pilot_for(seat, params), params, seat)

    def __call__(
        self, key: Array, state: GameState, seat: int, params: Game | None = None, *memory: Any
    ) -> Any:
        if bool(memory) != has_memory(self):
            raise InputTypeError("a crew takes a memory if it has an init_memory, and only then")
        decision = ask_one(self, key, state, seat, params_for((), params), *memory)
        action = unless_omitted(decision.action, state, params)
        return (action, decision.memory) if memory else action

    def decide(
        self, key: Array, state: GameState, seat: int, params: Game, memory: Any
    ) -> Decision:
        index = self._checked_index(check_index("seat", seat, len(params.teams)), params)
        decision = ask_one(self.pilots[index], key, state, seat, params, _own(memory, index))
        return _with_the_others_memory(decision, memory, index)

    def ask_batch(
        self,
        keys: Array,
        states: GameState,
        seats: Sequence[int],
        params: Game,
        memories: Sequence[Any],
        with_choices: bool,
    ) -> list[Decision]:
        """Ask each member for a whole batch, so that it is still asked only when it is due."""
        memory, decisions = dict(zip(seats, memories, strict=True)), {}
        indices = {seat: self._checked_index(seat, params) for seat in seats}
        for index in dict.fromkeys(indices.values()):
            own = [seat for seat in seats if indices[seat] == index]
            kept = [_own(memory[seat], index) for seat in own]
            answers = ask(self.pilots[index], keys, states, own, params, kept, with_choices)
            for seat, answer in zip(own, answers, strict=True):
                decisions[seat] = _with_the_others_memory(answer, memory[seat], index)
        return [decisions[seat] for seat in seats]

    def __repr__(self) -> str:
        places = self.places or range(len(self.pilots))
        return f"Crew({dict(zip(places, self.pilots, strict=True))})"

    def tree_flatten_with_keys(self) -> tuple[Any, Any]:
        return [(jax.tree_util.GetAttrKey("pilots"), self.pilots)], self.places

    @classmethod
    def tree_unflatten(cls, places: Any, children: Any) -> Self:
        return cls(children[0], places)

    def _by_role(self) -> Mapping[str, Pilot]:
        found: dict[str, Pilot] = {}
        for place, pilot in zip(self.places or [None] * len(self.pilots), self.pilots, strict=True):
            inner = pilot._by_role() if isinstance(pilot, Crew) else {role_of(pilot): pilot}
            own = {place: inner.get(place, pilot)} if isinstance(place, str) else inner
            found |= {role: each for role, each in own.items() if role and role not in found}
        return found

    def _checked_index(self, seat: int, params: Game) -> int:
        check_flies(self, [seat], params, "this crew")
        return self._index(seat, params) or 0

    def _index(self, seat: int, params: Game) -> int | None:
        if self.places is None:
            candidates = self._in_order(seat, params)
        else:
            candidates = [i for i, place in enumerate(self.places) if _fits(place, seat, params)]
        return next((i for i in candidates if can_fly(self.pilots[i], seat, params)), None)

    def _in_order(self, seat: int, params: Game) -> list[int]:
        lists = [list(params.seats), *map(params.seats_of, range(params.team_count))]
        if not (fitting := [seats for seats in lists if len(seats) == len(self.pilots)]):
            sizes = " or ".join(map(str, sorted(set(map(len, lists)))))
            raise InputError(
                f"a list of pilots has one for each seat of a team, or of the whole game: "
                f"in {params.name} that is {sizes}, and not {len(self.pilots)}"
            )
        return [seats.index(seat) for seats in fitting if seat in seats][:1]


def pilot_for(pilot: Pilot, seat: int, params: Game) -> Pilot:
    """Return the single pilot that flies a seat: a crew's member, or else the pilot itself."""
    return pilot.pilot_for(seat, params) if isinstance(pilot, Crew) else pilot


def role_of(pilot: Pilot) -> str:
    """Return the one role that a policy was trained for, or else ""."""
    return pilot.description.role if isinstance(pilot, Policy) else ""


def first_of(pilots: Sequence[Pilot]) -> Pilot:
    """Return the pilot in which each seat is flown by the first of these that can."""
    return pilots[0] if len(pilots) == 1 else Crew(pilots, [None] * len(pilots))


def _fits(place: Place, seat: int, params: Game) -> bool:
    if isinstance(place, str):
        return params.checked_role(place) == params.role_of(seat)
    return place is None or check_index("seat", place, len(params.teams)) == seat


def _own(memory: Any, index: int) -> Any:
    return memory[index] if memory else ()


def _with_the_others_memory(decision: Decision, memory: Any, index: int) -> Decision:
    if not memory:
        return decision
    return decision._replace(memory=[*memory[:index], decision.memory, *memory[index + 1 :]])
