"""The docs' examples run, and their tables say what the code does."""

import inspect
import re

import pytest

import rktbtl_jax as rk
from rktbtl_jax.games.duel.arena.features import FEATURES
from rktbtl_jax.games.duel.craft.fleet import Fleet
from rktbtl_jax.games.duel.observation import FIELDS as OBSERVED
from rktbtl_jax.games.soccer import Soccer
from rktbtl_jax.games.soccer.fields import FIELDS as SOCCER_FIELDS
from tests.helpers import ROOT, run_examples
from tests.ppo_runs import SCHEMA
from training.algorithm import Algorithm


def parameter_rows(game=rk.Params):
    return [
        f"| `{name}` | {s.default:g} | {s.low:g} to {s.high:g} | {s.unit} | {s.meaning} |"
        for name, s in game.specs.items()
    ]


def arena_rows(features=("terrain", "air", "jars", "transients")):
    return [
        f"| `{feature}.{name}` | {s.default:g} | {s.low:g} to {s.high:g} | {s.unit} | {s.meaning} |"
        for feature in features
        for name, s in FEATURES[feature].specs.items()
    ]


def craft_rows():
    return [
        f"| `{name}` | {s.default:g} | {s.low:g} to {s.high:g} | {s.unit} | {s.meaning} |"
        for name, s in Fleet.specs.items()
    ]


def observation_rows(names=rk.OBSERVATION_FIELDS):
    return [
        f"| `{name}` | {f'{field.scale:g} {field.unit}'.strip()} | {field.meaning} |"
        for name, field in OBSERVED.items()
        if name in names
    ]


def soccer_field_rows():
    """One row serves both parts of a vector. Other ships and bullets are described in words."""
    rows = {}
    for name, field in SOCCER_FIELDS.items():
        if not name.startswith(("mate_", "opponent_", "bullet_")):
            rows.setdefault((f"{field.scale:g} {field.unit}".strip(), field.meaning), []).append(
                name
            )
    return [f"| `{'`, `'.join(names)}` | {' | '.join(row)} |" for row, names in rows.items()]


def setting_rows(group):
    def shown(value):
        if isinstance(value, tuple):
            return ", ".join(map(str, value))
        return f"{value:,}" if type(value) is int else str(value).lower()

    return [
        f"| `{name}` | {shown(SCHEMA.shown_default(name))} | {row.meaning} |"
        for name, row in SCHEMA.by_group()[group].items()
    ]


