"""`Trainer`: an algorithm's command, and its functions `train` and `sweep`."""

from typing import Any, cast

from rktbtl_jax.pilots.own_network import NetworkSource
from rktbtl_jax.util.errors import InputError, InputTypeError
from training.algorithm import Algorithm
from training.command import run_command
from training.config.resolving import File
from training.config.settings import schema_for
from training.running.loop import OnReport
from training.running.plans import Swept, Trained, carry_out_run, carry_out_sweep, make_plan


class Trainer:
    """Gives an `Algorithm` the league, the flags, the checkpoints, the reports and the sweeps."""

    def __init__(self, algorithm: type[Algorithm]) -> None:
        if not (isinstance(algorithm, type) and issubclass(algorithm, Algorithm)):
            raise InputTypeError(f"Trainer takes a subclass of Algorithm, not {algorithm!r:.80}")
        self.schema = schema_for(cast(Any, algorithm))

    def train(
        self,
        settings: File = None,
        *,
        out: File = None,
        resume: bool = False,
        network: NetworkSource | None = None,
        on_report: OnReport | None = None,
        quiet: bool = False,
        **overrides: Any,
    ) -> Trained:
        """Train a pilot in a league of its past selves, as the command does.

        `settings` is a TOML file, and `overrides` are settings by name, `game` among them. Files
        are written only if `out` names a folder: a new or empty one or, with `resume`, that of a
        run to go on with. `network` is a flax module of your own, its class or `module:Class`. It
        turns [n, fields] observations into [n, choices] logits and [n] values.
        `on_report(metrics, policy)` is called at each report.
        """
        plan = make_plan(self.schema, settings, overrides, out, resume, network, on_report)
        if plan.settings.is_sweep:
            raise InputError("these settings describe several runs: call training.sweep for them")
        return carry_out_run(plan, quiet)

    def sweep(
        self,
        settings: File = None,
        *,
        out: File = None,
        resume: bool = False,
        network: NetworkSource | None = None,
        on_report: OnReport | None = None,
        quiet: bool = False,
        **overrides: Any,
    ) -> Swept:
        """Do as `train` does, with a run for each seed and each combination of `vary`'s values."""
        plan = make_plan(self.schema, settings, overrides, out, resume, network, on_report)
        if not plan.settings.is_sweep:
            raise InputError("a sweep needs more than one of seeds, or something to vary")
        return carry_out_sweep(plan, quiet)

    def main(self) -> None:
        """Run as a command, with a flag for each setting."""
        run_command(self.schema)
