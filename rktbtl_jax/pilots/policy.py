"""A trained network as a pilot."""

import dataclasses
import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from rktbtl_jax.core.batch import as_key, check_count
from rktbtl_jax.core.engine import as_actions
from rktbtl_jax.core.fields import check_fields
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.omission import unless_omitted
from rktbtl_jax.core.state import GameState
from rktbtl_jax.pilots.actor import Actor
from rktbtl_jax.pilots.field_groups import group_names
from rktbtl_jax.pilots.memory import has_memory
from rktbtl_jax.pilots.network import (
    Output,
    Weights,
    batch_of,
    blank_memory,
    check_network,
    evaluate,
    initial_weights,
    is_recurrent,
    usual_network,
)
from rktbtl_jax.pilots.normal import Normal
from rktbtl_jax.pilots.observation_spec import ObservationSpec
from rktbtl_jax.pilots.own_network import sized
from rktbtl_jax.pilots.pilot import (
    MAX_PERIOD,
    Decider,
    Decision,
    Interface,
    ask_one,
    check_flies,
    check_plays,
)
from rktbtl_jax.pilots.roles import control_for, fields_for
from rktbtl_jax.pilots.usual import HIDDEN, PERIOD, usual_control, usual_fields
from rktbtl_jax.util.errors import InputError, InputTypeError
from rktbtl_jax.util.promotion import usual_promotion
from rktbtl_jax.util.serialising import serialisable
from rktbtl_jax.util.trees import first_misfit, name_of_leaf, named
from rktbtl_jax.worlds.registry import params_for
from rktbtl_jax.worlds.tables import World

_initial_weights = jax.jit(initial_weights, static_argnums=(1, 2))
UNRECORDED = "unrecorded"  # in `trained_against`: some of its training left no record


@dataclass(frozen=True, kw_only=True)
class Description:
    """All of a policy but its weights."""

    network: nn.Module
    fields: tuple[str, ...]
    period: int
    samples: bool  # draws its action from the logits, rather than taking the likeliest
    control: str  # one of the game's
    choices: int
    is_continuous: bool = False
    role: str = ""  # if it flies only the seats of one role
    spec: ObservationSpec = ObservationSpec()  # noqa: RUF009, as it is frozen
    # That of its training or, in a stack, of each member's. It picks the default for a rollout.
    worlds: tuple[World, ...] = field(hash=False, repr=False)
    other_worlds: tuple[World, ...] = field(
        default=(), hash=False, repr=False
    )  # it also trained in
    rules: str = field(compare=False)

    @property
    def observation(self) -> jax.ShapeDtypeStruct:
        return self.spec.blank(self.fields)

    @property
    def outputs(self) -> int:
        return self.choices * (2 if self.is_continuous else 1)

    @property
    def actor(self) -> Actor:
        return Actor(self.network, self.is_continuous, self.samples)


class Evaluation(NamedTuple):
    """What a policy makes of an observation. Actions are in the seat's own view."""

    probabilities: Array | None  # [..., actions]; None with a throttle
    value: Array  # the discounted return that it expects
    memory: Any  # for its next decision; () unless it is recurrent
    mean: Array | None = None  # [..., buttons], with a throttle: before the clip to 0 and 1
    std: Array | None = None


