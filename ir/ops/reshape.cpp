#include <algorithm>

#include "ir/ops/axes.h"
#include "ir/ops/checks.h"
#include "ir/ops/loops.h"
#include "ir/ops/movement.h"

namespace tirc {
namespace {

bool may_be_minus_one(Dim entry) {
  return entry == -1 || (is_data_dependent(entry) && !provably_less_equal(0, entry));
}

Dims with_zeros_copied(Dims shape, const TensorType& x) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    Dim& entry = shape[axis];
    if (axis >= x.shape.size()) {
      if (entry != 0) continue;
      throw invalid("the 0 at position {} of the shape has no axis of {} to copy", axis,
                    to_string(x));
    }
    if (entry != x.shape[axis] && (entry == 0 || is_data_dependent(entry))) {
      entry = if_equal(entry, 0, x.shape[axis], entry);
    }
  }
  return shape;
}

// The product of `sizes` over that of `divisors`, with the sizes in both cancelled first.
Dim left_over(Dims sizes, const Dims& divisors) {
  Dim divisor = 1;
  for (const Dim size : divisors) {
    const auto match = std::ranges::find(sizes, size);
    if (match != sizes.end()) {
      sizes.erase(match);
    } else {
      divisor = divisor * size;
    }
  }
  return floor_div(product(sizes), divisor);
}

std::string placeholders(size_t count) {
  std::string text = "[";
  for (size_t i = 0; i < count; ++i) text += i == 0 ? "{}" : ",{}";
  return text + "]";
}

}  // namespace

Types Reshape::infer(Inference& in) const {
  in.expect_operands(1);
  const TensorType& x = in[0];
  const Dims entries = copy_zeros ? with_zeros_copied(shape, x) : shape;
  const bool has_minus_one = std::ranges::count(entries, Dim(-1)) > 0;

  Dims given;
  Dims open_tests;  // Negative where the entry is the one left open.
  Dim open_count = 0;
  for (const Dim entry : entries) {
    const bool may_be_open = has_minus_one ? entry == -1 : may_be_minus_one(entry);
    if (std::ranges::count(x.shape, entry) > 0) {
      open_tests.emplace_back(0);
    } else {
      require_at_least(in, entry, may_be_open ? -1 : 0, "a size");
      open_tests.push_back(may_be_open ? entry : 0);
    }
    given.push_back(if_negative(open_tests.back(), 1, entry));
    open_count = open_count + if_negative(open_tests.back(), 1, 0);
  }
  in.require(1 - open_count, "only one size may be -1, but {} are", {open_count});

  Dims result = entries;
  if (open_count != 0) {
    const Dim rest = left_over(x.shape, given);
    for (size_t i = 0; i < result.size(); ++i) {
      result[i] = if_negative(open_tests[i], rest, entries[i]);
    }
  }
  if (const Dim lost = x.element_count() - product(result); lost != 0) {
    Dims values = x.shape;
    values.insert(values.end(), entries.begin(), entries.end());
    in.require(min(lost, -lost),
               "cannot reshape " + placeholders(x.shape.size()) + " to " +
                   placeholders(entries.size()) + ": the numbers of elements differ",
               values);
  }
  return {{x.dtype, result}};
}

void Reshape::evaluate(const Tensors& in, Tensors& out) const {
  out[0] = in[0].reshaped(out[0].shape());
}

Types BroadcastTo::infer(Inference& in) const {
  in.expect_operands(1);
  const TensorType& x = in[0];
  const int64_t added = std::ssize(shape) - x.rank();
  if (added < 0) {
    throw invalid("cannot broadcast {} to the lower rank of {}", to_string(x), to_string(shape));
  }
  Dims result = shape;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    Dim& target = result[axis];
    const Dim size = axis < added ? 1 : x.shape[axis - added];
    if (target == size) continue;
    const bool may_keep = axis >= added && may_be_minus_one(target);
    require_at_least(in, target, may_keep ? -1 : 0, "a size");
    if (may_keep) target = if_negative(target, size, target);
    in.require(if_equal(size, 1, 0, if_equal(size, target, 0, -1)),
               "cannot broadcast size {} to {} on axis {}: it must be that size, or 1",
               {size, target, axis});
    if (size.is_constant() && size != 1) target = size;
  }
  return {{x.dtype, result}};
}

void BroadcastTo::evaluate(const Tensors& in, Tensors& out) const {
  if (in[0].element_count() == out[0].element_count()) {
    out[0] = in[0].reshaped(out[0].shape());
  } else {
    copy_elements(out[0].shape(), {in[0], broadcast_strides(in[0].shape(), out[0].rank())}, out[0]);
  }
}

AxisUse axes_of(const BroadcastTo&, const Node& node) {
  if (std::ranges::any_of(node.result().shape(), may_be_minus_one)) return {};
  return {{}, [](const Op&, const Reordering& to) -> std::optional<Op> {
            return BroadcastTo{to.of(to.shape, 1)};
          }};
}

}  // namespace tirc
