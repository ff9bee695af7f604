"""The TCP server. One thread does everything, so calls and time never race."""

import asyncio
import logging
import math
import socket
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Literal

import msgspec

from envs.airsim import wire
from envs.airsim.server.clock import TICK_S
from envs.airsim.server.dispatch import CallError, dispatch
from envs.airsim.server.simulation import Simulation
from envs.airsim.structs import Name

MAX_REQUEST_BYTES = 2_000_000  # a path of 30,000 points
MAX_CLIENTS = 128  # one more drops the quietest
UNREAD_TIMEOUT_S = 60.0  # a client that reads no reply for this long is dropped
SLICE_S = 0.005  # time runs for this long before calls are heard again
MAX_LAG_S = 0.25  # a free-running clock that falls further behind slows down

Request = tuple[Literal[0], int, Name, list[Any]]
Notification = tuple[Literal[2], Name, list[Any]]

log = logging.getLogger(__name__)


class Server:
    def __init__(self, sim: Simulation) -> None:
        self.sim = sim
        self._clients = dict[asyncio.StreamWriter, float]()  # and when each last called
        self._called = asyncio.Event()

    def _answer(self, message: Any, writer: asyncio.StreamWriter) -> None:
        if isinstance(message, list) and len(message) == 3:
            number = None
            _, name, arguments = msgspec.convert(message, Notification)
        else:
            _, number, name, arguments = msgspec.convert(message, Request)

        def reply(error: str | None, result: Any = None) -> None:
            if number is not None and not writer.is_closing():
                sent = wire.to_wire(result, self.sim.dialect.structs_as_arrays)
                writer.write(wire.encode([wire.REPLY, number, error, sent]))

        try:
            result = dispatch(self.sim, name, arguments)
        except CallError as error:
            reply(str(error))
        except Exception as error:
            log.exception("%s failed; this is a fault in Skyloop", name)
            reply(f"Skyloop failed in {name}: {error!r}")
        else:
            if isinstance(result, Future):
                result.add_done_callback(lambda done: reply(None, done.result()))
            else:
                reply(None, result)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        messages = wire.Messages(MAX_REQUEST_BYTES)
        if len(self._clients) >= MAX_CLIENTS:
            quietest = min(self._clients, key=self._clients.__getitem__)
            del self._clients[quietest]
            quietest.transport.abort()
        self._clients[writer] = -math.inf
        try:
            writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            while data := await reader.read(1 << 16):
                for message in messages.feed(data):
                    self._answer(message, writer)
                    self._clients[writer] = time.monotonic()
                    self._called.set()
                    async with asyncio.timeout(UNREAD_TIMEOUT_S):
                        await writer.drain()
                    await asyncio.sleep(0)  # a flood from one client starves no other
        except ValueError as error:
            log.warning("Dropped a client: %.200s", str(error))
        except (OSError, asyncio.CancelledError):
            pass  # it vanished, or we are stopping
        finally:
            self._clients.pop(writer, None)
            writer.transport.abort()

    async def _keep_time(self) -> None:
        sim, owed_s, then = self.sim, 0.0, time.monotonic()
        while True:
            now, speed = time.monotonic(), sim.settings.clock_speed
            owed_s = (
                min(owed_s + (now - then) * speed, MAX_LAG_S * speed)
                if sim.clock.runs_freely
                else 0.0
            )
            then = now
            while (sim.is_hurrying or owed_s >= TICK_S) and time.monotonic() < now + SLICE_S:
                sim.tick()
                owed_s = max(owed_s - TICK_S, 0.0)
            self._called.clear()
            if sim.is_hurrying or owed_s >= TICK_S:
                await asyncio.sleep(0)
            elif sim.clock.runs_freely:
                await asyncio.sleep((TICK_S - owed_s) / speed if speed > 1 else TICK_S / 2)
            else:
                await self._called.wait()
                then = time.monotonic()

    async def run(self, host: str, port: int, on_ready: Callable[[int], None]) -> None:
        """Until cancelled. `on_ready` is given the port, which matters when `port` is 0."""
        listener = await asyncio.start_server(self._serve, host, port)
        try:
            on_ready(listener.sockets[0].getsockname()[1])
            await self._keep_time()
        finally:
            listener.close()
            self.sim.recorder.stop()
