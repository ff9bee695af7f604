"""Score trail models on labelled images, with nothing steering."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import agents
from perception.datasets import Split
from perception.images import encode_image, read_image
from perception.trail.data import View, read_trail_set
from perception.trail.estimates import TURNS, Estimate, interpret
from scenarios.harness.offline import Examiner, ask
from scenarios.harness.records import System, write_csv
from scenarios.harness.statistics import pooled
from scenarios.harness.tables import Table, in_words
from scenarios.harness.terminal import progress


def read_turns(output: Any, _image: np.ndarray) -> Estimate:
    return interpret(output)


def _estimate(examiner: Examiner[Estimate], system: System, view: View) -> Estimate:
    if system.kind == "model":
        return examiner.ask(system.key, view.image) or Estimate(np.full(3, np.nan))
    # The ceiling and the floor of accuracy: one knows the turn, and one always goes straight.
    return Estimate(np.eye(3)[view.turn if system.source == "oracle" else TURNS.index("straight")])


def record_views(
    views: Iterable[View], examiner: Examiner[Estimate], systems: Sequence[System], folder: Path
) -> None:
    """Write each system's probabilities for each view, and a view that fusion put right."""
    rows, pictures = [], dict[str, np.ndarray]()
    for index, view in enumerate(views):
        for system in (each for each in systems if each.kind == "model" or not each.is_users):
            key, estimate = system.key, _estimate(examiner, system, view)
            columns = {f"{key}/{name}": turns for name, turns in estimate.columns.items()}
            for name, turns in ({key: estimate.turns} | columns).items():
                rows.append([name, index, view.turn, *(f"{share:.5g}" for share in turns)])
            is_corrected = estimate.turns.argmax() == view.turn and any(
                turns.argmax() != view.turn for turns in columns.values()
            )
            if is_corrected and not any(name.startswith(f"corrected-{key}-") for name in pictures):
                pictures[f"corrected-{key}-{index}.jpg"] = view.image
    write_csv(folder / "predictions.csv", ["model", "view", "truth", *TURNS], rows)
    for name, image in pictures.items():
        (folder / name).write_bytes(encode_image(image))


def evaluate_folder(
    model: agents.Model, folder: Path, split: Split | None
) -> tuple[dict[str, Any], Table]:
    whole = read_trail_set(folder)
    split = split or ("test" if whole.is_idsia else "all")
    images = whole.split(split)
    if not len(images):
        raise ValueError(f"the {split} split of {folder} is empty")
    counts = {group: np.zeros((3, 3), int) for group in np.unique(images.groups)}
    with progress("Scoring images", len(images)) as update:
        for index, path in enumerate(images.paths):
            answer = ask(model, read_image(path), read_turns).turns.argmax()
            counts[images.groups[index]][images.turns[index], answer] += 1
            update(index + 1)
    return evaluation(np.array(list(counts.values())), f"from {folder} (split: {split})")


def evaluation(groups: np.ndarray, where: str) -> tuple[dict[str, Any], Table]:
    """From a confusion matrix for each world or walk. Every image counts once."""
    counts = groups.sum(axis=0)
    accuracy = pooled(
        groups, lambda each: each.trace(0, -2, -1) / each.sum(axis=(-2, -1)), "fraction", "higher"
    )
    assert accuracy is not None
    result = {
        "accuracy": accuracy.value,
        "images": int(counts.sum()),
        "metrics": {"accuracy": accuracy},
    }
    rows = [[turn, *map(str, row)] for turn, row in zip(TURNS, counts.tolist(), strict=True)]
    title = f"Accuracy {in_words(accuracy)} on {counts.sum():,} images {where}"
    table = Table("confusion", title, ["True \\ predicted", *TURNS], rows)
    return result | {"classes": TURNS, "confusion": counts.tolist()}, table
