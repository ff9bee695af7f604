"""`skyloop predict`, `dataset`, `train` and `evaluate`."""

import json
import shlex
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter, validators

from scenarios.cli import options


def open_model(
    name: str,
    source: str | None,
    config: Path | None,
    suite: str | None,
    assignments: list[str] | None,
) -> tuple[Any, Any, Any]:
    """A scenario, its settings, and a model for it."""
    from msgspec.structs import replace

    from scenarios.harness.scenario import find_scenario
    from scenarios.harness.systems import resolve_system

    scenario = find_scenario(name)
    system = resolve_system(scenario, "model", source or next(iter(scenario.models), ""))
    settings = options.gather_settings(scenario.settings, {}, config, suite, assignments)
    settings = replace(settings, latency=0.0)  # nothing is steered
    return scenario, settings, scenario.load_model(system.source, settings)


def _source(data: Path | None, classes: Path | None, ignore: list[str] | None) -> Any:
    from perception.datasets import Source

    if (classes or ignore) and not data:
        raise ValueError("--classes and --ignore describe a data set, so they need --data")
    return data and Source(data, classes, tuple(ignore or ()))


def predict(
    name: options.Name,
    images: list[Path],
    /,
    *,
    model: options.ModelSource = None,
    out: Path | None = None,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
    as_json: options.AsJson = False,
) -> int:
    """Run a model on your own photos, and print a line for each.

    Parameters
    ----------
    images
        Image files, or folders of them.
    out
        A folder for a new PNG of each answer: the mask, or the photo with the answer drawn on it.
    """
    from perception.images import encode_image, named_images, read_image
    from scenarios.harness.terminal import say

    scenario, _, loaded = open_model(name, model, config, None, assignments)
    paths = named_images(images)
    status = 0
    for path in paths:
        try:
            image = read_image(path)
        except (OSError, ValueError) as error:
            say(
                f"error: {path}: {error.strerror}"
                if isinstance(error, OSError)
                else f"error: {error}"
            )
            status = 2
            continue
        answer, words, picture = scenario.predict(loaded, image)
        if out:
            out.mkdir(parents=True, exist_ok=True)
            with (out / f"{path.stem}.png").open("xb") as file:
                file.write(encode_image(picture, ".png"))
        print(
            json.dumps({"image": str(path), **answer}) if as_json else f"{path}: {words}",
            flush=True,
        )
    return status


def dataset(
    name: options.Name,
    /,
    *,
    out: Path,
    worlds: options.Count = None,
    images: options.Count = None,
    workers: options.Workers = None,
) -> None:
    """Render labelled images from training worlds.

    Parameters
    ----------
    out
        The data set's folder. An interrupted one is completed.
    worlds
        By default as many as the shipped models learned from.
    images
        For each world.
    """
    from scenarios.harness.scenario import find_scenario
    from scenarios.harness.training import render_dataset

    render_dataset(find_scenario(name), out, worlds, images, workers)
    print(f"Data set: {out}")


def train(
    name: options.Name,
    /,
    *,
    model: str | None = None,
    data: Path | None = None,
    classes: options.ClassMap = None,
    ignore: options.Ignored = None,
    init: str | None = None,
    out: Path | None = None,
    profile: Literal["compact", "paper"] = "compact",
    steps: options.Count = None,
    seed: Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**31))] = 0,
) -> None:
    """Train a network and write it as ONNX. Needs the torch extra.

    Parameters
    ----------
    model
        The network's name. By default the paper's.
    data
        A data set's folder. By default one is rendered into the cache.
    init
        Start from these weights: a shipped model's name, or an ONNX file that this command wrote.
    out
        The file to write, which must not exist. By default MODEL.onnx.
    profile
        compact trains on two cores. paper is the published size and recipe, for a GPU.
    steps
        By default the profile's own.
    seed
        For the first weights, and the order of the images.
    """
    from scenarios.harness import training
    from scenarios.harness.scenario import find_scenario

    scenario, source = find_scenario(name), _source(data, classes, ignore)
    model = model or (init if init in scenario.designs else None) or next(iter(scenario.models), "")
    if model not in scenario.designs:
        raise ValueError(
            f"there is no network {model!r} to train; there are: {', '.join(scenario.designs)}"
        )
    out = out or Path(f"{model}.onnx")
    if out.exists() or out.suffix.lower() != ".onnx":
        raise ValueError(f"--out must name a new .onnx file, and {out} does not")
    job = training.job_for(scenario, profile, steps, seed, init)
    about = training.train(scenario, model, job, source, out)
    for part, log in about["log"].items():
        scores = (
            f"{key} {value:.3f}" for key, value in log[-1].items() if key not in ("step", "loss")
        )
        print(f"On held-out images, {part}: {', '.join(scores)}")
    print(f"Model: {out}\nFly it: skyloop run {name} --model {shlex.quote(str(out))}")


def evaluate(
    name: options.Name,
    /,
    *,
    model: options.ModelSource = None,
    data: Path | None = None,
    classes: options.ClassMap = None,
    ignore: options.Ignored = None,
    split: Literal["train", "validation", "test", "all"] | None = None,
    seeds: options.Seeds = None,
    suite: options.Suite = None,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
    as_json: options.AsJson = False,
) -> None:
    """Score a model offline, in evaluation worlds or on your own data.

    Parameters
    ----------
    data
        A data set's folder.
    split
        Of that data. By default its test split, or else its validation split, or else all of it.
    """
    import msgspec
    from rich.console import Console

    from scenarios.harness.config import parse_seeds
    from scenarios.harness.tables import to_terminal

    if data and (seeds or suite):
        raise ValueError("--seeds and --suite choose worlds, so they do not go with --data")
    if split and not data:
        raise ValueError("--split needs --data")
    source = _source(data, classes, ignore)
    scenario, settings, loaded = open_model(name, model, config, suite, assignments)
    if source:
        result, table = scenario.evaluate_folder(loaded, source, split)
    else:
        worlds = parse_seeds(scenario.default_seeds if seeds is None else seeds)
        result, table = scenario.evaluate_worlds(loaded, settings, worlds)
    if as_json:
        print(msgspec.json.encode(result).decode())
    else:
        Console(markup=False, highlight=False).print(
            table.title, to_terminal(table), table.note, sep="\n"
        )
