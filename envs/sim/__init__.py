"""The embedded simulator: renderer, camera, dynamics, sensors and collisions."""
