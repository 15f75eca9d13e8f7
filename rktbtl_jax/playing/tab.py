"""One open tab: its messages in, and its frames out at a steady rate."""

import asyncio
import base64
import json
import time
from typing import Any

from starlette.websockets import WebSocket, WebSocketDisconnect

from rktbtl_jax.errors import InputError
from rktbtl_jax.files import entry
from rktbtl_jax.game.params import ROCKET_ONLY, Params
from rktbtl_jax.playing.game import Game
from rktbtl_jax.playing.keys import keys_for
from rktbtl_jax.playing.live_match import compile_for
from rktbtl_jax.playing.menu import Menu
from rktbtl_jax.replays.replay_file import SUFFIX, to_bytes
from rktbtl_jax.settings import game_tables, settings_toml
from rktbtl_jax.watching.page import backdrop, to_json

_SLIDER_KEYS = ("default", "unit", "low", "high", "meaning")
_RATE = 60  # ticks a second
_MOST_BEHIND = 0.1  # seconds; after a longer stall the match goes on from there, and does not race


class Tab:
    def __init__(self, socket: WebSocket, menu: Menu) -> None:
        self._socket, self._menu = socket, menu
        self._game = Game(menu.opponents[0], menu.params)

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
        menu = self._menu
        return {
            "backdrop": backdrop(),
            "hasArenas": menu.params.arena is not None,
            "keys": [key._asdict() for key in keys_for(menu.params).all],
            "advice": keys_for(menu.params).advice,
            "opponents": [{"label": o.label, "people": o.people} for o in menu.opponents],
            "parameters": [
                {"name": name, **{key: getattr(spec, key) for key in _SLIDER_KEYS}}
                for name, spec in Params.specs.items()
                if not (menu.params.craft and name in ROCKET_ONLY)
            ],
        }

    async def _keep_time(self) -> None:
        due = time.perf_counter()
        while True:
            if view := self._game.advance():
                await self._send("view", view)
            due = max(due + 1 / _RATE, time.perf_counter() - _MOST_BEHIND)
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
                if menu.params.craft:
                    await self._send_physics()
            case "keep":
                game.keeps_the_arena = entry(message, "value", bool)
            case "physics" | "reset":
                try:
                    game.tune(menu.params.to_dict() if kind == "reset" else message.get("value"))
                finally:  # a slider that is refused must go back
                    await self._send_physics()
            case "settings":
                await self._send_file(
                    "physics.toml", settings_toml(game_tables(game.params)).encode()
                )
            case "replay":
                content = await asyncio.to_thread(to_bytes, game.match.recording())
                await self._send_file(f"match{SUFFIX}", content)
            case _:
                raise InputError(f"unknown kind of message {kind!r}")

    async def _send_physics(self) -> None:
        params = self._game.params
        boost, authority = self._game.match.feel(params)
        feel = {
            "thrust-to-weight": f"{boost / params.gravity:.3g}" if params.gravity else "weightless",
            "angular-authority": f"{abs(authority):.3g} rad/s\u00b2",
        }
        await self._send("physics", {"values": self._game.physics, "feel": feel})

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
