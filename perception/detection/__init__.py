"""Object detection: boxes, data sets, models and their scores."""
