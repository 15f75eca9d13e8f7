"""A user's own network: named as `module:Class`, and given its number of outputs."""

import contextvars
import dataclasses
from typing import Any

import flax.linen as nn

from rktbtl_jax.util.errors import InputError, InputTypeError
from rktbtl_jax.util.importing import MODULE_AND_FUNCTION, blaming, import_named

NetworkSource = nn.Module | type[nn.Module] | str

# What a command's `--network` names. It holds for every pilot that the command opens.
COMMANDS_NETWORK: contextvars.ContextVar[nn.Module | None] = contextvars.ContextVar(
    "network", default=None
)


def load_network(source: Any) -> nn.Module | None:
    """Return a network from an instance, a class or `module:name`, or else None.

    A class may have one attribute without a default. That is its number of outputs, which stays 0
    until `sized` knows it.
    """
    if source is None or source == "":
        return None
    name = source if isinstance(source, str) else ""
    if name and not MODULE_AND_FUNCTION.fullmatch(name):
        raise InputError(f"network must be module:Class, such as nets:Wide, not {name!r:.80}")
    found = import_named(name) if name else source
    if isinstance(found, type) and issubclass(found, nn.Module):
        if len(required := _required(found)) > 1:
            raise InputError(
                f"the network {found.__name__} needs {' and '.join(required)}: give each a "
                "default, but for the one that takes the number of outputs"
            )
        with blaming(f"cannot make {name}", name):
            found = found(**dict.fromkeys(required, 0))
    if not isinstance(found, nn.Module):
        raise InputTypeError(
            f"network must be a flax.linen.Module, and {name or 'this'} is a "
            f"{type(found).__name__}; flax.nnx.bridge.to_linen makes one from an NNX class"
        )
    return found


def sized(network: nn.Module, outputs: int) -> nn.Module:
    """Return the network with its number of outputs, if `load_network` has left that open."""
    required = _required(type(network)) if isinstance(network, nn.Module) else []
    is_open = len(required) == 1 and type(size := getattr(network, required[0])) is int and not size
    filled: dict[str, Any] = dict.fromkeys(required, outputs)
    return network.clone(**filled) if is_open else network


def _required(kind: type[nn.Module]) -> list[str]:
    return [
        field.name
        for field in dataclasses.fields(kind)
        if field.init and field.default is field.default_factory is dataclasses.MISSING
    ]
