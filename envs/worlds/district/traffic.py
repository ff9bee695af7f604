"""The targets: parked, standing, and on the move."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from numpy.random import Generator

from envs.backend import Actor
from envs.sim.render.scene import Model
from envs.sim.world import WorldBuilder, upright
from envs.worlds.district.classes import FIRST_TARGET
from envs.worlds.props import creatures, vehicles
from envs.worlds.streets import KERBSIDE_M, LANE_M, Plan, stripes

CAR, VAN, TRUCK, BUS, PERSON, BICYCLE, OBSTACLE = range(7)
MAKERS: tuple[Callable[[Generator, int], Model], ...] = (
    vehicles.car,
    vehicles.van,
    vehicles.truck,
    vehicles.bus,
    partial(creatures.person, sides=5),
    vehicles.bicycle,
    vehicles.roadworks,
)
VARIANTS = (6, 4, 5, 3, 3, 3, 3)
BAY_M = np.array([5.6, 2.7])


class Traffic:
    """Collects targets, so that each shape is made and placed once."""

    def __init__(self, rng: Generator, crowding: float) -> None:
        self.rng, self.crowding = rng, crowding
        self._rows: list[np.ndarray] = [np.empty((0, 7))]  # class, position, yaw and velocity

    def add(
        self,
        mix: Mapping[int, float],
        spots: np.ndarray,
        yaw: np.ndarray | float,
        speed: float = 0.0,
    ) -> None:
        shares = np.array(list(mix.values()))
        kinds = self.rng.choice(list(mix), len(spots), p=shares / shares.sum())
        yaws = np.broadcast_to(yaw, len(spots))
        self._rows.append(
            np.column_stack([kinds, spots, yaws, speed * np.cos(yaws), speed * np.sin(yaws)])
        )

    def _some(self, places: np.ndarray, share: float) -> np.ndarray:
        return places[self.rng.uniform(size=len(places)) < share]

    def fill_streets(self, plan: Plan) -> None:
        """Northward streets flow and eastward ones wait, so nothing meets at a junction."""
        rng, crowding = self.rng, self.crowding
        for street in plan.streets:
            reach = plan.half_m[street.axis]
            for side in (-1, 1):
                yaw = street.axis * np.pi / 2 + np.pi * ((side > 0) == street.axis)
                kerb = self._some(plan.stations(street, 6.3, rng.uniform()), 0.6 * crowding)
                spots = street.point(kerb, side * (street.half_m - KERBSIDE_M / 2))
                self.add(
                    {CAR: 6, VAN: 2.5, OBSTACLE: 1.5}, spots, yaw + rng.normal(0, 0.03, len(kerb))
                )
                for lane in range(street.lanes):
                    slots = (
                        plan.stations(street, 13)
                        if street.axis
                        else np.arange(-reach, reach - 13, 13.0)
                    )
                    spots = street.point(
                        self._some(slots, 0.12 + 0.35 * crowding), side * (lane + 0.5) * LANE_M
                    )
                    self.add(
                        {CAR: 4, VAN: 2, TRUCK: 2.2, BUS: 1.8},
                        spots,
                        yaw,
                        rng.uniform(3, 7) * (not street.axis),
                    )
                for mix, across, speed in (
                    ({PERSON: 1.0}, 0.7, 1.2),
                    ({BICYCLE: 1.0}, 1.5, 3.0),
                    ({PERSON: 2, BICYCLE: 1}, 2.1, 0.0),
                ):
                    along = rng.uniform(
                        -reach, reach, rng.poisson(reach * (0.008 + 0.03 * crowding))
                    )
                    spots = street.point(along, side * (street.half_m + across))
                    self.add(mix, spots, yaw if speed else rng.uniform(0, 7, len(along)), speed)

    def fill_car_park(self, lot: np.ndarray) -> np.ndarray:
        """Returns the stripes between its bays."""
        axis = int((lot[1] - lot[0]).argmin())  # the way that the vehicles point
        low, high = lot[:, [axis, 1 - axis]] + [[1], [-1]]
        depth = np.arange(low[0] + BAY_M[0] / 2, high[0] - BAY_M[0] / 2, BAY_M[0])
        rows = depth[np.arange(len(depth)) % 3 != 1]  # with an aisle between each pair
        bays = (
            np.array(np.meshgrid(rows, np.arange(low[1] + 1.5, high[1] - 1.5, BAY_M[1]), 0.0))
            .reshape(3, -1)
            .T
        )
        order = [axis, 1 - axis, 2]
        taken = self._some(bays, 0.1 + 0.7 * self.crowding)
        yaw = axis * np.pi / 2 + np.pi * self.rng.integers(2, size=len(taken))
        self.add(
            {CAR: 7, VAN: 3},
            (taken + self.rng.normal(0, [0.2, 0.08, 0], taken.shape))[:, order],
            yaw + self.rng.normal(0, 0.03, len(taken)),
        )
        return stripes(np.add(bays, [0, BAY_M[1] / 2, 0])[:, order], axis, 5.0, 0.12)

    def fill_yard(self, lot: np.ndarray, share: float) -> None:
        """Lorries and buses, parked anyhow."""
        axes = [np.arange(low + 6, high - 5, 12.0) for low, high in lot.T]
        spots = self._some(
            np.array(np.meshgrid(*axes, 0.0)).reshape(3, -1).T, share * (0.3 + 0.7 * self.crowding)
        )
        self.add(
            {TRUCK: 4, VAN: 1.5, BUS: 1.5, OBSTACLE: 2, CAR: 1},
            spots,
            self.rng.uniform(0, 7, len(spots)),
        )

    def place(self, builder: WorldBuilder, plan: Plan) -> list[Actor]:
        """Returns those that move. Each goes straight on, and comes back in at the far edge."""
        rng, rows, actors = self.rng, np.concatenate(self._rows), []
        rows = rows[plan.is_free(rows[:, 1:4])]
        for kind, (make, variants) in enumerate(zip(MAKERS, VARIANTS, strict=True)):
            for some in (
                rows[rows[:, 0] == kind][variant::variants] for variant in range(variants)
            ):
                model = make(rng, FIRST_TARGET + kind)
                tints = (
                    vehicles.paintwork(rng, len(some))
                    if kind <= BUS
                    else np.exp(rng.normal(0, 0.15, (len(some), 3)))
                )
                poses, moves = upright(some[:, 1:4], some[:, 4]), some[:, 5:].any(axis=1)
                numbers = builder.place(model, poses, tints, moves=moves)
                for number, (north, east, *velocity) in zip(
                    numbers[moves], some[moves][:, [1, 2, 5, 6]].round(3).tolist(), strict=True
                ):
                    reach = float(plan.half_m[int(abs(velocity[1]) > abs(velocity[0]))])
                    actors.append(
                        builder.describe(model, number, (north, east, 0.0, *velocity, reach))
                    )
        return actors
