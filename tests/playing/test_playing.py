"""The browser game, without a browser: a tab's rules, and the server's guards."""

import base64
import contextlib
import http.client
import json
import threading
import time

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

import rktbtl_jax as rk
from rktbtl_jax import cli
from rktbtl_jax.games.duel.floor_plan import floor_plan_faults
from rktbtl_jax.playing import server
from rktbtl_jax.playing.menu import menu_of
from rktbtl_jax.playing.session import Session
from rktbtl_jax.playing.setup import Setup, signature
from rktbtl_jax.watching.page import to_json
from rktbtl_jax.worlds.tables import describe
from tests.helpers import DATA, command
from tests.ppo_runs import resolve_settings


@pytest.fixture(scope="module")
def menu():
    return menu_of(["rookie"], rk.Params(mass=1.5))


@contextlib.contextmanager
def serving(menu):
    with server.listen(0) as listener:
        running = server.server_for(menu)
        thread = threading.Thread(target=running.run, args=[[listener]])
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            running.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def port(menu):
    with serving(menu) as port:
        yield port


@pytest.fixture(autouse=True)
def nothing_is_logged(caplog):
    yield
    assert not [r.message for r in caplog.get_records("call") if r.levelname == "ERROR"]


def session(menu, opponent, **changes):
    params = menu.games["duel"].replace(**changes)
    return Session(menu.opponents(params)[opponent], params)


def tab(port, **options):
    return connect(f"ws://127.0.0.1:{port}/game", proxy=None, max_queue=None, **options)


def send(socket, kind, value=None):
    socket.send(json.dumps({"kind": kind, "value": value}))


def wait_for(socket, kind, condition=lambda _: True):
    deadline = time.monotonic() + 60
    while True:
        message = json.loads(socket.recv(deadline - time.monotonic()))
        if message["kind"] == kind and condition(message["value"]):
            return message["value"]


def download(socket, kind, folder):
    send(socket, kind)
    file = wait_for(socket, "file")
    (folder / file["name"]).write_bytes(base64.b64decode(file["content"]))
    return folder / file["name"]


def test_a_match_waits_counts_a_short_tap_pauses_and_ends(menu):
    game = session(menu, "friend")
    assert (game.advance()["phase"], game.advance()) == ("ready", None)
    game.hold([1, 2])
    game.hold([0, 2])
    assert [game.advance()["index"] for _ in range(2)] == [1, 2]
    game.pause(True)
    assert (game.advance()["phase"], game.advance(), game.match.now.tick) == ("paused", None, 2)
    first, second = game.match.recording().states.rockets
    assert (first.action.tolist(), second.action.tolist()) == ([0, 1, 0], [0, 2, 2])
    game.pause(False)
    game.hold([0, 0])
    views = list(iter(game.advance, None))
    assert views[-1]["banner"]["title"] == "nobody wins"
    assert sum(view["frame"][0] is not None for view in views) == 0  # no shape is sent again


@pytest.mark.slow
def test_no_slider_at_either_end_blows_up_or_compiles(menu, compilations):
    game, rng, setup = session(menu, "own 0"), np.random.default_rng(0), Setup(menu)
    compilations.clear()
    ends = [{name: end} for name, s in rk.Params.specs.items() for end in (s.low, s.high)]
    singly = [setup.params.to_dict() | end for end in ends]
    together = [ends[index] for index in rng.permutation(np.tile(range(len(ends)), 3))]
    params = setup.params
    for changes in singly + together:
        if game.phase == "over":
            game.rematch(setup.opponent, params)
        # A set-up from an earlier release may hold a world that a slider now refuses.
        params = rk.Params.as_stored(**params.to_dict() | changes)
        if not floor_plan_faults(params):
            setup.tune(params.to_dict())
        game.tune(params)
        for keys in rng.integers(4, size=4).tolist():
            game.hold([keys, 0])
            json.loads(to_json(game.advance()), parse_constant=pytest.fail)
    assert not compilations


