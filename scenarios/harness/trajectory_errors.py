"""How far a trajectory is from a reference."""

import numpy as np
from scipy.spatial import cKDTree

from envs.trajectories import Trajectory, Up

MOST_SEGMENTS = 20_000  # of a reference; finer detail than this costs time and changes nothing


def upright(positions: np.ndarray, up: Up) -> np.ndarray:
    """To the right on a map, up the map, and height."""
    x, y, z = positions.T
    return np.column_stack({"z": (x, y, z), "-z": (y, x, -z), "-y": (x, z, -y)}[up])


def travelled(points: np.ndarray) -> np.ndarray:
    return np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())


def cross_track(points: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """From above: how far each point is right of a path, which runs straight on at its ends."""
    along = travelled(reference[:, :2])
    if not along[-1]:
        return np.linalg.norm(points[:, :2] - reference[0, :2], axis=1)
    marks = np.linspace(0, along[-1], MOST_SEGMENTS)
    marks = np.union1d(marks, along) if len(along) <= MOST_SEGMENTS else marks
    path = np.interp(marks, along, reference[:, 0] + 1j * reference[:, 1])
    path = path[np.append(True, np.abs(np.diff(path)) > 1e-9 * along[-1])]
    middles = (path[1:] + path[:-1]) / 2
    tree = cKDTree(np.column_stack([middles.real, middles.imag]), balanced_tree=False)
    nearest = tree.query(points[:, :2], workers=-1)[1]
    segment = (nearest[:, None] + np.arange(-1, 2)).clip(0, len(middles) - 1)
    step = path[segment + 1] - path[segment]
    local = ((points[:, 0] + 1j * points[:, 1])[:, None] - path[segment]) / step
    is_open = abs(path[-1] - path[0]) > 1e-6
    past = local.real - local.real.clip(
        np.where(is_open & (segment == 0), -np.inf, 0),
        np.where(is_open & (segment == len(middles) - 1), np.inf, 1),
    )
    gaps = np.copysign(np.hypot(past, local.imag) * np.abs(step), -local.imag)
    return gaps[np.arange(len(gaps)), np.abs(gaps).argmin(axis=1)]


def deviation_rms(points: np.ndarray, deviations: np.ndarray) -> float:
    """Weighted by distance, so that hovering on the path earns nothing."""
    weights = np.gradient(travelled(points[:, :2])) if len(points) > 1 else np.zeros(1)
    return float(np.sqrt(np.average(deviations**2, weights=weights if weights.any() else None)))


def matched(
    first: Trajectory, second: Trajectory, most_gap_s: float
) -> tuple[np.ndarray, np.ndarray]:
    """Indices into each. Every pose of the shorter takes the nearest in time of the longer.

    Two files with no times, as KITTI's, match row by row if they are equally long.
    """
    if first.times is None or second.times is None:
        are_twins = first.times is second.times and len(first.positions) == len(second.positions)
        rows = np.arange(len(first.positions) * are_twins)
        return rows, rows
    if len(first.times) > len(second.times):
        return matched(second, first, most_gap_s)[::-1]
    order = np.argsort(second.times, kind="stable")
    times = second.times[order]
    nearest = np.searchsorted(times[:-1] + np.diff(times) / 2, first.times)
    kept = np.flatnonzero(np.abs(times[nearest] - first.times) <= most_gap_s)
    return kept, order[nearest[kept]]


def aligned(positions: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Moved by the rigid motion that takes `ours` nearest to `theirs`, by Kabsch's method."""
    left, _, right = np.linalg.svd((ours - ours.mean(axis=0)).T @ (theirs - theirs.mean(axis=0)))
    rotation = left * [1, 1, np.sign(np.linalg.det(left @ right))] @ right
    return (positions - ours.mean(axis=0)) @ rotation + theirs.mean(axis=0)
