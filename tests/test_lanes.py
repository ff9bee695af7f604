import numpy as np
from numba import njit

from envs.sim import lanes
from envs.sim.lanes import load, store


@njit
def exercise(a, b, table, floats, ints, small):
    x, y = load(a, 1), load(b, 0)
    store(floats, 0, (x * 2.5 - y) / (1 + lanes.absolute(y)))
    store(floats, 8, lanes.where(x > y, lanes.sqrt(x * x), 7))
    store(floats, 16, lanes.minimum(x, y) + lanes.maximum(lanes.floor(x), lanes.ramp()))
    index = lanes.to_int(lanes.absolute(x) * 9.0) & 15
    store(ints, 0, lanes.gather(table, index))
    store(ints, 8, ((index << 2) | 1) >> 1)
    here, after = lanes.gather_pairs(table, index)
    store(ints, 16, here * 1000 + after)
    store(small, 0, index)
    return lanes.mask_bits(x > y), lanes.least(index), lanes.greatest(index)


def test_lanes_agree_with_numpy():
    rng = np.random.default_rng(0)
    for _ in range(50):
        a, y = rng.normal(0, 3, 9).astype("f4"), rng.normal(0, 3, 8).astype("f4")
        x, table = a[1:], rng.integers(-99, 99, 17, np.int32)
        floats, ints, small = np.zeros((3, 8), "f4"), np.zeros((3, 8), "i4"), np.zeros(8, "u1")
        bits, least, greatest = exercise(a, y, table, floats, ints, small)
        index = (np.abs(x) * 9).astype(int) & 15
        expected = [
            (x * 2.5 - y) / (1 + np.abs(y)),
            np.where(x > y, np.abs(x), 7),
            np.minimum(x, y) + np.maximum(np.floor(x), np.arange(8)),
        ]
        np.testing.assert_allclose(floats, expected, rtol=1e-5, atol=1e-6)
        pairs = table[index] * 1000 + table[index + 1]
        np.testing.assert_array_equal([*ints, small], [table[index], index * 2, pairs, index])
        assert bits == np.packbits(x > y, bitorder="little")[0]
        assert (least, greatest) == (index.min(), index.max())
