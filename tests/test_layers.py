"""Imports point one way, and nothing above a game knows which game it is playing."""

import ast
import graphlib

from tests.helpers import ROOT

# From the bottom up. All other modules of rktbtl_jax are front ends.
LAYERS = [
    ["util", "runtime", "version"],
    ["speed"],
    ["physics"],
    ["core"],
    ["games"],
    ["worlds"],
    ["pilots", "rewards", "sim"],
    ["league", "judging", "benchmarking", "replays"],
]
# The package's exports, the table of bundled games, and the duel's own flags and command.
MAY_IMPORT_A_GAME = {"api", "plots", "worlds.registry", "cli.common", "cli.craft"}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path
    for package in ("rktbtl_jax", "training", "benchmarks")
    for path in (ROOT / package).rglob("*.py")
}


def imports():
    """Each module with each one that it imports, also inside a function."""
    for module, path in MODULES.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
                base = getattr(node, "module", alias.name)
                choices = [
                    f"{base}.{alias.name}",
                    f"{base}.{alias.name}.__init__",
                    f"{base}.__init__",
                ]
                yield module, next((name for name in choices if name in MODULES), base)


def layer(module):
    package, name = module.split(".")[:2]
    if package != "rktbtl_jax":
        return len(LAYERS) + 1 + (package == "benchmarks")
    return next((index for index, names in enumerate(LAYERS) if name in names), len(LAYERS))


def test_imports_point_down():
    own = [pair for pair in imports() if pair[1] in MODULES]
    assert len(own) > 1000
    assert [pair for pair in own if layer(pair[0]) < layer(pair[1])] == []


def test_no_folder_holds_a_circle():
    """Among a folder's modules, each folder inside it counts as one."""
    graph = {}
    for module, imported in imports():
        if imported in MODULES and imported != module:
            a, b = module.split("."), imported.split(".")
            depth = next(i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y) + 1
            graph.setdefault(".".join(a[:depth]), set()).add(".".join(b[:depth]))
    order = list(graphlib.TopologicalSorter(graph).static_order())  # raises on a circle
    assert order.index("rktbtl_jax.games.duel.arena") < order.index("rktbtl_jax.games.duel.craft")


def test_only_a_few_front_ends_import_a_game():
    importers = {
        module.removeprefix("rktbtl_jax.")
        for module, imported in imports()
        if imported.startswith("rktbtl_jax.games")
        and not module.startswith(("rktbtl_jax.games", "benchmarks"))
    }
    assert importers == MAY_IMPORT_A_GAME


def test_nothing_uses_a_private_api():
    assert [pair for pair in imports() if "._src" in pair[1]] == []


def test_the_tests_mirror_the_source():
    folders = {path.parent.relative_to(ROOT / "tests") for path in ROOT.glob("tests/**/test_*.py")}
    assert len(folders) > 20
    assert [
        f for f in folders if not ((ROOT / "rktbtl_jax" / f).is_dir() or (ROOT / f).is_dir())
    ] == []
