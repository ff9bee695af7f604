"""Torch definitions. Each network has a width, which its profile sets."""
