"""Find the homography between two views of a plane."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from perception.images import resized

Detector = Literal["surf", "sift", "orb"]
Matcher = Literal["kd_tree", "brute_force"]

RATIO = 0.75
INLIER_PX = {"sift": 1.5, "surf": 2.5, "orb": 2.5}  # SIFT places its points more exactly
LEAST_BREADTH_PX = 8
LEAST_INLIERS = 12
LEAST_LIKENESS = 0.3  # the overlap's correlation, once aligned
MOST_ZOOM = 8.0
MOST_SIDE, MOST_POINTS = 1600, 4000  # a larger image is searched at this size


class RegistrationError(ValueError):
    """The views do not overlap, or show too little to tell."""


@dataclass(frozen=True)
class Features:
    grey: np.ndarray
    to_image: np.ndarray  # (3, 3), from the pixels of `grey`, which may be smaller
    points: np.ndarray  # (n, 2), in `grey`
    descriptors: np.ndarray
    detector: Detector


@dataclass(frozen=True)
class Registration:
    homography: np.ndarray  # (3, 3), from the image's pixels to the reference's
    pairs: np.ndarray  # (n, 2, 2): each inlier in the image, and in the reference
    rmse_px: float


def transformed(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(..., 2). A point that goes past the horizon is NaN."""
    moved = points @ homography[:, :2].T + homography[:, 2]
    is_ahead = moved[..., 2:] * np.linalg.det(homography) > 0
    return moved[..., :2] / np.where(is_ahead, moved[..., 2:], np.nan)


def outline(size: tuple[int, ...]) -> np.ndarray:
    """An image's four corners."""
    return np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float) * size