@pytest.mark.parametrize("group", SCHEMA.by_group())
def test_the_settings_are_listed_under_their_headings(group):
    table = "\n".join([f"| {group} | default | meaning |", "|---|---|---|", *setting_rows(group)])
    assert table in (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("owner", "page"),
    [
        (rk.Game, "contract"),
        (rk.Look, "contract"),
        (rk.League, "algorithms"),
        (Algorithm, "algorithms"),
    ],
)
def test_every_public_member_is_described(owner, page):
    text = (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8")
    public = [name for name in dir(owner) if not name.startswith(("_", "tree_"))]
    assert [name for name in public if not re.search(rf"`(\w+\.)?{name}[`(]", text)] == []


@pytest.mark.parametrize("game", [rk.Params, Soccer])
def test_a_bundled_game_overrides_only_public_members(game):
    own = [each for each in game.__mro__ if each not in rk.Game.__mro__]
    methods = {n for each in own for n, member in vars(each).items() if inspect.isfunction(member)}
    methods -= {"__annotate_func__"}  # Python 3.14 gives one to each class with annotations
    assert [name for name in methods if name.startswith("_") and hasattr(rk.Game, name)] == []


def test_every_field_of_a_craft_is_described():
    page = (ROOT / "docs" / "craft.md").read_text(encoding="utf-8")
    names = rk.CRAFT_FIELDS[:-21] + rk.RAMMING_FIELDS[:9] + rk.RAMMING_FIELDS[18:]
    assert [name for name in names if f"`{name}`" not in page] == []


def test_the_readme_example():
    states = run_examples("README.md")["states"]
    assert states.tick.shape == (4096,)
    assert states.tick.max() == 120


@pytest.mark.slow
def test_the_api_examples():
    names = run_examples("docs/api.md")
    assert names["heights"].shape == (4, 601)
    assert names["results"].score().wins > 0.5


@pytest.mark.slow
def test_the_judging_examples():
    names = run_examples("docs/judging.md")
    assert list(names["ratings"]) == ["champion", "veteran"]
    assert names["table"].wins.shape == (2, 2)


@pytest.mark.slow
def test_the_adapters_examples():
    names = run_examples("docs/adapters.md")
    assert names["observation"].shape == (31,)
    assert names["result"].ratings.keys() == {"mine", "idle"}


@pytest.mark.slow
def test_the_research_and_studying_examples():
    assert run_examples("docs/research.md")["pictures"].shape == (2, 64, 64, 3)
    names = run_examples("docs/studying.md")
    assert len(names["observations"]) == len(names["actions"]) > 16 * 60


@pytest.mark.slow
def test_the_algorithm_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_examples("docs/algorithms.md")
    assert names["step"].reward.shape == (names["league"].agents,)
    assert rk.load_pilot("mine.safetensors").description.fields == names["league"].fields
    assert len(names["metrics"]["loss"]) == 4


@pytest.mark.slow
def test_the_arena_example():
    names = run_examples("docs/arenas.md")
    assert names["rematch"].arena.terrain[0].x == names["state"].arena.terrain[0].x


@pytest.mark.slow
def test_the_missile_example():
    assert run_examples("docs/missiles.md")["state"].arena.health[1] == pytest.approx(0.5, abs=0.03)


@pytest.mark.slow
def test_the_craft_example():
    assert run_examples("docs/craft.md")["state"].craft[0].has.sum() == 10


@pytest.mark.slow
def test_the_soccer_example():
    state = run_examples("docs/soccer.md")["state"]
    assert state.ball.vx > 20
    assert state.ball.vy > 0


@pytest.mark.slow
def test_the_watching_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_examples("docs/watching.md")
    assert names["picture"].shape == (628, 640, 3)
    assert names["longest"].ticks == names["results"].ticks.max()


@pytest.mark.parametrize(
    ("page", "rows"),
    [
        ("rules", parameter_rows),
        ("api", observation_rows),
        ("api", lambda: observation_rows(rk.COMBAT_FIELDS)),
        ("api", lambda: observation_rows(rk.COLLISION_FIELDS)),
        ("arenas", arena_rows),
        ("missiles", lambda: arena_rows(["missiles"])),
        ("missiles", lambda: observation_rows(rk.MISSILE_FIELDS)),
        ("missiles", lambda: observation_rows(rk.GUNNERY_FIELDS)),
        ("craft", craft_rows),
        ("soccer", lambda: parameter_rows(Soccer)),
        ("soccer", soccer_field_rows),
        ("arenas", lambda: observation_rows(rk.ARENA_FIELDS)),
        ("arenas", lambda: observation_rows(rk.ROUTE_FIELDS[:8])),
    ],
)
def test_tables_are_current(page, rows):
    assert "\n".join(rows()) in (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_physics_and_roles_examples():
    assert abs(run_examples("docs/physics.md")["rod"].angle) > 1
    assert run_examples("docs/roles.md")["mixed"].score().wins > 0.5


@pytest.mark.slow
def test_the_first_game():
    score = run_examples("docs/games.md")["score"]
    # Pulling half the time, it gains 2.5 s^2 metres from a strength s, so it wins from s = 0.45 up.
    assert (score.wins, score.losses) == (pytest.approx(0.55, abs=0.15), 0)


def test_every_link_leads_to_a_file_and_a_heading():
    pages, broken = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], []
    for page in pages:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            text = target.read_text("utf-8") if anchor and target.exists() else ""
            headings = [re.sub(r"[^\w -]", "", h).lower() for h in re.findall("(?m)^#+ (.*)", text)]
            if not target.exists() or (
                anchor and anchor not in [h.replace(" ", "-") for h in headings]
            ):
                broken.append((page.name, path, anchor))
    assert len(pages) > 10
    assert broken == []
