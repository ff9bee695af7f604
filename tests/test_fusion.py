"""The rules of combination, registration, association and the tracker."""

import json
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import pytest
from ensemble_boxes import weighted_boxes_fusion as reference_wbf

from envs.rotations import from_angles
from perception import fusion
from perception.camera import Lens, PosedCamera
from perception.detection.boxes import Detections
from perception.images import encode_image, read_image
from perception.patrol.designs import KINDS
from perception.registration import RegistrationError, outline, register, transformed
from perception.team import association, decisions
from perception.team.layout import Layout
from perception.team.pipeline import paper_fusion
from perception.team.tracker import Tracker

THREE = [[0.6, 0.1, 0.3], [0.5, 0.3, 0.2], [0.4, 0.1, 0.5]]
PUBLISHED = [
    ([[0.9, 0, 0.1, 0], [0, 0.9, 0.1, 0]], [0, 0, 1, 0], [0.486, 0.486, 0.028, 0]),
    (
        [[0.6, 0.3, 0.1, 0], [0.4, 0.4, 0.2, 0]],
        [0.631579, 0.315789, 0.052632, 0],
        [0.574571, 0.335429, 0.09, 0],
    ),
    ([[0.6, 0, 0.4], [0.2, 0.3, 0.5]], [0.609756, 0.146341, 0.243902], [0.62, 0.18, 0.2]),
    (THREE, [0.817352, 0.136986, 0.045662], [0.723281, 0.182460, 0.094259]),
]
RULES = [fusion.dempster, fusion.pcr5, fusion.pcr6, fusion.switched]


@pytest.mark.parametrize(("masses", "dempster", "pcr5"), PUBLISHED)
def test_the_published_values(masses, dempster, pcr5):
    np.testing.assert_allclose(fusion.dempster(masses), dempster, atol=1e-6)
    np.testing.assert_allclose(fusion.pcr5(masses), pcr5, atol=1e-6)


def test_pcr6_the_distance_and_the_switch():
    np.testing.assert_allclose(fusion.pcr6(THREE), [0.743496, 0.162245, 0.094259], atol=1e-6)
    assert fusion.jousselme([0.5, 0.5, 0, 0, 0], [0, 0, 0.5, 0.5, 0]) == pytest.approx(
        0.7071, abs=1e-4
    )
    first, second = np.random.default_rng(0).dirichlet(np.ones(5), 2)
    jaccard = np.eye(5)
    jaccard[-1, :-1] = jaccard[:-1, -1] = 1 / 4
    assert fusion.jousselme(first, second) == pytest.approx(
        np.sqrt((first - second) @ jaccard @ (first - second) / 2)
    )
    both = [PUBLISHED[0][0], PUBLISHED[1][0]]
    np.testing.assert_allclose(fusion.switched(both), [PUBLISHED[0][2], PUBLISHED[1][1]], atol=1e-6)
    np.testing.assert_allclose(fusion.switched(both[0]), PUBLISHED[0][2], atol=1e-6)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("sources", [1, 2, 5, 16])
def test_a_rule_gives_masses_whatever_the_order_of_its_sources(rule, sources):
    masses = np.random.default_rng(sources).dirichlet(np.full(8, 0.3), (2, 3, sources))
    fused = rule(masses)
    assert fused.shape == (2, 3, 8) and fused.min() >= 0
    np.testing.assert_allclose(fused.sum(axis=-1), 1)
    np.testing.assert_allclose(
        rule(masses[..., ::-1, :]), fused, atol=0.01 if sources == 16 else 1e-9
    )
    assert rule(np.empty((0, sources, 8))).shape == (0, 8)


def test_the_sample_of_many_sources_is_near_the_exact_answer(monkeypatch):
    masses = np.random.default_rng(0).dirichlet(np.ones(8), (4, 6))
    exact = fusion.pcr5(masses)
    monkeypatch.setattr(fusion, "MOST_PRODUCTS", 1)
    assert 0 < np.abs(fusion.pcr5(masses) - exact).max() < 0.003


@pytest.mark.parametrize("rule", RULES)
def test_total_conflict_is_defined_and_bad_masses_are_refused(rule):
    expected = [0, 0, 1] if rule is fusion.dempster else [0.5, 0.5, 0]
    assert rule([[1, 0, 0], [0, 1, 0]]).tolist() == expected
    for masses, cause in (
        ([[1.2, -0.2]], "negative"),
        ([[0.5, 0.4]], "sum to 0.9"),
        ([[np.nan, 1]], "NaN"),
        ([0.5, 0.5], "shape"),
    ):
        with pytest.raises(ValueError, match=cause):
            rule(masses)