@serialisable
@functools.partial(
    jax.tree_util.register_dataclass,
    data_fields=["weights"],
    meta_fields=["description"],
    drop_fields=["is_bundled", "trained_against"],
)
@dataclass(frozen=True, eq=False)
class Policy(Decider):
    """A trained network as a pilot: a callable pytree whose leaves are its weights."""

    weights: Weights = field(repr=False)
    description: Description
    # No part of the pytree: whatever is made from a bundled policy is the user's own.
    is_bundled: bool = field(default=False, repr=False)
    # The bundled pilots that it met in training or started from. No part of the pytree either.
    trained_against: tuple[str, ...] = field(default=(UNRECORDED,), repr=False)

    @classmethod
    def blank(
        cls,
        params: Game | None = None,
        network: nn.Module | None = None,
        *,
        key: Array | int = 0,
        hidden: Sequence[int] | None = None,
        memory: int = 0,
        gated: bool = False,
        layer_norm: bool = False,
        group_width: int = 0,
        samples: bool = True,
        role: str = "",
        fields: Sequence[str] | None = None,
        control: str | None = None,
        period: int = PERIOD,
        noise: float = 0.0,
        delay: int = 0,
        sight: float = math.inf,
        pixels: int = 0,
    ) -> Self:
        """Return an untrained policy for a game, with weights drawn from a key or a seed.

        Its network is yours, or else the usual one, with `hidden`, `memory`, `gated`, `layer_norm`
        and `group_width`. Unless it `samples`, it takes its best action, as a Q-network should.
        With a `role`, it flies only those seats, and has that role's fields and buttons.
        The other options are those of `League`, and have the same defaults.
        """
        params = params_for((), params)
        spec = ObservationSpec(noise, delay, sight, pixels).checked(fields)
        spec.check_suits(params)
        usual = usual_fields([params], grouped=bool(group_width))
        usual = fields_for(params, role, usual) if role else usual
        names = () if pixels else check_fields(fields or usual, params.fields)
        control = control or control_for(params, role, usual_control(params))
        space = params.control(control)
        options: dict[str, Any] = {
            "memory": memory,
            "gated": gated,
            "layer_norm": layer_norm,
            "group_width": group_width,
        }
        if network is None:
            widths = (
                params.training_defaults(False).get("hidden", HIDDEN) if hidden is None else hidden
            )
            network = usual_network(widths, space.outputs, names, group_names(params), **options)
        elif used := [name for name, value in {"hidden": hidden, **options}.items() if value]:
            raise InputError(f"{used[0]} shapes the usual network, and not yours")
        network = sized(network, space.outputs)
        description = Description(
            network=check_network(network, spec.blank(names), space.outputs),
            fields=names,
            period=check_count("period", period, MAX_PERIOD),
            samples=bool(samples),
            control=control,
            choices=space.choices,
            is_continuous=space.is_continuous,
            role=role,
            spec=spec,
            worlds=(World.of(params),),
            rules=params.rules,
        )
        return cls(_initial_weights(as_key(key), network, description.observation), description)

    def with_weights(self, weights: Weights) -> Self:
        """Return this policy with other weights, of the same names and shapes as its own."""
        if isinstance(weights, Mapping) and set(weights) == {"params"} != set(self.weights):
            weights = weights["params"]  # as flax's `init` gives them
        if misfit := first_misfit(named(weights), named(self.weights)):
            raise InputError(
                "weights {!r} do not fit this policy's network: "
                "their shape is {}, and it needs {}".format(*misfit)
            )
        by_name = named(weights)
        own = jax.tree.map_with_path(
            lambda path, _: jnp.asarray(by_name[name_of_leaf(path)], jnp.float32), self.weights
        )
        return dataclasses.replace(self, weights=own, is_bundled=False)

    @property
    def network(self) -> nn.Module:
        return self.description.network

    @property
    def act(self) -> Actor:
        """The function `act(weights, key, observation) -> actions` that a `League` takes."""
        return self.description.actor

    @property
    def period(self) -> int:
        return self.description.period

    @property
    def game(self) -> str:
        return self.description.worlds[0].game

    @property
    def params(self) -> Game:
        """The game that it was trained in, with the parameters of its training."""
        self.check_one_world()
        return self.description.worlds[0].params()

    @property
    def worlds(self) -> list[Game]:
        """`params`, and then any other worlds of its training."""
        return [self.params, *(world.params() for world in self.description.other_worlds)]

    def check_one_world(self) -> None:
        if len(self.description.worlds) > 1:
            raise InputError(
                "this policy comes from a stack of policies from several worlds, "
                "and so has no world of its own: use the one that was stacked"
            )

    @property
    def init_memory(self) -> Callable[[Game], Any]:
        """What gives its first memory.

        Without recurrence or delay, this raises `AttributeError`.
        """
        network, spec = self.description.network, self.description.spec
        if not (spec.delay or is_recurrent(network)):
            raise AttributeError("this policy has no memory")
        return lambda params: (blank_memory(network), spec.first_queue(params_for((), params)))

    def observe(
        self, state: GameState, params: Game | None = None, key: Array | None = None
    ) -> Array:
        """Return what the policy sees of a match or a batch, as [..., seats, fields].

        If it sees through noise, it needs a key.
        """
        about, resolved = self.description, params_for(batch := jnp.shape(state.tick), params)
        if about.spec.noise and key is None:
            raise InputError("this policy sees through noise, so observe needs a key")
        keys = jax.random.split(key, batch) if batch and key is not None else key
        seen = about.spec.observe(resolved, state, resolved.seats, about.fields, keys)
        return unless_omitted(seen, state, params)

    @usual_promotion()
    def evaluate(self, observation: ArrayLike, memory: Any = None) -> Evaluation:
        """Return what it makes of any batch of observations.

        A recurrent one takes the `memory` of its last evaluation, or None as an episode starts.
        """
        about, observation = self.description, jnp.asarray(observation)
        blank = about.observation
        if observation.shape[-blank.ndim :] != blank.shape or (
            (observation.dtype == jnp.uint8) != (blank.dtype == jnp.uint8)
        ):
            raise InputError(
                f"this policy takes {blank.dtype} observations that end in {blank.shape}, "
                f"not {observation.dtype}{list(observation.shape)}: policy.observe gives them"
            )
        observation = observation.astype(blank.dtype)
        memory = blank_memory(about.network, batch_of(observation)) if memory is None else memory
        logits, value, memory = self._output(observation, memory)
        if not about.is_continuous:
            return Evaluation(jax.nn.softmax(logits), value, memory)
        mean, log_std = Normal.of(logits)
        return Evaluation(None, value, memory, mean, jnp.exp(log_std))

    def _output(self, observation: Array, memory: Any) -> Output:
        """Apply the network in full float32.

        A GPU or TPU would round each factor to about 3 digits.
        """
        with jax.default_matmul_precision("highest"):
            return evaluate(self.description.network, self.weights, observation, memory)

    def __call__(
        self, key: Array, state: GameState, seat: int, params: Game | None = None, *memory: Any
    ) -> Any:
        if bool(memory) != has_memory(self):
            raise InputTypeError("a policy takes a memory if it has an init_memory, and only then")
        decision = ask_one(self, key, state, seat, params_for((), params), *memory)
        action = unless_omitted(decision.action, state, params)
        return (action, decision.memory) if memory else action

    def interface(self, params: Game, seat: int) -> Interface:
        about = self.description
        return Interface(about.period, about.fields, about.spec, has_own_choices=True)

    def flies(self, seat: int, params: Game) -> bool:
        return self.description.role in {"", params.role_of(seat)}

    @usual_promotion()
    def decide(
        self, key: Array, state: GameState, seat: int, params: Game, memory: Any
    ) -> Decision:
        check_plays(self, params, "this policy")
        check_flies(self, [seat], params, f"the {self.description.role}'s policy")
        about = self.description
        usual = params.control(about.control)
        if not (control := usual.with_choices(about.choices)):
            raise InputError(
                f"this policy chooses among {about.choices} actions, "
                f"and {params.name} now has {usual.choices}"
            )
        observation = about.spec.observe_one(params, state, seat, about.fields, key)
        of_network, queue = memory or ((), ())
        logits, _, of_network = self._output(observation, of_network)
        distribution = about.actor.distribution(logits)
        if about.samples:
            choice = distribution.sample(jax.random.uniform(key, dtype=jnp.float32))
        else:
            choice = distribution.likeliest()
        action = as_actions(params, control.action(choice, state, seat), ())
        action, queue = about.spec.delayed(queue, action)
        memory = (of_network, queue) if memory else ()
        return Decision(action, memory, choice, ~jnp.isfinite(logits).all())
