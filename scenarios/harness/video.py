"""Write frames as an MP4 file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import imageio_ffmpeg
import numpy as np

QUICK = ["-preset", "veryfast", "-threads", "1"]


@contextmanager
def filming(path: Path | None, rate_hz: float) -> Iterator[Callable[[np.ndarray], None]]:
    """Yields a function that takes each frame. With no frames, there is no file."""
    writer: Any = None

    def film(image: np.ndarray) -> None:
        nonlocal writer
        height, width = image.shape[:2]
        # H.264.
        frame = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        if writer is None and path:
            writer = imageio_ffmpeg.write_frames(
                str(path.absolute()),
                frame.shape[1::-1],
                fps=rate_hz,
                macro_block_size=2,
                output_params=QUICK,
            )
            writer.send(None)
        writer.send(frame)

    try:
        yield film
    finally:
        if writer:
            writer.close()
