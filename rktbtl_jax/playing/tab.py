"""One open tab: its messages in, and its frames out at a steady rate."""

import asyncio
import base64
import json
import time
import uuid
from collections import deque
from typing import Any

from starlette.websockets import WebSocket, WebSocketDisconnect

from rktbtl_jax.core.widgets import Editor
from rktbtl_jax.playing.form import form
from rktbtl_jax.playing.live_match import compile_for
from rktbtl_jax.playing.menu import Menu
from rktbtl_jax.playing.session import FRAME_SECONDS, Session
from rktbtl_jax.playing.setup import Setup, signature
from rktbtl_jax.replays.replay_file import SUFFIX, to_bytes
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.files import entry
from rktbtl_jax.watching.page import backdrop, page, to_json
from rktbtl_jax.worlds.settings_file import settings_toml
from rktbtl_jax.worlds.tables import named_tables

_MOST_BEHIND = 0.1  # seconds; after a longer stall the match goes on from there, and does not race
_NEW_WORLD = {"game", "opponent", "choice", "restore", "afresh"}
_NEW_NUMBERS = {"physics", "reset", "keep", "pace"}


class Tab:
    def __init__(self, socket: WebSocket, menu: Menu, recent: deque[tuple[str, Session]]) -> None:
        """`recent` has the latest tabs' sessions by id, so that a match can outlast a reload."""
        self._socket, self._menu, self._setup = socket, menu, Setup(menu)
        self._session = Session(self._setup.opponent, self._setup.params)
        self._playable = self._setup.pick  # the last one that compiled
        self._has_changed, self._is_loading = asyncio.Event(), False
        self._id, self._recent = uuid.uuid4().hex, recent
        recent.append((self._id, self._session))

    async def run(self) -> None:
        """Until it is closed."""
        try:
            greeting = {"backdrop": backdrop(), "signature": signature(self._menu), "id": self._id}
            await self._send("welcome", greeting)
            await self._send_setup(with_form=True)
            async with asyncio.TaskGroup() as tasks:
                for job in (self._keep_time, self._listen, self._load):
                    tasks.create_task(job())
        except* WebSocketDisconnect:
            pass

    async def _keep_time(self) -> None:
        due = time.perf_counter()
        while True:
            if not self._is_loading and (view := self._session.advance()):
                await self._send("view", view)
            due += FRAME_SECONDS if self._is_loading else self._session.frame_seconds
            due = max(due, time.perf_counter() - _MOST_BEHIND)
            await asyncio.sleep(due - time.perf_counter())

    async def _load(self) -> None:
        """Compile what was chosen. Of the choices that are made meanwhile, only the last counts."""
        while await self._has_changed.wait():
            self._has_changed.clear()
            opponent = self._setup.opponent
            try:
                await asyncio.to_thread(compile_for, opponent, self._setup.params)
            except InputError as error:
                if not self._has_changed.is_set():
                    self._setup.go_back_to(self._playable)
                    await self._send("refusal", f"{opponent.label} cannot play there: {error}")
                    await self._send_setup(with_form=True)
            if not self._has_changed.is_set():
                self._playable, self._is_loading = self._setup.pick, False
                self._rematch()

    async def _listen(self) -> None:
        while (message := await self._socket.receive())["type"] != "websocket.disconnect":
            try:
                await self._obey(_parsed(message.get("text")))
            except InputError as error:
                await self._send("refusal", str(error))
            await asyncio.sleep(0)  # a flood of messages must leave time for the ticks
        raise WebSocketDisconnect

    async def _obey(self, message: dict[str, Any]) -> None:
        if (kind := entry(message, "kind", str)) in _NEW_WORLD | _NEW_NUMBERS:
            before = self._setup.opponent.label
            try:
                self._change(kind, message)
            finally:  # a control whose change is refused must go back
                await self._send_setup(with_form=kind in _NEW_WORLD)
            if kind == "choice" and (now := self._setup.opponent.label) != before:
                await self._send(
                    "notice", f"That does not go with \u201c{before}\u201d, so you now face {now}."
                )
        elif kind == "recover":
            earlier = dict(self._recent).get(entry(message, "value", str))
            self._session.last_played = earlier.last_played if earlier else None
            await self._send("recovered", self._session.last_played is not None)
        elif kind in {"keys", "pause", "rematch"}:
            self._play(kind, message)
        elif kind == "appraise":
            picture = entry(message, "value", str)
            appraisal = await asyncio.to_thread(self._editor().appraise, picture)
            await self._send("appraisal", {"picture": picture, **appraisal._asdict()})
        else:
            name, content = await asyncio.to_thread(self._file, kind, message)
            await self._send("file", {"name": name, "content": base64.b64encode(content).decode()})

    def _play(self, kind: str, message: dict[str, Any]) -> None:
        match kind:
            case _ if self._is_loading:
                pass
            case "keys":
                self._session.hold(message.get("value"))
            case "pause":
                self._session.pause(entry(message, "value", bool))
            case "rematch":
                self._rematch()

    def _change(self, kind: str, message: dict[str, Any]) -> None:
        setup, value = self._setup, message.get("value")
        match kind:
            case "game":
                setup.choose_game(entry(message, "value", str))
            case "opponent":
                setup.choose_opponent(entry(message, "value", str))
            case "choice":
                setup.choose(entry(value, "name", str), message["value"].get("value"))
            case "restore":
                setup.restore(value)
            case "afresh":
                setup.start_afresh()
            case "physics":
                setup.tune(value)
            case "reset":
                setup.reset_physics()
            case "keep":
                setup.kept_map = self._session.map_seed if entry(message, "value", bool) else None
            case "pace":
                setup.choose_pace(value)
        self._session.pace = setup.pace
        if kind in _NEW_WORLD:
            self._session.hold([0, 0])
            self._is_loading = True
            self._has_changed.set()
        elif kind in {"physics", "reset"} and not self._is_loading:
            self._playable = setup.pick
            self._session.tune(setup.params)

    def _file(self, kind: str, message: dict[str, Any]) -> tuple[str, bytes]:
        match kind, self._session.last_played:
            case "settings", _:
                return "physics.toml", settings_toml(named_tables(self._setup.params)).encode()
            case "design", _:
                name, text = self._editor().file(entry(message, "value", str))
                return name, text.encode()
            case "replay" | "page", None:
                raise InputError("there is no match to save yet: play one first")
            case "replay", match if match:
                return f"match{SUFFIX}", to_bytes(match.recording())
            case "page", match if match:
                return "match.html", page(match.recording()).encode()
        raise InputError(f"unknown kind of message {kind!r}")

    def _rematch(self) -> None:
        self._session.rematch(self._setup.opponent, self._setup.params, self._setup.kept_map)

    def _editor(self) -> Editor:
        if not (editor := self._setup.params.look.editor):
            raise InputError(f"{self._setup.game} has no editor")
        return editor

    async def _send_setup(self, with_form: bool) -> None:
        if with_form:
            await self._send(
                "form", form(self._setup, self._menu) | {"isLoading": self._is_loading}
            )
        await self._send("setup", self._setup.stored())

    async def _send(self, kind: str, value: Any) -> None:
        try:
            await self._socket.send_text(to_json({"kind": kind, "value": value}))
        except RuntimeError:  # another task has already found it closed
            raise WebSocketDisconnect from None


def _parsed(text: str | None) -> Any:
    try:
        return json.loads(text or "")
    except (ValueError, RecursionError):
        raise InputError("a message must be JSON text") from None
