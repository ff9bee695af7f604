"""Methods of Car mode."""

from envs.airsim.server.registry import method
from envs.airsim.server.simulation import Simulation
from envs.airsim.server.vehicle import RPM_PER_MPS, Vehicle
from envs.airsim.structs import CarControls, CarState
from envs.sim.car import Chassis
from envs.sim.fleet import PEDALS


@method("setCarControls", "Car")
def set_controls(_sim: Simulation, controls: CarControls, car: Vehicle) -> None:
    car.require_api_control()
    car.controls, throttle = controls, controls.throttle
    if controls.is_manual_gear:
        throttle = abs(throttle) * max(min(controls.manual_gear, 1), -1)
    car.apply((PEDALS, (throttle, controls.steering, max(controls.brake, controls.handbrake), 0.0)))


@method("getCarControls", "Car")
def get_controls(_sim: Simulation, car: Vehicle) -> CarControls:
    return car.controls


@method("getCarState", "Car")
def get_state(sim: Simulation, car: Vehicle) -> CarState:
    *_, gear, handbrake, rpm, speed = car.dashboard
    most_rpm = Chassis().top_speed * RPM_PER_MPS
    return CarState(speed, gear, rpm, most_rpm, handbrake, car.kinematics, sim.clock.now_ns)
