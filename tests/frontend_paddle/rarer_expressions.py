"""More groups, as in expressions.py: losses, graphs, decoding, patches, and the ops of Paddle 1.x."""

from functools import partial

import numpy as np
import paddle as P
import paddle.geometric as G
import paddle.incubate.nn.functional as fused
import paddle.nn.functional as F
from detection_expressions import op, pooled
from expressions import json, legacy, weight
from paddle.vision import ops as V


def inputs(turn):
    """An input NAME.lod holds the offsets of the input NAME."""
    random = np.random.default_rng(turn)
    n, h, w = [(2, 7, 9), (3, 8, 6)][turn]
    lengths, others = [([4, 2], [1, 3]), ([1, 5, 2], [2, 2, 1])][turn]
    rows, offsets = sum(lengths), np.cumsum([0, *lengths])

    def real(*shape):
        return random.normal(size=shape).astype("float32")

    def unit(*shape):
        return random.random(shape, "float32")

    def whole(end, *shape):
        return random.integers(0, end, shape)

    corners = unit(rows, 2) * 14 - 3
    truths = np.concatenate([unit(n, 3, 2), unit(n, 3, 2) * 0.6], -1)
    truths[0, 1] = 0
    return {
        "m": ([-1, 4], real(n + 2, 4) * 2),
        "chances": ([-1, 4], unit(n + 2, 4)),
        "classes": ([-1], whole(4, n + 2)),
        "image": ([-1, 4, -1, -1], real(n, 4, h, w)),
        "fixed": ([-1, 2, 6, 7], real(n, 2, 6, 7)),
        "heads": ([-1, 14, 3, 3], real(n, 14, 3, 3)),
        "truths": ([-1, 3, 4], truths),
        "names": ([-1, 3], whole(2, n, 3).astype("int32")),
        "regions": ([-1, 4], np.concatenate([corners, corners + unit(rows, 2) * 12 - 1], -1)),
        "counts": ([-1], np.array(lengths, "int32")),
        "others": ([-1], np.array(others)),
        "sources": ([9], whole(n + 2, 9)),
        "targets": ([9], whole(n, 9)),
        "segments": ([-1], np.sort(whole(6, n + 2)).astype("int32")),
        "beams": ([-1, -1, 3], whole(3, h, n, 3)),
        "tokens": ([-1, 5], whole(3, n, 5)),
        "steps": ([-1, -1, 4], real(5, n, 4)),
        "lattice": ([-1, -1, 4, 4], real(n, max(lengths), 4, 4) - 2),
        "words": ([-1, 6], real(rows, 6)),
        "words.lod": (None, offsets),
        "ids": ([-1, 1], whole(3, rows, 1)),
        "ids.lod": (None, offsets),
        "replies": ([-1, 1], whole(3, sum(others), 1) + 1),
        "replies.lod": (None, np.cumsum([0, *others])),
        "bits": ([-1], np.array([0, 1, -1, 77, -100, 127, -128, 2**62 + 2**30 + 2**14 + 5, -(2**63)])),
        "shifts": ([-1, 1], np.array([[-1, 0, 1, 6, 7, 8, 15, 16, 31, 32, 62, 63, 64]]).T),
    }


def truth(v):
    return (v.chances > 0.5).cast("float32")


def column(x):
    return x[:, :1]


def shifted(v, dtype):
    x, y = v.bits.cast(dtype), v.shifts.cast(dtype)
    return [P.bitwise_left_shift(x, y), P.bitwise_right_shift(x, y), P.bitwise_right_shift(x, y, False)]


def fused_norms(norm):
    """Paddle's kernels for these need AVX-512."""

    def normalized(v, shifts=True, **operands):
        x = P.tile(v.m, [1, 5]) * weight(1, 20)
        if "residual" in operands:
            operands["residual"] = P.sin(x)
        shift = weight(20).flip(0) if shifts else None
        results = P.utils.flatten(norm(x, weight(20), shift, 0.1, begin_norm_axis=1, **operands))
        return results[: 2 if "residual" in operands else 1]

    return [
        json(normalized),
        json(lambda v: normalized(v, shifts=False)),
        json(lambda v: normalized(v, bias=weight(20) * 2)),
        json(lambda v: normalized(v, residual=True)),
        json(lambda v: normalized(v, residual=True, bias=weight(20) * 2)),
    ]


