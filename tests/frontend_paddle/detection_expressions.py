"""More groups, as in expressions.py: detectors, volumes, quantised models and ragged rows."""

import numpy as np
import paddle as P
import paddle.nn.functional as F
from expressions import json, legacy, weight
from paddle.vision import ops as V


def inputs(turn):
    """An input NAME.lod holds the offsets of the input NAME."""
    random = np.random.default_rng(turn)
    n, h, w = [(2, 4, 5), (3, 5, 3)][turn]
    counts, repeats = [([4, 5], [2, 1]), ([5, 0, 7], [0, 2, 3])][turn]
    rows, offsets = sum(counts), np.cumsum([0, *counts])
    lengths = [[1, 4], [3, 1, 2]][turn]

    def real(*shape):
        return random.normal(size=shape).astype("float32")

    def unit(*shape):
        return random.random(shape, "float32")

    def boxes(*shape, reach=8):
        low = unit(*shape, 2) * reach
        return np.concatenate([low, low + (unit(*shape, 2) + 0.3) * reach], -1)

    return {
        "map": ([-1, 4, -1, -1], real(n, 4, h, w)),
        "wide": ([-1, 16, -1, -1], real(n, 16, h, w)),
        "volume": ([-1, 4, -1, -1, 4], real(n - 1, 4, w + 1, h, 4)),
        "grid": ([-1, -1, 3, 3], real(n, 2, 3, 3) * 1.5),
        "halves": ([17], np.arange(-8, 9, dtype="float32") / 2),
        "info": ([-1, 3], np.array([[30, 40, 1.5], [2, 2, 1], [25, 20, 0.7]][:n], "float32")),
        "boxes": ([-1, -1, 4], boxes(n, 12 + turn)),
        "scores": ([-1, 3, -1], unit(n, 3, 12 + turn) * np.array([1, 0.2, 1], "float32")[:n, None, None]),
        "regions": ([-1, 4], boxes(rows) * unit(rows, 1) * 4 - 3),
        "counts": ([-1], np.array(counts, "int32")),
        "rows": ([-1, 3, 4], boxes(rows, 3)),
        "rows.lod": (None, offsets),
        "marks": ([-1, 3], unit(rows, 3)),
        "marks.lod": (None, offsets),
        "repeats": ([-1, 1], real(sum(repeats), 1)),
        "repeats.lod": (None, np.cumsum([0, *repeats])),
        "words": ([-1, 12], real(sum(lengths), 12)),
        "words.lod": (None, np.cumsum([0, *lengths])),
        "lengths": ([-1], np.array([[5, 2], [1, 0, 4]][turn])),
    }


def op(names, operands, results, **attributes):
    """An op that has no function in Paddle's API.

    `names` is its legacy name, then its JSON one if that differs, and the arguments are in the
    JSON op's order. A result is a slot, with ":dtype" unless it is float32, or a "-" before it if
    it is not wanted.
    """
    slots = results.split()
    if P.framework.in_pir_mode():
        made = getattr(P._C_ops, names.split()[-1])(*operands.values(), *attributes.values())
        made = P.utils.flatten(made)
    else:
        block = P.static.default_main_program().current_block()
        made = [block.create_var(dtype=slot.partition(":")[2] or "float32") for slot in slots]
        outputs = {slot.strip("-").split(":")[0]: each for slot, each in zip(slots, made, strict=True)}
        given = {slot: each for slot, each in operands.items() if each is not None}
        block.append_op(type=names.split()[0], inputs=given, outputs=outputs, attrs=attributes)
    return [each for slot, each in zip(slots, made, strict=False) if not slot.startswith("-")]


def constant(*values):
    return P.assign(np.array(values, "float32"))


def nms(boxes, scores, counts=None, name="multiclass_nms3", **changes):
    attributes = {
        "score_threshold": 0.25,
        "nms_top_k": -1,
        "keep_top_k": -1,
        "nms_threshold": 0.3,
        "normalized": True,
        "nms_eta": 1.0,
        "background_label": -1,
    }
    results = ["Out", "Index:int32", "NmsRoisNum:int32"][: int(name.removeprefix("multiclass_nms") or 1)]
    return op(name, {"BBoxes": boxes, "Scores": scores, "RoisNum": counts}, " ".join(results), **attributes | changes)


def anchors(v):
    attributes = {"anchor_sizes": [6.0, 14.0], "aspect_ratios": [0.5, 3.0], "variances": [1.0, 0.9, 0.5, 0.4]}
    return op("anchor_generator", {"Input": v.map}, "Anchors Variances", **attributes, stride=[8.0, 6.0], offset=0.25)


