"""Bad messages and bad clients, against servers that the tests start."""

import gc
import random
import socket
import tracemalloc
from contextlib import ExitStack

import msgpack
import numpy as np
import pytest
from msgspec import inspect

from envs.airsim import wire
from envs.airsim.dialects import DIALECTS, ENDS_IN_EXTERNAL
from envs.airsim.server.dispatch import CallError, dispatch
from envs.airsim.server.network import MAX_CLIENTS
from envs.airsim.server.registry import METHODS
from envs.airsim.server.vehicle import Vehicle
from envs.airsim.structs import ImageRequest, Pose, Vec3, YawMode
from tests.airsim.serving import simulation

NUMBERS = [
    0,
    1,
    -1,
    2,
    5,
    7,
    0.5,
    -3.0,
    90,
    1e-30,
    999_999,
    -999_999,
    3e38,
    2**63,
    float("nan"),
    float("inf"),
]
WORDS = [
    "",
    "",
    "",
    "0",
    "Cube",
    "panel_1",
    "grass_0",
    ".*",
    "K1",
    "simpleflight",
    "../x",
    "(a*)*b",
    "\0",
]
JUNK = [None, True, b"\xff", [], {}, [[]], {"x_val": "a"}, *NUMBERS, *WORDS]


def plausible(rng, kind, as_arrays):
    """Mostly of the right type, so that calls get past the checks and into the handlers."""
    if rng.random() < 0.02:
        return rng.choice(JUNK)
    if isinstance(kind, inspect.StructType):
        fields = {field.name: plausible(rng, field.type, as_arrays) for field in kind.fields}
        return list(fields.values()) if as_arrays else fields
    if isinstance(kind, inspect.ListType):
        return [plausible(rng, kind.item_type, as_arrays) for _ in range(rng.randrange(3))]
    if isinstance(kind, inspect.BoolType):
        return rng.random() < 0.6
    if isinstance(kind, inspect.FloatType | inspect.IntType | inspect.LiteralType):
        return rng.choice(NUMBERS[: rng.choice((2, 8, 16))])
    return rng.choice(WORDS)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("dialect", "mode"),
    [
        ("airsim", "Multirotor"),
        ("colosseum", "Multirotor"),
        ("cosys", "Car"),
        ("airsim", "ComputerVision"),
    ],
)
def test_any_call_is_answered_or_refused(dialect, mode, tmp_path):
    small = {
        "CaptureSettings": [
            {"ImageType": kind, "Width": 1 + 9 * kind, "Height": 1 + kind} for kind in range(8)
        ]
    }
    sensors = {
        str(kind): {"SensorType": kind, "Enabled": True, "PointsPerSecond": 500}
        for kind in range(1, 7)
    }
    sim = simulation(
        dialect,
        SimMode=mode,
        CameraDefaults=small,
        DefaultSensors=sensors,
        Recording={"Folder": str(tmp_path)},
    )
    rng, answered, as_arrays = random.Random(0), set(), sim.dialect.structs_as_arrays
    served = [name for name, method in METHODS.items() if method.only_in in (None, mode, dialect)]
    for name in rng.choices(served, k=4000):
        kinds = [
            inspect.type_info(str if kind is Vehicle else kind) for kind in METHODS[name].kinds
        ]
        arguments = [
            plausible(rng, kind, as_arrays)
            for kind in kinds[: len(kinds) - (name in ENDS_IN_EXTERNAL)]
        ]
        if METHODS[name].kinds[-1:] == (Vehicle,) and rng.random() < 0.8:
            arguments[-1] = ""
            sim.vehicle("").has_api_control = True
            sim.vehicle("").is_armed = True
        try:
            dispatch(sim, name, [*arguments, *DIALECTS[dialect].last_arguments(name)])
            answered.add(name)
        except CallError:
            pass
        sim.tick()
        assert all(np.isfinite(values).all() for values in sim.backend.fleet), (name, arguments)
    assert len(answered) > 0.9 * len(served)


def test_messages_survive_any_split():
    rng, sent = random.Random(0), [[0, n, "ping", [b"x" * n, {"a": [1.5] * n}]] for n in range(40)]
    stream, messages, received = b"".join(map(msgpack.packb, sent)), wire.Messages(1000), []
    while stream:
        cut = rng.randint(1, 90)
        received, stream = [*received, *messages.feed(stream[:cut])], stream[cut:]
    assert received == sent


def test_bad_clients_neither_stop_the_server_nor_grow_it(serve, caplog):
    served, rng = serve(), random.Random(0)
    client = served.client()
    good = msgpack.packb([0, 1, "simGetImages", [[{"camera_name": "0"}], "", False]])
    client.call("enableApiControl", True, "")
    move = msgpack.packb([0, 1, "moveByVelocity", [0, 0, 0, 0.1, 0, {}, ""]])
    payloads = [
        good[:9],
        good * 30,
        move,
        b"\xc1",
        b"GET / HTTP/1.1\r\n\r\n",
        b"\x91" * 5000,
        b"\xdd\xff\xff\xff\xff" * 900,
        b"\xc6\xff\xff\xff\xff" + bytes(3_000_000),
        b"\xdf\x7f\xff\xff\xff",
        b"\x81\x90\x00",
        b"\xa2\xff\xfe",
        msgpack.packb([0, 2**40, 7, None]),
        msgpack.packb([2, "ping", []]),
        b"\xd6\xff\xff\xff\xff\xff",
    ]

    def abuse():
        mutants = [
            bytes(rng.randrange(256) if rng.random() < 0.05 else b for b in good) for _ in range(60)
        ]
        for payload in payloads + mutants:
            with socket.create_connection(("127.0.0.1", served.port)) as vandal:
                try:
                    vandal.sendall(payload)
                except OSError:
                    assert len(payload) > 2_000_000  # dropped for its size
            assert client.call("ping")
        name = client.call("simSpawnObject", "a", "Sphere", Pose(), Vec3(1, 1, 1), False, False)
        client.call("simDestroyObject", name)
        client.call("moveByVelocity", 0, 0, 0, 0.5, 0, YawMode(), "")
        assert client.call("simGetImages", [ImageRequest()], "")[0]["width"] == 256
        assert not [record for record in caplog.records if record.levelname == "ERROR"]
        caplog.clear()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        used = [abuse() for _ in range(4)]
    finally:
        tracemalloc.stop()
    assert used[-1] - used[1] < 500_000


def test_silent_connections_lock_nobody_out(serve):
    served = serve()
    regular = served.client()
    with ExitStack() as silent:
        for _ in range(MAX_CLIENTS + 20):
            silent.enter_context(socket.create_connection(("127.0.0.1", served.port)))
            assert regular.call("ping")
        assert served.client().call("ping")
