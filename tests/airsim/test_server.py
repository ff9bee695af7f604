"""What the server answers, beyond what the stock clients' scripts cover."""

import re
import time
from datetime import datetime

import cv2
import numpy as np
import pytest

from envs.airsim.colours import colour_table
from envs.airsim.dialects import DIALECTS
from envs.airsim.geography import standard_air, to_sun
from envs.airsim.server.clock import Clock
from envs.airsim.server.dispatch import dispatch
from envs.airsim.server.simulation import Simulation
from envs.airsim.settings import read_settings
from envs.airsim.structs import (
    CameraInfo,
    Collision,
    Distance,
    GeoPoint,
    ImageRequest,
    ImageResponse,
    ImageType,
    Kinematics,
    Lidar,
    Pose,
    Vec3,
    YawMode,
)
from envs.airsim.transport import RefusedError
from envs.rotations import from_angles
from envs.trajectories import read_trajectory
from tests.airsim.serving import yard

FOREVER, STRAIGHT = 3e38, (0, YawMode(), -1, 1)


def flying(served, x=10.0, z=-2.75):
    client = served.client()
    client.call("enableApiControl", True, "")
    client.call("simSetVehiclePose", Pose(Vec3(x, 0, z)), True, "")
    return client


def where(client, vehicle=""):
    return client.call("simGetVehiclePose", vehicle, gives=Pose).position.array()


def image(client, kind=ImageType.SCENE):
    return client.images("", "0", [kind])[0][0]


def test_the_clock_runs_freely_pauses_and_steps(serve):
    client = flying(serve(stepped=False, ClockSpeed=2))

    def now_s():
        return client.call("getMultirotorState", "")["timestamp"] / 1e9

    start, wall = now_s(), time.monotonic()
    assert abs(start - time.time()) < 60
    assert client.call("moveByVelocity", 1, 0, 0, 1.0, 0, YawMode(), "")
    assert (now_s() - start >= 0.999, time.monotonic() - wall > 0.45) == (True, True)
    client.call("simPause", True)
    start = now_s()
    time.sleep(0.1)
    client.call("simContinueForTime", 0.123)
    client.call("simContinueForFrames", 6)
    assert (now_s() - start, client.call("simIsPaused")) == (pytest.approx(0.223, abs=1e-5), True)


def test_a_stepped_clock_repeats_exactly(serve):
    def fly():
        client = flying(serve())
        client.call("simSetWind", Vec3(3, 2, 0))
        client.call("moveToPosition", 3, 9, -6, 4, FOREVER, *STRAIGHT, "")
        time.sleep(np.random.default_rng().uniform(0, 0.1))
        return where(client).tobytes(), image(client).tobytes()

    assert fly() == fly()


def test_the_collision_flag_clears_on_reading_and_a_blocked_move_fails(serve):
    client = flying(serve())
    assert not client.call("moveToPosition", 30, 0, -2.75, 3, FOREVER, *STRAIGHT, "")
    client.call("moveToPosition", 15, 0, -2.75, 3, FOREVER, *STRAIGHT, "")
    first, second = (client.call("simGetCollisionInfo", "", gives=Collision) for _ in range(2))
    assert (first.has_collided, second.has_collided, second.object_name) == (True, False, "panel_1")
    np.testing.assert_allclose(
        [first.impact_point.x_val, first.normal.x_val], [19.7, -1], atol=0.02
    )
    assert client.call("moveToPosition", 30, 0.5, -2.75, 3, FOREVER, *STRAIGHT, "")  # glances off
    client.call("simSetVehiclePose", Pose(Vec3(25, 0, -2.75)), True, "")
    client.call("simSetVehiclePose", Pose(Vec3(0, 0, -2.75)), False, "")
    assert where(client)[0] == pytest.approx(20.55, abs=1e-3)


def test_throttle_hovers_where_airsims_does_and_disarming_drops(serve):
    client = flying(serve(), z=-20)
    client.call("moveByRollPitchYawrateThrottle", 0, 0, 0, 0.587, 2, "")
    assert where(client)[2] == pytest.approx(-20, abs=0.6)
    client.call("armDisarm", False, "")
    client.call("simContinueForTime", 4)
    assert where(client)[2] == pytest.approx(0, abs=0.02)


