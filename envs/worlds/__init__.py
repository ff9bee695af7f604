"""Seeded generators. Code makes every texture and mesh."""
