import asyncio
import queue
import threading
from contextlib import suppress
from functools import cache

import msgspec
import numpy as np

from envs.airsim.client import Client
from envs.airsim.dialects import DIALECTS
from envs.airsim.server.clock import Clock
from envs.airsim.server.network import Server
from envs.airsim.server.simulation import Simulation
from envs.airsim.settings import Settings, SettingsFile
from tests.worlds import panel, plain

WALL = 3  # its class


@cache
def yard():
    """Level ground, with a 6 m square wall 20 m north and a solid post in its middle."""
    post = np.array([[0, 0, -3, 0, 0, 3, 0.3]])
    return plain(lambda builder: panel(builder, (20, 0, -3), (0, 6, 0), (0, 0, 6), WALL, post))


def simulation(dialect="airsim", world=None, stepped=True, **settings):
    file = SettingsFile(msgspec.convert(settings, Settings), msgspec.json.encode(settings).decode())
    return Simulation(world or yard(), file, DIALECTS[dialect], 0, Clock(stepped))


class Served:
    def __init__(self, *arguments, **keywords):
        self.sim, ready = simulation(*arguments, **keywords), queue.Queue()
        self.sim.warm_up()
        self._clients = []

        async def run():
            self._loop, self._task = asyncio.get_running_loop(), asyncio.current_task()
            with suppress(asyncio.CancelledError):
                await Server(self.sim).run("127.0.0.1", 0, ready.put)

        self._thread = threading.Thread(target=asyncio.run, args=(run(),), daemon=True)
        self._thread.start()
        self.port = ready.get(timeout=10)
        self.address = f"airsim://127.0.0.1:{self.port}"

    def client(self):
        self._clients.append(Client(self.address, 20))
        return self._clients[-1]

    def stop(self):
        for client in self._clients:
            client.transport.close()
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._task.cancel)
            self._thread.join()
