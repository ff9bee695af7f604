"""AirSim scripts as users write them. They run under the stock clients, which have no Skyloop.

Every move is read with `.get()` and checked by the state that follows, as `.join()` hides errors.
"""

import importlib
import math
import sys
import time

import numpy as np

PACKAGE, SCRIPT, PORT = sys.argv[1], sys.argv[2], int(sys.argv[3])
airsim = importlib.import_module(PACKAGE)
IS_COSYS = PACKAGE == "cosysairsim"


def connect(kind="MultirotorClient", vehicles=("",)):
    client = getattr(airsim, kind)("127.0.0.1", PORT, 60)
    client.confirmConnection()
    for vehicle in vehicles:
        client.enableApiControl(True, vehicle)
        client.armDisarm(True, vehicle)
    return client


def position(client, vehicle=""):
    return client.getMultirotorState(vehicle).kinematics_estimated.position.to_numpy_array()


def near(found, expected, tolerance=0.3):
    assert np.abs(np.subtract(found, expected)).max() < tolerance, (found, expected)


def angles(client):
    q = client.simGetVehiclePose().orientation
    x, y, z, w = q.x_val, q.y_val, q.z_val, q.w_val
    roll = math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y))
    yaw = math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
    return roll, math.asin(2 * (w * y - z * x)), yaw


def fly():
    client = connect()
    assert client.getMultirotorState().landed_state == airsim.LandedState.Landed
    assert client.takeoffAsync().get() is True
    near(position(client), (0, 0, -2))
    assert client.getMultirotorState().landed_state == airsim.LandedState.Flying

    path = [airsim.Vector3r(8, 0, -4), airsim.Vector3r(8, 8, -4)]
    forward = airsim.DrivetrainType.ForwardOnly
    assert client.moveOnPathAsync(path, 3, 60, forward, airsim.YawMode(False, 0)).get() is True
    near(position(client), (8, 8, -4))
    near(angles(client)[2], math.pi / 2, 0.2)

    assert client.moveByVelocityZBodyFrameAsync(2, 0, -6, 3).get() is True
    assert client.hoverAsync().get() is True
    near(position(client), (8, 14, -6), 0.8)
    assert client.rotateToYawAsync(0, margin=2).get() is True
    # The client's pitch and yaw are about left and up: this is nose down, turned to the left.
    assert client.moveByRollPitchYawZAsync(0.1, 0.2, 0.5, -6, 2).get() is True
    near(angles(client), (0.1, -0.2, -0.5), 0.03)
    assert client.moveByAngleRatesZAsync(0, 0, 0.5, -6, 0.5).get() is True
    near(client.getImuData().angular_velocity.z_val, -0.5, 0.05)

    home = client.getHomeGeoPoint()
    assert client.moveToGPSAsync(home.latitude + 1e-4, home.longitude, home.altitude + 3, 5).get()
    near(position(client), (11.13, 0, -3))
    near(client.getBarometerData().altitude - home.altitude, 3)
    near(client.getGpsData().gnss.geo_point.latitude, home.latitude + 1e-4, 3e-5)
    assert client.getMagnetometerData().magnetic_field_body.z_val > 0
    client.simContinueForTime(3), client.simPause(False)  # to settle
    near(sum(rotor["thrust"] for rotor in client.getRotorStates().rotors), 9.8, 0.5)
    assert client.moveByMotorPWMsAsync(1, 1, 1, 1, 0.3).get() is True
    assert client.simGetGroundTruthKinematics().linear_velocity.z_val < -1

    assert client.landAsync().get() is True
    assert client.getMultirotorState().landed_state == airsim.LandedState.Landed
    near(position(client)[2], 0, 0.05)
    client.reset()
    near(position(client), (0, 0, 0), 0.01)
    assert not client.isApiControlEnabled()


def two_drones():
    client = connect(vehicles=("A", "B"))
    assert client.listVehicles() == ["A", "B"]
    started = client.getMultirotorState("A").timestamp
    far = client.moveToPositionAsync(0, -12, -3, 2, vehicle_name="A")
    close = client.moveToPositionAsync(0, 6, -3, 2, vehicle_name="B")
    assert close.get() is True
    assert -11 < position(client, "A")[1] < -3  # B's reply overtook A's
    assert far.get() is True
    assert client.getMultirotorState("A").timestamp - started < 10e9  # at once, not in turn
    near(position(client, "A"), (0, -12, -3))
    near(position(client, "B"), (0, 6, -3))
    near(client.simGetObjectPose("B").position.y_val, 10)

    cancelled = client.moveByVelocityAsync(1, 0, 0, 1000, vehicle_name="A")
    assert client.moveToZAsync(-5, 2, vehicle_name="A").get() is True
    assert cancelled.get() is False


def car():
    client, controls = connect("CarClient"), airsim.CarControls()

    def drive(seconds):
        client.setCarControls(controls)
        client.simContinueForTime(seconds)
        while not client.simIsPause():
            time.sleep(0.001)
        return client.getCarState()

    controls.throttle = 0.5
    state = drive(3)
    assert (state.speed > 2, state.gear, state.kinematics_estimated.position.x_val > 4) == (
        True,
        1,
        True,
    )
    controls.steering = 0.2
    assert drive(1).kinematics_estimated.position.y_val > 0.5
    assert abs(client.getCarControls().steering - 0.2) < 1e-6
    controls.throttle, controls.brake = 0, 1
    assert drive(2).speed == 0
    controls.brake = 0
    controls.throttle = -0.5
    controls.is_manual_gear = True
    controls.manual_gear = -1
    assert drive(1).speed < -1


