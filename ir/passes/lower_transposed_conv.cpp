// With stride s, the results at positions r, r + s, ... of a transposed convolution are an ordinary
// convolution with every s-th tap. All s * s such phases are computed as channels, and a
// depth_to_space interleaves them. That shuffle is then put off for as long as it can be.
#include <algorithm>

#include "ir/interpreter.h"
#include "ir/ops/movement.h"
#include "ir/ops/product.h"
#include "ir/passes/passes.h"
#include "ir/passes/rules.h"

namespace tirc {
namespace {

constexpr int64_t max_phases_of_groups = 64;  // Each is a convolution of its own.
constexpr int64_t max_filter_growth = 16;     // From the zeros between dilated taps.

// The height or the width.
struct Axis {
  Axis(const Conv2dTranspose& op, const Node& node, int axis)
      : stride(op.strides[axis]),
        taps(node.operands[1].dim(axis + 2).value()),
        spread(stride == 1 ? 1 : op.dilations[axis]),
        dilation(stride == 1 ? op.dilations[axis] : 1),
        window((taps - 1) * spread / stride + 1) {
    const Dim reach = Dim(window - 1) * dilation;
    const Dim skipped = min(floor_div(op.before[axis], stride), reach);
    offset = op.before[axis] - skipped * stride;
    before = reach - skipped;
    const Dim count = ceil_div(offset + op.size[axis], stride);
    after = max(count + skipped - node.operands[0].dim(axis + 1), 0);
  }

  int64_t phase_of(int64_t tap) const { return tap * spread % stride; }
  int64_t place_of(int64_t tap) const { return window - 1 - tap * spread / stride; }

