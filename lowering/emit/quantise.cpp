// One row of floats to whole numbers: a pass that finds its scale, and a pass that rounds.
#include <cfloat>
#include <cmath>

#include "lowering/emit/kernels.h"

namespace tirc::lowering {
namespace {

// Adding this rounds a small float to a whole number, and leaves that in the low bits.
constexpr double rounder = 0x1.8p23;
// Set in infinity and NaN, and in no float near the rounder.
constexpr int64_t non_finite_bit = 1 << 29;
constexpr int vectors_at_once = 4;

class RowQuantiser {
 public:
  RowQuantiser(Scope& scope, const Quantiser& quantiser)
      : scope_(scope),
        code_(scope.code()),
        quantiser_(quantiser),
        floats_(scope.pointer(quantiser.floats)),
        lanes_(scope.target().registers.lanes(DType::f32)),
        lowest_(quantiser.numbers.dtype == DType::i8 ? -128 : 0) {}

  void emit() {
    if (quantiser_.grid) return round_to_grid(*quantiser_.grid);
    if (quantiser_.numbers.dtype == DType::i16) return round_by_norm();
    round_by_range();
  }

 private:
  Val real(double value) const { return code_.constant(DType::f32, value); }

  Val load(Val first, int lanes) const { return (floats_ + first).load(lanes); }

  // Covers the row in wide spans and then in vectors. The last moves back to end with the row, over
  // `repeated` lanes that have been seen.
  void for_each_span(const std::function<void(Val first, int lanes, int repeated)>& body) const {
    const int wide = vectors_at_once * lanes_;
    const int64_t depth = quantiser_.depth, whole = depth / wide * wide;
    code_.loop(0, whole, wide, [&](Val first) { body(first, wide, 0); });
    for (int64_t next = whole; next < depth; next += lanes_) {
      const int64_t first = std::min(next, depth - lanes_);
      body(code_.constant(DType::i64, first), lanes_, static_cast<int>(next - first));
    }
  }

  using Combine = std::function<Val(Val, Val)>;

  Val narrowed(Val span, const Combine& combine) const {
    for (int half = span.lanes() / 2; half >= lanes_; half /= 2) {
      const Val low = span.part(0, half);
      span = combine(low, span.part(half, half));
    }
    return span;
  }

  // The sum of the squares of the floats times `factor`.
  Val squares(double factor) const {
    const Var wide(code_, real(0).splat(vectors_at_once * lanes_));
    const Var narrow(code_, real(0).splat(lanes_));
    for_each_span([&](Val first, int lanes, int repeated) {
      Val x = load(first, lanes) * factor;
      if (repeated > 0) x = select(code_.lane_numbers(lanes) >= repeated, x, 0.0);
      const Var& sums = lanes == lanes_ ? narrow : wide;
      sums.set(multiply_add(x, x, sums.get()));
    });
    return across_lanes(narrow.get() + narrowed(wide.get(), std::plus<>()), std::plus<>());
  }

  // Returns the rounded floats' bits, all in one vector.
  Val round(Val inverse, Val shifted_zero) const {
    const Ptr numbers = scope_.pointer(quantiser_.numbers);
    const Var seen(code_, code_.constant(DType::i32, 0, lanes_));
    for_each_span([&](Val first, int lanes, int) {
      const Val bits = multiply_add(load(first, lanes), inverse, shifted_zero).bits_as(DType::i32);
      (numbers + first).store(bits.to(numbers.dtype()));
      seen.set(seen.get() | narrowed(bits, std::bit_or<>()));
    });
    return seen.get();
  }

  // The sums of a row with an infinity are of no use, not even for their signs.
  void store_scale(Val scale) const {
    scope_.pointer(quantiser_.scale).store(select(scale <= FLT_MAX, scale, real(NAN)));
  }

  void round_to_grid(const Grid& grid) const {
    const auto zero = static_cast<double>(quantiser_.zero ? lowest_ - grid.low : 0);
    if (quantiser_.zero) scope_.pointer(*quantiser_.zero).store(real(zero));
    const Val seen = round(real(1 / grid.step), real(rounder + zero));
    store_scale(select(any((seen & non_finite_bit) != 0), real(NAN), real(grid.step)));
  }

  void round_by_norm() const {
    constexpr double shrink = 0x1p-73;  // With it, no sum of squares overflows.
    // Squares that are too small for a float count as the least one.
    const Val sum = squares(1) + static_cast<double>(quantiser_.depth) * FLT_MIN;
    const Var scale(code_, intrinsic("sqrt", {sum}) * (1 / most_row_norm));
    code_.branch(sum > FLT_MAX, [&] {
      scale.set(intrinsic("sqrt", {squares(shrink)}) * (1 / shrink / most_row_norm));
    });
    store_scale(scale.get());
    round(1.0 / scale.get(), real(rounder));
  }

  // Compared as integers, a float's bits order it by its size, and a NaN wins. The signed order
  // finds the greatest float, and the unsigned one the most negative.
  void round_by_range() const {
    const Combine greater = [](Val a, Val b) { return intrinsic("smax", {a, b}); };
    const Combine more_negative = [](Val a, Val b) { return intrinsic("umax", {a, b}); };
    const Var highs(code_, code_.constant(DType::i32, 0, lanes_));
    const Var lows(code_, code_.constant(DType::i32, INT32_MIN, lanes_));
    for_each_span([&](Val first, int lanes, int) {
      const Val bits = load(first, lanes).bits_as(DType::i32);
      highs.set(greater(highs.get(), narrowed(bits, greater)));
      lows.set(more_negative(lows.get(), narrowed(bits, more_negative)));
    });
    const Val high = across_lanes(highs.get(), greater).bits_as(DType::f32);
    const Val low = across_lanes(lows.get(), more_negative).bits_as(DType::f32);
    // Either product may be too small for a float.
    const Val scale = high * (1 / byte_levels) - low * (1 / byte_levels) + 2.0 * FLT_MIN;
    const Val inverse = 1.0 / scale;
    const Val shifted_zero = (lowest_ + (255 - byte_levels) / 2 - low * inverse) + rounder;
    store_scale(scale);
    if (quantiser_.zero) scope_.pointer(*quantiser_.zero).store(shifted_zero - rounder);
    round(inverse, shifted_zero);
  }

  Scope& scope_;
  Code& code_;
  const Quantiser& quantiser_;
  Ptr floats_;
  int lanes_;
  int lowest_;  // Of a byte.
};

}  // namespace

void emit(Scope& scope, const Quantiser& quantiser) { RowQuantiser(scope, quantiser).emit(); }

}  // namespace tirc::lowering
