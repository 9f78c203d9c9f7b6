// Values that know their builder, so that a converter reads like the mathematics. A helper that
// would change nothing emits nothing. Axes here count from 0.
#pragma once

#include "ir/builder.h"
#include "ir/error.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/reduction.h"

namespace tirc::paddle {

class Expr : public Value {
 public:
  Expr() = default;
  Expr(Builder& builder, Value value) : Value(value), builder_(&builder) {}

  Builder& builder() const { return *builder_; }
  Expr sibling(Value value) const { return {*builder_, value}; }
  Dim element_count() const { return type().element_count(); }

 private:
  Builder* builder_ = nullptr;
};

using Exprs = std::vector<Expr>;

// A tensor, or a number that takes the dtype of the tensor beside it.
struct Term {
  Term(Expr tensor) : tensor(tensor) {}
  Term(double number) : number(number) {}
  Expr beside(Expr other) const;

  Expr tensor;
  double number = 0;
};

// Past the end of any axis, as a slice's position.
inline constexpr int64_t far_end = int64_t{1} << 40;

// Each needs at least one operand or attribute.
Expr emit(const Op& op, const Exprs& operands);
Exprs emit_many(const Op& op, const Exprs& operands);
Expr emit_dynamic(const Op& op, const Exprs& operands, const Exprs& attributes);

Expr scalar_like(Expr x, double value);                         // Of rank 0 and x's dtype.
Expr integers(Expr any, const Dims& values);                    // i64[n], from any value's builder.
Expr dim_value(Expr any, Dim value, DType dtype = DType::i64);  // Of rank 0.
Expr iota(Expr any, Dim count);                                 // i64[count], from 0.
Expr shape_of(Expr x);
Expr full(Expr scalar, const Dims& shape);

Expr unary(Unary::Kind kind, Expr x);
Expr binary(Binary::Kind kind, Term a, Term b);
inline Expr operator-(Expr x) { return unary(Unary::negate, x); }
inline Expr operator~(Expr x) { return unary(Unary::bit_not, x); }
inline Expr operator+(Term a, Term b) { return binary(Binary::add, a, b); }
inline Expr operator-(Term a, Term b) { return binary(Binary::subtract, a, b); }
inline Expr operator*(Term a, Term b) { return binary(Binary::multiply, a, b); }
inline Expr operator/(Term a, Term b) { return binary(Binary::divide, a, b); }
inline Expr operator&(Term a, Term b) { return binary(Binary::bit_and, a, b); }
inline Expr operator|(Term a, Term b) { return binary(Binary::bit_or, a, b); }
inline Expr operator<(Term a, Term b) { return binary(Binary::less, a, b); }
inline Expr operator<=(Term a, Term b) { return binary(Binary::less_equal, a, b); }
inline Expr operator>(Term a, Term b) { return binary(Binary::greater, a, b); }
inline Expr operator>=(Term a, Term b) { return binary(Binary::greater_equal, a, b); }
inline Expr equal(Term a, Term b) { return binary(Binary::equal, a, b); }
inline Expr not_equal(Term a, Term b) { return binary(Binary::not_equal, a, b); }
// Each gives b when either is NaN.
inline Expr maximum(Term a, Term b) { return binary(Binary::maximum, a, b); }
inline Expr minimum(Term a, Term b) { return binary(Binary::minimum, a, b); }
inline Expr clamp(Expr x, Term low, Term high) { return minimum(high, maximum(low, x)); }
inline Expr abs(Expr x) { return unary(Unary::abs, x); }
inline Expr exp(Expr x) { return unary(Unary::exp, x); }
inline Expr log(Expr x) { return unary(Unary::log, x); }
inline Expr sqrt(Expr x) { return unary(Unary::sqrt, x); }
inline Expr tanh(Expr x) { return unary(Unary::tanh, x); }
inline Expr sigmoid(Expr x) { return unary(Unary::sigmoid, x); }
Expr select(Expr condition, Term then, Term otherwise);  // One of the two is a tensor.
Expr cast(Expr x, DType dtype);

Expr reshape(Expr x, const Dims& shape);
Expr flatten(Expr x);  // To rank 1.
Expr unsqueeze(Expr x, int64_t axis);
Expr squeeze(Expr x, const Ints& axes);               // Each must have size 1.
Expr to_rank(Expr x, int64_t rank);                   // Prepends axes of size 1.
Expr along_axis(Expr x, int64_t axis, int64_t rank);  // Flat x, to broadcast along that axis.
Expr transpose(Expr x, const Ints& axes);
Expr move_axis(Expr x, int64_t from, int64_t to);
Expr broadcast_to(Expr x, const Dims& shape);
Exprs broadcast_together(Exprs tensors);
Expr slice(Expr x, int64_t axis, Dim start, Dim end, Dim step = 1);
Expr element(Expr x, int64_t axis, Dim position);  // Drops the axis.
Expr concatenate(const Exprs& pieces, int64_t axis);
Expr stack(const Exprs& pieces, int64_t axis);
Expr pad(Expr x, const Dims& before, const Dims& after, Term value = 0.0);
Expr take(Expr x, Expr indices, int64_t axis);
// Indices into `size` elements, such that a negative one is a fault and does not count from the
// end.
Expr without_wrapping(Expr indices, Dim size);
Expr leading_rows(Expr x, Expr count);              // For a count that the data decides.
Expr reduce(Reduce::Kind kind, Expr x, Ints axes);  // Keeps the axes.
Expr matmul(Expr a, Expr b);

// The axis counted from 0. Throws Error when it is out of range.
int64_t normalize_axis(int64_t axis, int64_t rank);
Ints normalize_axes(Ints axes, int64_t rank);
Ints axis_range(int64_t first, int64_t end);
Dims dims_between(const Dims& shape, int64_t first, int64_t end);
Dim size_between(Expr x, int64_t first, int64_t end);  // The product of those dims.
Dims joined(Dims a, const Dims& b);
bool contains(const Ints& values, int64_t value);
void expect_rank(Expr x, int64_t rank, std::string_view what);

}  // namespace tirc::paddle
