"""Calls to an AirSim server, over our own socket or a stock client's."""

import socket
import time
from typing import Any, Protocol
from urllib.parse import urlsplit

from envs.airsim import wire
from envs.airsim.dialects import DEFAULT_PORT

CONNECT_TIMEOUT_S = 5.0
MAX_REPLY_BYTES = 512_000_000


class RefusedError(ValueError):
    """The server answered a call with an error."""


class Transport(Protocol):
    def call(self, method: str, *arguments: Any) -> Any: ...

    def start(self, method: str, *arguments: Any) -> None:
        """Call without waiting. If the call fails, a later one raises."""

    def close(self) -> None: ...


def parse_address(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(address)
        if (
            parts.scheme == "airsim"
            and parts.hostname
            and parts.path in ("", "/")
            and not parts.query
        ):
            return parts.hostname, parts.port or DEFAULT_PORT
    except ValueError:
        pass
    raise ValueError(f"the backend {address!r} is neither embedded nor airsim://HOST:PORT")


class SocketTransport:
    def __init__(self, address: str, timeout_s: float) -> None:
        self.address, self.timeout_s = address, timeout_s
        try:
            self._socket = socket.create_connection(
                parse_address(address), min(CONNECT_TIMEOUT_S, timeout_s)
            )
        except OSError as error:
            raise ConnectionError(
                f"nothing answers at {address} ({error.strerror or error}). Is it running?"
            ) from error
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._messages = wire.Messages(MAX_REPLY_BYTES)
        self._last_id = 0
        self._awaited: dict[int, str] = {}

    def _lost(self, method: str, error: Exception) -> OSError:
        if isinstance(error, TimeoutError):
            self.timeout_s, waited_s = min(self.timeout_s, 1.0), self.timeout_s  # for the farewell
            return TimeoutError(f"{self.address} did not answer {method} within {waited_s:g} s")
        return ConnectionError(f"lost {self.address} during {method}: {error}")

    def start(self, method: str, *arguments: Any) -> None:
        self._last_id = (self._last_id + 1) % 2**32
        self._awaited[self._last_id] = method
        try:
            self._socket.settimeout(self.timeout_s)
            self._socket.sendall(wire.encode([wire.REQUEST, self._last_id, method, arguments]))
        except OSError as error:
            raise self._lost(method, error) from error

    def _receive(self, method: str, deadline: float) -> list[Any]:
        try:
            if (left_s := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            self._socket.settimeout(left_s)
            if not (data := self._socket.recv(1 << 20)):
                raise ConnectionError("it closed the connection")
            replies = list(self._messages.feed(data))
            return list(wire.from_wire(replies, list[tuple[int, int, Any, Any]], False))
        except (OSError, ValueError) as error:
            raise self._lost(method, error) from error

    def call(self, method: str, *arguments: Any) -> Any:
        self.start(method, *arguments)
        deadline = time.monotonic() + self.timeout_s
        results = {}
        refusals = []
        while self._last_id not in results:
            for _, number, error, results[number] in self._receive(method, deadline):
                answered = self._awaited.pop(number, "a call")
                if error is not None:
                    refusals.append(f"{self.address} refused {answered}: {error}")
        if refusals:
            raise RefusedError(refusals[0])
        return results[self._last_id]

    def close(self) -> None:
        self._socket.close()


class StockTransport:
    """Through an `airsim.MultirotorClient` or the like, with the timeout that it was given."""

    def __init__(self, client: Any) -> None:
        if not hasattr(getattr(client, "client", None), "call_async"):
            raise ValueError(f"the backend {client!r} is not an address or an AirSim client")
        self._rpc = client.client
        self._started = list[tuple[str, Any]]()

    def start(self, method: str, *arguments: Any) -> None:
        self._started.append((method, self._rpc.call_async(method, *arguments)))

    def call(self, method: str, *arguments: Any) -> Any:
        try:
            result = self._rpc.call(method, *arguments)
        except Exception as error:  # each msgpack-rpc package has its own classes
            if type(error).__name__ == "RPCError":
                raise RefusedError(f"AirSim refused {method}: {error}") from error
            raise ConnectionError(f"lost AirSim during {method}: {error!r}") from error
        started = self._started
        self._started = self._started[-64:]
        for name, future in started:
            if future.error is not None:
                self._started.clear()
                raise RefusedError(f"AirSim refused {name}: {future.error}")
        return result

    def close(self) -> None:
        """The client stays its owner's."""
