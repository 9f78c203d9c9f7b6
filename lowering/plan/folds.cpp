// The elements of reductions, and of the products that no register-tiled kernel takes.
#include <cmath>
#include <limits>

#include "ir/ops/pool.h"
#include "ir/ops/product.h"
#include "ir/ops/reduction.h"
#include "lowering/plan/draft.h"

namespace tirc::lowering {
namespace {

Expr count_as(DType dtype, Dim count) { return expr::cast(dtype, expr::index(count)); }

Expr extreme(DType dtype, bool highest) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (is_float(dtype)) return expr::number(dtype, highest ? infinity : -infinity);
  if (dtype == DType::boolean) return expr::number(dtype, highest ? 1 : 0);
  if (dtype == DType::u8) return expr::number(dtype, highest ? 255 : 0);
  const int64_t top = std::numeric_limits<int64_t>::max() >> (64 - 8 * tirc::size_bytes(dtype));
  const int64_t value = highest ? top : -top - 1;
  return expr::literal(Tensor::of_ints(dtype, {}, {&value, 1}));
}

Expr identity_of(Combine combine, DType dtype) {
  switch (combine) {
    case Combine::sum:
      return expr::number(dtype, 0);
    case Combine::product:
      return expr::number(dtype, 1);
    case Combine::max_of_numbers:
      return expr::number(dtype, dtype == DType::f32 ? std::numeric_limits<float>::lowest()
                                                     : std::numeric_limits<double>::lowest());
    default:
      return extreme(dtype, combine == Combine::min);
  }
}

Expr fold(Combine combine, const std::vector<Loop>& loops, Expr body) {
  for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) {
    body = expr::fold(combine, identity_of(combine, body->dtype), loop->symbol, loop->begin,
                      loop->end, body);
  }
  return body;
}

Combine combine_of(Reduce::Kind kind) {
  if (kind == Reduce::max) return Combine::max;
  if (kind == Reduce::min) return Combine::min;
  return kind == Reduce::product ? Combine::product : Combine::sum;
}

Expr element(Draft& draft, const Reduce& op, Value x, Dims index) {
  std::vector<Loop> loops;
  Dim count = 1;
  for (const int64_t axis : op.axes) {
    if (x.dim(axis) == 1) continue;
    index[axis] = loops.emplace_back(draft.new_loop(x.dim(axis))).symbol;
    count = count * x.dim(axis);
  }
  const Expr term = draft.element(x, index);
  if (op.kind != Reduce::mean) return fold(combine_of(op.kind), loops, term);
  if (is_float(x.dtype())) return fold(Combine::sum, loops, term) / count_as(x.dtype(), count);
  // Neither the sum nor the count need fit the dtype.
  const Expr total = fold(Combine::sum, loops, expr::cast(DType::i64, term));
  return expr::cast(x.dtype(), total / expr::index(max(count, 1)));
}

// Folds `term` of each element in the line through `index`.
Expr fold_line(Draft& draft, Combine combine, Value x, Dims index, int64_t axis,
               const std::function<Expr(const Expr&, Dim)>& term) {
  const Loop loop = draft.new_loop(x.dim(axis));
  index[axis] = loop.symbol;
  return fold(combine, {loop}, term(draft.element(x, index), loop.symbol));
}

Expr itself(const Expr& x, Dim /*position*/) { return x; }

Expr element(Draft& draft, const Softmax& op, Value x, const Dims& index) {
  const DType dtype = x.dtype();
  const Expr top = fold_line(draft, Combine::max_of_numbers, x, index, op.axis, itself);
  // The exponentials wait in the scratch, which the sum, evaluated first, fills.
  const Place line = draft.scratch().add("exponentials", dtype, x.dim(op.axis));
  const Expr sum = fold_line(draft, Combine::sum, x, index, op.axis, [&](const Expr& e, Dim i) {
    const Expr shifted = expr::binary(Binary::maximum, expr::number(dtype, -64), e - top);
    return expr::keep(expr::decay(shifted), line + i);
  });
  // Only a line of nothing but -inf sums to less than 1.
  const Dim needs_a_number = dtype == DType::f32 ? min(floor_mod(x.dim(op.axis), 8), 1) : 1;
  const Expr least_sum = count_as(dtype, needs_a_number) * expr::number(dtype, 0.5);
  const Expr scale = expr::select(expr::binary(Binary::less, sum, least_sum),
                                  expr::number(dtype, NAN), expr::number(dtype, 1) / sum);
  return scale * expr::load(line + index[op.axis]);
}

Expr element(Draft& draft, const LayerNorm& op, Value x, const Dims& index) {
  const DType dtype = x.dtype();
  const int64_t axis = x.rank() - 1;
  const Expr count = count_as(dtype, x.dim(axis));
  const Expr mean = fold_line(draft, Combine::sum, x, index, axis, itself) / count;
  const Expr squares = fold_line(draft, Combine::sum, x, index, axis, [&](const Expr& e, Dim) {
    const Expr deviation = e - mean;
    return deviation * deviation;
  });
  const Expr spread = expr::unary(Unary::sqrt, squares / count + expr::number(dtype, op.epsilon));
  return (draft.element(x, index) - mean) * (expr::number(dtype, 1) / spread);
}

// One axis of a pooling window, clipped to the image, and its share of an average's divisor.
struct Span {
  Dim begin;
  Dim end;
  Dim count;
};

