// The elements of `resize`, one axis inside the other.
#include "ir/ops/resize.h"

#include <bit>

#include "lowering/plan/draft.h"

namespace tirc::lowering {
namespace {

Expr real(double value) { return expr::number(DType::f32, value); }
Expr real(Dim dim) { return expr::cast(DType::f32, expr::index(dim)); }
Expr truncated(const Expr& x) { return expr::cast(DType::i64, x); }
Expr is_positive(Dim dim) {
  return expr::binary(Binary::greater, expr::index(dim), expr::index(0));
}

struct Tap {
  Expr position;  // Before clamping.
  Expr weight;
};

// Keys' kernel, within one element of the centre and beyond.
constexpr double keys_a = -0.75;
Expr near_weight(const Expr& x) {
  return (real(keys_a + 2) * x - real(keys_a + 3)) * x * x + real(1.0);
}
Expr far_weight(const Expr& x) {
  return ((real(keys_a) * x - real(5 * keys_a)) * x + real(8 * keys_a)) * x - real(4 * keys_a);
}

class Resampler {
 public:
  Resampler(Draft& draft, const Node& node)
      : draft_(draft), node_(node), op_(*node.op.as<Resize>()), x_(node.operands[0]) {}

  // Resamples the axes from the i-th on.
  Expr element(size_t i, Dims index) {
    if (i == op_.axes.size()) return draft_.element(x_, index);
    const int64_t axis = op_.axes[i];
    if (const auto factor = whole_factor(i)) {
      index[axis] = floor_div(index[axis], *factor);
      return element(i + 1, index);
    }
    Expr sum;
    for (const Tap& tap : taps(i, index[axis])) {
      const Dim size = x_.dim(axis);
      const Expr clamped =
          expr::binary(Binary::minimum, expr::binary(Binary::maximum, tap.position, expr::index(0)),
                       expr::index(size - 1));
      const Dim position = index[axis] = draft_.new_index(size);
      Expr term = expr::bind(position, clamped, element(i + 1, index));
      if (tap.weight) term = expr::cast(x_.dtype(), tap.weight) * term;
      sum = sum ? sum + term : term;
    }
    return sum;
  }

 private:
  Dim old_size(size_t i) const { return x_.dim(op_.axes[i]); }

  // When each element is simply repeated. Only a power of two has an exact reciprocal.
  std::optional<int64_t> whole_factor(size_t i) const {
    const Tensor* scales = node_.operands[1].constant();
    const Dim factor = floor_div(op_.size[i], old_size(i));
    if (scales == nullptr || !factor.is_constant() || factor * old_size(i) != op_.size[i])
      return std::nullopt;
    const double scale = scales->real_at(static_cast<int64_t>(i));
    if (scale > 0 && scale != static_cast<double>(factor.value())) return std::nullopt;
    const bool repeats = op_.method == Resize::nearest && op_.alignment == Resize::asymmetric &&
                         std::has_single_bit(static_cast<uint64_t>(factor.value()));
    return repeats || factor == 1 ? std::optional(factor.value()) : std::nullopt;
  }

  Expr step(size_t i) {
    const Dim size = op_.size[i];
    Expr step = real(old_size(i) - 1) / real(size - 1);
    if (op_.alignment != Resize::corners) {
      const Expr scale = draft_.element(node_.operands[1], {static_cast<int64_t>(i)});
      step = expr::select(expr::binary(Binary::greater, scale, real(0.0)), real(1.0) / scale,
                          real(old_size(i)) / real(size));
    }
    Dim change = 0;
    for (size_t j = 0; j < op_.axes.size(); ++j)
      change = change + if_equal(op_.size[j], old_size(j), 0, 1);
    return expr::select(is_positive(change), expr::select(is_positive(size - 1), step, real(0.0)),
                        real(1.0));
  }

  std::vector<Tap> taps(size_t i, Dim position) {
    const Expr half = real(0.5);
    Expr p = op_.alignment == Resize::half_pixel ? step(i) * (real(position) + half) - half
                                                 : step(i) * real(position);
    if (op_.method == Resize::nearest) {
      if (op_.alignment != Resize::corners) return {{truncated(p)}};
      return {{truncated(expr::cast(DType::f64, p) + expr::number(DType::f64, 0.5))}};
    }
    if (op_.method == Resize::linear) p = expr::binary(Binary::maximum, p, real(0.0));
    const Expr whole = expr::unary(Unary::floor, p);
    const Expr t = p - whole;
    const Expr one = real(1.0);
    const Expr first = expr::cast(DType::i64, expr::cast(DType::i32, whole));
    const auto at = [&](int64_t offset) { return first + expr::index(offset); };
    if (op_.method == Resize::linear) return {{first, one - t}, {at(1), t}};
    return {{at(-1), far_weight(t + one)},
            {first, near_weight(t)},
            {at(1), near_weight(one - t)},
            {at(2), far_weight(one - t + one)}};
  }

  Draft& draft_;
  const Node& node_;
  const Resize& op_;
  Value x_;
};

}  // namespace

Expr resize_element(Draft& draft, const Node& node, const Dims& index) {
  return Resampler(draft, node).element(0, index);
}

}  // namespace tirc::lowering
