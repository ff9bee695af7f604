"""State-only flight, with commands at 10 Hz and physics at Skyloop's rate.

Skyloop's time includes Gymnasium, rewards, sensors, gusts and collisions with a forest. The peers
fly in empty space, with no environment around them.
"""

from collections.abc import Callable, Iterator

import gymnasium
import numpy as np
from crazyflow.sim import Sim
from PyFlyt.core import Aviary

import envs  # noqa: F401 - registers the IDs
from benchmarks.timing import Result, seconds
from envs.sim.fleet import MAX_STEP_S

FOREST, UNIT = "Skyloop/ForestTrail-v0", "simulated s/s"
PHYSICS_HZ, CONTROL_HZ, STEPS, BATCH = round(1 / MAX_STEP_S), 10, 50, 1024
CREEPING = np.array([0.2, 0.0, 0.0])
VELOCITY_MODE = 6

Step = Callable[[], object]


def _ours(count: int) -> Step:
    if count == 1:
        env = gymnasium.make(FOREST, observation="state", interventions=True)
        env.reset(seed=0)
        return lambda: env.step(CREEPING)
    batch = gymnasium.make_vec(FOREST, count, observation="state", world=0)
    actions = np.tile(CREEPING, (count, 1))
    batch.reset(seed=0)
    return lambda: batch.step(actions)


def _pyflyt() -> Step:
    control_hz = PHYSICS_HZ // 2  # as in its defaults
    aviary = Aviary(
        np.array([[0.0, 0, 5]]), np.zeros((1, 3)), "quadx",
        physics_hz=PHYSICS_HZ, drone_options={"control_hz": control_hz},
    )  # fmt: skip
    aviary.set_mode(VELOCITY_MODE)

    def step() -> object:
        aviary.set_setpoint(0, np.array([0.4, 0, 0, 0]))
        for _ in range(control_hz // CONTROL_HZ):
            aviary.step()
        return aviary.state(0)

    return step


def _crazyflow(count: int) -> Step:
    rates = dict.fromkeys(
        ("freq", "attitude_freq", "body_rate_freq", "force_torque_freq"), PHYSICS_HZ
    )
    sim, wanted = Sim(count, control="state", **rates), np.zeros((count, 1, 16), np.float32)
    wanted[..., [2, 12]] = 1  # a metre up, and level

    def step() -> object:
        sim.state_control(wanted)
        sim.step(PHYSICS_HZ // CONTROL_HZ)
        return np.asarray(sim.data.states.pos)

    return step


def _rate(step: Step, count: int = 1) -> float:
    return count * STEPS / CONTROL_HZ / seconds(lambda: [step() for _ in range(STEPS)])


def measure() -> Iterator[Result]:
    note = f"Crazyflow {_rate(_crazyflow(1)):,.0f}"
    yield Result("State only, one", UNIT, _rate(_ours(1)), "PyFlyt", _rate(_pyflyt()), 10, note)
    ours, theirs = _rate(_ours(BATCH), BATCH), _rate(_crazyflow(BATCH), BATCH)
    yield Result(f"State only, {BATCH:,}", UNIT, ours, "Crazyflow", theirs, 2)
