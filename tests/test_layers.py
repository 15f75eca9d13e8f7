import ast

import pytest

from tests.helpers import ROOT

# From the bottom up. A module belongs to the first layer that it starts with.
LAYERS = [
    ("rktbtl_jax.physics",),
    (
        "rktbtl_jax.errors",
        "rktbtl_jax.files",
        "rktbtl_jax.game",
        "rktbtl_jax.importing",
        "rktbtl_jax.serialising",
        "rktbtl_jax.speed",
        "rktbtl_jax.trees",
    ),
    (
        "rktbtl_jax.env",
        "rktbtl_jax.fused",
        "rktbtl_jax.judging",
        "rktbtl_jax.own_code",
        "rktbtl_jax.pilots",
        "rktbtl_jax.replays",
        "rktbtl_jax.rewards",
        "rktbtl_jax.rollouts",
        "rktbtl_jax.settings",
        "rktbtl_jax.shaping",
        "rktbtl_jax.worlds",
    ),
    ("rktbtl_jax",),
    ("training",),
    ("benchmarks",),
]


def layer(module):
    return next((index for index, names in enumerate(LAYERS) if module.startswith(names)), -1)


@pytest.mark.parametrize("package", ["rktbtl_jax", "training", "benchmarks"])
def test_imports_point_down(package):
    paths = list((ROOT / package).rglob("*.py"))
    assert paths
    for path in paths:
        own = layer(".".join(path.relative_to(ROOT).parts))
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [getattr(node, "module", alias.name) for alias in node.names]
                assert max(map(layer, names)) <= own, f"{path} imports {names}"
                assert not any("._src" in name for name in names), f"{path} uses private API"