def moment_errors(drawn, mean, variance):
    """In steps of over ten standard errors, so that any right generator gives zeros."""
    standard = (drawn.cast("float64") - mean) / variance**0.5
    return P.round(P.stack([standard.mean() / 0.04, (standard.square().mean() - 1) / 0.15])).abs()


def many(v, value):
    return P.full([100_000], value, "float32") + v.m[0, 0] * 0


def binomial(count, chance):
    mean = count * chance
    return lambda v: moment_errors(P.binomial(many(v, count), many(v, chance)), mean, mean * (1 - chance))


def gamma(shape):
    return lambda v: moment_errors(P.standard_gamma(many(v, shape)), shape, shape)


def ragged(name, operands, result="Out", **attributes):
    """The result, and the sums of its sequences, which show its LoD."""
    (made,) = op(name, operands, result, **attributes)
    summed = P.cast(made, "float32") if ":" in result else made
    summed.desc.set_lod_level(1)
    return [made, pooled(summed, "SUM")]


def yolo_loss(v, scores=None, **options):
    anchors = [10, 13, 40, 30, 23, 50]
    return V.yolo_loss(v.heads, v.truths, v.names, anchors, [2, 1], 2, 0.2, 32, scores, **options)


def density_boxes(v, **changes):
    attributes = {"variances": [0.1, 0.1, 0.2, 0.2], "fixed_sizes": [2.0, 5.0], "fixed_ratios": [1.0, 2.0]}
    attributes |= {"densities": [2, 1], "clip": False}
    return op("density_prior_box", {"Input": v.heads, "Image": v.image}, "Boxes Variances", **attributes | changes)


def gru_unit(v, **attributes):
    operands = {"Input": v.m.tile([1, 3]), "HiddenPrev": v.chances, "Weight": weight(4, 12), "Bias": weight(1, 12)}
    return op("gru_unit", operands, "Gate ResetHiddenPrev Hidden", **attributes)


def sequence_conv(v, padding=None, start=-1):
    operands = {"X": v.words, "PaddingData": padding, "Filter": weight(18, 2)}
    return op("sequence_conv", operands, "Out", contextLength=3, paddingTrainable=bool(padding), contextStart=start)


def two(v):
    """Paddle's `fold` takes no open size."""
    return v.fixed[:2].reshape([2, 2, 6, 7])


def in_halves(v, dtype):
    x = v.m.cast(dtype)
    return P.concat([P.scale(x, 3.0, 0.0), x]).cast("float32")


def labels(v):
    return (v.tokens[:, :3] + 1).cast("int32")