  int64_t stride;
  int64_t taps;
  int64_t spread;    // The part of the dilation that becomes zeros in the filter.
  int64_t dilation;  // The part that stays.
  int64_t window;
  Dim before;
  Dim after;
  Dim offset;  // Of the first wanted element, in the interleaved result.
};

// From [in, out / groups, height, width] to [phases * out, in / groups, y.window, x.window].
Tensor phase_filters(const Tensor& filter, int64_t groups, const Axis& y, const Axis& x) {
  const int64_t inputs = filter.shape()[0] / groups;
  const int64_t outputs = filter.shape()[1];
  Tensor result(DType::f32, {y.stride * x.stride * groups * outputs, inputs, y.window, x.window});
  std::fill_n(result.data<float>(), result.element_count(), 0.0F);
  const float* weight = filter.data<float>();
  for (int64_t in = 0; in < groups * inputs; ++in) {
    for (int64_t out = 0; out < outputs; ++out) {
      for (int64_t i = 0; i < y.taps; ++i) {
        for (int64_t j = 0; j < x.taps; ++j) {
          const int64_t phase = y.phase_of(i) * x.stride + x.phase_of(j);
          const int64_t channel = (phase * groups + in / inputs) * outputs + out;
          const int64_t row = (channel * inputs + in % inputs) * y.window + y.place_of(i);
          result.data<float>()[row * x.window + x.place_of(j)] = *weight++;
        }
      }
    }
  }
  return result;
}

// A grouped convolution orders its channels by group first, so there each phase stands alone.
Value convolve_phases(RuleEngine& engine, const Conv2d& conv, Value image, const Tensor& filters,
                      int64_t phases) {
  if (conv.groups == 1 || phases == 1) return engine.emit(conv, {image, engine.constant(filters)});
  const int64_t channels = filters.shape()[0] / phases;
  Values pieces;
  for (int64_t first = 0; first < filters.shape()[0]; first += channels) {
    const Tensor filter = evaluate(Slice{{0}, {first}, {first + channels}, {1}}, {filters})[0];
    pieces.push_back(engine.emit(conv, {image, engine.constant(filter)}));
  }
  return engine.emit(Concatenate{3}, pieces);
}

template <int64_t max_growth>
Value split_into_phases(RuleEngine& engine, const Node& node) {
  const auto* op = node.as<Conv2dTranspose>();
  const Tensor* filter = op ? node.operands[1].constant() : nullptr;
  if (!filter || filter->dtype() != DType::f32 || filter->element_count() == 0) return {};
  if (!provably_less_equal(0, op->before[0]) || !provably_less_equal(0, op->before[1])) return {};
  const Axis y(*op, node, 0);
  const Axis x(*op, node, 1);
  const double growth = 1.0 * y.stride * y.window / y.taps * x.stride * x.window / x.taps;
  if (growth > max_growth) return {};
  const int64_t phases = y.stride * x.stride;
  if (op->groups > 1 && phases > max_phases_of_groups) return {};

  const Conv2d conv{
      {1, 1}, {y.dilation, x.dilation}, {y.before, x.before}, {y.after, x.after}, op->groups};
  Value result = convolve_phases(engine, conv, node.operands[0],
                                 phase_filters(*filter, op->groups, y, x), phases);
  if (phases > 1) result = engine.emit(DepthToSpace{y.stride, x.stride}, {result});
  const Dims& shape = node.result().shape();
  if (result.shape() != shape || y.offset != 0 || x.offset != 0) {
    const Dims ends{y.offset + shape[1], x.offset + shape[2]};
    result = engine.emit(Slice{{1, 2}, {y.offset, x.offset}, ends, {1, 1}}, {result});
  }
  // The slice's clamps may hide that its size is the one asked for.
  return result.shape() == shape ? result : engine.emit(Reshape{shape}, {result});
}

Value elementwise_before_shuffle(RuleEngine& engine, const Node& node) {
  const Node* shuffle = main_producer<DepthToSpace>(node);
  if (!shuffle) return {};
  const Tile tile{{shuffle->as<DepthToSpace>()->rows * shuffle->as<DepthToSpace>()->columns}};
  return hoist_over(engine, node, *shuffle,
                    [&](const Tensor& row) { return evaluate(tile, {row})[0]; });
}

Value elementwise_before_crop(RuleEngine& engine, const Node& node) {
  const Node* crop = main_producer<Slice>(node);
  if (!crop || crop->as<Slice>()->axes != Ints{1, 2} ||
      !crop->operands[0].made_by<DepthToSpace>() ||
      !is_float(node.result().dtype())) {  // On integers, a cropped element might fault.
    return {};
  }
  return hoist_over(engine, node, *crop, [](const Tensor& row) { return row; });
}

// It treats all pixels alike, so it can take each block's pixels as more of the same row.
Value pointwise_conv_before_shuffle(RuleEngine& engine, const Node& node) {
  if (!is_pointwise_conv(node)) return {};
  const Value image = node.operands[0];
  const auto* shuffle = image.made_by<DepthToSpace>();
  if (!shuffle || engine.is_shared(image)) return {};
  const Value packed = image.node()->operands[0];
  const int64_t block = shuffle->rows * shuffle->columns;
  const Dims rows{packed.dim(0), packed.dim(1), packed.dim(2) * block, image.dim(3)};
  const Dims blocks{packed.dim(0), packed.dim(1), packed.dim(2), node.result().dim(3) * block};
  const Value result =
      engine.emit(node.op, {engine.emit(Reshape{rows}, {packed}), node.operands[1]});
  return engine.emit(*shuffle, {engine.emit(Reshape{blocks}, {result})});
}

template <int64_t max_growth>
constexpr RuleEngine::Rule rules[]{
    split_into_phases<max_growth>,
    elementwise_before_shuffle,
    elementwise_before_crop,
    pointwise_conv_before_shuffle,
    merge_reshapes,
    join_epilogue_across_reshape,
};

}  // namespace

Function lower_transposed_conv(const Function& function) {
  return RuleEngine::run(function, rules<max_filter_growth>);
}

// A filter that does not grow has no added zeros, which would make NaN of an infinite pixel.
Function lower_transposed_conv_exactly(const Function& function) {
  return RuleEngine::run(function, rules<1>);
}

}  // namespace tirc