Expr pooled(Draft& draft, PoolKind kind, const Node& node, const Dims& index,
            const std::function<Span(int64_t)>& span_of) {
  const Value x = node.operands[0];
  const Span rows = span_of(0);
  const Span columns = span_of(1);
  const Dim y = draft.new_index(x.dim(1));
  const Dim column = draft.new_index(x.dim(2));
  const Expr total = fold(kind == PoolKind::max ? Combine::max_of_numbers : Combine::sum,
                          {{y, rows.begin, rows.end}, {column, columns.begin, columns.end}},
                          draft.element(x, {index[0], y, column, index[3]}));
  if (kind == PoolKind::max) return total;
  const Expr count = count_as(x.dtype(), rows.count * columns.count);
  // 49 * (1 / 49) is less than 1.
  return draft.is_exact(node.result()) ? total / count
                                       : total * (expr::number(x.dtype(), 1) / count);
}

Expr element(Draft& draft, const Pool2d& op, const Node& node, const Dims& index) {
  const Value x = node.operands[0];
  return pooled(draft, op.kind, node, index, [&](int64_t i) -> Span {
    const Dim size = x.dim(i + 1);
    const Dim start = index[i + 1] * op.strides[i] - op.before[i];
    const Dim begin = max(start, 0);
    const Dim end = min(start + op.window[i], size);
    const Dim padded_end = min(start + op.window[i], size + op.before[i]);
    return {begin, end, max(op.count_padding ? padded_end - start : end - begin, 0)};
  });
}

Expr element(Draft& draft, const AdaptivePool2d& op, const Node& node, const Dims& index) {
  const Value x = node.operands[0];
  return pooled(draft, op.kind, node, index, [&](int64_t i) -> Span {
    const Dim begin = floor_div(index[i + 1] * x.dim(i + 1), op.size[i]);
    const Dim end = ceil_div((index[i + 1] + 1) * x.dim(i + 1), op.size[i]);
    return {begin, end, end - begin};
  });
}

Expr matmul_element(Draft& draft, const Node& node, const Dims& index) {
  const Loop k = draft.new_loop(node.operands[0].dim(-1));
  const auto factor = [&](Value operand, size_t depth_axis) {
    Dims position = index;
    Dims shape = node.result().shape();
    position[depth_axis] = k.symbol;
    shape[depth_axis] = operand.shape()[depth_axis + operand.rank() - shape.size()];
    return draft.broadcast_element(operand, position, shape);
  };
  return fold(
      Combine::sum, {k},
      factor(node.operands[0], index.size() - 1) * factor(node.operands[1], index.size() - 2));
}

// Sums over the window and a group's channels. `source` maps an axis and a tap to the image's
// position, adding what must not be negative for the tap to count.
Expr convolved(Draft& draft, const Node& node, const Dims& index, int64_t groups, bool transposed,
               const std::function<Dim(int64_t axis, Dim tap, Dims& valid)>& source) {
  const Value x = node.operands[0];
  const Value filter = node.operands[1];
  const Dim ins = transposed ? floor_div(filter.dim(0), groups) : filter.dim(1);
  const Dim outs = transposed ? filter.dim(1) : floor_div(filter.dim(0), groups);
  const Dim group = groups == 1 ? 0 : floor_div(index[3], outs);
  const Loop ky = draft.new_loop(filter.dim(2));
  const Loop kx = draft.new_loop(filter.dim(3));
  const Loop c = draft.new_loop(ins);
  Dims valid;
  Dims pixel{index[0], source(0, ky.symbol, valid), source(1, kx.symbol, valid),
             group * ins + c.symbol};
  for (const int64_t axis : {1, 2})
    valid.insert(valid.end(), {pixel[axis], x.dim(axis) - 1 - pixel[axis]});
  const Dims tap = transposed ? Dims{pixel[3], index[3] - group * outs, ky.symbol, kx.symbol}
                              : Dims{index[3], c.symbol, ky.symbol, kx.symbol};
  const Expr channels =
      fold(Combine::sum, {c}, draft.element(x, pixel) * draft.element(filter, tap));
  return fold(Combine::sum, {ky, kx}, expr::guarded(valid, channels));
}

}  // namespace

Expr folded_element(Draft& draft, const Node& node, const Dims& index) {
  const Value x = node.operands.at(0);
  if (const auto* op = node.op.as<Reduce>()) return element(draft, *op, x, index);
  if (const auto* op = node.op.as<Softmax>()) return element(draft, *op, x, index);
  if (const auto* op = node.op.as<LayerNorm>()) return element(draft, *op, x, index);
  if (const auto* op = node.op.as<Pool2d>()) return element(draft, *op, node, index);
  if (const auto* op = node.op.as<AdaptivePool2d>()) return element(draft, *op, node, index);
  if (node.op.as<Matmul>() != nullptr) return matmul_element(draft, node, index);
  if (const auto* op = node.op.as<Conv2d>()) {
    return convolved(draft, node, index, op->groups, false, [&](int64_t i, Dim tap, Dims&) {
      return index[i + 1] * op->strides[i] + tap * op->dilations[i] - op->before[i];
    });
  }
  if (const auto* op = node.op.as<Conv2dTranspose>()) {
    return convolved(draft, node, index, op->groups, true, [&](int64_t i, Dim tap, Dims& valid) {
      const Dim spread = index[i + 1] + op->before[i] - tap * op->dilations[i];
      valid.push_back(-floor_mod(spread, op->strides[i]));
      return floor_div(spread, op->strides[i]);
    });
  }
  throw std::logic_error("no lowering for " + std::string(node.op.name()));
}

}  // namespace tirc::lowering
