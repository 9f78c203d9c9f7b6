"""The programs behind cases/: groups of expressions over the same few inputs.

An expression marked `legacy` or `json` is left out of the other format, whose Paddle cannot run it.
"""

import numpy as np
import paddle as P
import paddle.nn.functional as F
from paddle.static import setitem
from paddle.static.nn import cond, while_loop


def inputs(turn):
    """Each input's declared shape and its data. Open sizes and indices differ from turn to turn."""
    random = np.random.default_rng(turn)
    n, h, w = [(2, 5, 6), (3, 7, 4)][turn]
    special = [0, -0.0, 0.5, -0.5, 1.5, 2.5, -2.5, 7, -7, 30, -30, np.inf, -np.inf, np.nan, 1e-3, 3]

    def real(*shape):
        return random.normal(size=shape).astype("float32")

    return {
        "x": ([-1, 4, -1], real(n, 4, w)),
        "m": ([-1, 4], real(n, 4)),
        "image": ([-1, 4, -1, -1], real(1, 4, h, w)),
        "s": ([16], np.array(special, "float32")),
        "d": ([-1, 3], real(n, 3).astype("float64")),
        "k": ([-1, 4], random.integers(-9, 10, (n, 4)).astype("int32")),
        "ids": ([-1, 2], np.stack([random.permutation(4)[:2] for _ in range(n)])),
        "i": ([1], np.array([[2], [-1]][turn])),
        "count": ([1], np.array([[3], [0]][turn])),
    }


def weight(*shape):
    values = np.random.default_rng(sum(shape)).normal(size=shape).astype("float32")
    return P.create_parameter(shape, "float32", default_initializer=P.nn.initializer.Assign(values))


def only(form, expression):
    expression.form = form
    return expression


def legacy(expression):
    return only("legacy", expression)


def json(expression):
    return only("json", expression)


def number(value):
    return P.full([1], value, "int64")


def grow(v):
    return while_loop(lambda i, _: i < v.count, lambda i, m: [i + 1, P.concat([m, m[:1] * 2])], [number(0), v.m * 1])[1]


def nested_loops(v):
    def outer(i, m):
        m = while_loop(lambda j, _: j < i, lambda j, m: [j + 1, m + 1], [number(0), m * 1])[1]
        return [i + 1, cond(m.sum() > 0, lambda: m * 0.5, lambda: m - 1)]

    return while_loop(lambda i, _: i < v.count, outer, [number(0), v.m * 1])[1]


def collect(v):
    """Element i has i + 1 rows."""
    array = P.tensor.create_array("float32")

    def body(i):
        P.tensor.array_write(P.tile(v.m[:1], [i + 1, 1]) * i.astype("float32"), i, array)
        return [i + 1]

    while_loop(lambda i: i <= v.count, body, [number(0)])
    return array


def array_of(*tensors):
    array = P.tensor.create_array("float32")
    for index, tensor in enumerate(tensors):
        P.tensor.array_write(tensor, number(index), array)
    return array


def joined(array, **options):
    return P.tensor.manipulation.tensor_array_to_tensor(array, **options)[0]


def overwrite_weight(v):
    stored = weight(4)
    before = stored * 2
    P.assign(v.m[0], stored)
    return before + stored


def recurrent(kind, v, **options):
    y, state = kind(4, 3, **options)(v.x.transpose([0, 2, 1]), sequence_length=v.ids[:, 0] + 1)
    return [y, *(state if isinstance(state, (list, tuple)) else [state])]


def parts(z):
    return [P.real(z), P.imag(z)]


