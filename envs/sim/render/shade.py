"""Turn the visibility buffer into light, depth and masks, once for each pixel."""

from typing import NamedTuple

import numpy as np

from envs.sim.jit import inlined, kernel
from envs.sim.lanes import (
    WIDTH,
    Lanes,
    absolute,
    floor,
    gather,
    gather_pairs,
    load,
    mask_bits,
    maximum,
    ramp,
    spread,
    sqrt,
    store,
    to_float,
    to_int,
    where,
)
from envs.sim.render.atlas import fit_level, level_start, texel_index
from envs.sim.render.canvas import SKY_BITS, SKY_STEPS, SUN_BITS, SUN_STEPS, Band, Canvas, padded
from envs.sim.render.scene import GROUND, SHADOW_STEP_M, SKY, SKY_SPAN, Ground, Light, Shadows
from envs.sim.render.view import View
from envs.sim.threads import reused
from envs.sim.vectors import (
    Vector,
    add,
    channels,
    choose,
    clamp,
    column,
    dot,
    exponent,
    length,
    mix,
    multiply,
    row,
    scale,
    turn,
)

ALL_LANES = 2**WIDTH - 1
SHADOW_BIAS_M = 0.3  # keeps a surface from shading itself


class Picture(NamedTuple):
    """Rows are padded to a multiple of WIDTH."""

    radiance: np.ndarray  # (3, height, stride), float32, linear RGB
    depth: np.ndarray  # (height, stride), float32, along the optical axis, m; inf for the sky
    classes: np.ndarray  # (height, stride), uint8
    instances: np.ndarray  # (height, stride), int32


def _radiance(shape: tuple[int, int]) -> np.ndarray:
    return np.empty((3, *shape), np.float32)


def make_picture(width: int, height: int) -> Picture:
    shape = (height, padded(width))
    # One block, which the allocator keeps for the next frame more readily than three.
    size = height * padded(width)
    block = np.empty(9 * size, np.uint8)
    return Picture(
        radiance=reused(_radiance, shape),
        depth=block[: 4 * size].view(np.float32).reshape(shape),
        classes=block[8 * size :].reshape(shape),
        instances=block[4 * size : 8 * size].view(np.int32).reshape(shape),
    )


