"""The colour of each segmentation id. The values are constants of the protocol."""

from functools import cache
from itertools import product

import numpy as np

from envs.airsim.dialects import Dialect

# Microsoft AirSim's 256 colours, as RGB bytes.
_AIRSIM = bytes.fromhex(
    "000000996c067069bf597948bee140cebe3b510d2473b0c3a1ab1b87a9b41d1ac76610eff26b929cc6173159a0"
    "44da740bec09c41e0879431c003541923446e2958f977eabc22707cd78a1d4333cd350d0bd87bc3648cd67fc9d"
    "7c157b138445c3ed845efdafb6fb575aa2f2c71d01fe0ce523c4f4dca33156fed69803815c1f6acfe55a7d4b30"
    "62374a7e81eede996d559822ad451f25807d3a1321863977da7c737800c8e1835cf65a10339bf1ca619bb891b6"
    "60e82c85f485b4bf1d01dec063f2685ba8db4136d9944282cb66ccd84e4bea14fa6dce18a4c2119d17ec9e7258"
    "f5166e431123b5d55daab32a34bb94f7c86f193eae6419f0bfc390fc2443f14d95ed218d77e6551c226c4e62fe"
    "72a11e4b32f342e2fd2e684c08ead80ff1665d0e47c0ffc1fd29a418af78b9f3e7a9e961f3d791488915a07165"
    "d65c0da78c93656db535767e03b120283f63ba8b9958cf644792e3ec26bbd704d712d3427131862f2a3fdb677f"
    "39f089e385d39147c9d9adb7fa2871d07d44e0baf945942eef55146c74e038d61ab3932b30bcacdd532f9ba6da"
    "3ed9bdc6b47ac990a984020e80bd72a3e3702d9db140568e76c1a30e204fc82daa4a51023b25d44923e15fe027"
    "54aadc9f3aad115bed1f5f5422c9f83f49d181eb6be77328244a5feee49a3dd4360d5ea58dae008ca7ff755d5b"
    "b70abaa51c3d90eec20c9e294c6eea9609798e01f6e688c6053ce9e8fa508f7038bb469c02b93e8adfe27ab7de"
    "a6f503af068cf03bd2f82c0a535234dff8a7570f966fb275c55416ebd07c094c2db018329a9ffb956fcfa8e70f"
    "d1f7ca50cd98b2ddd51b0826f475336b44be17c78bab58a888ca3a062e56697fb0aef9c5acac8ae48e5107ccb9"
    "163df7e9644e7f416921579e8b9cfc2a07881463b34f96df83b6b86e7b253c8a60d2605e7b301289c5a2bc1205"
    "27db97cc8f87f94f494d40b229f64d109a04748613047aebb16ae615770c6805623282351ec0191aa5a60aa052"
    "6a2b832cd867ff65dd2097c4d5dc5946d1e461b85352efe8fba480c10bf5261b9fe58dcb82383793d20ba2cb76"
    "ffffff"
)
# The 140 values that a channel takes in Cosys-AirSim, in the order that it brings them in.
_COSYS_LEVELS = bytes.fromhex(
    "ff7fbf5f9fdf4f6e8fafcfef5666778797a7b7c7d7e7f7535a626a727a838b939ba3abb3bbc3cbd3dbe3ebf3fb"
    "5155585d6065696d7175787d8185898d91999da1a5a9adb1b5b9bdc1c5c9cdd1d5d9dde1e5e9edf1f5f9fd9698"
    "9a9c9ea0a2a4a6a8aaacaeb0b2b4b6b8babcbec0c2c4c6c8caccced0d2d4d6d8dadcdee0e2e4e6e8eaeceef0f2"
    "f4f6f8fafc"
)


@cache
def colour_table(dialect: Dialect) -> np.ndarray:
    """(ids, 3), RGB uint8."""
    if not dialect.is_cosys:
        return np.frombuffer(_AIRSIM, np.uint8).reshape(-1, 3)
    # Each new level adds every colour that uses it beside earlier levels.
    levels = np.frombuffer(_COSYS_LEVELS, np.uint8)
    blocks = []
    for newest in range(len(levels)):
        for channels in list(product((levels[:newest], levels[newest, None]), repeat=3))[1:]:
            blocks.append(np.stack(np.meshgrid(*channels, indexing="ij"), axis=-1).reshape(-1, 3))
    return np.concatenate(blocks)
