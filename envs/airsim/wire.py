"""msgpack-rpc: messages out of a byte stream, and structs to and from either of their forms."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import msgpack
import msgspec
import numpy as np
from msgspec import UNSET, Struct, inspect

REQUEST, REPLY = 0, 1

encode = msgspec.msgpack.Encoder().encode


class MalformedError(ValueError):
    """The stream is not msgpack, or is past a limit. Nothing later in it can be trusted."""


class Messages:
    """The protocol has no framing, so a message ends where its last value does.

    That end is found without building anything, so a header that lies about a size costs nothing.
    """

    def __init__(self, limit_bytes: int) -> None:
        self._limit = limit_bytes
        self._waiting = bytearray()
        self._start = 0
        self._scanner = msgpack.Unpacker(max_buffer_size=0, read_size=1 << 14)

    def feed(self, data: bytes) -> Iterator[Any]:
        self._waiting += data
        self._scanner.feed(data)
        while True:
            try:
                self._scanner.skip()
                size = self._scanner.tell() - self._start
                message = msgspec.msgpack.decode(self._waiting[:size])
            except msgpack.OutOfData:
                if len(self._waiting) > self._limit:
                    raise MalformedError(f"a message is over {self._limit:,} bytes") from None
                return
            except (ValueError, TypeError, OverflowError, RecursionError) as error:
                raise MalformedError(f"not msgpack: {error!r}") from error
            del self._waiting[:size]
            self._start += size
            yield message


def float_array(values: np.ndarray) -> msgspec.Raw:
    """A msgpack array of float32, written in one go."""
    items = np.empty(values.size, [("tag", "u1"), ("value", ">f4")])
    items["tag"], items["value"] = 0xCA, values.ravel()
    return msgspec.Raw(b"\xdd" + values.size.to_bytes(4, "big") + items.tobytes())


def to_wire(value: Any, as_arrays: bool) -> Any:
    if isinstance(value, Struct):
        fields = msgspec.structs.asdict(value).items()
        sent = {name: to_wire(each, as_arrays) for name, each in fields if each is not UNSET}
        return list(sent.values()) if as_arrays else sent
    if isinstance(value, list | tuple):
        return [to_wire(each, as_arrays) for each in value]
    return value.item() if isinstance(value, np.generic) else value


_describe = cache(inspect.type_info)


def _as_maps(value: Any, kind: inspect.Type) -> Any:
    if isinstance(kind, inspect.StructType):
        if not isinstance(value, list):
            raise ValueError(f"this dialect sends a {kind.cls.__name__} as an array")
        pairs = zip(kind.fields, value, strict=False)
        return {field.name: _as_maps(each, field.type) for field, each in pairs}
    if isinstance(kind, inspect.ListType) and isinstance(value, list):
        return [_as_maps(each, kind.item_type) for each in value]
    return value


def from_wire(value: Any, kind: Any, as_arrays: bool) -> Any:
    """Check a value against a type. Maps may be partial, and integers may stand for floats."""
    return msgspec.convert(
        _as_maps(value, _describe(kind)) if as_arrays else value, kind, strict=False
    )