def texture(seed, size=(400, 300)):
    rng = np.random.default_rng(seed)
    layers = (
        cv2.resize(rng.uniform(0, 85, (side, side, 3)), size, interpolation=cv2.INTER_CUBIC)
        for side in (8, 30, 70)
    )
    return sum(layers).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    ("detector", "matcher"), [*product(("surf", "sift", "orb"), ("kd_tree", "brute_force"))]
)
def test_registration_recovers_a_warp_and_refuses_strangers(detector, matcher):
    image, true = texture(0), np.array([[0.95, 0.1, 40], [-0.08, 1.0, 15], [1e-4, 0, 1]])
    found = register(image, cv2.warpPerspective(image, true, (400, 300)), detector, matcher)
    assert (
        np.abs(
            transformed(found, outline((400, 300))) - transformed(true, outline((400, 300)))
        ).max()
        < 3
    )
    for other in (texture(1), np.zeros_like(image), image[:9, :9]):
        with pytest.raises(RegistrationError):
            register(image, other, detector, matcher)


@pytest.mark.parametrize("scene", ["boat", "graf", "leuven"])
def test_registration_on_the_oxford_pairs(real_data, scene):
    folder = real_data("oxford") / scene
    first, *others = map(read_image, sorted(folder.glob("*.jpg"))[:3])
    for number, other in enumerate(others, 2):
        found, true = (
            transformed(each, outline(first.shape[1::-1]))
            for each in (register(first, other), np.loadtxt(folder / f"H1to{number}p"))
        )
        assert np.linalg.norm(found - true, axis=1).max() <= 3


def boxes(*rows):
    rows = np.reshape(rows, (-1, 6)).astype(float)
    return Detections.of_labels(rows[:, :4], rows[:, 4], rows[:, 5].astype(int), 3)


def stacked(count, references=None):
    return Layout(
        [(200, 100)] * count,
        np.zeros(count, int) if references is None else np.array(references),
        np.tile(np.eye(3), (count, 1, 1)),
    )


def test_a_box_that_links_two_strangers_keeps_the_stronger_pair():
    views = [boxes(0, 0, 20, 10, 0.9, 0), boxes(8, 0, 28, 10, 0.9, 0), boxes(22, 0, 42, 10, 0.9, 0)]
    first, second, third = association.greedy(association.find_candidates(views, stacked(3)))
    assert first == second != third


@pytest.mark.parametrize("method", association.METHODS.values())
def test_each_method_pairs_a_shuffled_and_jittered_crowd(method):
    rng = np.random.default_rng(0)
    corners = np.indices((25, 20)).reshape(2, -1).T * 30.0
    rows = np.column_stack([corners, corners + 20, np.full(500, 0.8), rng.integers(3, size=500)])
    orders = [rng.permutation(500) for _ in range(3)]
    views = [
        boxes(*(rows[order] + rng.normal(0, [1.5] * 4 + [0, 0], rows.shape))) for order in orders
    ]
    groups = method(association.find_candidates(views, stacked(3)))
    assert len({*zip(groups, np.concatenate(orders), strict=True)}) == len({*groups}) == 500


def test_fusion_settles_a_class_adds_a_missed_box_and_leaves_strangers_alone():
    views = [
        boxes([10, 10, 40, 30, 0.5, 1], [100, 50, 120, 70, 0.9, 2]),
        boxes(11, 10, 41, 30, 0.8, 0),
        boxes(),
    ]
    fused = paper_fusion(views, stacked(3))
    assert [each.labels.tolist() for each in fused.views] == [[0, 2], [0, 2], [2, 0]]
    np.testing.assert_array_equal(fused.own[0].xyxy, views[0].xyxy)
    apart = paper_fusion(views, stacked(3, [0, 1, 2]))
    assert all(np.array_equal(a.scores, b.scores) for a, b in zip(apart.views, views, strict=True))
    assert [len(each) for each in paper_fusion([boxes(), boxes()], stacked(2)).views] == [0, 0]


def test_weighted_boxes_fusion_is_its_authors():
    rng = np.random.default_rng(0)
    corners = rng.uniform(5, 60, (12, 2))
    rows = [
        np.column_stack(
            [
                np.hstack([corners, corners + 25]) + rng.normal(0, 2, (12, 4)).clip(-4, 4),
                rng.uniform(0.1, 1, 12),
                np.arange(12) % 3,
            ]
        )[n:]
        for n in range(3)
    ]
    ours = decisions.weighted_boxes_fusion([boxes(*each) for each in rows], stacked(3))[0].listed(
        0.001
    )
    theirs = reference_wbf(
        [each[:, :4] / 200 for each in rows],
        [each[:, 4] for each in rows],
        [each[:, 5] for each in rows],
        iou_thr=decisions.WBF_IOU,
    )
    np.testing.assert_allclose(
        ours[np.argsort(-ours[:, 4])], np.column_stack([theirs[0] * 200, *theirs[1:]]), atol=1e-3
    )


