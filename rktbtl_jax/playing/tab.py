"""One open tab: its messages in, and its frames out at a steady rate."""

import asyncio
import base64
import json
import time
from typing import Any

import numpy as np
from starlette.websockets import WebSocket, WebSocketDisconnect

from rktbtl_jax.core.files import entry
from rktbtl_jax.errors import InputError
from rktbtl_jax.playing.live_match import compile_for
from rktbtl_jax.playing.menu import Menu
from rktbtl_jax.playing.session import Session
from rktbtl_jax.replays.replay_file import SUFFIX, to_bytes
from rktbtl_jax.settings_file import settings_toml
from rktbtl_jax.watching.page import backdrop, to_json
from rktbtl_jax.worlds import named_tables

_SLIDER_KEYS = ("default", "unit", "low", "high", "meaning")
_FRAME_SECONDS = 1 / 120, 1 / 10  # the limits; between them, a game's default tick takes real time
_MOST_BEHIND = 0.1  # seconds; after a longer stall the match goes on from there, and does not race


class Tab:
    def __init__(self, socket: WebSocket, menu: Menu) -> None:
        self._socket, self._menu = socket, menu
        self._game = Session(menu.opponents[0], menu.params)

    async def run(self) -> None:
        """Until it is closed."""
        try:
            await self._send("welcome", self._welcome())
            await self._send_physics()
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._keep_time())
                tasks.create_task(self._listen())
        except* WebSocketDisconnect:
            pass

    def _welcome(self) -> dict[str, Any]:
        params, look = self._menu.params, self._menu.params.look
        return {
            "backdrop": backdrop(),
            "hasMaps": look.has_maps,
            "keys": [key._asdict() for key in look.keypad.keys],
            "texts": {"title": look.title, "goal": look.goal, "credit": look.credit},
            "opponents": [{"label": o.label, "people": o.people} for o in self._menu.opponents],
            "mainParameters": look.main_parameters or look.sliders,
            "parameters": [
                {
                    "name": name,
                    "isWhole": spec.dtype is not np.float32,
                    **{key: getattr(spec, key) for key in _SLIDER_KEYS},
                }
                for name, spec in ((name, params.specs[name]) for name in look.sliders)
            ],
        }

    async def _keep_time(self) -> None:
        due, dt = time.perf_counter(), self._menu.params.specs["dt"].default
        frame_seconds = float(np.clip(dt or 0, *_FRAME_SECONDS))
        while True:
            if view := self._game.advance():
                await self._send("view", view)
            due = max(due + frame_seconds, time.perf_counter() - _MOST_BEHIND)
            await asyncio.sleep(due - time.perf_counter())

    async def _listen(self) -> None:
        while (message := await self._socket.receive())["type"] != "websocket.disconnect":
            try:
                await self._obey(_parsed(message.get("text")))
            except InputError as error:
                await self._send("refusal", str(error))
            await asyncio.sleep(0)  # a flood of messages must leave time for the ticks
        raise WebSocketDisconnect

    async def _obey(self, message: dict[str, Any]) -> None:
        game, menu = self._game, self._menu
        match kind := entry(message, "kind", str):
            case "keys":
                game.hold(message.get("value"))
            case "pause":
                game.pause(entry(message, "value", bool))
            case "rematch":
                if not 0 <= (choice := entry(message, "value", int)) < len(menu.opponents):
                    raise InputError(f"there is no opponent {choice}")
                await asyncio.to_thread(compile_for, menu.opponents[choice], menu.params)
                game.rematch(menu.opponents[choice])
                if any(getattr(menu.params, name) for name in menu.params.parts):
                    await self._send_physics()  # its figures may depend on what was drawn
            case "keep":
                game.keeps_the_map = entry(message, "value", bool)
            case "physics" | "reset":
                try:
                    game.tune(menu.params.to_dict() if kind == "reset" else message.get("value"))
                finally:  # a slider that is refused must go back
                    await self._send_physics()
            case "settings":
                await self._send_file(
                    "physics.toml", settings_toml(named_tables(game.params)).encode()
                )
            case "replay":
                content = await asyncio.to_thread(to_bytes, game.match.recording())
                await self._send_file(f"match{SUFFIX}", content)
            case _:
                raise InputError(f"unknown kind of message {kind!r}")

    async def _send_physics(self) -> None:
        figures = self._game.params.look.figures(self._game.match.state)
        await self._send("physics", {"values": self._game.physics, "figures": figures})

    async def _send_file(self, name: str, content: bytes) -> None:
        await self._send("file", {"name": name, "content": base64.b64encode(content).decode()})

    async def _send(self, kind: str, value: Any) -> None:
        try:
            await self._socket.send_text(to_json({"kind": kind, "value": value}))
        except RuntimeError:  # the other task has already found it closed
            raise WebSocketDisconnect from None


def _parsed(text: str | None) -> Any:
    try:
        return json.loads(text or "")
    except (ValueError, RecursionError):
        raise InputError("a message must be JSON text") from None
