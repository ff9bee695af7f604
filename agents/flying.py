"""What the agents that fly by velocity share. An action is forward, right, down and yaw."""

import numpy as np

Observation = dict[str, np.ndarray]

FULL_ACTION = np.array([8.0, 8.0, 4.0, 1.0])  # m/s, and rad/s
GAIN = 0.7  # 1/s


def velocity_action(
    velocity: np.ndarray, yaw: np.ndarray | float, heading: np.ndarray | float, gain: float = GAIN
) -> np.ndarray:
    """For a velocity in NED, turning from its yaw to a heading. Any may have a row a drone."""
    ahead = (velocity[..., 0] + 1j * velocity[..., 1]) * np.exp(-1j * yaw)
    turn = gain * np.angle(np.exp(1j * (heading - yaw)))
    return (np.stack([ahead.real, ahead.imag, velocity[..., 2], turn], axis=-1) / FULL_ACTION).clip(
        -1, 1
    )
