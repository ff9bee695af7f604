"""A team of drones fuses its detections, after Li, Li and others."""
