"""What a team of drones makes of its detections together."""