def test_a_new_dt_keeps_the_clock_and_real_time(menu):
    game = session(menu, "alone", gravity=0)
    game.hold([1, 0])
    game.hold([0, 0])
    real_time = 0
    for dt, frames in [(1 / 60, 60), (0.1, 10), (0.001, 5), (1 / 60, 6)]:
        game.tune(menu.games["duel"].replace(gravity=0, dt=dt))
        for _ in range(frames):
            clock = float(game.advance()["readout"].clock)
            real_time += game.frame_seconds
            assert clock == pytest.approx(60 - real_time, abs=0.051)
    assert game.match.recording().seconds[-1] == pytest.approx(real_time) == pytest.approx(2.185)


def test_a_set_up_is_restored_whole_and_only_for_the_same_command(menu):
    first, second = Setup(menu), Setup(menu)
    first.choose("arena", "wild")
    first.choose("air", False)
    first.choose("other_craft", "A\nC\n^\n")
    first.choose("own_craft", "crab")
    first.choose_opponent("bundled mechanic")
    first.tune({"gravity": 2})
    first.choose_game("soccer")
    first.choose("team_size", "4")
    second.restore(json.loads(to_json(first.stored())))
    assert (second.params.teams.count(0), second.stored()) == (4, first.stored())
    second.choose_game("duel")
    assert describe(second.params) == (
        "gravity=2, mass=1.5, arena terrain+jars+transients, craft crab and A/C/^"
    )
    second.choose("own_craft", "rocket")
    assert (second.params.craft, second.opponent.label) == (None, "rookie")
    assert signature(menu) != signature(menu._replace(games=menu.games | {"duel": rk.Params()}))


def test_an_opponent_that_a_world_lacks_gives_way_to_a_pilot_like_it(menu):
    setup = Setup(menu._replace(own=[]))
    setup.choose_opponent("bundled champion")
    setup.choose("own_craft", "wasp")
    assert setup.opponent.group == "Trained"
    setup.choose("arena", "armed")
    setup.choose_opponent("bundled gunner")
    setup.choose("missiles", False)
    assert setup.opponent.group == "Scripted"


def test_a_stored_set_up_of_the_first_version_opens(menu):
    setup = Setup(menu)
    setup.restore(json.loads((DATA / "formats" / "setup-v1.json").read_text()))
    assert (describe(setup.params), setup.opponent.label) == (
        "gravity=3, arena wild, craft wasp",
        "hunter",
    )


def test_nothing_that_a_page_sends_names_a_file_or_a_module(menu, tmp_path):
    (design := tmp_path / "mine.toml").write_text('picture = "C"')
    setup, path = Setup(menu), str(design)
    before = setup.stored()
    duel = before["games"]["duel"]
    for change in [
        lambda: setup.choose("own_craft", path),
        lambda: setup.choose("own_craft", f"{path}\n"),
        lambda: setup.choose_game("sumo:Sumo"),
        lambda: setup.choose_opponent(path),
        lambda: setup.restore(before | {"games": {"duel": duel | {"craft": {"designs": [path]}}}}),
        lambda: setup.restore(before | {"games": {"duel": duel | {"craft": path}}}),
        lambda: setup.restore(before | {"games": {"sumo:Sumo": duel}}),
        lambda: setup.params.look.editor.file(path),
    ]:
        with pytest.raises(rk.InputError):
            change()
        assert setup.stored() == before


def test_an_opponent_that_cannot_play_a_world_is_refused_and_the_game_goes_on(menu):
    def fussy(key, state, seat, params):
        raise rk.InputError("it needs a craft")

    own = [*menu.own, menu.own[0]._replace(label="fussy", pilot=rk.load_pilot(fussy))]
    with serving(menu._replace(own=own)) as port, tab(port) as socket:
        send(socket, "opponent", "own 1")
        assert wait_for(socket, "refusal") == "fussy cannot play there: it needs a craft"
        assert wait_for(socket, "form")["opponent"] == "own 0"
        assert wait_for(socket, "view")["names"] == ["player", "rookie"]


