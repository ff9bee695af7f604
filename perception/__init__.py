"""Arrays in, estimates out. Only `networks` and `training` import torch."""
