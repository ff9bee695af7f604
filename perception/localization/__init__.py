"""Where a camera is, from the landmarks that it sees."""