@inlined
def locate(image: np.ndarray, down: Lanes, across: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The first of the four texels round a point, and how far past it the point lies."""
    down = clamp(down, 0.0, image.shape[0] - 1.01)
    across = clamp(across, 0.0, image.shape[1] - 1.01)
    line, first = floor(down), floor(across)
    return to_int(line) * image.shape[1] + to_int(first), down - line, across - first


@inlined
def blend_bytes(a: Lanes, b: Lanes, share: Lanes) -> Lanes:
    """Interpolate packed texels, two bytes in each multiplication."""
    weight, even = to_int(share * 256.0), 0x00FF00FF
    low = ((a & even) * (256 - weight) + (b & even) * weight) >> 8
    high = (((a >> 8) & even) * (256 - weight) + ((b >> 8) & even) * weight) >> 8
    return (low & even) | ((high & even) << 8)


@inlined
def bilinear(image: np.ndarray, down: Lanes, across: Lanes) -> Lanes:
    at, lower, further = locate(image, down, across)
    a, b = gather_pairs(image, at)
    c, d = gather_pairs(image, at + image.shape[1])
    return blend_bytes(blend_bytes(a, b, further), blend_bytes(c, d, further), lower)


@inlined
def sky_colour(light: Light, ray: Vector, ray_length: Lanes) -> Vector:
    middle = (len(light.sky) - 1) / 2
    stretch = (middle / SKY_SPAN) / maximum(ray_length - ray[2], 1e-3)
    colour = channels(bilinear(light.sky, ray[0] * stretch + middle, ray[1] * stretch + middle))
    return scale(multiply(colour, colour), light.sky_radiance / 255**2)


@inlined
def layer_texel(ground: Ground, layer: int, point: Vector, pixels_per_m: Lanes) -> Lanes:
    tile_m = ground.tile_m[layer]
    level = fit_level(ground.layers, exponent(pixels_per_m * tile_m))
    per_m = to_float(1 << level) * (1 / tile_m)
    at = texel_index(to_int(floor(point[0] * per_m)), to_int(floor(point[1] * per_m)), level)
    start = level_start(level) + layer * ground.layers.texels.shape[1]
    return gather(ground.layers.texels, start + at)


@inlined
def ground_surface(
    ground: Ground, point: Vector, pixels_per_m: Lanes
) -> tuple[Vector, Lanes, Lanes]:
    """The ground's colour, its class, and the share of the sky that it sees."""
    cover = bilinear(
        ground.cover,
        (point[0] - ground.origin[0]) * ground.texels_per_m,
        (point[1] - ground.origin[1]) * ground.texels_per_m,
    )
    texel = layer_texel(ground, 0, point, pixels_per_m)
    colour = channels(texel)
    relief = to_float(texel >> 24)
    label = spread(ground.label[0])
    for layer in range(1, 4):
        weight = to_float((cover >> (8 * layer - 8)) & 255)
        if mask_bits(weight > 0.0):
            texel = layer_texel(ground, layer, point, pixels_per_m)
            height = to_float(texel >> 24)
            lead = (weight - 128.0) * 2.0 + (height - relief) * 0.9
            share = clamp(lead * (1 / 96) + 0.5, 0.0, 1.0) * ground.opacity[layer]
            share = where(weight > 0.0, share, 0.0)
            colour = mix(colour, channels(texel), share)
            relief = relief + (height - relief) * share
            label = where(weight > 127.0, ground.label[layer], label)
    return colour, label, to_float(cover >> 24) * (1 / 255)


@inlined
def lit_share(pair: Lanes, level: Lanes, further: Lanes) -> Lanes:
    first = where((pair & 0xFFFF) > level, 1.0, 0.0)
    second = where((pair >> 16) > level, 1.0, 0.0)
    return first + (second - first) * further


@inlined
def sunlit(shadows: Shadows, light: Light, point: Vector) -> Lanes:
    """The share of the four nearest rays of the sun that reach a point."""
    along = point[2] * (1 / light.to_sun[2])
    at, lower, further = locate(
        shadows.top,
        (point[0] - along * light.to_sun[0] - shadows.origin[0]) * shadows.texels_per_m,
        (point[1] - along * light.to_sun[1] - shadows.origin[1]) * shadows.texels_per_m,
    )
    level = to_int((point[2] - (shadows.ceiling_z + SHADOW_BIAS_M)) * (1 / SHADOW_STEP_M))
    upper = lit_share(gather(shadows.top, at), level, further)
    below = lit_share(gather(shadows.top, at + shadows.top.shape[1]), level, further)
    return upper + (below - upper) * lower


@inlined
def illuminate(
    shadows: Shadows, light: Light, point: Vector, owner: Lanes, openness: Lanes
) -> Vector:
    skylight = to_float(owner & SKY_STEPS) * (1 / SKY_STEPS) * openness
    falling = scale(row(light.colours, 1), skylight)
    if light.colours[0, 1] > 0:
        facing = to_float((owner >> SKY_BITS) & SUN_STEPS) * (1 / SUN_STEPS)
        falling = add(falling, scale(row(light.colours, 0), facing * sunlit(shadows, light, point)))
    return falling


@inlined
def through_haze(light: Light, colour: Vector, distance: Lanes) -> Vector:
    thickness = distance * light.haze_per_m
    clear = 1.0 / (1.0 + thickness * (1.0 + thickness * (0.5 + thickness * 0.25)))  # near e^-x
    return mix(row(light.colours, 2), colour, clear)


@kernel
def shade(
    looks: np.ndarray,
    ground: Ground,
    light: Light,
    shadows: Shadows,
    view: View,
    canvas: Canvas,
    band: Band,
    picture: Picture,
) -> None:
    """Fill a band of the picture. `looks` holds the instances' looks, packed as int32."""
    stride = picture.depth.shape[1]
    plane = picture.depth.size
    focal_px = 1 / length(column(view.unproject, 0))
    for line in range(view.height):
        y = spread(line - (view.height - 1) / 2)
        for left in range(band.left, band.right + 1, WIDTH):
            source = line * canvas.owner.shape[1] + left
            at = line * stride + left
            owner = load(canvas.owner, source)
            depth = 1.0 / load(canvas.nearness, source)
            instance = owner >> (SUN_BITS + SKY_BITS)
            is_sky = instance == SKY
            ray = turn(view.unproject, (ramp() + (left - (view.width - 1) / 2), y, spread(1.0)))
            ray_length = sqrt(dot(ray, ray))
            colour, label = (spread(0.0), spread(0.0), spread(0.0)), spread(SKY)
            if mask_bits(is_sky) != ALL_LANES:
                reach = where(is_sky, 1.0, depth)
                point = add(scale(ray, reach), (view.eye[0], view.eye[1], view.eye[2]))
                look = gather(looks, maximum(instance - 1, 0))
                label, openness = where(is_sky, SKY, look >> 24), spread(1.0)
                is_ground = label == GROUND
                if mask_bits(is_ground) != ALL_LANES:
                    tint = scale(channels(look), 1 / 128)
                    colour = multiply(channels(load(canvas.texel, source)), tint)
                if mask_bits(is_ground):
                    # Between the sharp and the smeared direction of a pixel seen at a slant.
                    slant = sqrt(absolute(ray[2]) / ray_length + 0.08)
                    soil, soil_label, seen = ground_surface(
                        ground, point, slant * (1.7 * focal_px) / reach
                    )
                    colour = choose(is_ground, soil, colour)
                    label = where(is_ground, soil_label, label)
                    openness = where(is_ground, seen, 1.0)
                albedo = scale(multiply(colour, colour), 1 / 255**2)
                colour = multiply(albedo, illuminate(shadows, light, point, owner, openness))
                colour = through_haze(light, colour, reach * ray_length)
            if mask_bits(is_sky):
                colour = choose(is_sky, sky_colour(light, ray, ray_length), colour)
            store(picture.radiance, at, colour[0])
            store(picture.radiance, at + plane, colour[1])
            store(picture.radiance, at + 2 * plane, colour[2])
            store(picture.depth, at, depth)
            store(picture.classes, at, label)
            store(picture.instances, at, instance)
