#include "ir/ops/checks.h"

#include <algorithm>

namespace tirc {
namespace {

bool accepts(Accept accept, DType dtype) {
  const bool computable_float = dtype == DType::f32 || dtype == DType::f64;
  switch (accept) {
    case Accept::floats:
      return computable_float;
    case Accept::numbers:
      return computable_float || is_integer(dtype);
    case Accept::ordered:
      return computable_float || !is_float(dtype);
    case Accept::bits:
      return !is_float(dtype);
    case Accept::indices:
      return dtype == DType::i32 || dtype == DType::i64;
  }
  return false;
}

Dim slid_size(Inference& in, Dim size, const Sliding& sliding, int axis) {
  const std::string name = axis == 0 ? "height" : "width";
  const Dim window = sliding.window[axis];
  const int64_t stride = sliding.strides[axis];
  const Dim padding = sliding.before[axis] + sliding.after[axis];
  require_at_least(in, size, 1, "the image's " + name);

  // SAME padding is chosen to give this size, which the simplifier cannot see through.
  const Dim same_size = ceil_div(size, stride);
  if (!sliding.ceil_mode && padding == max((same_size - 1) * stride + window - size, 0)) {
    return same_size;
  }

  const Dim excess = padding - window + (sliding.ceil_mode ? stride - 1 : 0);
  if (provably_less_equal(-1, excess)) return floor_div(size + excess, stride) + 1;
  // Truncating division lets the first window overhang by less than a stride.
  const Dim least = 1 - stride - excess;
  in.require(size - least,
             "the image's " + name + " must be at least {} for a window of {}, but is {}",
             {least, window, size});
  return floor_div(stride == 1 ? size + excess : max(size + excess, 0), stride) + 1;
}

}  // namespace

void expect_dtype(DType dtype, Accept accept, std::string_view what) {
  static constexpr std::string_view names[]{"f32 or f64", "f32, f64 or an integer",
                                            "f32, f64, an integer or bool", "an integer or bool",
                                            "i32 or i64"};
  if (accepts(accept, dtype)) return;
  throw invalid("{} must be {}, got {}", what, names[static_cast<int>(accept)], to_string(dtype));
}

void expect_dtype(DType dtype, DType expected, std::string_view what) {
  if (dtype == expected) return;
  throw invalid("{} must be {}, got {}", what, to_string(expected), to_string(dtype));
}

void expect_rank(const TensorType& x, int64_t rank, std::string_view what) {
  if (x.rank() != rank) throw invalid("{} must have rank {}, got {}", what, rank, to_string(x));
}

void expect_min_rank(const TensorType& x, int64_t rank, std::string_view what) {
  if (x.rank() >= rank) return;
  throw invalid("{} must have rank {} or more, got {}", what, rank, to_string(x));
}

void expect_axis(int64_t axis, const TensorType& x) {
  if (axis < 0 || axis >= x.rank()) throw invalid("{} has no axis {}", to_string(x), axis);
}

void expect_distinct_axes(const Ints& axes, const TensorType& x) {
  for (const int64_t axis : axes) {
    expect_axis(axis, x);
    if (std::ranges::count(axes, axis) > 1) {
      throw invalid("axis {} is repeated in {}", axis, to_string(axes));
    }
  }
}

void expect_count(size_t count, size_t expected, std::string_view what) {
  if (count != expected) throw invalid("expected {} {}, got {}", expected, what, count);
}

void expect_positive(int64_t value, std::string_view what) {
  if (value >= 1 && value <= Dim::max_size) return;
  throw invalid("{} must be from 1 to {}, got {}", what, Dim::max_size, value);
}

void expect_positive_pair(const Ints& values, std::string_view what) {
  expect_count(values.size(), 2, what);
  for (const int64_t value : values) expect_positive(value, what);
}

const TensorType& sole_operand(const Inference& in, Accept accept) {
  in.expect_operands(1);
  expect_dtype(in[0].dtype, accept, "the operand");
  return in[0];
}

void require_at_least(Inference& in, Dim value, int64_t least, std::string_view what) {
  if (value.lower_bound() >= least) return;
  in.require(value - least, std::string(what) + " must be at least {}, but is {}", {least, value});
}

void require_at_least(Inference& in, const Dims& values, int64_t least, std::string_view what) {
  for (const Dim value : values) require_at_least(in, value, least, what);
}

void require_type(Inference& in, const TensorType& x, const TensorType& expected,
                  std::string_view what) {
  expect_dtype(x.dtype, expected.dtype, what);
  expect_rank(x, expected.rank(), what);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Dim got = x.shape[axis];
    const Dim want = expected.shape[axis];
    in.require(min(got - want, want - got),
               std::string(what) + " must have size {} on axis {}, got {}", {want, axis, got});
  }
}

bool is_data_dependent(Dim dim) {
  return std::ranges::any_of(symbols_in(dim),
                             [](Dim symbol) { return symbol.name().starts_with('$'); });
}

Dims indexed_shape(const TensorType& x, const TensorType& indices) {
  expect_dtype(indices.dtype, Accept::indices, "the indices");
  expect_min_rank(indices, 1, "the indices");
  const Dim depth = indices.shape.back();
  if (!depth.is_constant() || depth.value() > x.rank()) {
    throw invalid("the last size of the indices {} must be a constant, at most the rank of {}",
                  to_string(indices), to_string(x));
  }
  Dims shape(indices.shape.begin(), indices.shape.end() - 1);
  shape.insert(shape.end(), x.shape.begin() + depth.value(), x.shape.end());
  return shape;
}

Dims slid_shape(Inference& in, const TensorType& image, const Sliding& sliding) {
  expect_positive_pair(sliding.strides, "strides");
  for (const Dims* amounts : {&sliding.before, &sliding.after}) {
    expect_count(amounts->size(), 2, "amounts of padding");
    require_at_least(in, *amounts, 0, "the padding");
  }
  return {image.shape[0], slid_size(in, image.shape[1], sliding, 0),
          slid_size(in, image.shape[2], sliding, 1), image.shape[3]};
}

}  // namespace tirc
