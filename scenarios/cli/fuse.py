"""`skyloop fuse`."""

import json
from itertools import combinations
from pathlib import Path
from typing import Any, Literal

from scenarios.cli import options

MOST_PHOTOS = 64
SHOWN_SCORE = 0.3


def _detected(
    paths: list[Path],
    images: list[Any],
    file: Path | None,
    model: str | None,
    assignments: list[str] | None,
) -> tuple[list[Any], Any]:
    """Each photo's boxes, and the numbers that the answer should keep."""
    from perception.detection.results import Numbering, read_results
    from scenarios.cli.models import open_model
    from scenarios.harness.offline import ask

    if file:
        return read_results(file, paths)
    scenario, _, loaded = open_model("multi_drone_patrol", model, None, None, assignments)
    numbering = Numbering(list(range(1, len(paths) + 1)), dict(enumerate(scenario.classes, 1)))
    return [ask(loaded, image, scenario.interpret) for image in images], numbering


def fuse(
    photos: list[Path],
    /,
    *,
    detections: Path | None = None,
    model: options.ModelSource = None,
    assignments: options.Assignments = None,
    out: Path = Path("fused"),
    rule: Literal["switch", "dempster", "pcr5", "pcr6"] = "switch",
    features: Literal["sift", "surf", "orb"] = "sift",
    as_json: options.AsJson = False,
) -> None:
    """Lay overlapping photos on one another, and fuse what is detected in them.

    Parameters
    ----------
    photos
        Image files, or folders of them.
    detections
        A COCO file with a score for each box, in place of a model. In a bare list of results, an
        image_id is a photo's name, or its place among them counting from 1.
    out
        A new folder, for mosaic.jpg, before.jpg, after.jpg, fused.json and layout.json.
    rule
        How the classes' evidence is combined.
    features
        What the photos are registered by.
    """
    from contextlib import suppress

    import numpy as np

    from perception import fusion, registration
    from perception.images import encode_image, named_images, read_image
    from perception.team import association, decisions
    from perception.team.layout import lay_out
    from perception.team.mosaic import Mosaic
    from scenarios.harness.folders import whole_or_nothing, write_json
    from scenarios.harness.terminal import progress

    paths = named_images(photos)
    if not 2 <= len(paths) <= MOST_PHOTOS:
        raise ValueError(f"fusion takes 2 to {MOST_PHOTOS} photos, and not {len(paths)}")
    if detections and model:
        raise ValueError("give --detections or --model, and not both")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise ValueError(f"{out} is not empty. Choose another --out")
    images = list(map(read_image, paths))
    views, numbering = _detected(paths, images, detections, model, assignments)
    found = [registration.find_features(image, features) for image in images]
    pairs = list(combinations(range(len(paths)), 2))
    links = {}
    with progress("Registering pairs", len(pairs)) as update:
        for done, (first, second) in enumerate(pairs, 1):
            with suppress(registration.RegistrationError):
                links[first, second] = registration.register_features(found[first], found[second])
            update(done)
    support = [
        sum(len(link.pairs) for pair, link in links.items() if view in pair)
        for view in range(len(paths))
    ]
    middle = int(np.argmax(support))
    layout = lay_out([(image.shape[1], len(image)) for image in images], links, middle)
    groups = association.greedy(association.find_candidates(views, layout))
    fused = decisions.fuse(
        views, layout, groups, getattr(fusion, rule.replace("switch", "switched"))
    )
    mosaic = Mosaic(images, layout, middle)
    pictures = {
        "mosaic": mosaic.image,
        "before": mosaic.with_views(views, SHOWN_SCORE),
        "after": mosaic.with_fused(views, fused, SHOWN_SCORE),
    }
    alone = [str(path) for path, weight in zip(paths, support, strict=True) if not weight]
    summary = {
        "photos": len(paths),
        "in_mosaic": int(mosaic.is_shown.sum()),
        "unregistered": alone,
        "boxes": len(groups),
        "targets": len(np.unique(groups)),
    }
    placed = [
        {
            "photo": str(path),
            "reference": str(paths[reference]),
            "homography": (homography / homography[2, 2]).tolist(),
        }
        for path, reference, homography in zip(
            paths, layout.references, layout.homographies, strict=True
        )
    ]
    with suppress(FileNotFoundError):
        out.rmdir()
    with whole_or_nothing(out) as draft:
        for name, picture in pictures.items():
            (draft / f"{name}.jpg").write_bytes(encode_image(picture))
        write_json(draft / "fused.json", numbering.results(fused.views), indent=-1)
        write_json(
            draft / "layout.json", summary | {"placed": placed, "categories": numbering.categories}
        )
    words = (
        "{boxes} boxes in {photos} photos show {targets} targets. {in_mosaic} photos are in the"
        " mosaic.".format(**summary)
    )
    words += f"\nThese overlap no other, and keep their own boxes: {', '.join(alone)}" * bool(alone)
    print(json.dumps(summary) if as_json else f"{words}\nFolder: {out}")
