#include "ir/ops/product.h"

#include "ir/ops/axes.h"
#include "ir/ops/checks.h"
#include "ir/ops/loops.h"

namespace tirc {
namespace {

// A longer sum is taken in f64: in f32, the late terms would drown in the total.
constexpr int64_t longest_f32_sum = 4096;

template <class Product>
bool evaluated_in_f64(const Product& op, int64_t depth, const Tensors& in, Tensors& out) {
  if (in[0].dtype() != DType::f32 || depth <= longest_f32_sum) return false;
  Tensors wide{Tensor(DType::f64, out[0].shape())};
  op.evaluate({converted(in[0], DType::f64), converted(in[1], DType::f64)}, wide);
  out[0] = converted(wide[0], DType::f32);
  return true;
}

// y[n] += x[k] · w[k, n], for rows of w that are `stride` apart. Terms are added in order; taking
// four at a time only saves loading and storing y.
template <class T>
void add_product(const T* x, const T* w, int64_t stride, T* __restrict y, int64_t k, int64_t n) {
  int64_t i = 0;
  for (; i + 4 <= k; i += 4, w += 4 * stride) {
    for (int64_t j = 0; j < n; ++j) {
      y[j] = y[j] + x[i] * w[j] + x[i + 1] * w[stride + j] + x[i + 2] * w[2 * stride + j] +
             x[i + 3] * w[3 * stride + j];
    }
  }
  for (; i < k; ++i, w += stride) {
    for (int64_t j = 0; j < n; ++j) y[j] += x[i] * w[j];
  }
}

// One tap, w[in / groups, out], from one pixel to another.
template <class T>
void add_tap(const T* x, const T* w, T* __restrict y, int64_t groups, int64_t in, int64_t out) {
  if (in == groups && out == groups) {
    for (int64_t c = 0; c < groups; ++c) y[c] += x[c] * w[c];
    return;
  }
  const int64_t k = in / groups;
  const int64_t n = out / groups;
  for (int64_t g = 0; g < groups; ++g) add_product(x + g * k, w + g * n, out, y + g * n, k, n);
}

// Tap k links position i of the `coarse` image to i * stride + k * dilation - before of the `fine`
// one. Calls `link(tap, coarse pixel, fine pixel)`, with flat numbers.
template <class Conv, class F>
void for_each_link(const Conv& op, const Ints& window, const Ints& coarse, const Ints& fine,
                   F link) {
  const auto linked = [&](int axis, int64_t position, int64_t tap) {
    return position * op.strides[axis] + tap * op.dilations[axis] - op.before[axis].value();
  };
  for (int64_t tap = 0; tap < window[0] * window[1]; ++tap) {
    for (int64_t row = 0; row < coarse[0] * coarse[1]; ++row) {
      const int64_t i = linked(0, row % coarse[1], tap / window[1]);
      if (i < 0 || i >= fine[1]) continue;
      const int64_t fine_row = row / coarse[1] * fine[1] + i;
      for (int64_t column = 0; column < coarse[2]; ++column) {
        const int64_t j = linked(1, column, tap % window[1]);
        if (j >= 0 && j < fine[2]) link(tap, row * coarse[2] + column, fine_row * fine[2] + j);
      }
    }
  }
}

// `taps` is [height, width, in / groups, out].
template <class Conv>
void convolve(const Conv& op, const Tensor& x, const Tensor& taps, const Tensor& y) {
  constexpr bool forward = std::is_same_v<Conv, Conv2d>;
  const int64_t in = x.shape()[3];
  const int64_t out = y.shape()[3];
  fill_zeros(y);
  visit_float(x.dtype(), [&]<class T>(T) {
    for_each_link(op, taps.shape(), (forward ? y : x).shape(), (forward ? x : y).shape(),
                  [&](int64_t tap, int64_t coarse, int64_t fine) {
                    add_tap(x.data<T>() + (forward ? fine : coarse) * in,
                            taps.data<T>() + tap * (in / op.groups) * out,
                            y.data<T>() + (forward ? coarse : fine) * out, op.groups, in, out);
                  });
  });
}

void check_convolution(Inference& in, const Ints& dilations, int64_t groups) {
  in.expect_operands(2);
  expect_dtype(in[0].dtype, Accept::floats, "the image");
  expect_dtype(in[1].dtype, in[0].dtype, "the filter, like the image,");
  expect_rank(in[0], 4, "the image");
  expect_rank(in[1], 4, "the filter");
  expect_positive_pair(dilations, "dilations");
  expect_positive(groups, "the number of groups");
  const Dims& filter = in[1].shape;
  require_at_least(in, {filter[2], filter[3]}, 1, "the filter's height or width");
  in.require(-floor_mod(filter[0], groups),
             "the filter's first size must be a multiple of the {} groups, but is {}",
             {groups, filter[0]});
}

void require_channels(Inference& in, Dim expected) {
  const Dim channels = in[0].shape[3];
  in.require(min(channels - expected, expected - channels),
             "the filter expects {} channels, but the image has {}", {expected, channels});
}

template <class Shape>
Shape leading(const Shape& shape) {
  return {shape.begin(), shape.end() - 2};
}

}  // namespace

Types Conv2d::infer(Inference& in) const {
  check_convolution(in, dilations, groups);
  const Dims& filter = in[1].shape;
  require_channels(in, filter[1] * groups);
  const Dims window{(filter[2] - 1) * dilations[0] + 1, (filter[3] - 1) * dilations[1] + 1};
  Dims shape = slid_shape(in, in[0], {window, strides, before, after});
  shape[3] = filter[0];
  return {{in[0].dtype, shape}};
}

void Conv2d::evaluate(const Tensors& in, Tensors& out) const {
  const Ints& filter = in[1].shape();
  if (evaluated_in_f64(*this, filter[1] * filter[2] * filter[3], in, out)) return;
  convolve(*this, in[0], transposed(in[1], {2, 3, 1, 0}), out[0]);
}

Types Conv2dTranspose::infer(Inference& in) const {
  check_convolution(in, dilations, groups);
  require_channels(in, in[1].shape[0]);
  expect_positive_pair(strides, "strides");
  expect_count(before.size(), 2, "amounts of padding");
  expect_count(size.size(), 2, "sizes");
  require_at_least(in, before, 0, "the padding");
  require_at_least(in, {in[0].shape[1], in[0].shape[2]}, 1, "the image's height or width");
  require_at_least(in, size, 1, "the result's height or width");
  return {{in[0].dtype, {in[0].shape[0], size[0], size[1], in[1].shape[1] * groups}}};
}

void Conv2dTranspose::evaluate(const Tensors& in, Tensors& out) const {
  const Ints& filter = in[1].shape();
  if (evaluated_in_f64(*this, filter[0] / groups * filter[2] * filter[3], in, out)) return;
  const Tensor grouped =
      in[1].reshaped({groups, filter[0] / groups, filter[1], filter[2], filter[3]});
  convolve(*this, in[0], transposed(grouped, {3, 4, 1, 0, 2}), out[0]);
}

Types Matmul::infer(Inference& in) const {
  in.expect_operands(2);
  expect_dtype(in[0].dtype, Accept::numbers, "the operands");
  expect_dtype(in[1].dtype, in[0].dtype, "the second operand, like the first,");
  for (const TensorType& x : in.operands()) expect_min_rank(x, 2, "an operand");
  const Dims& a = in[0].shape;
  const Dims& b = in[1].shape;
  in.equal(a.back(), b[b.size() - 2], "the operands' inner sizes");
  Dims shape = in.broadcast(leading(a), leading(b));
  shape.insert(shape.end(), {a[a.size() - 2], b.back()});
  return {{in[0].dtype, shape}};
}

void Matmul::evaluate(const Tensors& in, Tensors& out) const {
  if (evaluated_in_f64(*this, in[0].shape().back(), in, out)) return;
  const Tensor a = widened(in[0]);
  const Tensor b = widened(in[1]);
  const Ints batch = leading(out[0].shape());
  const int64_t m = out[0].shape()[batch.size()];
  const int64_t k = a.shape().back();
  const int64_t n = b.shape().back();
  const std::vector<Ints> strides{broadcast_strides(leading(a.shape()), batch.size()),
                                  broadcast_strides(leading(b.shape()), batch.size())};
  fill_wide(out[0], [&]<class Wide>(Wide* result) {
    using T = Wrapping<Wide>;
    T* y = reinterpret_cast<T*>(result);
    std::fill_n(y, out[0].element_count(), 0);
    for_each_row(batch, strides, [&](const Row& row) {
      for (int64_t i = 0; i < row.count; ++i) {
        const T* x = a.data<T>() + (row.offsets[0] + i * row.steps[0]) * m * k;
        const T* w = b.data<T>() + (row.offsets[1] + i * row.steps[1]) * k * n;
        for (int64_t r = 0; r < m; ++r, y += n) add_product(x + r * k, w, n, y, k, n);
      }
    });
  });
}

AxisUse axes_of(const Conv2d&, const Node&) { return {{1, 2, 3}}; }
AxisUse axes_of(const Conv2dTranspose&, const Node&) { return {{1, 2, 3}}; }

// With one right-hand matrix, all axes but the last are rows alike.
AxisUse axes_of(const Matmul&, const Node& node) {
  AxisUse use{.worked = {node.result().rank() - 1}, .only_last = true};
  if (node.operands[1].rank() == 2) {
    use.reordered = [](const Op& op, const Reordering& to) {
      return to.order.size() > 1 ? std::optional(op) : std::nullopt;
    };
  }
  return use;
}

}  // namespace tirc