def test_a_tab_plays_tunes_and_exports_while_another_waits(port, tmp_path):
    with tab(port, origin=f"http://127.0.0.1:{port}") as mine, tab(port) as other:
        form = wait_for(mine, "form")
        groups = list(dict.fromkeys(each["group"] for each in form["opponents"]))
        assert groups == ["Practice", "Scripted", "Trained", "Yours", "A friend"]
        assert (form["opponents"][0]["id"], form["opponent"]) == ("alone", "own 0")
        assert all(each["note"] for each in form["opponents"])
        send(mine, "keys", [3, 0])
        wait_for(mine, "view", lambda view: view["index"] >= 5)
        send(mine, "physics", {"gravity": 3, "thrust": 9})
        wait_for(mine, "setup")
        feel = wait_for(mine, "view", lambda view: "figures" in view)["figures"]
        assert feel == {"thrust to weight": "4", "angular authority": "2.18 rad/s²"}
        changed_at = wait_for(mine, "view")["index"]
        wait_for(mine, "view", lambda view: view["index"] >= changed_at + 5)

        match = rk.Replay.load(download(mine, "replay", tmp_path))
        climb = np.diff(match.states.rockets[0].vy)[[0, -1]] * 60
        np.testing.assert_allclose(climb, [58 / 1.5 - 9, 18 / 1.5 - 3], atol=0.1)
        assert match.states.rockets[1].action.any()
        assert match.verify() is None
        exported = resolve_settings(download(mine, "settings", tmp_path), {}).params
        assert exported.to_dict() == rk.Params(gravity=3, thrust=9, mass=1.5).to_dict()
        send(mine, "reset")
        assert wait_for(mine, "setup")["games"]["duel"]["physics"] == rk.Params(mass=1.5).to_dict()

        assert resolve_settings(download(other, "settings", tmp_path), {}).params.gravity == 9
        send(other, "replay")
        assert "no match to save" in wait_for(other, "refusal")


def test_a_malformed_message_is_refused_and_the_game_goes_on(port):
    values = [None, "x", -1, 99, 1.5, [], [4, 0], [True, 0], {"mass": 0}, {"mass": [1]}, {"a": 1}]
    values += [{"mass": float("nan")}, {"mass": 10**400}]
    kinds = ["keys", "pause", "physics", "dance", None, "game", "opponent", "choice", "restore"]
    kinds += ["keep", "pace", "design"]
    odd = [json.dumps({"kind": kind, "value": value}) for kind in kinds for value in values]
    with tab(port) as socket:
        for message in ["", "{", "[]", "null", "[" * 10_000, b"\xff", *odd]:
            socket.send(message)
            assert wait_for(socket, "refusal"), message
        send(socket, "keys", [3, 0])
        assert wait_for(socket, "view", lambda view: view["index"] == 2)["phase"] == "flying"
        socket.send("x" * 100_000)
        with pytest.raises(ConnectionClosed, match="1009"):
            wait_for(socket, "refusal")


def test_closed_tabs_make_room_for_others(port):
    def admitted(stack):
        with contextlib.suppress(ConnectionClosed):
            wait_for(socket := stack.enter_context(tab(port)), "welcome")
            send(socket, "keys", [3, 0])
            return socket

    for _ in range(2):
        with contextlib.ExitStack() as stack:
            sockets, deadline = [], time.monotonic() + 60
            while len(sockets) < server.MAX_TABS and time.monotonic() < deadline:
                sockets += filter(None, [admitted(stack)])
            assert len(sockets) == server.MAX_TABS
            assert not admitted(stack)
            sockets[0].socket.shutdown(2)  # without a goodbye


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),  # through a tunnel
        ({"Host": "example.org"}, 400),
        ({"Origin": "http://example.org"}, 403),
    ],
)
def test_the_page_is_served_to_its_own_origin_alone(port, headers, status):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", "/", headers=headers)
        assert connection.getresponse().status == status


@pytest.mark.parametrize("origin", ["http://example.org", "null", "http://127.0.0.1:1"])
def test_another_origin_gets_no_game(port, origin):
    with pytest.raises(InvalidStatus, match="403"), tab(port, origin=origin):
        pass


def test_a_port_in_use(port, monkeypatch):
    assert f"port {port} is in use" in command(cli.main, monkeypatch, "play", "--port", port)
    monkeypatch.setattr(server, "USUAL_PORT", port)
    with server.listen(None) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"
        assert listener.getsockname()[1] != port