def test_an_outside_force_tilts_a_hovering_drone(serve):
    client = flying(serve("colosseum"))
    client.call("simSetExtForce", Vec3(0, 2, 0))
    client.call("simContinueForTime", 20)
    down = client.call("simGetVehiclePose", "", gives=Pose).orientation.matrix()[:, 2]
    assert down[1] / down[2] == pytest.approx(2 / 9.80665, rel=0.01)


def test_partial_maps_and_added_vehicles(serve):
    client = flying(serve())
    client.call(
        "simSetKinematics", {"position": {"z_val": -5}, "linear_velocity": {"x_val": 2}}, True, ""
    )
    state = client.call("simGetGroundTruthKinematics", "", gives=Kinematics)
    assert (state.position, state.linear_velocity) == (Vec3(0, 0, -5), Vec3(2, 0, 0))
    assert client.call("simAddVehicle", "New", "simpleflight", Pose(Vec3(3, 0, -5.25)), "")
    assert (client.call("listVehicles")[1], where(client, "New").tolist()) == ("New", [0, 0, 0])
    assert image(client, ImageType.DEPTH_PLANAR)[72, 128] == pytest.approx(2.65, abs=0.1)


def test_objects_are_spawned_moved_scaled_and_destroyed(serve):
    client = flying(serve())

    def ahead():
        return image(client, ImageType.DEPTH_PLANAR)[72, 128] + 10.25

    assert "Cube" in client.call("simListAssets")
    assert (
        client.call(
            "simSpawnObject", "Box", "Cube", Pose(Vec3(15, 0, -3)), Vec3(1, 1, 1), False, False
        )
        == "Box"
    )
    assert (ahead(), client.call("simListSceneObjects", "b.x")) == (14.5, ["Box"])
    assert client.call("simGetSegmentationObjectID", "Box") == (5 + sum(b"box")) % 256
    assert client.call("simSetObjectScale", "Box", Vec3(4, 1, 1))
    assert (ahead(), client.call("simGetObjectScale", "Box", gives=Vec3)) == (13, Vec3(4, 1, 1))
    assert client.call("simDestroyObject", "Box") and ahead() == 20
    assert client.call("simSetObjectPose", "panel_1", Pose(Vec3(30, 0, -3)), True) and ahead() == 30
    assert np.isnan(client.call("simGetObjectPose", "Box", gives=Pose).position.x_val)
    assert not client.call("simSetObjectPose", "Box", Pose(), True)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_lidar_and_the_distance_sensor_meet_the_wall_and_the_ground(serve, dialect):
    lidar = {
        "VerticalFOVUpper": 10,
        "VerticalFOVLower": -60,
        "Range": 30,
        "DataFrame": "VehicleInertialFrame",
    }
    sensors = {
        "l": lidar | {"SensorType": 6, "Enabled": True, "Yaw": 30},
        "d": {"SensorType": 5, "Enabled": True, "Pitch": -30},
    }
    client = flying(serve(dialect, Vehicles={"V": {"Sensors": sensors}}))
    assert client.call("getDistanceSensorData", "", "", gives=Distance).distance == pytest.approx(
        6, abs=0.01
    )
    raw = client.call("getLidarData", "l", "")
    cloud = (
        raw[1]
        if dialect == "colosseum"
        else client.call("getLidarData", "l", "", gives=Lidar).point_cloud
    )
    points = np.reshape(cloud, (-1, 3))
    on_wall, on_ground = np.abs(points[:, 0] - 20) < 0.02, np.abs(points[:, 2] - 0.25) < 0.02
    assert (on_wall.sum() > 100, on_ground.sum() > 5000) == (True, True)
    assert (on_wall | on_ground).mean() > 0.998
    assert np.abs(points[on_wall & ~on_ground, 1]).max() == pytest.approx(3, abs=0.1)
    assert len(
        raw[3] if dialect == "colosseum" else raw.get("groundtruth") or raw["segmentation"]
    ) == len(points)


