"""Position error by camera angle, and a route flown with no GPS."""