def _grey(given: np.ndarray) -> np.ndarray:
    image = np.asarray(given)
    if image.dtype != np.uint8 or image.ndim not in (2, 3) or image.shape[2:] not in ((), (3,)):
        raise ValueError(f"an image is uint8, grey or RGB, and not {image.dtype} {image.shape}")
    if min(image.shape[:2]) < 16:
        raise RegistrationError(f"an image of {image.shape[1]}×{len(image)} pixels is too small")
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def _surf(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from mahotas.features import surf

    rows = surf.surf(grey, nr_octaves=3, nr_scales=4, threshold=0.1, max_points=MOST_POINTS)
    return rows[:, 1::-1], rows[:, -64:].astype(np.float32)


def find_features(image: np.ndarray, detector: Detector = "sift") -> Features:
    grey = _grey(image)
    size = np.array(grey.shape[::-1])
    width, height = np.rint(size * min(MOST_SIDE / size.max(), 1)).clip(1).astype(int).tolist()
    grey, to_image = resized(grey, (width, height)), np.diag([*size / [width, height], 1])
    to_image[:2, 2] = (to_image.diagonal()[:2] - 1) / 2
    if detector == "surf":
        return Features(grey, to_image, *_surf(grey), detector)
    finder = (
        cv2.SIFT.create(MOST_POINTS, contrastThreshold=0.02, enable_precise_upscale=True)
        if detector == "sift"
        else cv2.ORB.create(MOST_POINTS // 2, edgeThreshold=16, fastThreshold=8)
    )
    points, descriptors = finder.detectAndCompute(grey, None)
    return Features(
        grey, to_image, np.reshape([each.pt for each in points], (-1, 2)), descriptors, detector
    )


def _matches(ours: np.ndarray, theirs: np.ndarray, matcher: Matcher) -> np.ndarray:
    """(n, 2) indices that pass the ratio test, each of theirs used once."""
    is_binary = ours.dtype == np.uint8
    if matcher == "kd_tree":
        if is_binary:  # the squared distance between bits is Hamming's
            ours, theirs = (
                np.unpackbits(each, axis=1).astype(np.float32) for each in (ours, theirs)
            )
        cv2.setRNGSeed(0)
        found = cv2.FlannBasedMatcher({"algorithm": 1, "trees": 4}, {"checks": 32}).knnMatch(
            ours, theirs, 2
        )
        ratio = RATIO**0.5 if is_binary else RATIO
    else:
        found = cv2.BFMatcher(cv2.NORM_HAMMING if is_binary else cv2.NORM_L2).knnMatch(
            ours, theirs, 2
        )
        ratio = RATIO
    good = sorted(
        (a for a, b in found if a.distance < ratio * b.distance), key=lambda a: -a.distance
    )
    return np.array(
        [(i, j) for j, i in {a.trainIdx: a.queryIdx for a in good}.items()], int
    ).reshape(-1, 2)


def _check_fit(
    homography: np.ndarray, pairs: np.ndarray, image: np.ndarray, reference: np.ndarray
) -> None:
    centre = pairs[:, 0].mean(axis=0)
    local = np.diff(transformed(homography, centre + np.array([[1, 0], [0, 0], [0, 1]])), axis=0)
    zooms = np.linalg.svd(np.nan_to_num(local), compute_uv=False)
    breadth = np.linalg.svd(pairs[:, 0] - centre, compute_uv=False)[1] / len(pairs) ** 0.5
    if not (1 / MOST_ZOOM < zooms[1] <= zooms[0] < MOST_ZOOM and breadth > LEAST_BREADTH_PX):
        raise RegistrationError("the matches lie too close together, or fit no real change of view")
    warped, covered = (
        cv2.warpPerspective(each, homography, reference.shape[::-1])
        for each in (image, np.full_like(image, 255))
    )
    ours, theirs = (
        cv2.blur(each, (5, 5))[::3, ::3][covered[::3, ::3] == 255] for each in (warped, reference)
    )
    if not len(ours) or not (
        ours.std() * theirs.std() and np.corrcoef(ours, theirs)[0, 1] > LEAST_LIKENESS
    ):
        raise RegistrationError(
            "the views do not look alike where the matches say that they overlap"
        )


def register_features(
    image: Features, reference: Features, matcher: Matcher = "kd_tree"
) -> Registration:
    if (fewest := min(len(image.points), len(reference.points))) < LEAST_INLIERS:
        raise RegistrationError(f"an image has only {fewest} features: it is too plain to register")
    ours, theirs = _matches(image.descriptors, reference.descriptors, matcher).T
    pairs = np.stack([image.points[ours], reference.points[theirs]], axis=1)
    homography, agreed = None, 0
    if len(pairs) >= LEAST_INLIERS:
        homography, mask = cv2.findHomography(
            pairs[:, 0],
            pairs[:, 1],
            cv2.USAC_ACCURATE,
            INLIER_PX[image.detector],
            maxIters=5000,
            confidence=0.9999,
        )
        agreed = 0 if homography is None else int(mask.sum())
    if homography is None or agreed < LEAST_INLIERS:
        raise RegistrationError(
            f"{agreed} of {len(pairs)} matches agree, and {LEAST_INLIERS} must: "
            "the views may not overlap"
        )
    pairs = pairs[mask.ravel() > 0]
    _check_fit(homography, pairs, image.grey, reference.grey)
    homography = reference.to_image @ homography @ np.linalg.inv(image.to_image)
    pairs = np.stack(
        [transformed(image.to_image, pairs[:, 0]), transformed(reference.to_image, pairs[:, 1])], 1
    )
    errors = transformed(homography, pairs[:, 0]) - pairs[:, 1]
    return Registration(
        homography / homography[2, 2], pairs, float(np.sqrt((errors**2).sum(axis=1).mean()))
    )


def register(
    image: np.ndarray,
    reference: np.ndarray,
    detector: Detector = "sift",
    matcher: Matcher = "kd_tree",
) -> np.ndarray:
    """The 3×3 homography from `image`'s pixels to `reference`'s, or a `RegistrationError`."""
    ours, theirs = (find_features(each, detector) for each in (image, reference))
    return register_features(ours, theirs, matcher).homography
