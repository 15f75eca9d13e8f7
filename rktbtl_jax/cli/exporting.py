"""`rktbtl export`."""

from pathlib import Path
from typing import Annotated

import typer

from rktbtl_jax.command import say
from rktbtl_jax.exporting import export_policy


def export(
    pilot: Annotated[str, typer.Argument(help="A bundled policy, a run or a policy file.")],
    out: Annotated[Path, typer.Option(help="The ONNX file to write.")] = Path("policy.onnx"),
) -> None:
    export_policy(pilot, out)
    say(
        f"Wrote {out}. Fly by its first output, action, which is already drawn as the policy "
        "draws it. Its metadata gives the fields and the period."
    )
