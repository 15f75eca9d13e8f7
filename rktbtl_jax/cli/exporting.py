"""`rktbtl export`."""

from pathlib import Path
from typing import Annotated

import typer

from rktbtl_jax.cli.common import say
from rktbtl_jax.exporting import export_policy


def export(
    pilot: Annotated[str, typer.Argument(help="A bundled policy, a run or a policy file.")],
    out: Annotated[Path, typer.Option(help="The ONNX file to write.")] = Path("policy.onnx"),
    random_input: Annotated[
        bool,
        typer.Option(
            "--random-input",
            help="Take the random numbers as an input, for a runtime that cannot draw them.",
        ),
    ] = False,
) -> None:
    export_policy(pilot, out, random_input=random_input)
    say(
        f"Wrote {out}. Fly by its first output, action, which is already drawn as the policy "
        "draws it. Its metadata gives the fields and the period."
    )
