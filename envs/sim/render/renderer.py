"""Draw a scene from any number of views, on any number of threads, to the same bytes."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from envs.sim.render.atlas import packed
from envs.sim.render.canvas import SKY_BITS, SUN_BITS, Band, Canvas, make_canvas, padded
from envs.sim.render.cull import cull, draw_lists
from envs.sim.render.raster import rasterise
from envs.sim.render.scene import Geometry, Scene, Shadows
from envs.sim.render.shade import Picture, make_picture, shade
from envs.sim.render.shadows import bake_shadows
from envs.sim.render.view import View
from envs.sim.threads import reused, spread_over, thread_count

MIN_BAND_PIXELS = 10_000  # below this, waking a thread costs more than it saves


def _canvas(view: View) -> Canvas:
    return reused(make_canvas, view.width, view.height)


def visible(geometry: Geometry, view: View) -> np.ndarray:
    """What a view draws, nearest first. Valid until this thread's next call."""
    lists = reused(draw_lists, 1 << len(geometry.instances.model).bit_length())
    return lists.ordered[: cull(geometry, view, lists)]


class Renderer:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene

    @cached_property
    def shadows(self) -> Shadows:
        """Baked when first needed. A scene under the same sun may be given another's."""
        return bake_shadows(self.scene)

    def render(self, view: View, geometry: Geometry | None = None) -> Picture:
        """`geometry` stands in for the scene's own once things have moved.

        The picture's radiance is valid until this thread's next call.
        """
        scene, shadows = self.scene, self.shadows
        shown = geometry or scene.geometry
        draws = visible(shown, view)
        picture = make_picture(view.width, view.height)
        looks = packed(shown.instances.look)

        def draw(band: Band) -> None:
            canvas = _canvas(view)
            rasterise(shown, view, draws, scene.light.to_sun, canvas, band)
            shade(looks, scene.ground, scene.light, shadows, view, canvas, band, picture)

        count = max(
            1, min(thread_count(), view.width // 32, view.width * view.height // MIN_BAND_PIXELS)
        )
        cuts = [padded(view.width * index // count) for index in range(count)] + [view.width]
        spread_over(draw, [Band(left, end - 1) for left, end in pairwise(cuts)])
        return picture

    def depths(self, view: View, geometry: Geometry) -> tuple[np.ndarray, np.ndarray]:
        """1 / planar depth, and the instance mask, with no shading."""
        canvas, band = _canvas(view), Band(0, view.width - 1)
        rasterise(geometry, view, visible(geometry, view), self.scene.light.to_sun, canvas, band)
        owners = canvas.owner[:, : view.width].view(np.uint32)
        return canvas.nearness[:, : view.width].copy(), owners >> (SUN_BITS + SKY_BITS)

    def silhouettes(
        self, view: View, geometry: Geometry, labels: Sequence[int]
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Each instance of some classes that may be in view, and its mask with nothing in front."""
        draws, canvas, band = visible(geometry, view), _canvas(view), Band(0, view.width - 1)
        wanted = np.sort(
            draws[np.isin(geometry.instances.look[draws["instance"], 3], labels)], order="instance"
        )
        for index, draw in enumerate(wanted):
            rasterise(
                geometry, view, wanted[index : index + 1], self.scene.light.to_sun, canvas, band
            )
            yield int(draw["instance"]) + 1, (canvas.owner[:, : view.width] != 0).view(np.uint8)