def test_the_tracker_follows_parked_and_moving_cars_through_noisy_poses():
    rng = np.random.default_rng(0)
    lens = Lens(np.array([[443, 0, 255.5], [0, 443, 151.5], [0, 0, 1]]), np.zeros(5), (512, 304))
    cars = np.array([[0, -6.0], [0, -3.3], [0, -0.6], [5, 4], [-5, 7], [-6, 2.5]])
    tracker = Tracker(KINDS, 0.0, 0.0, 0.5)
    for step in range(5):
        places = cars + np.outer(np.arange(6) == 5, [2.5 * step, 0])
        cameras = [
            PosedCamera(
                lens, np.column_stack([from_angles(0, -np.pi / 2, 0), [0.3 * step, east, -30]])
            )
            for east in (-5, 0, 5)
        ]
        ends = (
            np.column_stack([places + np.array(half), np.full(6, -0.75)])
            for half in ([2, -0.9], [-2, 0.9])
        )
        ends = list(ends)
        views = [
            Detections.of_labels(
                np.hstack([camera.to_pixels(each) + 0.5 for each in ends]),
                np.full(6, 0.8),
                np.zeros(6, int),
                7,
            )
            for camera in cameras
        ]
        believed = [
            PosedCamera(lens, each.pose + np.pad(rng.normal(0, 0.5, (3, 1)), ((0, 0), (3, 0))))
            for each in cameras
        ]
        groups = tracker.update(step / 2, views, believed).groups
    assert groups.tolist() == list(range(6)) * 3 and len(tracker.tracks) == 6
    assert np.abs(tracker.positions - places).max() < 0.45
    np.testing.assert_allclose(tracker.tracks["velocity"][5], [5, 0], atol=0.5)


def test_a_user_fuses_their_own_detections(skyloop):
    ground = texture(0, (600, 300))
    for name, image in {"a": ground[:, :400], "b": ground[:, 200:], "c": texture(1)}.items():
        Path(f"{name}.png").write_bytes(encode_image(image, ".png"))
    rows = [(7, 3, 250, 0.9), (8, 5, 51, 0.4), (8, 3, 51, 0.35), (9, 5, 10, 0.6)]
    found = [
        {"image_id": image, "category_id": label, "bbox": [x, 100, 40, 20], "score": score}
        for image, label, x, score in rows
    ]
    listed = [
        {"id": number, "file_name": f"C:\\photos\\{name}.PNG"}
        for number, name in enumerate("abc", 7)
    ]
    Path("d.json").write_text(json.dumps({"images": listed, "annotations": found}))
    status, output, _ = skyloop(
        "fuse", "a.png", "b.png", "c.png", "--detections", "d.json", "--json"
    )
    assert (status, json.loads(output)) == (
        0,
        {"photos": 3, "in_mosaic": 2, "unregistered": ["c.png"], "boxes": 3, "targets": 2},
    )
    best = {
        row["image_id"]: row["category_id"]
        for row in sorted(
            json.loads(Path("fused/fused.json").read_text()), key=lambda row: row["score"]
        )
    }
    assert best == {7: 3, 8: 3, 9: 5}
    assert (
        np.abs(
            read_image(Path("fused/mosaic.jpg"))[5:295, 5:595].astype(int) - ground[5:295, 5:595]
        ).mean()
        < 12
    )
    assert "not empty" in skyloop("fuse", "a.png", "b.png")[2]
    Path("d.json").write_text(json.dumps(found))
    assert (
        "no photo's name"
        in skyloop("fuse", "a.png", "b.png", "--detections", "d.json", "--out", "x")[2]
    )


def test_association_on_the_boxes_of_two_real_drones(real_data):
    """They come with no images, so even ids give each homography, and odd ids are scored."""
    counts = np.zeros(5)
    for path in real_data("mdmt").glob("*-1.txt"):
        tables = [
            np.loadtxt(each, delimiter=",")
            for each in (path, path.with_name(path.name.replace("-1", "-2")))
        ]
        for frame in np.unique(tables[0][:, 0]):
            rows = [each[each[:, 0] == frame] for each in tables]
            centres = [
                {row[1]: row[2:4] + row[4:6] / 2 for row in each if row[1] % 2 == 0}
                for each in rows
            ]
            if len(shared := sorted(centres[0].keys() & centres[1].keys())) < 8:
                continue
            homography = cv2.findHomography(
                *(np.array([each[key] for key in shared]) for each in centres), cv2.RANSAC, 10
            )[0]
            views = [
                Detections(
                    np.hstack([each[:, 2:4], each[:, 2:4] + each[:, 4:6]]), np.ones((len(each), 1))
                )
                for each in rows
            ]
            layout = Layout([(1920, 1080)] * 2, np.ones(2, int), np.stack([homography, np.eye(3)]))
            groups = association.greedy(association.find_candidates(views, layout))
            ids = np.concatenate([each[:, 1] for each in rows]).astype(int)
            shares = np.column_stack([np.isin(ids, each[:, 1]) for each in rows])
            counts += association.count_associations(
                groups, ids, ids % 2, association.views_of(views), shares
            )
    accuracy, precision, recall = counts[[0, 2, 2]] / counts[[1, 3, 4]]
    print(
        f"{counts[1]:.0f} decisions: {accuracy:.1%} right, precision {precision:.1%}, recall"
        f" {recall:.1%}"
    )
    assert counts[1] > 1000 and accuracy > 0.8
