"""A software rasteriser. A frame passes through `cull`, `raster` and `shade`, in that order."""