def proposals(v, **options):
    return V.generate_proposals(v.map, v.wide, v.info[:, :2], *anchors(v), return_rois_num=True, **options)


def first_proposals(v, scores):
    operands = dict(zip(["Anchors", "Variances"], anchors(v), strict=True))
    operands |= {"Scores": scores, "BboxDeltas": v.wide, "ImInfo": v.info}
    attributes = {"pre_nms_topN": 20, "post_nms_topN": 6, "nms_thresh": 0.6, "min_size": 5.0, "eta": 1.0}
    return op("generate_proposals", operands, "RpnRois RpnRoiProbs", **attributes)


def collected(v):
    """The stand-ins of an image without proposals tie."""
    regions, scores = zip(first_proposals(v, v.map), first_proposals(v, -v.map), strict=True)
    operands = {"MultiLevelRois": list(regions), "MultiLevelScores": list(scores)}
    return op("collect_fpn_proposals", operands, "FpnRois RoisNum:int32", post_nms_topN=100)


def deformed(v, groups, shifts, masked):
    small = v.wide[:, :, ::2, :]
    mask = small[:, 8 : 8 + 2 * shifts] if masked else None
    filters = weight(6, 4 // groups, 2, 1)
    return V.deform_conv2d(
        v.map, small[:, : 4 * shifts] * 2, filters, None, [2, 1], [1, 0], [2, 1], shifts, groups, mask
    )


def sampled_at_halves(v):
    grid = P.stack([v.halves / 2, v.halves * 0], -1).reshape([1, 1, 17, 2])
    return F.grid_sample(v.map[:1, :, :1, :3], grid, "nearest")


def linear(name, x, scale, axis, round_type=0, bits=4):
    operands = {"X": x, "Scale": scale, "ZeroPoint": scale * 0}
    attributes = {"quant_axis": axis, "bit_length": bits}
    if P.framework.in_pir_mode():
        operands |= {"InAccum": constant(1), "InState": constant(1)}
        attributes |= {"qmin": -(2 ** (bits - 1)), "qmax": 2 ** (bits - 1) - 1}
    return op(name, operands, "Y", **attributes, round_type=round_type, is_test=True, only_observer=False)


def averaged(name, x):
    operands = {"X": x, "InScale": constant(3), "InAccum": None, "InState": None}
    return op(name, operands, "Out -OutScale", moving_rate=0.9, bit_length=3, is_test=True, round_type=1)


def measured(name, x, **attributes):
    return op(name, {"X": x}, "Out OutScale", bit_length=4, round_type=1, **attributes)


def with_stored_scales(v):
    scales = P.create_parameter([4], "float32", default_initializer=P.nn.initializer.Assign([1, 2, 3, 0.5]))
    result = scales.block.create_var(dtype="float32")
    outputs, attributes = {"Out": result, "OutScale": scales}, {"quant_axis": 1, "bit_length": 4, "is_test": True}
    scales.block.append_op(
        type="fake_channel_wise_quantize_abs_max", inputs={"X": v.map}, outputs=outputs, attrs=attributes
    )
    return result


def by_channel(x, scales, bits):
    operands = {"X": x, "Scales": scales}
    return op("fake_channel_wise_dequantize_max_abs", operands, "Out", quant_bits=bits, quant_axis=1, x_num_col_dims=1)


def pooled(x, kind):
    return op("sequence_pool", {"X": x}, "Out -MaxIndex:int32", pooltype=kind, pad_value=7.0, is_test=True)


def lstm(v, states=(None, None), **attributes):
    operands = {"Input": v.words, "Weight": weight(3, 12), "Bias": weight(1, 21 if attributes["use_peepholes"] else 12)}
    operands |= {"H0": states[0], "C0": states[1]}
    return op("lstm", operands, "Hidden Cell -BatchGate -BatchCellPreAct", is_test=True, **attributes)


def gru(v, state=None, bias=None, **attributes):
    operands = {"Input": v.words, "Weight": weight(4, 12), "Bias": bias, "H0": state}
    return op("gru", operands, "Hidden -BatchGate -BatchResetHiddenPrev -BatchHidden", is_test=True, **attributes)


def crf(x, **operands):
    return op("crf_decoding", {"Emission": x, "Transition": weight(14, 12), **operands}, "ViterbiPath:int64")


def potentials(v):
    return v.boxes.reshape([0, -1])[:, :48].reshape([0, 12, 4])


GROUPS = {
    "detection": [
        lambda v: nms(v.boxes, v.scores),
        lambda v: nms(v.boxes, v.scores, nms_top_k=5, keep_top_k=6, background_label=1, normalized=False),
        lambda v: nms(v.boxes, v.scores, nms_threshold=0.7, nms_eta=0.8),
        lambda v: nms(v.boxes, v.scores, score_threshold=1.0),
        lambda v: nms(v.boxes, v.scores, keep_top_k=0),
        lambda v: nms(v.boxes[0, :1].expand([1, 9, 4]) * 0, v.scores[:1, :, :9]),
        json(lambda v: nms(v.regions.unsqueeze(1) + weight(3, 4), v.regions[:, :3], v.counts, keep_top_k=5)),
        legacy(lambda v: nms(v.rows, v.marks, v.counts, keep_top_k=5)),
        legacy(lambda v: nms(v.rows, v.marks, name="multiclass_nms2", nms_top_k=3)),
        legacy(lambda v: nms(v.boxes, v.scores, name="multiclass_nms", score_threshold=1.0)),
        legacy(lambda v: pooled(nms(v.boxes, v.scores, name="multiclass_nms")[0], "SUM")),
        lambda v: V.matrix_nms(v.boxes, v.scores, 0.25, 0.2, 8, 10, return_index=True),
        lambda v: V.matrix_nms(v.boxes, v.scores, 0.25, 0.1, -1, -1, True, 1.5, -1, False, True),
        lambda v: V.nms(P.concat([v.boxes[0], v.boxes[0, :3] * 0, v.boxes[0, :2].flip(1)]), 0.3),
        anchors,
        lambda v: V.prior_box(v.map, v.wide, [1.0, 2.0], [3.0, 4.0], [1.0, 2.0, 0.5], flip=True),
        lambda v: V.prior_box(v.map, v.wide, [2.0], [3.0], [2.0], clip=True, min_max_aspect_ratios_order=True),
        lambda v: V.prior_box(v.map, v.wide, [2.0], aspect_ratios=[3.0], steps=[1.5, 0.5], offset=0.25),
        lambda v: V.box_coder(v.boxes[0, :3], [0.1, 0.2, 0.3, 0.4], v.boxes[1], box_normalized=False),
        lambda v: V.box_coder(v.boxes[0], v.boxes[1] / 9, v.boxes / 9, "decode_center_size"),
        lambda v: V.box_coder(v.boxes[:, 0], [0.1] * 4, v.boxes, "decode_center_size", False, 1),
        legacy(lambda v: op("box_clip", {"Input": v.words.reshape([-1, 3, 4]) * 20, "ImInfo": v.info}, "Output")),
        lambda v: V.yolo_box(v.wide, v.info[:, :2].cast("int32"), [5, 7, 9, 4], 3, 0.4, 8, False, scale_x_y=1.2),
        lambda v: V.yolo_box(
            v.wide, v.info[:, :2].cast("int32"), [5, 7, 9, 4], 2, 0.4, 8, iou_aware=True, iou_aware_factor=0.3
        ),
        lambda v: proposals(v, pre_nms_top_n=30, post_nms_top_n=7, min_size=4.0),
        lambda v: proposals(v, pre_nms_top_n=0, post_nms_top_n=0, nms_thresh=0.8, eta=0.7, pixel_offset=True),
        legacy(collected),
        lambda v: V.distribute_fpn_proposals(v.regions, 1, 5, 3, 14, True, v.counts[v.counts > 0]),
        lambda v: V.roi_align(v.map, v.regions, v.counts, (2, 3), 0.2),
        lambda v: V.roi_align(v.map, v.regions, v.counts, 2, 0.1, 3, False),
        lambda v: V.roi_align(v.map, v.regions * 0, v.counts, 1),
    ],
    "sampling": [
        *[
            lambda v, options=(mode, padding, aligned): F.grid_sample(v.map, v.grid[..., :2], *options)
            for mode in ["bilinear", "nearest"]
            for padding in ["zeros", "border", "reflection"]
            for aligned in [False, True]
        ],
        sampled_at_halves,
        lambda v: F.grid_sample(v.wide, v.grid[..., 1:]),
        lambda v: F.grid_sample(v.map[:, :, :1], v.grid[..., :2], padding_mode="reflection"),
        lambda v: F.grid_sample(v.volume[:1], v.grid.unsqueeze(0) * 0.5, align_corners=False),
        lambda v: deformed(v, 2, 2, True),
        lambda v: deformed(v, 1, 2, False),
        lambda v: F.conv3d(v.volume, weight(6, 2, 2, 3, 1), None, [2, 1, 2], [1, 2, 0, 1, 1, 0], [2, 1, 1], 2),
        lambda v: F.conv3d(v.volume, weight(2, 4, 3, 2, 2), None, 2, "SAME"),
        lambda v: F.conv3d(v.volume, weight(3, 4, 2, 2, 2), data_format="NDHWC"),
        lambda v: F.conv3d_transpose(v.volume, weight(4, 1, 3, 2, 1), None, [2, 1, 2], [1, 0, 0], [1, 0, 1], 2),
        lambda v: F.conv3d_transpose(v.volume, weight(4, 2, 2, 1, 2), dilation=[3, 1, 1], data_format="NDHWC"),
        lambda v: F.max_pool3d(v.volume, [3, 2, 2], 2, [1, 0, 1], ceil_mode=True),
        lambda v: F.avg_pool3d(v.volume, 3, 2, 1, ceil_mode=True, exclusive=False),
        lambda v: F.avg_pool3d(v.volume, 3, 2, "SAME", data_format="NDHWC"),
        lambda v: F.adaptive_avg_pool3d(v.volume, [3, 2, 3]),
    ],
    "quantization": [
        lambda v: linear("quantize_linear", v.halves * 3, constant(7), -1),
        lambda v: linear("quantize_linear", v.halves * 3, constant(7), -1, round_type=1),
        lambda v: linear("quantize_linear", v.map[0], constant(1, 2, 0, 0.5), 0),
        legacy(lambda v: linear("dequantize_linear", v.halves, constant(3), -1)),
        legacy(lambda v: linear("dequantize_linear", (v.map * 3).cast("int8"), constant(1, 2, 0, 0.5), 1)),
        lambda v: averaged("fake_quantize_moving_average_abs_max", v.halves),
        lambda v: averaged("fake_quantize_dequantize_moving_average_abs_max", v.halves),
        lambda v: measured("fake_quantize_abs_max", v.map),
        lambda v: measured("fake_quantize_dequantize_abs_max", v.map),
        legacy(with_stored_scales),
        lambda v: measured("fake_channel_wise_quantize_dequantize_abs_max", weight(3, 4, 2), quant_axis=0),
        lambda v: op("fake_dequantize_max_abs", {"X": v.halves, "Scale": constant(3)}, "Out", max_range=49.0),
        lambda v: by_channel(v.map, [weight(4)], [8]),
        lambda v: by_channel(v.map, [weight(4), constant(3)], [8, 4]),
    ],
    "ragged": [
        *[
            legacy(lambda v, kind=kind: pooled(P.tanh(v.marks), kind))
            for kind in ["AVERAGE", "SUM", "SQRT", "MAX", "FIRST", "LAST"]
        ],
        legacy(lambda v: op("sequence_expand", {"X": v.info, "Y": v.marks}, "Out")),
        legacy(lambda v: op("sequence_expand", {"X": v.words, "Y": v.repeats}, "Out", ref_level=0)),
        legacy(lambda v: pooled(op("sequence_expand", {"X": v.words, "Y": v.repeats}, "Out")[0], "MAX")),
        legacy(lambda v: pooled(op("lod_reset", {"X": v.regions, "Y": v.marks}, "Out")[0], "SUM")),
        legacy(lambda v: pooled(op("lod_reset", {"X": v.halves}, "Out", target_lod=[0, 4, 17])[0], "SUM")),
        legacy(lambda v: lstm(v, use_peepholes=True, candidate_activation="relu", cell_activation="identity")),
        legacy(lambda v: lstm(v, (v.info / 30, v.info / -20), use_peepholes=False, is_reverse=True)),
        legacy(lambda v: gru(v, bias=weight(1, 12), is_reverse=True)),
        legacy(lambda v: gru(v, v.map[:, :, 0, 0], origin_mode=True, activation="relu")),
        legacy(lambda v: crf(v.words)),
        legacy(lambda v: crf(v.words, Label=crf(v.words * 3)[0])),
        legacy(lambda v: crf(potentials(v).transpose([0, 2, 1]), Length=v.lengths.clip(0, 4).unsqueeze(1))),
        lambda v: P.text.viterbi_decode(potentials(v) / 4, weight(4, 4), v.lengths),
        lambda v: P.text.viterbi_decode(potentials(v) / 4, weight(4, 4), v.lengths, False),
    ],
}
