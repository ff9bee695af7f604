"""A quadrotor follows a forest trail by its camera, after Hou, Lü and others' 2CDNN."""