def test_cameras_follow_their_settings_and_calls(serve):
    own = {
        "X": 1,
        "Gimbal": {"Stabilization": 1, "Roll": 0},
        "CaptureSettings": [{"ImageType": 1, "Width": 64, "Height": 64}],
    }
    settings = {
        "SimMode": "ComputerVision",
        "CameraDefaults": {
            "CaptureSettings": [{"ImageType": 0, "Width": 320, "Height": 200, "FOV_Degrees": 60}]
        },
        "Vehicles": {"V": {"Y": 7, "Cameras": {"own": own}}},
        "ExternalCameras": {"mast": {"Z": -30, "Pitch": -90}},
    }
    client = serve(**settings).client()
    client.call(
        "simSetVehiclePose", Pose.of(np.array([1.0, 0, 0]), from_angles(0.5, 0, 0)), True, ""
    )
    (colour, depth), response = client.images("", "own", [ImageType.SCENE, ImageType.DEPTH_PLANAR])
    assert (colour.shape, depth.shape, response.camera_position) == (
        (200, 320, 3),
        (64, 64),
        Vec3(2, 0, 0),
    )
    np.testing.assert_allclose(response.camera_orientation.matrix(), np.eye(3), atol=1e-9)
    client.call("simSetCameraFov", "own", 90, "")
    matrix = client.call("simGetCameraInfo", "own", "", gives=CameraInfo).proj_mat.matrix
    np.testing.assert_allclose(matrix, [[0, 1, 0, 0], [0, 0, -1.6, 0], [0, 0, 0, 5], [-1, 0, 0, 0]])
    straight = image(client, ImageType.DEPTH_PLANAR)
    client.call("simSetDistortionParam", "0", "P1", 0.02, "")
    assert client.call("simGetDistortionParams", "0", "") == [0, 0, 0, 0.02, 0]
    assert (image(client, ImageType.DEPTH_PLANAR) != straight).mean() > 0.1
    (overhead,) = client.transport.call(
        "simGetImages",
        [{"camera_name": "mast", "image_type": 1, "pixels_as_float": True}],
        "",
        True,
    )
    assert np.median(overhead["image_data_float"]) == 30
    (png,) = client.call(
        "simGetImages", [ImageRequest("0", 0, compress=True)], "", gives=list[ImageResponse]
    )
    np.testing.assert_array_equal(
        cv2.imdecode(np.frombuffer(png.image_data_uint8, "u1"), cv2.IMREAD_COLOR_RGB), image(client)
    )


def test_weather_and_the_time_of_day_show(serve):
    client = flying(serve())
    clear = image(client)
    for parameter in (0, 2, 4, 6, 7):
        client.call("simEnableWeather", False)
        client.call("simSetWeatherParameter", parameter, 0.8)
        assert (image(client) == clear).all()
        client.call("simEnableWeather", True)
        assert (image(client) != clear).any()
        client.call("simSetWeatherParameter", parameter, 0)
    brightness = {}
    for hour in (0, 12):
        client.call("simSetTimeOfDay", True, f"2020-06-21 {hour}:00:00", False, 1, 60, True)
        brightness[hour] = image(client).mean()
    assert brightness[0] < brightness[12] / 2


def test_the_sun_and_the_air_match_the_almanac():
    greenwich = GeoPoint(51.48, 0, 0)
    north, east, down = to_sun(greenwich, datetime(2020, 6, 21, 12))
    assert (np.degrees(np.arcsin(-down)), north < 0, east) == (
        pytest.approx(61.96, abs=0.1),
        True,
        0,
    )
    assert to_sun(greenwich, datetime(2020, 3, 21, 6))[1] == pytest.approx(1, abs=0.01)
    assert standard_air(1000) == pytest.approx((89_875, 281.65, 1.1117), rel=1e-4)


