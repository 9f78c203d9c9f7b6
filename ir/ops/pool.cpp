#include "ir/ops/pool.h"

#include <algorithm>
#include <limits>

#include "ir/ops/axes.h"
#include "ir/ops/checks.h"
#include "ir/ops/loops.h"

namespace tirc {
namespace {

// A window along one axis: the part inside the image, and what an average divides by.
struct Window {
  int64_t begin;
  int64_t end;
  int64_t weight;
};
using WindowAt = std::function<Window(int axis, int64_t position)>;

template <class T>
void pool_pixel(PoolKind kind, const T* image, const Ints& shape, Window rows, Window columns,
                std::vector<double>& totals) {
  std::ranges::fill(totals, kind == PoolKind::max ? std::numeric_limits<T>::lowest() : 0);
  for (int64_t i = rows.begin; i < rows.end; ++i) {
    for (int64_t j = columns.begin; j < columns.end; ++j) {
      const T* x = image + (i * shape[2] + j) * shape[3];
      for (double& total : totals) {
        const double value = *x++;
        total = kind == PoolKind::average ? total + value : value > total ? value : total;
      }
    }
  }
  if (kind == PoolKind::max) return;
  for (double& total : totals) total /= static_cast<double>(rows.weight * columns.weight);
}

void pool(PoolKind kind, const Tensor& x, const Tensor& out, const WindowAt& window_at) {
  const Ints& shape = x.shape();
  std::vector<double> totals(shape[3]);
  visit_float(x.dtype(), [&]<class T>(T) {
    T* y = out.data<T>();
    for (int64_t n = 0; n < shape[0]; ++n) {
      const T* image = x.data<T>() + n * shape[1] * shape[2] * shape[3];
      for (int64_t i = 0; i < out.shape()[1]; ++i) {
        for (int64_t j = 0; j < out.shape()[2]; ++j) {
          pool_pixel(kind, image, shape, window_at(0, i), window_at(1, j), totals);
          y = std::copy(totals.begin(), totals.end(), y);
        }
      }
    }
  });
}

const TensorType& sole_image(const Inference& in) {
  expect_rank(sole_operand(in, Accept::floats), 4, "the image");
  return in[0];
}

}  // namespace

Types Pool2d::infer(Inference& in) const {
  const TensorType& x = sole_image(in);
  expect_positive_pair(window, "window sizes");
  return {{x.dtype, slid_shape(in, x, {to_dims(window), strides, before, after, ceil_mode})}};
}

void Pool2d::evaluate(const Tensors& in, Tensors& out) const {
  pool(kind, in[0], out[0], [&](int axis, int64_t position) {
    const int64_t size = in[0].shape()[1 + axis];
    const int64_t start = position * strides[axis] - before[axis].value();
    const int64_t stop = start + window[axis];
    const int64_t begin = std::max<int64_t>(start, 0);
    const int64_t end = std::min(stop, size);
    const int64_t weight =
        count_padding ? std::min(stop, size + before[axis].value()) - start : end - begin;
    return Window{begin, end, std::max<int64_t>(weight, 0)};
  });
}

Types AdaptivePool2d::infer(Inference& in) const {
  const TensorType& x = sole_image(in);
  expect_count(size.size(), 2, "sizes");
  require_at_least(in, size, 1, "the pooled size");
  require_at_least(in, x.shape[1], 1, "the image's height");
  require_at_least(in, x.shape[2], 1, "the image's width");
  return {{x.dtype, {x.shape[0], size[0], size[1], x.shape[3]}}};
}

void AdaptivePool2d::evaluate(const Tensors& in, Tensors& out) const {
  pool(kind, in[0], out[0], [&](int axis, int64_t position) {
    const int64_t extent = in[0].shape()[1 + axis];
    const int64_t count = size[axis].value();
    const int64_t begin = position * extent / count;
    const int64_t end = ((position + 1) * extent + count - 1) / count;
    return Window{begin, end, end - begin};
  });
}

AxisUse axes_of(const Pool2d&, const Node&) { return {{1, 2}}; }
AxisUse axes_of(const AdaptivePool2d&, const Node&) { return {{1, 2}}; }

}  // namespace tirc
