#include "ir/ops/search.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "ir/ops/axes.h"
#include "ir/ops/checks.h"
#include "ir/ops/loops.h"

namespace tirc {
namespace {

template <class T>
bool is_below(T a, T b) {
  return a < b || (!std::isnan(a) && std::isnan(b));
}

using Precedes = std::function<bool(int64_t, int64_t)>;

Ints stable_order(int64_t count, const Precedes& precedes) {
  Ints order(count);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), precedes);
  return order;
}

// Compares the `width` elements from each of two flat positions of a wide tensor.
Precedes rising(const Tensor& x, int64_t width) {
  Precedes result;
  visit_wide(x.dtype(), [&]<class T>(T) {
    result = [data = x.data<T>(), width](int64_t a, int64_t b) {
      return std::lexicographical_compare(data + a, data + a + width, data + b, data + b + width,
                                          is_below<T>);
    };
  });
  return result;
}

}  // namespace

Types ArgReduce::infer(Inference& in) const {
  Dims shape = sole_operand(in, Accept::ordered).shape;
  expect_axis(axis, in[0]);
  require_at_least(in, shape[axis], 1, "the size to search");
  shape[axis] = 1;
  return {{DType::i64, shape}};
}

void ArgReduce::evaluate(const Tensors& in, Tensors& out) const {
  const Tensor wide = widened(in[0]);
  const AroundAxis around(wide.shape(), axis);
  fill_zeros(out[0]);
  visit_wide(wide.dtype(), [&]<class T>(T) {
    for (int64_t line = 0; line < around.line_count(); ++line) {
      const T* x = wide.data<T>() + around.line_start(line);
      T best = kind == max ? std::numeric_limits<T>::lowest() : std::numeric_limits<T>::max();
      for (int64_t i = 0; i < around.size; ++i, x += around.inner) {
        if (kind == max ? *x > best : *x < best) {
          best = *x;
          out[0].data<int64_t>()[line] = i;
        }
      }
    }
  });
}

Types TopK::infer(Inference& in) const {
  Dims shape = sole_operand(in, Accept::ordered).shape;
  expect_axis(axis, in[0]);
  if (k != shape[axis]) {
    in.require(min(k, shape[axis] - k), "k must be from 0 to the size {}, but is {}",
               {shape[axis], k});
  }
  shape[axis] = k;
  return {{in[0].dtype, shape}, {DType::i64, shape}};
}

void TopK::evaluate(const Tensors& in, Tensors& out) const {
  const Tensor x = widened(in[0]);
  const Precedes below = rising(x, 1);
  const AroundAxis from(x.shape(), axis);
  const AroundAxis to(out[0].shape(), axis);
  Ints sources(out[0].element_count());
  for (int64_t line = 0; line < from.line_count(); ++line) {
    const auto flat = [&, start = from.line_start(line)](int64_t i) {
      return start + i * from.inner;
    };
    const Ints order = stable_order(from.size, [&](int64_t a, int64_t b) {
      return descending ? below(flat(b), flat(a)) : below(flat(a), flat(b));
    });
    for (int64_t i = 0; i < to.size; ++i) {
      const int64_t target = to.line_start(line) + i * to.inner;
      out[1].data<int64_t>()[target] = order[i];
      sources[target] = flat(order[i]);
    }
  }
  out[0] = taken(in[0].reshaped({x.element_count()}), 0, sources).reshaped(out[0].shape());
}

Types Nonzero::infer(Inference& in) const {
  in.expect_operands(1);
  expect_dtype(in[0].dtype, DType::boolean, "the mask");
  return {{DType::i64, {in[0].element_count(), in[0].rank()}}, {DType::i64, {}}};
}

void Nonzero::evaluate(const Tensors& in, Tensors& out) const {
  const Tensor& mask = in[0];
  const Ints strides = dense_strides(mask.shape());
  for (const Tensor& y : out) fill_zeros(y);
  int64_t* coordinate = out[0].data<int64_t>();
  for (int64_t flat = 0; flat < out[0].shape()[0]; ++flat) {
    if (mask.data<uint8_t>()[flat] == 0) continue;
    for (int64_t axis = 0; axis < mask.rank(); ++axis) {
      *coordinate++ = flat / strides[axis] % mask.shape()[axis];
    }
    ++*out[1].data<int64_t>();
  }
}

Types Unique::infer(Inference& in) const {
  expect_rank(sole_operand(in, Accept::ordered), 2, "the operand");
  const TensorType positions{DType::i64, {in[0].shape[0]}};
  return {positions, positions, positions, {DType::i64, {}}};
}

void Unique::evaluate(const Tensors& in, Tensors& out) const {
  const Tensor x = widened(in[0]);
  const int64_t width = x.shape()[1];
  const Precedes below = rising(x, width);
  const Precedes row_below = [&](int64_t a, int64_t b) { return below(a * width, b * width); };
  std::vector<Ints> groups;
  for (const int64_t row : stable_order(x.shape()[0], row_below)) {
    if (groups.empty() || row_below(groups.back()[0], row)) groups.emplace_back();
    groups.back().push_back(row);
  }
  const Ints order = stable_order(std::ssize(groups), [&](int64_t a, int64_t b) {
    return !sorted && groups[a][0] < groups[b][0];
  });
  for (const Tensor& y : out) fill_zeros(y);
  for (int64_t i = 0; i < std::ssize(order); ++i) {
    const Ints& rows = groups[order[i]];
    out[0].data<int64_t>()[i] = rows[0];
    for (const int64_t row : rows) out[1].data<int64_t>()[row] = i;
    out[2].data<int64_t>()[i] = std::ssize(rows);
  }
  *out[3].data<int64_t>() = std::ssize(order);
}

AxisUse axes_of(const ArgReduce& op, const Node&) { return {{op.axis}, with_new_axis<ArgReduce>}; }

}  // namespace tirc
