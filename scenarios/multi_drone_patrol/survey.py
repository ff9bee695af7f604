"""Score detection and fusion on the planned sweep, with nothing steering."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from envs.team_sweep import TeamSweep
from perception import fusion
from perception.detection.boxes import Detections, Labels, match_in_order
from perception.images import encode_image
from perception.patrol.designs import CLASSES, KINDS
from perception.team import association
from perception.team.decisions import Fused, fuse, weighted_boxes_fusion
from perception.team.layout import Layout
from perception.team.pipeline import paper_fusion, team_layout
from perception.team.tracker import Tracker
from scenarios.harness.box_records import BoxLog
from scenarios.harness.detection import detect
from scenarios.harness.folders import write_json
from scenarios.harness.offline import Examiner, Stopwatch
from scenarios.harness.records import System
from scenarios.multi_drone_patrol import drawing, formations
from scenarios.multi_drone_patrol.formations import Formation
from scenarios.multi_drone_patrol.registration_checks import check_links, try_schemes
from scenarios.multi_drone_patrol.settings import Settings
from scenarios.multi_drone_patrol.views import View, instants, look

RULES = {
    "dst": fusion.dempster,
    "dsmt": fusion.pcr5,
    "pcr6": fusion.pcr6,
    "switch": fusion.switched,
}
SHOWS_IOU = 0.3  # a box that fits this well shows its target, though it would not count for mAP
SCHEME_TRIALS = 2  # instants in each world at which every registration scheme is tried

Seen = list[tuple[View, dict[str, Detections]]]  # an instant's views, with each system's boxes


def _identities(found: Detections, truth: Labels) -> np.ndarray:
    """The target that each box shows, whatever class it says, or -1."""
    assert truth.identity is not None
    never = np.zeros(len(truth.xyxy), bool)
    matches = match_in_order(
        found.xyxy,
        np.zeros(len(found), int),
        truth.xyxy,
        never.astype(int),
        never,
        never,
        SHOWS_IOU,
    )
    return np.append(truth.identity, -1)[matches]


class Survey:
    """One world's. The methods of the tables, whose series start with a slash, all take the boxes
    of the run's first model."""

    def __init__(
        self,
        task: TeamSweep,
        settings: Settings,
        seed: int,
        systems: Sequence[System],
        examiner: Examiner[Detections],
    ) -> None:
        self.task, self.settings, self.systems, self.examiner = task, settings, systems, examiner
        self.first = next((each for each in systems if each.kind == "model"), None)
        self.rng, self.boxes = np.random.default_rng([seed, 2]), BoxLog()
        self.counts: dict[str, Any] = defaultdict(int)
        self._timed = Stopwatch()
        self.trackers: dict[tuple[Any, ...], Tracker] = {}
        self.pictures: tuple[int, dict[str, np.ndarray]] = -1, {}

    def _track(self, name: tuple[Any, ...], step: int, seen: Seen, key: str) -> Fused:
        if name not in self.trackers:
            self.trackers[name] = Tracker(
                KINDS, self.task.heading, float(self.task.origin[2]), self.settings.pose_spread_m
            )
        views, cameras = [found[key] for _, found in seen], [view.shot.camera for view, _ in seen]
        return self.trackers[name].update(step / self.settings.control_hz, views, cameras)

    def _count_associations(
        self, name: str, groups: np.ndarray, seen: Seen, key: str, layout: Layout | None
    ) -> None:
        """Among the views that were registered."""
        views = [found[key] for _, found in seen]
        truths = [view.truth for view, _ in seen if view.truth]
        identities = np.concatenate(list(map(_identities, views, truths)))
        owners = association.views_of(views)
        shares = np.column_stack(
            [np.isin(identities, np.asarray(truth.identity)) for truth in truths]
        )
        confidence = Detections.joined(views).confidence
        references = layout.references if layout else np.zeros(len(views), int)
        for reference in np.unique(references):
            own = references[owners] == reference
            counts = association.count_associations(
                groups[own],
                identities[own],
                confidence[own],
                owners[own],
                shares[own] & (references == reference),
            )
            self.counts[f"association/{name}"] += counts

    def _methods(self, seen: Seen, key: str, layout: Layout) -> dict[str, list[Detections]]:
        """Tables 6 and 7."""
        views, series = [found[key] for _, found in seen], dict[str, list[Detections]]()
        with self._timed("candidates"):
            candidates = association.find_candidates(views, layout)
        for name, method in association.METHODS.items():
            with self._timed(f"association/{name}"):
                groups = method(candidates)
            self._count_associations(f"/{name}", groups, seen, key, layout)
        groups = association.greedy(candidates)
        for name, rule in RULES.items():
            with self._timed(f"fusion/{name}"):
                fused = fuse(views, layout, groups, rule)
            series |= {f"/{name}": fused.views, f"/{name}_own": fused.own}
        with self._timed("fusion/wbf"):
            series["/wbf"] = weighted_boxes_fusion(views, layout)
        busy = int((np.bincount(groups, Detections.joined(views).confidence) > 0.5).sum())
        if busy > self.pictures[0]:
            self.pictures = (
                busy,
                drawing.pictures([view.shot for view, _ in seen], views, fused, layout),
            )
        return series

    def _fuse(
        self, sheet: str, step: int, seen: Seen, is_scored: bool
    ) -> dict[str, list[Detections]]:
        """Each series' boxes, for the views that were heard."""
        is_main, tracked = sheet == "team", dict[tuple[str, str], Fused]()
        series: dict[str, list[Detections]] = {}
        flown = [
            each
            for each in self.systems
            if is_main and each.role == "main" and each.kind == "model"
        ]
        for system in [*filter(None, [self.first]), *filter(self.settings.tracks, flown)]:
            if (file := system.model_id) not in tracked:
                with self._timed("fusion/best" * (is_main and is_scored and not tracked)):
                    tracked[file] = self._track((sheet, file), step, seen, system.key)
        if not (is_scored and self.first):
            return {}
        with self._timed("registration" * is_main):
            layout = team_layout([view.shot for view, _ in seen])
        for row in check_links([view for view, _ in seen]):
            self.counts[f"registration/{sheet}"] += row
        ours = next(iter(tracked.values()))
        if is_main:
            series = self._methods(seen, self.first.key, layout) | {"/best_own": ours.own}
            self._count_associations("/best", ours.groups, seen, self.first.key, None)
        else:
            series["/switch"] = paper_fusion(
                [found[self.first.key] for _, found in seen], layout
            ).views
        for system in flown:
            tracks = self.settings.tracks(system)
            fused = (
                tracked[system.model_id]
                if tracks
                else paper_fusion([found[system.key] for _, found in seen], layout)
            )
            self._count_associations(
                system.key, fused.groups, seen, system.key, None if tracks else layout
            )
            series[f"{system.key}/fused"] = fused.views
        return series | {"/best": ours.views}

    def _score(
        self, sheet: str, formation: Formation, step: int, history: Sequence[Seen], is_scored: bool
    ) -> None:
        """A drone that is not heard keeps its own boxes, and so does one whose message is late."""
        settings, now = self.settings, history[-1]
        is_heard, middle = self.rng.uniform(size=len(now)) >= formation.link_loss, len(now) // 2
        is_heard[middle] = True
        if formation.is_own and settings.dropout_s is not None:
            is_heard[0] &= step / settings.control_hz < settings.dropout_s
        arrived = history[0] if formation.is_own else now
        heard = np.flatnonzero(is_heard).tolist()
        seen = [now[drone] if drone == middle else arrived[drone] for drone in heard]
        series = self._fuse(sheet, step, seen, is_scored) if seen else {}
        for drone, (view, found) in enumerate(now):
            own = {
                f"{key}/{way}": boxes
                for key, boxes in found.items()
                for way in ("single", "fused")
                if formation.is_own
            }
            if self.first:
                names = self._method_names(sheet)
                own |= dict.fromkeys(names, found[self.first.key])
                if formation.is_own:
                    own["/tracking"] = self._track(
                        ("alone", drone), step, [now[drone]], self.first.key
                    ).views[0]
            if drone in heard and seen[heard.index(drone)] is now[drone]:
                own |= {name: views[heard.index(drone)] for name, views in series.items()}
            if is_scored and view.truth:
                self.boxes.add(sheet, view.truth, own)

    def _method_names(self, sheet: str) -> list[str]:
        more = [
            *(f"/{rule}{own}" for rule, own in product(RULES, ("", "_own"))),
            "/wbf",
            "/best_own",
        ]
        return ["/single", "/switch", "/best", *more * (sheet == "team")]

    def _fly(
        self, teams: Mapping[str, Formation], steps: Sequence[int], scored: Sequence[int]
    ) -> None:
        settings, is_own = self.settings, "team" in teams
        stations = sorted({station for team in teams.values() for station in team.stations})
        hops = settings.link_hops * is_own
        history: deque[dict[Any, Any]] = deque(maxlen=hops + 1)
        always = [
            each
            for each in self.systems
            if each is self.first or (is_own and settings.tracks(each))
        ]
        for step in steps if self.first else scored:
            needs_truth = step in scored or step + hops in scored or (step == steps[0] and hops > 0)
            views = look(self.task, settings, stations, step, needs_truth, self.rng)
            asked = self.systems if needs_truth and is_own else always
            found = (
                detect(self.examiner, asked, view.shot.image, view.truth, len(CLASSES))
                for view in views
            )
            history.append(dict(zip(stations, zip(views, found, strict=True), strict=True)))
            for sheet, team in teams.items():
                self._score(
                    sheet,
                    team,
                    step,
                    [[each[station] for station in team.stations] for each in history],
                    step in scored,
                )
            if (
                is_own
                and self.first
                and len(views) > 1
                and step in scored[:: -(-len(scored) // SCHEME_TRIALS)]
            ):
                middle = len(views) // 2
                for scheme, row in try_schemes(views[middle - 1], views[middle], self._timed):
                    self.counts[f"scheme/{scheme}"] += row

    def run(self, folder: Path, with_pictures: bool) -> None:
        steps, scored = instants(self.task, self.settings)
        self._fly(formations.own_teams(self.settings), steps, scored)
        if self.settings.curves and self.first:
            start = max(len(steps) - formations.STEPS, 0) // 2
            self._fly(
                formations.other_teams(self.settings),
                range(start, start + formations.STEPS),
                [start + each for each in formations.SCORED],
            )
        self.boxes.write(folder)
        write_json(
            folder / "counts.json",
            {name: np.round(each, 4).tolist() for name, each in self.counts.items()},
            indent=-1,
        )
        self.examiner.write(folder, with_pictures, self._timed.seconds)
        for name, picture in self.pictures[1].items() if with_pictures else ():
            (folder / f"{name}.jpg").write_bytes(encode_image(picture))