def test_a_recording_can_be_read_back(serve, tmp_path):
    cameras = [{"CameraName": "0"}, {"CameraID": 1, "ImageType": 1, "PixelsAsFloat": True}]
    client = flying(
        serve(Recording={"Folder": str(tmp_path), "RecordInterval": 0.5, "Cameras": cameras})
    )
    client.call("startRecording")
    client.call("moveByVelocity", 0, 2, 0, 3, 0, YawMode(), "")
    assert client.call("isRecording")
    client.call("stopRecording")
    (log,) = tmp_path.glob("*/airsim_rec.txt")
    flown = read_trajectory(log)
    assert (len(flown.positions), flown.is_recording) == (6, True)
    np.testing.assert_allclose(np.diff(flown.positions[2:], axis=0), [[0, 1, 0]] * 3, atol=0.1)
    png, pfm = (log.parent / "images" / name for name in log.read_text().split()[-1].split(";"))
    assert cv2.imread(png).shape == (144, 256, 3)
    # AirSim's rows are upside down to others.
    assert cv2.imread(pfm, cv2.IMREAD_UNCHANGED)[0, 0] < 10


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (("simLoadLevel", "x"), "could not find function 'simLoadLevel'"),
        (("getCarState", ""), "could not find function"),
        (("takeoff", 20), "invalid number of arguments. Expected: 2, got: 1"),
        (("takeoff", 20, ""), "not under API control"),
        (("takeoff", 20, "Ghost"), "no vehicle 'Ghost'"),
        (("simGetImage", "0", 8, ""), "image type 8 is not served"),
        (("simGetImages", [ImageRequest()] * 65, ""), "length <= 64"),
        (("getLidarData", "", ""), "no sensor"),
        (("simListSceneObjects", "("), "regular expression"),
        (("simSetWind", Vec3(np.nan)), "finite"),
        (("simSpawnObject", "a", "Cube", Pose(), Vec3(1, 1, 1), True, False), "no physics"),
        (("simDestroyObject", "grass_0"), "the ground"),
        (("moveOnPath", [], 1, 1, 1, YawMode(), -1, 1, ""), "ForwardOnly"),
    ],
)
def test_what_cannot_be_honoured_is_an_error(serve, call, message):
    with pytest.raises(RefusedError, match=re.escape(message)):
        serve().client().call(*call)


def test_settings_as_people_write_them(tmp_path):
    text = """{ // a comment, and a URL that is none
      "SeeDocsAt": "https://example.org", "SettingsVersion": 1.3, /* SimMode is missing */
      "LocalHostIp": "0.0.0.0", "clockspeed": 9,
      "Vehicles": {"C": {"VehicleType": "physxcar", "X": NaN, "Y": 2,
        "Sensors": {"echo": {"SensorType": 7}, "l": {"SensorType": 6, "Draw": 1}}},},
    }"""
    path = tmp_path / "settings.json"
    path.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    file = read_settings(path)
    assert (file.settings.mode, file.settings.clock_speed) == ("Car", 1)
    assert file.settings.vehicles["C"].position.tolist() == [0, 2, 0]
    assert file.no_effect == (
        "LocalHostIp",
        "clockspeed",
        "Vehicles.C.Sensors.echo",
        "Vehicles.C.Sensors.l.Draw",
    )
    for bad, message in (
        ('{"CameraDefaults": {"CaptureSettings": [{"Width": 100000}]}}', "Width"),
        ('{"SimMode": "Boat"}', "SimMode"),
        ("{", "not a settings file"),
        ("[" * 5000, "not a settings file"),
    ):
        path.write_text(bad)
        with pytest.raises(ValueError, match=message):
            read_settings(path)


def test_real_users_files_load(real_data):
    folder, modes = real_data("airsim"), {}
    for path in folder.glob("*.json"):
        sim = Simulation(yard(), read_settings(path), DIALECTS["airsim"], 0, Clock())
        modes[path.stem.removeprefix("settings_")] = (sim.mode, len(sim.vehicles))
        for name, vehicle in sim.vehicles.items():
            assert all(
                dispatch(sim, "simGetImage", [camera, 0, name, False]) for camera in vehicle.rigs
            )
            lidars = [key for key, sensor in vehicle.sensors.items() if sensor.sensor_type == 6]
            assert all(dispatch(sim, "getLidarData", [key, name]).segmentation for key in lidars)
    cars = dict.fromkeys(("car", "cosys", "with_comments"), ("Car", 1))
    assert modes == cars | {
        "computer_vision": ("ComputerVision", 1),
        "two_drones": ("Multirotor", 2),
    }
    flown = read_trajectory(folder / "airsim_rec.txt")
    assert (len(flown.positions), flown.positions[-1].tolist()) == (
        29,
        [288.283, -197.182, -33.9864],
    )
    table = np.reshape(re.findall(r"\d+", (folder / "seg_rgbs.txt").read_text()), (-1, 4)).astype(
        int
    )
    np.testing.assert_array_equal(colour_table(DIALECTS["airsim"]), table[:, 1:])