GROUPS = {
    "activations": [
        lambda v: F.relu(v.s),
        lambda v: F.relu6(v.s),
        lambda v: F.leaky_relu(v.s, 0.1),
        lambda v: F.leaky_relu(v.s, 2.0),
        lambda v: F.hardswish(v.s),
        lambda v: F.hardsigmoid(v.s),
        lambda v: F.hardtanh(v.s),
        lambda v: F.hardshrink(v.s),
        lambda v: F.softshrink(v.s),
        lambda v: F.thresholded_relu(v.s),
        lambda v: F.softplus(v.s, 2, 5),
        lambda v: F.softsign(v.s),
        lambda v: F.elu(v.s, 0.5),
        lambda v: F.celu(v.s, 0.5),
        lambda v: F.selu(v.s),
        lambda v: F.silu(v.m),
        lambda v: F.mish(v.m),
        lambda v: F.gelu(v.m),
        lambda v: F.gelu(v.d, approximate=True),
        lambda v: F.log_sigmoid(v.m),
        lambda v: F.tanhshrink(v.m),
        lambda v: P.stanh(v.m),
        lambda v: F.maxout(v.image, 2),
        lambda v: F.prelu(v.x, weight(4)),
        lambda v: F.prelu(v.x.transpose([0, 2, 1]), weight(4), data_format="NLC"),
        json(lambda v: P.incubate.nn.functional.swiglu(v.m)),
    ],
    "arithmetic": [
        lambda v: P.maximum(v.s, v.s.flip(0)),
        lambda v: P.minimum(v.s, v.s.flip(0)),
        lambda v: [P.fmax(v.s, v.s.flip(0)), P.fmin(v.s, v.s.flip(0))],
        lambda v: [P.sqrt(v.s), P.sqrt(v.s[9:]), P.sqrt(v.m.abs() + np.inf)],
        lambda v: P.sqrt(v.d),
        lambda v: P.rsqrt(v.m),
        lambda v: P.round(v.s),
        json(lambda v: P.round(v.m, decimals=1)),
        lambda v: P.trunc(v.s),
        lambda v: P.sign(v.s),
        lambda v: P.clip(v.s, -1, 2),
        lambda v: P.clip(v.k, max=2),
        lambda v: P.clip(v.m, v.m.mean(), None),
        lambda v: P.scale(v.k, 2.5, 1.5),
        lambda v: P.scale(v.m, 3, 1, bias_after_scale=False),
        lambda v: v.k // (v.k * v.k + 1).flip(1),
        lambda v: v.k % -(v.k * v.k + 1).flip(1),
        lambda v: v.k / (v.k * v.k + 1),
        lambda v: v.m % v.m.flip(1),
        lambda v: v.k**2,
        lambda v: P.pow(v.k, v.k.abs() % 3),
        lambda v: v.m.abs() ** 0.3,
        lambda v: v.m + v.d[:, :1],
        lambda v: P.exp(v.k),
        lambda v: P.expm1(v.m),
        lambda v: P.atan2(v.k, v.k.flip(1)),
        lambda v: P.lerp(v.m, v.m.flip(1), 0.25),
        lambda v: P.isclose(v.s, v.s * 1.001, rtol=0.01, equal_nan=True),
        lambda v: [P.isnan(v.s), P.isinf(v.s), P.isfinite(v.k)],
        lambda v: P.logical_xor(v.k, v.k.flip(1) + 1),
        lambda v: P.bitwise_not(v.k) & v.k.flip(1),
        lambda v: P.masked_fill(v.x, v.x > 0, 7.0),
        lambda v: P.add_n([v.m, v.m * 2, v.m.flip(0)]),
        lambda v: v.k.astype("uint8"),
        lambda v: v.k.astype("float16").astype("float32"),
    ],
    "windows": [
        lambda v: F.conv2d(v.image, weight(2, 2, 3, 2), weight(2), stride=2, padding="SAME", groups=2),
        lambda v: F.conv2d(v.image, weight(1, 4, 2, 2), padding=[1, 0, 0, 2], dilation=2),
        lambda v: F.conv1d(v.x, weight(2, 4, 3), padding=1),
        lambda v: F.conv2d_transpose(v.image, weight(4, 1, 3, 3), stride=2, padding=1, output_padding=1),
        lambda v: F.conv2d_transpose(v.image.transpose([0, 2, 3, 1]), weight(4, 1, 2, 3), data_format="NHWC"),
        lambda v: F.max_pool2d(v.image, 3, 2, 1, ceil_mode=True),
        lambda v: F.avg_pool2d(v.image, 3, 2, "SAME", exclusive=False),
        lambda v: F.avg_pool1d(v.x, 2),
        lambda v: F.adaptive_avg_pool2d(v.image, 1),
        lambda v: F.adaptive_avg_pool2d(v.image, [3, 2]),
        lambda v: F.max_pool2d(v.image, 3, 2, 1, return_mask=True),
        lambda v: F.max_pool2d(v.image, 2, 2, return_mask=True, ceil_mode=True),
        lambda v: F.adaptive_max_pool2d(v.image, [3, 3], return_mask=True),
        lambda v: F.max_unpool2d(
            *F.max_pool2d(v.image, 3, 2, 1, True), 3, 2, 1, output_size=[P.shape(v.image)[2], P.shape(v.image)[3]]
        ),
        lambda v: F.max_unpool1d(*F.max_pool1d(v.s[:12].reshape([1, 2, 6]), 2, return_mask=True), 2),
        lambda v: F.max_unpool3d(*F.max_pool3d(v.m[:2].reshape([1, 1, 2, 2, 2]), 2, return_mask=True), 2),
        lambda v: F.unfold(v.image[:, :1], [2, 3], [2, 1], [1, 0, 0, 1], [2, 1]),
        lambda v: F.interpolate(v.image[:, :1], scale_factor=1.5, mode="bilinear"),
        lambda v: F.interpolate(v.image[:, :1], size=P.shape(v.x)[1:], mode="bicubic"),
        lambda v: F.interpolate(v.image[:, :1], size=[3, 9], mode="nearest"),
        lambda v: F.interpolate(v.x, scale_factor=2, mode="linear", align_corners=True, data_format="NCW"),
    ],
    "products": [
        lambda v: P.matmul(v.x, v.x, transpose_x=True),
        lambda v: P.matmul(v.m[0], v.x),
        lambda v: P.matmul(v.m[0], v.m[1]),
        json(lambda v: P.matmul(v.k, v.k, transpose_y=True)),
        lambda v: F.linear(v.m, weight(4, 3), weight(3)),
        lambda v: P.addmm(weight(1, 2), v.m, weight(4, 2), beta=0.5, alpha=2),
        lambda v: P.dot(v.d, v.d),
        lambda v: P.inverse(weight(4, 4) + v.m[0]),
        lambda v: P.einsum("bcw,bc,dc->dbw", v.x, v.m, weight(2, 4)),
        lambda v: P.einsum("...w,...v->...wv", v.x[:, :1], v.x[:, :1]),
        lambda v: P.einsum("ii->i", weight(4, 4) + v.m[0]),
        lambda v: P.einsum("bc,de->e", v.m, weight(2, 3)),
        lambda v: recurrent(P.nn.LSTM, v, num_layers=2, direction="bidirect"),
        legacy(lambda v: recurrent(P.nn.GRU, v)),
        legacy(lambda v: recurrent(P.nn.SimpleRNN, v, activation="relu")),
        lambda v: parts(P.fft.rfft(v.x, norm="ortho")),
        lambda v: parts(P.fft.rfft2(v.x)),
        lambda v: P.fft.rfft(v.m).abs(),
        lambda v: [P.diag(v.m[0], -1, 2), P.diag(v.m, 1), P.diagonal(v.x, -1, 2, 1), P.trace(v.m)],
        lambda v: F.bilinear(v.m, v.m[:, :2], weight(3, 4, 2), weight(1, 3)),
        lambda v: P.nn.SpectralNorm([2, 4], dim=1, power_iters=2)(v.m[:2].reshape([2, 4])),
        lambda v: parts(P.fft.ifft(P.fft.fft(v.m, norm="forward"))),
    ],
    "reductions": [
        lambda v: F.batch_norm(v.x, weight(4), weight(4).abs(), weight(4), weight(4)),
        lambda v: F.layer_norm(v.m.reshape([-1, 2, 2]), [2, 2], weight(4), weight(4)),
        lambda v: P.nn.GroupNorm(2, 4)(v.x),
        lambda v: F.instance_norm(v.x, weight=weight(4), bias=weight(4)),
        lambda v: F.softmax(v.x, 1),
        lambda v: F.log_softmax(v.m * 100),
        lambda v: F.softmax_with_cross_entropy(v.m, v.ids[:, :1], ignore_index=1),
        lambda v: F.softmax_with_cross_entropy(v.m, F.softmax(v.m.flip(1)), soft_label=True),
        lambda v: F.normalize(v.x),
        lambda v: [v.k.sum(), (v.k > 0).sum(1), v.k.sum(0, dtype="float32"), v.k.prod(1), v.k.amax(0)],
        lambda v: [v.x.mean([0, 2], keepdim=True), v.x.min(-1), (v.m > 0).all(1), (v.m > 0).any()],
        lambda v: [P.std(v.x, 2), P.logsumexp(v.x, [1, 2]), P.dist(v.m, v.m.flip(0), 3)],
        lambda v: [P.linalg.norm(v.x), P.linalg.norm(v.x, 1, 1), P.linalg.norm(v.x, "fro", [1, 2])],
        lambda v: [P.cumsum(v.k, 1), P.cumsum(v.m)],
        lambda v: [P.argmax(v.k, 1), P.argmin(v.x, keepdim=True), P.argmax(v.m, 0, dtype="int32")],
        lambda v: [P.sort(v.s), P.argsort(v.x, 1, descending=True)],
        lambda v: [*P.kthvalue(v.m, 2), P.searchsorted(P.sort(v.k[0]), v.k, right=True)],
        lambda v: P.topk(v.m, v.count + 1, largest=False),
        lambda v: P.unique(v.k, return_index=True, return_inverse=True, return_counts=True),
        lambda v: P.unique(v.k % 2, return_inverse=True, return_counts=True, axis=1),
        lambda v: [P.nonzero(v.k > 3), P.masked_select(v.m, v.m > 9)],
    ],
    "shapes": [
        lambda v: v.x.reshape([0, -1, 2]),
        lambda v: v.x.reshape([P.shape(v.x)[2], -1]),
        lambda v: [v.x.flatten(1), v.m.unsqueeze([0, -1]).squeeze([0, 2]), v.x[:1].squeeze(0)],
        lambda v: [P.shape(v.x), P.numel(v.x)],
        lambda v: P.expand(v.m[:, :1], [v.count[0] + 1, -1, 2]),
        lambda v: P.tile(v.m[0], [2, v.count[0] + 1]),
        lambda v: [P.full([v.count[0], 2], 1.5), P.ones_like(v.k), P.full_like(v.m, 3, "int64")],
        lambda v: [P.arange(v.count[0], -4, -2), P.arange(0, 1, 0.3, "float32"), P.arange(P.shape(v.x)[2])],
        lambda v: [P.linspace(0, 1, 4), P.eye(2, 3), P.assign(np.array([[1, 2**40]]))],
        lambda v: F.one_hot(v.ids, 4),
        lambda v: [F.sequence_mask(v.ids), F.sequence_mask(v.ids[0], 5, "float32"), P.is_empty(v.m[: v.count[0]])],
        lambda v: F.affine_grid(v.x[:1, :2, :3].reshape([1, 2, 3]), [1, 1, 2, 3], align_corners=False),
        lambda v: P.crop(v.x, [1, -1, 2], [1, 1, 2]),
        lambda v: P.meshgrid(v.m[0], v.d[0].astype("float32")),
        lambda v: [P.concat([v.m, v.x[:, :, 0]], -1), P.stack([v.k, v.k + 1], -1)],
        lambda v: P.split(v.x, [1, -1], 2),
        lambda v: [*P.split(v.m, 2, 1), *P.unbind(v.d, 1)],
        lambda v: F.pad(v.image[:, :1], [1, 2, 0, 1], "circular"),
        lambda v: F.pad(v.x.transpose([0, 2, 1]), [1, 2], "reflect", data_format="NLC"),
        lambda v: F.pad(v.m, [0, 1, 2, 0], value=2.0),
        lambda v: [P.roll(v.x, [1, -5], [1, 2]), P.roll(v.k, 3), P.tril(v.k, -1), P.triu(v.x, 1)],
        lambda v: F.pixel_unshuffle(v.image[:, :, :4, :4].reshape([1, 4, 4, 4]), 2),
        lambda v: F.pixel_shuffle(v.image.transpose([0, 2, 3, 1]).tile([1, 1, 1, 2]), 2, "NHWC"),
        lambda v: F.channel_shuffle(v.image, 2),
        lambda v: F.temporal_shift(v.x.tile([2, 1, 1]).unsqueeze(3), 2),
        lambda v: [P.repeat_interleave(v.k, 2, 0), P.repeat_interleave(v.m, v.k[0].abs() % 3, 1)],
    ],
    "indexing": [
        lambda v: [v.x[:, 1:3, -2:], v.x[-1, :, 0], v.x[:, v.i[0]], v.x[:, :, : v.i[0]]],
        lambda v: [v.x[:, ::-1, ::2], v.x[:, :, 3:-100:-2], v.x[:, :, 3:-1:-1]],
        lambda v: P.strided_slice(v.x, [2], [-1], [(v.i - 1).astype("int32")], [-1]),
        lambda v: P.strided_slice(v.x, [2], [-100], [-200], [-1]),
        lambda v: setitem(v.x * 2, (slice(None), v.count[0]), 5.0),
        lambda v: setitem(v.x * 2, (slice(None), slice(None), -1), v.m),
        lambda v: setitem(v.x * 2, (slice(None), slice(None, None, -2), slice(1, None)), v.m[:, :2, None]),
        lambda v: setitem(v.m * 2, (None, slice(None), 1), v.d[None, :, 0].astype("float32")),
        lambda v: setitem(v.m * 2, (slice(None), None, slice(1, 3)), v.m[:, None, :2]),
        lambda v: setitem(v.m * 2, (slice(None), slice(3, -1, -1)), 1.0),
        lambda v: setitem(v.m * 2, v.m > 0, 0.0),
        lambda v: [v.m[v.m > 0], v.x[:, v.ids[0]], v.x[v.ids[0] % 2, v.ids[1]]],
        lambda v: [P.gather(v.x, v.ids[0], 1), P.index_select(v.k, v.ids[0], 1), P.gather_nd(v.x, v.ids % 2)],
        lambda v: [P.take_along_axis(v.m, v.ids, 1), P.index_sample(v.k, v.ids)],
        lambda v: F.embedding(v.ids, weight(4, 3), padding_idx=1),
        lambda v: P.scatter(v.m.t(), v.ids[0] // 2, v.m.t()[:2] * 3, overwrite=False),
        lambda v: P.scatter_nd_add(v.x, v.ids % 2, v.x[:, 0]),
        lambda v: P.index_add(v.m, v.ids[0], 1, v.m[:, :2]),
        lambda v: P.index_put(v.m, [v.ids[0] % 2, v.ids[1]], v.m[0, :2], accumulate=True),
        lambda v: P.put_along_axis(v.m, v.ids, v.m[:, 2:], 1),
        lambda v: P.put_along_axis(v.m, v.ids // 2, v.m[:, 2:], 1, "mul", include_self=False),
        lambda v: P.put_along_axis(v.m, v.ids // 2, v.m[:, 2:], 1, "amax", include_self=False),
        lambda v: P.put_along_axis(v.m, v.ids // 2, v.m[:, 2:], 1, "mean"),
    ],
    "control": [
        lambda v: cond(v.i > 0, lambda: v.m[:1] * 2, lambda: v.m + 1),
        lambda v: cond(P.shape(v.x)[1] == 4, lambda: v.m + 1, lambda: v.m - 1),
        lambda v: P.static.nn.switch_case(v.count, {0: lambda: v.m + 1, 3: lambda: v.m * 3}, lambda: v.m * 0),
        grow,
        nested_loops,
        legacy(lambda v: joined(collect(v), axis=0)),
        lambda v: P.tensor.array_read(collect(v), v.count),
        lambda v: P.tensor.array_length(collect(v)),
        lambda v: joined(array_of(v.m, v.m * 2), axis=1, use_stack=True),
        legacy(lambda v: joined(array_of(v.m, v.m[:, :1], v.m[:, 1:]), axis=1)),
        legacy(overwrite_weight),
    ],
}

# Ops that Paddle 3.3 writes when it is built for CUDA.
NEWEST = {
    "newest": [
        lambda v: P._C_ops.linear_v2(v.x.transpose([0, 2, 1]), weight(4, 3), weight(3), False),
        lambda v: P._C_ops.linear_v2(v.m, weight(2, 4), weight(2), True),
        lambda v: P._C_ops.var(v.x, [1], False, True, 1.0),
        lambda v: P._C_ops.std(v.x, [], True, True, 2.0),
        lambda v: P._C_ops.nansum(v.s[13:], [], P.float32, False),
        lambda v: [
            P.divide(v.k, v.k.abs() // 3 + 1, rounding_mode="trunc"),
            P._C_ops.trunc_divide(v.m * 9, v.m.flip(1)),
        ],
    ]
}
