// What the ops' `infer` functions share. Each `expect_` throws Error, and each `require_` may leave
// a guard. `what` names the thing checked, as "the filter".
#pragma once

#include "ir/error.h"
#include "ir/op.h"

namespace tirc {

enum class Accept {
  floats,   // f32 and f64.
  numbers,  // Those, and integers.
  ordered,  // Those, and bool.
  bits,     // Integers and bool.
  indices,  // i32 and i64.
};

void expect_dtype(DType dtype, Accept accept, std::string_view what);
void expect_dtype(DType dtype, DType expected, std::string_view what);
void expect_rank(const TensorType& x, int64_t rank, std::string_view what);
void expect_min_rank(const TensorType& x, int64_t rank, std::string_view what);
void expect_axis(int64_t axis, const TensorType& x);
void expect_distinct_axes(const Ints& axes, const TensorType& x);
void expect_count(size_t count, size_t expected, std::string_view what);
void expect_positive(int64_t value, std::string_view what);  // And at most Dim::max_size.
void expect_positive_pair(const Ints& values, std::string_view what);

// The only operand, of an accepted dtype.
const TensorType& sole_operand(const Inference& in, Accept accept);

void require_at_least(Inference& in, Dim value, int64_t least, std::string_view what);
void require_at_least(Inference& in, const Dims& values, int64_t least, std::string_view what);
void require_type(Inference& in, const TensorType& x, const TensorType& expected,
                  std::string_view what);

bool is_data_dependent(Dim dim);  // Whether it has a '$' symbol.

// The shape of gather_nd's result.
Dims indexed_shape(const TensorType& x, const TensorType& indices);

// The [n, height, width, channels] that a window gives as it slides over `image`.
struct Sliding {
  Dims window;  // Pairs, all four.
  Ints strides;
  Dims before;
  Dims after;
  bool ceil_mode = false;
};
Dims slid_shape(Inference& in, const TensorType& image, const Sliding& sliding);

}  // namespace tirc
