"""AirSim in both directions: a backend that drives it, and a server that stands in for it."""
