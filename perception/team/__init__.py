"""What several drones see, made into one answer."""
