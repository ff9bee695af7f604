"""Gymnasium environments, and the simulators behind them. Importing this registers the IDs."""

from gymnasium import register

register(
    "Skyloop/ForestTrail-v0",
    entry_point="envs.forest_trail:ForestTrailEnv",
    vector_entry_point="envs.forest_trail:ForestTrailVectorEnv",
)
register("Skyloop/FieldRoad-v0", entry_point="envs.field_road:FieldRoadEnv")
register("Skyloop/Patrol-v0", entry_point="envs.patrol:PatrolEnv")
register("Skyloop/Landmarks-v0", entry_point="envs.landmarks:LandmarksEnv")
register("Skyloop/AirToAir-v0", entry_point="envs.air_to_air:AirToAirEnv")
