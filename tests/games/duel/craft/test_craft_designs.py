"""Designs as text, and what follows from their blocks, against NumPy and SciPy."""

import zlib

import jax
import numpy as np
import pytest
from scipy.optimize import linprog

import rktbtl_jax as rk
from rktbtl_jax.cli import main
from rktbtl_jax.games.duel.craft.design import Modules
from rktbtl_jax.games.duel.craft.fleet import Drawn
from rktbtl_jax.games.duel.craft.picture import BUNDLED, picture_of
from rktbtl_jax.games.duel.craft.starting import first_modules
from tests.games.duel.craft import craft_helpers as plain
from tests.helpers import DATA, command

COUNT = 300
PICTURE = ".A.\nFCF\nL^L\n"


@pytest.fixture(scope="module")
def grids():
    rng = np.random.default_rng(0)
    return [plain.random_grid(rng) for _ in range(COUNT)]


@pytest.fixture(scope="module")
def staged(grids):
    params, rng = rk.Params(craft=plain.designs_of(grids)), np.random.default_rng(1)
    motion = {name: rng.uniform(-3, 3, COUNT) for name in ("vx", "vy", "theta", "omega")}
    return rk.place(rk.Rocket(y=18, **motion), rk.Rocket(x=9, y=18), params), params


def assert_bulk(craft, grids):
    mass, centre, inertia = zip(*map(plain.bulk, grids), strict=True)
    np.testing.assert_allclose(craft.bulk.mass, mass, rtol=1e-6)
    np.testing.assert_allclose(np.c_[craft.bulk.centre.x, craft.bulk.centre.y], centre, atol=1e-6)
    np.testing.assert_allclose(craft.bulk.inertia, inertia, rtol=1e-5)


def test_mass_centre_and_inertia(grids, staged):
    assert_bulk(staged[0].craft[0], grids)
    assert_bulk(staged[0].craft[1], map(plain.flipped, grids))


def test_what_hung_on_a_lost_module_drops_and_nothing_jumps(grids, staged):
    (before, params), rng = staged, np.random.default_rng(2)
    masks, left = [], []
    for grid in grids:
        cells, hit = plain.slots(grid), grid.copy()
        lost = [s for s, cell in enumerate(cells) if grid[cell] != "C" and rng.random() < 0.15]
        for slot in lost:
            hit[cells[slot]] = "."
        masks.append(sum(1 << slot for slot in lost))
        left.append(plain.still_attached(hit))
    after = rk.knock_out(before, 0, np.array(masks), params)

    pairs = zip(grids, left, strict=True)
    attached = [sum(1 << s for s, c in enumerate(plain.slots(g)) if k[c] != ".") for g, k in pairs]
    assert after.craft[0].attached.tolist() == attached
    assert (np.array(attached) != before.craft[0].attached & ~np.array(masks)).sum() > 50
    assert_bulk(after.craft[0], left)
    for was, now in zip(*(plain.module_motion(s, 0)[:4] for s in (before, after)), strict=True):
        is_a_module = np.asarray(before.craft[0].has)
        np.testing.assert_allclose(now[is_a_module], was[is_a_module], atol=1e-5)
    tanks = np.array([(grid == "T").sum() for grid in left])
    np.testing.assert_allclose(after.rockets[0].fuel, 100 + 60 * tanks, rtol=1e-6)


def test_the_longest_chain_holds_from_either_end():
    for picture in ("CFFFFFFF\n.......F\n.FFFFFFF\n", ".FFFFFFF\n.......F\nCFFFFFFF\n"):
        params = rk.Params(craft=picture)
        state = rk.place(rk.Rocket(y=18), rk.Rocket(x=9, y=18), params)
        tip = next(
            s for s, (c, _) in state.craft[0].modules.by_slot().items() if c[0] == 1 and c[1]
        )
        assert rk.knock_out(state, 0, 1 << tip, params).craft[0].attached == 0xFFFF ^ 1 << tip


