"""Made things and living things. Each stands on z = 0 and faces north."""
