"""More groups, as in expressions.py: the edges at which Paddle's kernels leave the textbook."""

import numpy as np
import paddle as P
import paddle.nn.functional as F
from expressions import json, legacy, weight


def inputs(turn):
    random = np.random.default_rng(turn)
    n, h, w = [(2, 3, 5), (1, 1, 8)][turn]

    def real(*shape):
        return random.normal(size=shape).astype("float32")

    masked = real(3, 8, 3)
    masked[0], masked[1, :, 0], masked[1, 2] = -np.inf, -np.inf, -np.inf
    holes = real(3, 16)
    holes[0, 3] = holes[1, 0] = np.nan
    return {
        "image": ([-1, 2, -1, -1], real(n, 2, h, w)),
        "volume": ([1, 1, -1, -1, -1], real(1, 1, 3, h + 1, w)),
        "row": ([1, 1, 1, -1], np.arange([90, 170][turn], dtype="float32").reshape(1, 1, 1, -1)),
        "tops": ([-1], np.array([1, -1, 1, -1, 0, 1, -1, np.inf, 1, 0.9, 6, -6], "float32")),
        "bottoms": ([-1], np.array([0.1, 0.1, -0.1, -0.1, -1, np.inf, np.inf, 1, 0, 0.3, 2, 2], "float32")),
        "tiny": ([-1], np.array([0, 1e-20, 1e-12, 1e-9, 1e-7, 1, np.inf, np.nan], "float32")),
        "masked": ([-1, 8, -1], masked),
        "holes": ([-1, 16], holes),
        "blanks": ([1, 1, 1, 6], np.array([[[[np.nan, 1, -np.inf, -np.inf, 2, 2]]]], "float32")),
        "m": ([-1, 4], real(3, 4)),
        "limit": ([1], np.array([[0], [9]][turn], "float32")),
        "amounts": ([6], np.array([[-1, 2, 1, -1, 0, 0], [3, -4, 0, 1, 1, -2]][turn], "int32")),
        "places": ([-1], np.array([[1, 2, 0], [2, 3]][turn])),
    }


def drift(steps):
    """How far each of a row of tenths lies from its tenth, magnified."""
    wide = steps.astype("float64")
    return (wide - P.round(wide * 10) / 10) * 1000


def found(v):
    """No rows in the second turn."""
    return P.gather_nd(v.m, P.nonzero(v.m[:, 0].abs() > v.limit))


def points(*across):
    return P.assign(np.array([[[[[x, 0.9, -0.9] for x in across]]]], "float32"))


GROUPS = {
    "edges": [
        lambda v: [
            P.floor_divide(v.tops, v.bottoms),
            P.floor_divide(v.tops.cast("float64"), v.bottoms.cast("float64")),
        ],
        lambda v: [P.equal(v.tiny, v.tiny * 2), P.not_equal(v.tiny.cast("float64"), v.tiny.cast("float64") * 2)],
        lambda v: P.multiply(v.m > 0, v.m.flip(1) > 0),
        legacy(lambda v: [(v.m > 0) + 1, (v.m > 0) * 2, (v.m > 0) * 0]),
        json(lambda v: P.add(v.m > 0, v.m.flip(1) > 0)),
        lambda v: drift(P.arange(v.limit, v.limit + 50, v.bottoms[0], "float32")),
        lambda v: drift(P.arange(0, 50, 0.1, "float32")),
        json(
            lambda v: [P.range(0, 1, 0.1), P.range(0, 0.9, 0.3), P.range(4, 0, -2, dtype="int64"), P.range(0, 5.5, 2)]
        ),
        lambda v: [F.softmax(v.masked, 1), F.softmax(v.masked), F.softmax(v.masked.transpose([0, 2, 1]))],
        lambda v: F.softmax(v.masked.transpose([0, 2, 1]).cast("float64")),
        lambda v: [v.holes.max(1), v.holes.min(1), v.holes.amax()],
        lambda v: P.addmm(v.holes[:, :4], v.m, weight(4, 4), beta=0.0),
        lambda v: F.grid_sample(v.volume[:, :, :2, :2, :2], points(-2.1, -1.9, -1, 0.3, 1, 1.9, 2.1), "nearest"),
        lambda v: F.avg_pool2d(v.image, 1, [4, 3], ceil_mode=True),
        lambda v: F.avg_pool2d(v.image, 2, 6, 1, ceil_mode=True, exclusive=False),
        lambda v: F.avg_pool3d(v.volume, 1, [4, 3, 6], ceil_mode=True),
        lambda v: F.max_pool2d(v.image, 2, 2, return_mask=True),
        lambda v: F.max_pool2d(v.image, 2, 2, 1, return_mask=True, ceil_mode=True),
        lambda v: F.max_pool3d(v.volume, 3, 2, return_mask=True),
        lambda v: F.max_pool2d(v.blanks, [1, 2], return_mask=True),
        *[
            lambda v, mode=mode: F.pad(v.volume, [-2, 2, 1, -1, -1, 0], mode, data_format="NCDHW")
            for mode in ["constant", "reflect", "replicate", "circular"]
        ],
        lambda v: F.pad(v.volume, v.amounts, value=7.0, data_format="NCDHW"),
        json(lambda v: found(v).reshape([1, P.shape(found(v))[0], 4])),
        json(lambda v: [found(v).reshape([0, 2, 2]), found(v).unsqueeze(2).reshape([0, 0, 1])]),
        lambda v: P.gather_nd(v.m, v.places[:2]),
    ],
    # The batch of the second turn is 1, so the artifact for open sizes refuses it.
    "ranks": [
        lambda v: v.image.mean([2, 3], keepdim=True).squeeze(),
        lambda v: P.gather_nd(v.masked, v.places),
    ],
}

NEWEST = {
    "newest_resizes": [
        *[
            lambda v, options=(scale, mode): F.interpolate(v.row, None, [1, options[0]], options[1])
            for scale in [0.7, 1.1, 0.3, 1.5]
            for mode in ["nearest", "bilinear"]
        ],
        lambda v: F.interpolate(v.row, scale_factor=P.stack([v.tops[0], v.tops[0] * 0.7])),
        lambda v: F.interpolate(v.image[:, :, 0], [1], mode="linear", data_format="NCW"),
        lambda v: F.interpolate(v.image[:, :, 0, :2], [1], mode="linear", data_format="NCW"),
        lambda v: F.interpolate(v.image[:, :, 0], scale_factor=0.3, mode="linear", data_format="NCW"),
        lambda v: F.interpolate(v.image, [1, 1], mode="bilinear"),
        lambda v: F.interpolate(v.volume, [1, 3, 1], mode="trilinear", data_format="NCDHW"),
    ]
}