def test_losing_the_core_is_death_and_leaves_only_its_wreck(grids, staged):
    before, params = staged
    after = rk.knock_out(before, 0, before.craft[0].parts.core, params)
    assert not after.rockets[0].alive.any()
    assert (after.craft[0].attached == before.craft[0].parts.core).all()
    for was, now in zip(plain.momenta(before), plain.momenta(after), strict=True):
        np.testing.assert_allclose(now, was, rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("intent", rk.Intent)
def test_an_intent_lights_those_that_face_or_turn_its_way(intent, grids, staged):
    def mask(grid):
        x, y, torque = plain.thrusters(grid).T
        ways = y > 0, y < 0, x < 0, x > 0, torque > 0.23 * 0.48, torque < -0.23 * 0.48
        return sum(1 << int(bit) for bit in np.flatnonzero(ways[list(rk.Intent).index(intent)]))

    state, params = staged
    assert rk.thrusters_for(intent, state, 0, params).tolist()[:60] == list(map(mask, grids[:60]))


def test_a_rocket_takes_intents_too():
    state = rk.reset(jax.random.key(0))
    assert [int(rk.thrusters_for(intent, state, 1)) for intent in rk.Intent] == [3, 0, 0, 0, 2, 1]


@pytest.mark.slow
def test_hovering_agrees_with_a_linear_programme(grids):
    can, wanted = rk.abilities(plain.designs_of(grids)), []
    for grid in grids:
        _, up, torque = np.r_[plain.thrusters(grid), np.zeros((1, 3))].T
        best = -linprog(-up, A_eq=[torque.round(9)], b_eq=[0], bounds=(0, 1)).fun
        wanted.append(best * plain.THRUST / (plain.bulk(grid)[0] * plain.GRAVITY))
    np.testing.assert_allclose(can.steady_thrust_to_weight, wanted, atol=1e-3)
    assert 20 < can.hover.sum() == (np.array(wanted) > 1).sum()


def test_a_picture_survives_being_read_and_written(grids):
    for grid in grids:
        design = rk.load_design(plain.picture(grid))
        assert rk.load_design(picture_of(design.grid)) == design


@pytest.mark.parametrize(
    "typed",
    [
        "\n\n    .A.\n    FCF\n    L^L\n  ",
        " A\nFCF  \nL^L",
        ".a.\r\nfcf\r\nl^l\r\n",
        "\t.A.\n\tFCF\n\tL^L\t\n",
    ],
)
def test_ways_of_typing_it(typed):
    assert rk.load_design(typed) == rk.load_design(PICTURE)


@pytest.mark.parametrize(
    ("picture", "message"),
    [
        ("FF\n.F\n", "row 2, column 2: .* without a core"),
        ("\n", "row 1, column 1: .* without a core"),
        ("CF\n.C\n", "row 2, column 2: a second core"),
        ("\n  CF.\n  ..F\n", "row 2, column 3: this F is loose"),
        ("C^\n", "row 1, column 2: this \\^ is loose.* arrow"),
        ("C\n^\nF\n", "row 3, column 1: this F is loose"),
        ("v..\nF.C\n", "row 2, column 1: this F is loose"),
        ("C\nF?\n", "row 2, column 2: unknown symbol '\\?'"),
        ("C\u00a0F\n", r"row 1, column 2: unknown symbol '\\xa0'"),
        ("CFFF\n" + "FFFF\n" * 4, "row 5, column 1: too many modules"),
        ("vvvvv\nCFFFF\n^^^^^\n", "row 3, column 4: too many thrusters"),
        ("CFFFFFFFFF\n", "row 1, column 10: too far out"),
    ],
)
def test_a_fault_has_its_row_and_column(picture, message):
    with pytest.raises(rk.InputError, match=message):
        rk.load_design(picture)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('picture = "C?"', "mine.toml: row 1, column 2"),
        ('pictur = "C"', "did you mean 'picture'"),
        ("picture = 3", "needs a picture"),
        ('version = 2\npicture = "C"', "format version 2"),
        ("C\nF", "not valid TOML"),
    ],
)
def test_the_command_refuses_a_bad_file(content, message, tmp_path, monkeypatch):
    (tmp_path / "mine.toml").write_text(content)
    assert message in command(main, monkeypatch, "craft", tmp_path / "mine.toml")


def test_the_command_draws_and_reports(monkeypatch, capsys):
    assert command(main, monkeypatch, "craft", DATA / "formats" / "design-v1.toml") == 0
    shown = " ".join(capsys.readouterr().out.split())
    assert shown.startswith("[A] [F][C][F] [L] ^0[L] mass 1.75 kg")
    assert "thrust to weight 1.84, or 1.84" in shown
    assert "can hover yes can turn both ways no" in shown


@pytest.mark.parametrize(
    ("craft", "message"),
    [
        ("dort", "did you mean 'dart'"),
        (["dart"] * 3, "not 3"),
        (3, "a design is"),
        ({"tnak": 1}, "'tank'"),
    ],
)
def test_params_refuse_bad_craft(craft, message):
    with pytest.raises(rk.InputError, match=message):
        rk.Params(craft=craft)


def test_a_state_and_its_params_must_both_have_craft(staged):
    with pytest.raises(rk.InputError, match="this state has craft, and params none"):
        rk.observe(staged[0])


@pytest.mark.slow
def test_the_catalogues_are_fixed_flyable_and_apart():
    def as_built(designs):
        for words in np.stack(designs.words, -1) & ~(1 << 30):
            both = (Modules(words), Modules(words).mirrored())
            yield min(picture_of(each.grid) for each in both)

    random, unseen = rk.catalogue("random"), rk.catalogue("unseen")
    assert zlib.crc32(np.stack(unseen.words).astype("<i4").tobytes()) == 456344235
    assert len(set(as_built(unseen)) - set(as_built(random))) == 1000
    lost = (unseen.modules.kind > 0) & ~unseen.modules.there_at_first
    assert (lost.sum(-1) == 1).all()
    assert (unseen.modules.kind[lost] >= rk.Module.UP).all()
    bundled = rk.Design.stacked([rk.load_design(name) for name in BUNDLED])
    for designs in (random, unseen, bundled):
        can = rk.abilities(designs)
        assert (can.hover & can.turn_both_ways & can.stand).all()
        assert designs.reach.max() <= Drawn.reach


def test_the_bundled_catalogue_gives_both_seats_the_same_design():
    params = rk.Params(craft="bundled")
    first, second = jax.vmap(lambda key: first_modules(key, params.craft))(
        jax.random.split(jax.random.key(0), 64)
    )
    assert (first.words == second.mirrored().words).all()
    assert len(np.unique(first.words, axis=0)) == 4
