"""The craft editor of the play page."""

from typing import Any

from rktbtl_jax.core.widgets import Appraisal, Sign
from rktbtl_jax.games.duel.craft.design import MAX_SPAN, PUSHES, Design, Module
from rktbtl_jax.games.duel.craft.fleet import Fleet
from rktbtl_jax.games.duel.craft.picture import (
    BUNDLED,
    SYMBOLS,
    PictureError,
    design_from,
    design_toml,
    load_design,
    picture_of,
)
from rktbtl_jax.games.duel.craft.report import report
from rktbtl_jax.games.duel.look.choices import SIDES
from rktbtl_jax.games.duel.look.legend import module_sign


class CraftEditor:
    title, size = "Build a craft", MAX_SPAN

    def __init__(self, params: Any) -> None:
        self._params = params

    def palette(self) -> dict[str, Sign]:
        signs = {SYMBOLS[Module.NONE]: Sign("erase", "Takes a module away.", [])}
        for kind in dict.fromkeys([Module.FRAGILE, *list(Module)[1:]]):
            sign = module_sign(kind)
            name = kind.name.lower() if kind in PUSHES else sign.name
            signs[SYMBOLS[kind]] = sign._replace(name=f"{name} {SYMBOLS[kind]}")
        return signs

    def examples(self) -> dict[str, str]:
        flown = self._params.craft.designs if self._params.craft else ()
        designs = dict(zip(SIDES.values(), flown, strict=False))
        designs |= {name: load_design(name) for name in BUNDLED}
        return {n.lower(): picture_of(d.grid) for n, d in designs.items() if isinstance(d, Design)}

    def appraise(self, picture: str) -> Appraisal:
        try:
            design = design_from(picture)
        except PictureError as error:
            cell = error.cell and (-error.cell[1], error.cell[0])
            return Appraisal(fault=f"{error.problem.capitalize()}.", faulty_cell=cell)
        # Without the arena, one compiled program serves every world.
        fleet = (self._params.craft or Fleet()).replace(designs=design)
        figures, answers = report(design, self._params.replace(arena=None, craft=fleet))
        return Appraisal(answers | figures)

    def file(self, picture: str) -> tuple[str, str]:
        return "craft.toml", design_toml(design_from(picture).grid)
