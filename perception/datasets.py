"""What every reader of a data set shares: where it is, and how it is split."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

Split = Literal["train", "validation", "test", "all"]
VALIDATION_EVERY = 19  # prime, so that it falls in step with no cycle of conditions
FEW_IMAGES, EVERY_OF_FEW = 2000, 5  # a small set needs a larger share, to give a score at all
_SPLIT_WORDS = {"train": "train(ing)?", "validation": "val(id(ation)?)?", "test": "test(ing)?"}


@dataclass(frozen=True)
class Source:
    folder: Path
    classes: Path | None = None  # a class map
    ignore: tuple[str, ...] = ()  # labels to leave out


def named_split(group: str) -> str | None:
    """The split that a folder's path names, as `train`, `val2017` and `VisDrone-test` do."""
    for split, words in _SPLIT_WORDS.items():
        if re.search(rf"(?<![a-z]){words}(?![a-z])", group.lower()):
            return split
    return None


def usual_split(groups: np.ndarray, otherwise: Split = "all") -> Split:
    """The one to score when none is asked for."""
    named = {named_split(group) for group in np.unique(groups)}
    return "test" if "test" in named else "validation" if "validation" in named else otherwise


def in_split(groups: np.ndarray, split: Split, every: int | None = None) -> np.ndarray:
    """Which items belong. Folders may name their splits; otherwise whole groups are held out."""
    if split == "all":
        return np.ones(len(groups), bool)
    names, which = np.unique(groups, return_inverse=True)
    named = np.array([named_split(name) or "train" for name in names])
    if split == "test" or "validation" in named:
        return (named == split)[which]
    pool = (named == "train")[which]
    if (named == "train").sum() > 1:
        every = every or (VALIDATION_EVERY if len(groups) > FEW_IMAGES else EVERY_OF_FEW)
        held_out = np.isin(groups, names[named == "train"][::-every])
    else:  # neighbouring frames are near twins, so hold out the end
        held_out = pool & (pool.cumsum() > pool.sum() * 9 // 10)
    return held_out if split == "validation" else pool & ~held_out
