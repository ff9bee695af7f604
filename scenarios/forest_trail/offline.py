"""Score trail models on labelled images, with nothing steering."""

import traceback
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

import agents
from envs.backend import Backend
from envs.route import Route
from perception.images import encode_image
from perception.trail.estimates import TURNS, Estimate, interpret
from scenarios.forest_trail.settings import Settings
from scenarios.forest_trail.views import walk
from scenarios.harness.episode import describe
from scenarios.harness.folders import write_json
from scenarios.harness.records import write_csv
from scenarios.harness.statistics import bootstrap
from scenarios.harness.tables import Table, in_words


def ask(model: agents.Model, image: np.ndarray) -> Estimate:
    """Each image stands alone, so a model with state is reset first."""
    try:
        agents.reset(model)
        return interpret(model(image.copy()))
    except (Exception, SystemExit) as error:  # the user's code may raise anything
        raise ValueError(f"the model failed with {describe(error)}") from error


def record_views(
    backend: Backend,
    route: Route,
    settings: Settings,
    seed: int,
    models: Mapping[str, agents.Model],
    folder: Path,
) -> None:
    """Write each model's probabilities for each view, and a view that fusion put right."""
    rows, errors, pictures = [], {}, dict[str, np.ndarray]()
    for index, view in enumerate(
        walk(backend, route, settings, seed, settings.views, varied=False)
    ):
        for key, model in models.items():
            try:
                estimate = ask(model, view.image)
            except ValueError as error:
                errors[key] = str(error)
                (folder / f"traceback-{key}.txt").write_text(
                    traceback.format_exc(), encoding="utf-8"
                )
                estimate = Estimate(np.full(3, np.nan))
            columns = {f"{key}/{name}": turns for name, turns in estimate.columns.items()}
            for name, turns in ({key: estimate.turns} | columns).items():
                rows.append([name, index, view.turn, *(f"{share:.5g}" for share in turns)])
            is_corrected = estimate.turns.argmax() == view.turn and any(
                turns.argmax() != view.turn for turns in columns.values()
            )
            if is_corrected and not any(name.startswith(f"corrected-{key}-") for name in pictures):
                pictures[f"corrected-{key}-{index}.jpg"] = view.image
    write_csv(folder / "predictions.csv", ["model", "view", "truth", *TURNS], rows)
    write_json(folder / "errors.json", errors)
    for name, image in pictures.items():
        (folder / name).write_bytes(encode_image(image))


def confusion_of(model: agents.Model, labelled: Iterable[tuple[np.ndarray, int]]) -> np.ndarray:
    counts = np.zeros((3, 3), int)
    for image, turn in labelled:
        counts[turn, ask(model, image).turns.argmax()] += 1
    return counts


def evaluation(groups: list[np.ndarray], where: str) -> tuple[dict[str, Any], Table]:
    """From a confusion matrix for each world or walk. Every image counts once."""
    counts, totals = np.sum(groups, axis=0), np.array([group.sum() for group in groups])
    right = np.array([np.trace(group) for group in groups])

    def pooled(which: np.ndarray, axis: int | None = None) -> Any:
        return right[which.astype(int)].sum(axis) / totals[which.astype(int)].sum(axis)

    accuracy = bootstrap(np.arange(len(groups)), "fraction", "higher", pooled)
    result = {
        "accuracy": accuracy.value,
        "images": int(totals.sum()),
        "metrics": {"accuracy": accuracy},
    }
    rows = [[turn, *map(str, row)] for turn, row in zip(TURNS, counts.tolist(), strict=True)]
    title = f"Accuracy {in_words(accuracy)} on {totals.sum():,} images {where}"
    table = Table("confusion", title, ["True \\ predicted", *TURNS], rows)
    return result | {"classes": TURNS, "confusion": counts.tolist()}, table