GROUPS = {
    "losses": [
        lambda v: F.binary_cross_entropy(P.round(v.chances * 4) / 4, v.chances.flip(1), reduction="none"),
        lambda v: F.binary_cross_entropy_with_logits(v.m, v.chances, reduction="none"),
        lambda v: F.binary_cross_entropy_with_logits(v.m, v.chances, reduction="none", pos_weight=weight(4).abs()),
        lambda v: op(
            "sigmoid_cross_entropy_with_logits",
            {"X": v.m, "Label": truth(v), "pos_weight": None},
            "Out",
            normalize=True,
            ignore_index=1,
        ),
        lambda v: [F.nll_loss(v.m, v.classes, weight(4).abs(), 1, how) for how in ["mean", "sum", "none"]],
        lambda v: F.nll_loss(v.image, (v.image[:, 0] > 0).cast("int64")),
        lambda v: [F.kl_div(v.m, v.chances - 0.2, how) for how in ["mean", "sum", "batchmean", "none"]],
        json(lambda v: F.kl_div(v.m, v.chances, log_target=True)),
        lambda v: F.smooth_l1_loss(v.m, v.chances, "none", 0.7),
        lambda v: F.log_loss(column(v.chances), column(truth(v).flip(1))),
        lambda v: op("hinge_loss", {"Logits": column(v.m), "Labels": column(truth(v))}, "Loss"),
        lambda v: [F.label_smooth(v.chances), F.label_smooth(v.chances, weight(1, 4), 0.3)],
        lambda v: [op("identity_loss", {"X": v.m}, "Out", reduction=how) for how in range(3)],
        lambda v: F.hsigmoid_loss(v.m, v.classes.unsqueeze(1), 5, weight(4, 4), weight(4, 1)),
        lambda v: P.metric.accuracy(v.m, v.classes.unsqueeze(1), 2),
        lambda v: [op(name, {"X": v.m}, "Out") for name in ["l1_norm", "squared_l2_norm"]],
        lambda v: [op("clip_by_norm", {"X": v.m}, "Out", max_norm=most) for most in [1.0, 99.0]],
        legacy(lambda v: op("cross_entropy", {"X": v.chances, "Label": v.classes.unsqueeze(1)}, "Y", ignore_index=2)),
        legacy(lambda v: op("cross_entropy", {"X": v.chances, "Label": v.m}, "Y", soft_label=True)),
        legacy(lambda v: op("bpr_loss", {"X": v.m, "Label": v.classes.unsqueeze(1)}, "Y")),
        legacy(
            lambda v: op("rank_loss", {"Label": column(v.chances), "Left": column(v.m), "Right": v.m[:, 3:]}, "Out")
        ),
        legacy(lambda v: op("modified_huber_loss", {"X": column(v.m), "Y": column(truth(v))}, "Out IntermediateVal")),
        legacy(lambda v: op("fsp", {"X": v.image, "Y": v.image[:, 1:]}, "Out")),
        yolo_loss,
        lambda v: yolo_loss(v, v.truths[:, :, 0], use_label_smooth=False, scale_x_y=1.2),
    ],
    "graphs": [
        lambda v: [pool(v.m, v.segments) for pool in [G.segment_sum, G.segment_mean, G.segment_min, G.segment_max]],
        lambda v: [G.send_u_recv(v.m, v.sources, v.targets, how) for how in ["sum", "mean", "min", "max"]],
        lambda v: G.send_u_recv(v.classes - 2, v.sources, v.targets, "mean", 7),
        lambda v: G.send_u_recv(v.m, v.sources, v.targets, "max", v.counts[:1] + 3),
        lambda v: G.send_ue_recv(v.m, v.sources.cast("float32"), v.sources, v.targets, "mul", "min"),
        lambda v: G.send_ue_recv(v.m.unsqueeze(1), weight(9, 2, 1), v.sources, v.targets, "sub", "mean", 4),
        lambda v: [G.send_uv(v.m, column(v.chances), v.sources, v.targets, how) for how in ["add", "div"]],
        lambda v: G.reindex_graph(P.cumsum(v.others), v.sources[: v.counts.sum()] + 1, v.counts),
        lambda v: F.gather_tree(v.beams * 7 + v.beams.flip(0), v.beams),
        lambda v: op(
            "edit_distance",
            {
                "Hyps": v.tokens,
                "Refs": v.tokens.flip(0)[:, :3],
                "HypsLength": v.counts.cast("int64"),
                "RefsLength": v.others,
            },
            "SequenceNum:int64 Out",
            normalized=True,
        ),
        legacy(lambda v: op("edit_distance", {"Hyps": v.ids, "Refs": v.replies}, "SequenceNum:int64 Out")),
        lambda v: op(
            "ctc_align",
            {"Input": v.tokens, "InputLength": v.counts.cast("int64").unsqueeze(1)},
            "Output:int64 OutputLength:int64",
            blank=1,
            merge_repeated=True,
            padding_value=9,
        ),
        legacy(lambda v: ragged("ctc_align", {"Input": v.ids}, "Output:int64", blank=0)),
        legacy(lambda v: op("ctc_align", {"Input": v.ids}, "Output:int64", blank=2, merge_repeated=False)),
        legacy(lambda v: op("ctc_align", {"Input": v.ids * 0}, "Output:int64", blank=0)),
        lambda v: F.ctc_loss(v.steps, labels(v), v.counts.cast("int64"), v.others, reduction="none"),
        lambda v: F.ctc_loss(v.steps, labels(v) - 1, v.others * 0 + 5, v.others - 1, 3, "none"),
        legacy(lambda v: op("warpctc", {"Logits": v.words, "Label": v.replies.cast("int32")}, "Loss -WarpCTCGrad")),
        lambda v: F.rnnt_loss(v.lattice, labels(v), v.counts, v.others.cast("int32"), reduction="none"),
    ],
    "patches": [
        lambda v: F.fold(F.unfold(two(v), [2, 3], [2, 1], [1, 0], [1, 2]) + 1, [6, 7], [2, 3], [2, 1], [1, 0], [1, 2]),
        lambda v: F.fold(two(v).reshape([2, 21, 4])[:, :18], [7, 6], 3, 3),
        lambda v: V.roi_pool(v.image, v.regions, v.counts, (2, 3), 0.7),
        lambda v: op(
            "psroi_pool",
            {"X": v.heads[:, :12], "ROIs": v.regions, "RoisNum": v.counts},
            "Out",
            pooled_height=2,
            pooled_width=3,
            output_channels=2,
            spatial_scale=0.25,
        ),
        json(lambda v: [F.lp_pool2d(v.image.abs(), p, 3, 2, 1, True) for p in [1, 2, 2.5]]),
        json(lambda v: F.lp_pool2d(v.image, 2, [2, 3], padding="SAME", data_format="NHWC")),
        json(lambda v: F.lp_pool1d(v.steps, 3, 3)),
        json(lambda v: F.lp_pool2d(v.image, float("inf"), 2)),
        json(lambda v: F.fractional_max_pool2d(v.image, [3, 4], random_u=0.3, return_mask=True)),
        json(lambda v: F.fractional_max_pool2d(v.image, [3, 2], [2, 3], 0.8, True)),
        json(lambda v: F.fractional_max_pool3d(v.image.unsqueeze(1), [3, 5, 2], random_u=0.6, return_mask=True)),
        legacy(lambda v: [op("spp", {"X": v.fixed}, "Out", pyramid_height=2, pooling_type=k) for k in ["max", "avg"]]),
        legacy(lambda v: op("lrn", {"X": v.image}, "Out MidOut", n=3, k=1.0, alpha=0.5, beta=0.75, data_format="NCHW")),
        legacy(lambda v: op("lrn", {"X": v.image}, "Out -MidOut", n=5, k=2.0, alpha=0.1, beta=0.6, data_format="NHWC")),
        legacy(density_boxes),
        legacy(lambda v: density_boxes(v, step_w=3.0, step_h=2.0, offset=0.25, clip=True, flatten_to_2d=True)),
        legacy(lambda v: op("iou_similarity", {"X": v.regions, "Y": v.regions[1:] + 1}, "Out", box_normalized=False)),
        legacy(lambda v: op("polygon_box_transform", {"Input": v.image}, "Output")),
        legacy(
            lambda v: op(
                "box_decoder_and_assign",
                {"PriorBox": v.regions[:4], "PriorBoxVar": weight(4), "TargetBox": weight(4, 16), "BoxScore": v.m[:4]},
                "DecodeBox OutputAssignBox",
                box_clip=0.5,
            )
        ),
        legacy(lambda v: ragged("im2sequence", {"X": v.image}, kernels=[3, 2], strides=[2, 3], paddings=[1, 0, 0, 2])),
        legacy(
            lambda v: ragged(
                "im2sequence", {"X": v.image, "Y": v.truths[:, 0, :2] * 6 + 5}, kernels=[2, 2], out_stride=[2, 2]
            )
        ),
    ],
    "sequences": [
        legacy(sequence_conv),
        legacy(lambda v: sequence_conv(v, [weight(2, 6)], -1)),
        legacy(lambda v: sequence_conv(v, [weight(3, 6)], 1)),
        legacy(lambda v: op("sequence_softmax", {"X": v.ids.cast("float32")}, "Out")),
        legacy(lambda v: ragged("sequence_concat", {"X": [v.ids, v.replies, v.ids]}, "Out:int64")),
        legacy(lambda v: ragged("sequence_reverse", {"X": v.words}, "Y")),
        legacy(lambda v: ragged("sequence_reshape", {"X": v.words}, new_dim=3)),
        legacy(lambda v: ragged("sequence_expand_as", {"X": v.truths[:, 0], "Y": v.words})),
        legacy(lambda v: ragged("sequence_erase", {"X": v.ids}, "Out:int64", tokens=[1, 7])),
        legacy(lambda v: ragged("sequence_enumerate", {"X": v.ids}, "Out:int64", win_size=3, pad_value=8)),
        legacy(lambda v: ragged("sequence_unpad", {"X": v.fixed[:, 0], "Length": v.others})),
        legacy(lambda v: ragged("sequence_unpad", {"X": v.fixed[:, 0, 0], "Length": v.others})),
        legacy(
            lambda v: ragged(
                "sequence_slice",
                {
                    "X": v.words,
                    "Offset": (v.counts // 2).cast("int64").unsqueeze(1),
                    "Length": column(v.tokens) * 0 + 1,
                },
            )
        ),
        legacy(lambda v: op("sequence_pad", {"X": v.words, "PadValue": weight(1)}, "Out Length:int64")),
        legacy(
            lambda v: op("sequence_pad", {"X": v.words, "PadValue": weight(6)}, "Out Length:int64", padded_length=6)
        ),
        legacy(
            lambda v: op("sequence_scatter", {"X": v.truths[:, 0], "Ids": v.ids, "Updates": column(v.words)}, "Out")
        ),
        legacy(lambda v: op("row_conv", {"X": v.words, "Filter": weight(3, 6)}, "Out")),
        legacy(lambda v: op("row_conv", {"X": v.steps, "Filter": weight(2, 4)}, "Out")),
        legacy(lambda v: op("add_position_encoding", {"X": v.words}, "Out", alpha=0.5, beta=2.0)),
        lambda v: op("add_position_encoding", {"X": v.steps}, "Out", alpha=1.0, beta=1.0),
        lambda v: [op("cvm", {"X": v.chances, "CVM": v.m[:, :2]}, "Y", use_cvm=use) for use in [True, False]],
        lambda v: gru_unit(v, activation=2, gate_activation=1, origin_mode=False),
        lambda v: gru_unit(v, activation=3, gate_activation=0, origin_mode=True),
        legacy(lambda v: op("fusion_seqpool_concat", {"X": [v.words, v.words * 2]}, "Out", pooltype="SQRT")),
        legacy(lambda v: op("fused_embedding_seq_pool", {"W": weight(3, 4), "Ids": v.ids}, "Out", padding_idx=1)),
        legacy(
            lambda v: op(
                "fusion_seqconv_eltadd_relu",
                {"X": v.words, "Filter": weight(12, 3), "Bias": weight(1, 3)},
                "Out -ColMat",
                contextLength=2,
                contextStart=-1,
            )
        ),
        legacy(
            lambda v: op(
                "fusion_gru",
                {"X": v.words, "WeightX": weight(6, 9), "WeightH": weight(3, 9), "Bias": weight(1, 9)},
                "Hidden -XX -ReorderedH0 -BatchedInput -BatchedOut",
                is_reverse=False,
            )
        ),
        legacy(
            lambda v: op(
                "fusion_lstm",
                {"X": v.words, "WeightX": weight(6, 12), "WeightH": weight(3, 12), "Bias": weight(1, 12)},
                "Hidden Cell -XX -BatchedInput -BatchedHidden -BatchedCell -ReorderedH0 -ReorderedC0 -CheckedCell",
                use_peepholes=False,
                is_reverse=True,
            )
        ),
    ],
    "assorted": [
        *[json(lambda v, dtype=dtype: shifted(v, dtype)) for dtype in ["int64", "int32", "int8", "uint8"]],
        lambda v: [P.allclose(v.m, v.m + 1e-3, atol=room) for room in [1e-2, 1e-4]],
        lambda v: [P.equal_all(v.m, other) for other in [v.m * 1, v.chances, v.m[:4], v.m[0]]],
        lambda v: [P.diag_embed(v.m), P.diag_embed(v.m, 2, 0, 2), P.diag_embed(v.classes, -1, 1, 0)],
        lambda v: P.tensor.manipulation.fill_diagonal_tensor(v.fixed[:1].reshape([2, 6, 7]), weight(2, 4), -3, 2, 1),
        lambda v: [
            op("fill_diagonal", {"X": v.fixed[0, 0, :, :2]}, "Out", value=9.0, offset=1, wrap=w) for w in [False, True]
        ],
        lambda v: [P.tril_indices(4, 3, -1), P.triu_indices(3, 5, 1, "int32")],
        lambda v: [P.logspace(0, 2, 5, 3), P.logspace(0.5, 3, 4, 2, "int32")],
        lambda v: P.multiplex([v.m, v.chances], (v.classes % 2).cast("int32").unsqueeze(1)),
        lambda v: P.shard_index(v.sources.unsqueeze(1), 7, 3, 1),
        json(lambda v: [P.reduce_as(v.image, v.image[0, :, :1]), P.reduce_as(v.names, v.names[:1])]),
        json(lambda v: F.rrelu(v.m, training=False)),
        legacy(lambda v: op("soft_relu", {"X": v.m}, "Out", threshold=2.0)),
        legacy(lambda v: op("crop", {"X": v.m, "Y": v.m[1:, 2:]}, "Out", offsets=[1, 1])),
        legacy(lambda v: [op(name, {"X": v.m / truth(v)}, "Out:bool") for name in ["isinf", "isnan"]]),
        lambda v: P.static.nn.static_pylayer(lambda m: [m.tanh(), m * 2], [v.m]),
        lambda v: op("dequantize_abs_max", {"X": v.bits.cast("int8"), "Scale": weight(1)}, "Out", max_range=127.0),
        lambda v: op("dequantize_log", {"X": v.bits.cast("int8"), "Dict": weight(128)}, "Out"),
        legacy(lambda v: op("unique_with_counts", {"X": v.sources}, "Out:int64 Index:int32 Count:int32", dtype=2)),
        json(lambda v: [in_halves(v, dtype) for dtype in ["float16", "bfloat16"]]),
        legacy(lambda v: op("minus", {"X": v.m, "Y": v.chances}, "Out")),
        legacy(
            lambda v: op(
                "fc",
                {"Input": v.fixed, "W": weight(42, 3), "Bias": weight(3)},
                "Out",
                in_num_col_dims=2,
                activation_type="relu",
            )
        ),
        legacy(
            lambda v: op(
                "fusion_squared_mat_sub",
                {"X": v.m, "Y": weight(4, 3)},
                "Out -SquaredX -SquaredY -SquaredXY",
                scalar=0.5,
            )
        ),
        lambda v: P.incubate.softmax_mask_fuse(v.fixed, v.fixed[:, :1]),
    ],
    "fused": [
        lambda v: op(
            "fusion_repeated_fc_relu",
            {"X": v.m, "W": [weight(4, 5), weight(5, 6)], "Bias": [weight(1, 5), weight(1, 6)]},
            "-ReluOut Out",
        ),
        *fused_norms(fused.fused_rms_norm),
        *fused_norms(fused.fused_layer_norm),
        *fused_norms(partial(fused.fused_layer_norm, residual_alpha=0.5))[3:],
    ],
}

NEWEST = {
    "newest_filters": [
        *[
            lambda v, options=options, mode=mode: F.interpolate(v.image[:, :2], mode=mode, antialias=True, **options)
            for mode in ["bilinear", "bicubic"]
            for options in [{"size": [3, 11]}, {"scale_factor": 0.4}, {"size": [1, 4], "align_corners": True}]
        ],
        lambda v: F.interpolate(v.image, [2, 3], mode="bilinear", data_format="NHWC", antialias=True),
    ],
    "newest_norms": fused_norms(fused.fused_rms_norm),
    "newest_draws": [
        *[binomial(count, chance) for count, chance in [(10, 0.3), (20, 0.9), (5000, 0.4)]],
        *[gamma(shape) for shape in [0.5, 1, 7]],
    ],
}
