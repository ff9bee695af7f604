"""Score trail models on labelled images, with nothing steering."""

import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import agents
from envs.forest_trail import ForestTrailEnv
from perception.images import encode_image, read_image
from perception.trail.data import Split, View, read_trail_set
from perception.trail.estimates import TURNS, Estimate, interpret
from scenarios.forest_trail.settings import Settings
from scenarios.forest_trail.views import walk
from scenarios.harness.episode import describe
from scenarios.harness.folders import write_json
from scenarios.harness.records import write_csv
from scenarios.harness.statistics import bootstrap
from scenarios.harness.tables import Table, in_words
from scenarios.harness.terminal import progress

Reader = Callable[[View], Estimate]

# The ceiling and the floor of accuracy: one knows the turn, and one always goes straight.
REFERENCES: dict[str, Reader] = {
    "oracle": lambda view: Estimate(np.eye(3)[view.turn]),
    "blind": lambda _view: Estimate(np.eye(3)[TURNS.index("straight")]),
}


def ask(model: agents.Model, image: np.ndarray) -> Estimate:
    """Each image stands alone, so a model with state is reset first."""
    try:
        agents.reset(model)
        return interpret(model(image.copy()))
    except (Exception, SystemExit) as error:  # the user's code may raise anything
        raise ValueError(f"the model failed with {describe(error)}") from error


def ask_about(model: agents.Model, view: View) -> Estimate:
    return ask(model, view.image)


def record_views(views: Iterable[View], readers: Mapping[str, Reader], folder: Path) -> None:
    """Write each system's probabilities for each view, and a view that fusion put right."""
    rows, errors, pictures = [], {}, dict[str, np.ndarray]()
    for index, view in enumerate(views):
        for key, read in readers.items():
            try:
                estimate = read(view)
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
            answer = ask(model, read_image(path)).turns.argmax()
            counts[images.groups[index]][images.turns[index], answer] += 1
            update(index + 1)
    return _evaluation(list(counts.values()), f"from {folder} (split: {split})")


def evaluate_worlds(
    model: agents.Model, settings: Settings, seeds: Sequence[int]
) -> tuple[dict[str, Any], Table]:
    counts = np.zeros((len(seeds), 3, 3), int)
    env = ForestTrailEnv(observation="state", **settings.for_environment())
    with env, progress("Scoring worlds (the first run compiles)", len(seeds)) as update:
        update(0)
        for index, seed in enumerate(seeds):
            env.reset(seed=seed)
            backend, route = env.flight.backend, env.flight.route
            for view in walk(backend, route, settings, seed, settings.views, varied=False):
                counts[index, view.turn, ask_about(model, view).turns.argmax()] += 1
            update(index + 1)
    return _evaluation(list(counts), f"from {len(seeds)} worlds of the {settings.suite} suite")


def _evaluation(groups: list[np.ndarray], where: str) -> tuple[dict[str, Any], Table]:
    """From a confusion matrix for each world or walk. Every image counts once."""
    counts = np.sum(groups, axis=0)
    totals = np.array([group.sum() for group in groups])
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
