"""A trained policy as an ONNX model."""

import os
from pathlib import Path

from rktbtl_jax.pilots.crew import Crew
from rktbtl_jax.pilots.loading import PilotSource, label_of, load_pilot
from rktbtl_jax.pilots.policy import Policy
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.extras import from_extra
from rktbtl_jax.util.files import check_replaceable_output, write_atomically


def export_policy(
    pilot: PilotSource, path: str | os.PathLike[str], *, random_input: bool = False
) -> None:
    """Write an ONNX model whose first output is the action, drawn as the policy draws it.

    With `random_input`, it takes its random numbers as an input, and has no random operator.
    """
    with from_extra("onnx", "export"):
        from rktbtl_jax.exporting.model import is_our_model, onnx_model
    check_replaceable_output(path := Path(path).expanduser(), "model", (".onnx",), is_our_model)
    if isinstance(policy := load_pilot(pilot), Crew) and len(policy.members) == 1:
        (policy,) = policy.members
    if isinstance(policy, Crew):
        role = next(iter(policy.roles), "ROLE")
        raise InputError(
            f"a model is one network, and {label_of(pilot)} has several pilots: "
            f"export each role's, as in {label_of(pilot)}@{role}"
        )
    if not isinstance(policy, Policy):
        raise InputError(f"only a trained policy can be exported, and {label_of(pilot)} is code")
    write_atomically(path, onnx_model(policy, random_input).SerializeToString())
