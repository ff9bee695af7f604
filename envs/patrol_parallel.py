"""The patrol as a PettingZoo parallel environment."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from envs.task import shaped

if TYPE_CHECKING:
    from envs.patrol import PatrolEnv

ByDrone = dict[str, Any]


class ParallelPatrol(ParallelEnv):  # type: ignore[misc]
    """Each drone has its own row of the team's observations and actions, and all share the reward.

    A drone that drops out is terminated.
    """

    def __init__(self, team: "PatrolEnv") -> None:
        if team.settings.link_loss or team.settings.link_delay:
            raise ValueError(
                "each drone here sees only its own camera, so link_loss and link_delay do not apply"
            )
        self.team, self.render_mode = team, team.render_mode
        self.metadata = team.metadata | {"name": "skyloop_patrol_v0"}
        self.possible_agents = [f"drone_{index}" for index in range(team.settings.drones)]
        self.agents: list[str] = []
        self.observation_spaces = {
            name: spaces.Dict(team.drone_spaces()) for name in self.possible_agents
        }
        self.action_spaces = {
            name: spaces.Box(-1, 1, (4,), np.float32) for name in self.possible_agents
        }

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def _split(
        self, seen: Mapping[str, np.ndarray], info: dict[str, Any]
    ) -> tuple[ByDrone, ByDrone]:
        observations = {
            name: {
                key: rows.copy() if key == "targets" else rows[index] for key, rows in seen.items()
            }
            for index, name in enumerate(self.possible_agents)
            if name in self.agents
        }
        return observations, {name: dict(info) for name in self.agents}

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[ByDrone, ByDrone]:
        self.agents = list(self.possible_agents)
        return self._split(*self.team.reset(seed=seed))

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[ByDrone, ByDrone, ByDrone, ByDrone, ByDrone]:
        rows = [
            shaped(actions[name], (4,), "three speeds and a yaw rate")
            if name in self.agents
            else np.zeros(4)
            for name in self.possible_agents
        ]
        seen, reward, terminated, truncated, info = self.team.step(np.array(rows))
        observations, infos = self._split(seen, info)
        is_flying = dict(zip(self.possible_agents, self.team.task.is_flying.tolist(), strict=True))
        ended = {name: terminated or not is_flying[name] for name in self.agents}
        self.agents = [name for name in self.agents if not (ended[name] or truncated)]
        return (
            observations,
            dict.fromkeys(ended, reward),
            ended,
            dict.fromkeys(ended, truncated),
            infos,
        )

    def render(self) -> Any:
        return self.team.render()

    def close(self) -> None:
        self.team.close()
