"""Train the SIFT baselines, on true boxes and on a network's proposals."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.svm import LinearSVC

from perception.aircraft.sift import MOST_PROPOSALS, describe, pooled
from perception.detection.boxes import Detections, iou
from perception.detection.data import BoxSet
from perception.training.augment import spread_over
from perception.training.job import Job

IMAGES, DIMENSIONS, BOOK_POINTS = 350, 48, 20_000
PENALTIES = (0.3, 1, 3, 10)  # the best on held-out boxes is kept
WORDS = {"bow": 400, "vlad": 32, "fisher": 24}


def _examples(
    job: Job, data: BoxSet, propose: Callable[[np.ndarray], Detections]
) -> tuple[np.ndarray, np.ndarray]:
    descriptors, labels, chosen = [], [], spread_over(len(data), IMAGES)
    with job.progress("Describing boxes", len(chosen)) as update:
        for done, (image, truth) in enumerate(map(data.read, chosen), 1):
            proposed = propose(image).xyxy[:MOST_PROPOSALS]
            background = proposed[
                iou(proposed, truth.xyxy.astype(float)).max(axis=1, initial=0) < 0.3
            ]
            descriptors.append(
                describe(image, np.vstack([truth.xyxy[~truth.is_ignored], background]))
            )
            labels += [*truth.labels[~truth.is_ignored], *[len(data.classes)] * len(background)]
            update(done)
    return np.concatenate(descriptors), np.array(labels)


def _book(pooling: str, points: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    reduction = PCA(DIMENSIONS, random_state=seed).fit(points)
    book = {"centre": reduction.mean_, "axes": reduction.components_}
    reduced = reduction.transform(points).astype(float)
    if pooling == "fisher":
        mixture = GaussianMixture(
            WORDS[pooling], covariance_type="diag", random_state=seed, reg_covar=1e-4, tol=0.01
        ).fit(reduced)
        return book | {
            "words": mixture.means_,
            "variances": mixture.covariances_,
            "weights": mixture.weights_,
        }
    words = KMeans(WORDS[pooling], max_iter=30, random_state=seed).fit(reduced).cluster_centers_
    return book | {"words": words, "variances": np.ones_like(words)}


def train(
    pooling: str,
    job: Job,
    data: BoxSet,
    propose: Callable[[np.ndarray], Detections],
    out: Path,
    about: dict[str, Any],
) -> dict[str, Any]:
    descriptors, labels = _examples(job, data.split("train"), propose)
    if len(np.unique(labels[::5])) <= len(data.classes):
        raise ValueError(
            "there are too few boxes of some class, or false proposals, to train an SVM"
        )
    points, is_held_out = descriptors.reshape(-1, 128), np.arange(len(labels)) % 5 == 0
    book = _book(
        pooling, np.random.default_rng(job.seed).permutation(points)[:BOOK_POINTS], job.seed
    )
    features = np.vstack([pooled(part, pooling, book) for part in np.array_split(descriptors, 20)])
    seen = features[~is_held_out], labels[~is_held_out]
    unseen = features[is_held_out], labels[is_held_out]
    machines = [LinearSVC(C=each, tol=0.01, random_state=job.seed).fit(*seen) for each in PENALTIES]
    machine = max(machines, key=lambda each: each.score(*unseen))
    # Margins become probabilities, so that boxes can be ranked across images.
    scaling = LogisticRegression(C=100).fit(machine.decision_function(unseen[0]), unseen[1])
    book |= {
        "slopes": scaling.coef_ @ machine.coef_,
        "offsets": scaling.coef_ @ machine.intercept_ + scaling.intercept_,
    }
    about = about | {
        "pooling": pooling,
        "log": {"svm": [{"accuracy": machine.score(*unseen)}]},
    }
    out.parent.mkdir(parents=True, exist_ok=True)
    draft, arrays = out.with_name(f".unfinished-{out.name}"), dict[str, Any](book)
    np.savez(draft, about=json.dumps(about), **arrays)
    draft.replace(out)
    return about
