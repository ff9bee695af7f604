"""The field road's two networks, from an image to its mask at 512×512."""

from collections.abc import Iterator

from benchmarks.timing import Result, seconds
from scenarios.field_road.scenario import SCENARIO
from scenarios.harness.offline import ask
from scenarios.harness.workers import budget_threads, cores


def measure() -> Iterator[Result]:
    budget_threads(cores())
    settings = SCENARIO.settings(views=20)
    images = [
        image
        for seed, task in SCENARIO.tour(settings, range(3))
        for image, _ in SCENARIO.samples(task, settings, seed)
    ]

    def rate(name: str) -> float:
        model = SCENARIO.load_model(name, settings)
        return len(images) / seconds(
            lambda: [ask(model, image, SCENARIO.interpret).size for image in images]
        )

    yield Result("Field road, best", "frames/s", rate("best"), "Front-end + Large", rate("large"))
