"""Semantic segmentation of field roads, and the navigation line that follows from it."""