def images():
    client, types = connect(), airsim.ImageType
    client.simSetVehiclePose(
        airsim.Pose(airsim.Vector3r(9.75, 0, -2.75), airsim.Quaternionr()), True
    )
    client.simPause(True)
    assert client.simSetSegmentationObjectID("PANEL.*", 2, True)

    def fetch(kind, as_float=False):
        (response,) = client.simGetImages([airsim.ImageRequest("0", kind, as_float, False)])
        assert (response.width, response.height) == (256, 144)
        if as_float:
            return airsim.list_to_2d_float_array(response.image_data_float, 256, 144)
        raw = np.frombuffer(response.image_data_uint8, np.uint8).reshape(144, 256, 3)
        return raw if IS_COSYS else raw[..., ::-1]

    wall, sky, ground = (72, 155), (2, 2), (140, 128)
    assert fetch(types.Scene)[sky].min() > fetch(types.Scene)[ground].max()  # top row first
    near(fetch(types.DepthPlanar, True)[wall], 10, 0.01)
    assert fetch(types.DepthPlanar, True)[sky] == 65504
    near(fetch(types.DepthPerspective, True)[wall], 10 * math.hypot(1, 27.5 / 128), 0.01)
    assert abs(fetch(types.DepthVis)[wall][0] - 25.5) <= 0.5
    near(fetch(types.DisparityNormalized, True)[wall], 128 * 0.25 / 10 / 256, 1e-4)
    colour = client.simGetSegmentationColorMap()[2] if IS_COSYS else (112, 105, 191)
    near(fetch(types.Segmentation)[wall], colour, 0.5)
    near(fetch(types.SurfaceNormals)[wall], (0, 127.5, 127.5), 1)
    near(fetch(types.SurfaceNormals)[ground], (127.5, 127.5, 255), 1)
    near(fetch(types.Infrared)[wall], 2, 0.5)
    assert all(client.simGetImage("0", kind).startswith(b"\x89PNG") for kind in range(8))
    if IS_COSYS:
        for object_id in (0, 26, 27, 12_345, 2_743_999):
            client.simSetSegmentationObjectID("panel_1", object_id)
            near(
                fetch(types.Segmentation)[wall], client.simGetSegmentationColorMap()[object_id], 0.5
            )

    client.simAddDetectionFilterMeshName("0", types.Scene, "panel*")
    (found,) = client.simGetDetections("0", types.Scene)
    box = found.box2D
    near((box.min.x_val, box.min.y_val, box.max.x_val, box.max.y_val), (90, 34, 166, 110), 1.1)
    near(found.relative_pose.position.to_numpy_array(), (10, 0, 0), 0.01)
    assert client.simGetCameraInfo("0").fov == 90


def same_calls_as_the_backend(kind):
    """What `test_conformance` has our backend do, said in the stock client's own words."""
    client = getattr(airsim, kind)("127.0.0.1", PORT)
    name, scene = "V", airsim.ImageType.Scene
    (
        client.getServerVersion(),
        client.listVehicles(),
        client.simGetVehiclePose(),
        client.simGetImages([]),
    )
    client.simPause(False), client.reset(), client.simPause(True), client.simIsPause()
    (
        client.simGetObjectPose(name),
        client.simGetVehiclePose(name),
        client.simGetCameraInfo("front_center", name),
    )
    client.simGetGroundTruthEnvironment(name), client.simGetGroundTruthKinematics(name)
    client.enableApiControl(True, name), client.armDisarm(True, name)
    state = airsim.KinematicsState()
    state.position = airsim.Vector3r(1, 2, -3)
    state.orientation = airsim.Quaternionr(0, 0, math.sin(math.pi / 4), math.cos(math.pi / 4))
    for part in (
        "linear_velocity",
        "angular_velocity",
        "linear_acceleration",
        "angular_acceleration",
    ):
        setattr(state, part, airsim.Vector3r())
    client.simSetVehiclePose(airsim.Pose(state.position, state.orientation), True, name)
    client.simSetKinematics(state, True, name), client.simGetCollisionInfo(name)
    client.simSetCameraFov("front_center", 80, name)
    down = airsim.Quaternionr(0, -math.sin(math.pi / 12), 0, math.cos(math.pi / 12))
    client.simSetCameraPose("front_center", airsim.Pose(airsim.Vector3r(0.5, 0, 0), down), name)
    for pattern, object_id in ((".*", 0), (".*", 1), ("panel_.*", 1)):
        client.simSetSegmentationObjectID(pattern, object_id, True)
    requests = [airsim.ImageRequest("front_center", kind, kind == 1, False) for kind in (0, 1, 5)]
    client.simGetImages(requests, name), client.simGetImages(requests[2:], name)
    client.simClearDetectionMeshNames("front_center", scene, name)
    client.simAddDetectionFilterMeshName("front_center", scene, "panel_*", name)
    client.simGetDetections("front_center", scene, name)
    client.getImuData("", name), client.getGpsData("", name)
    if isinstance(client, airsim.CarClient):
        client.getCarState(name), client.setCarControls(airsim.CarControls(brake=1), name)
    else:
        client.getMultirotorState(name)
        heading = math.pi / 2 + 0.4 * 0.05 / 2
        turn = airsim.YawMode(True, math.degrees(0.4))
        client.moveByVelocityAsync(
            2 * math.cos(heading), 2 * math.sin(heading), -1, 0.55, yaw_mode=turn, vehicle_name=name
        )
    client.simContinueForTime(0.05)


name, *arguments = SCRIPT.split()
globals()[name](*arguments)
