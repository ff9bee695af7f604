"""What a paper claims, and whether a run bears it out."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from scenarios.harness.statistics import in_points

_VERDICT = re.compile(r"The paper's claim that .*? here: .*?\)\.")


class Published(NamedTuple):
    what: str
    figure: str | None  # where one survives
    metric: str  # ours for the same thing


def claim_verdict(claim: str, lead: Any, what: str) -> str:
    """A sentence for a table's note, on whether a paired lead bears a paper's claim out."""
    if lead is None or lead.low is None:
        return ""
    verdict = "holds" if lead.low > 0 else "fails" if lead.high < 0 else "is not borne out"
    return f"The paper's claim that {claim} {verdict} here: {what} is {in_points(lead)}. "


def verdicts_in(run: Path) -> list[str]:
    """Those sentences, from a stored run. A LaTeX table starts with its note, unescaped."""
    tables = sorted(run.glob("tables/*.tex"))
    return [each for path in tables for each in _VERDICT.findall(path.read_text("utf-8"))]
