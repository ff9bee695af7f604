"""A carrier follows a field road by its own segmentation, after Li, Xu, Liu and Yu."""
