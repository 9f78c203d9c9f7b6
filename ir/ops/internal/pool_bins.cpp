#include "ir/ops/internal/pool_bins.h"

#include <algorithm>
#include <limits>

#include "ir/ops/checks.h"
#include "ir/ops/loops.h"

namespace tirc {
namespace {

struct Span {
  Span(const Tensor& edges, int64_t bin, int64_t size)
      : begin(std::clamp<int64_t>(edges.int_at(2 * bin), 0, size)),
        end(std::clamp<int64_t>(edges.int_at(2 * bin + 1), begin, size)) {}
  int64_t begin;
  int64_t end;
};

// `plane` has a pixel every `stride` elements.
template <class T>
T pooled(PoolKind kind, const T* plane, int64_t width, int64_t stride, Span rows, Span columns) {
  const int64_t count = (rows.end - rows.begin) * (columns.end - columns.begin);
  if (count == 0) return 0;
  double total = kind == PoolKind::max ? std::numeric_limits<T>::lowest() : 0;
  for (int64_t i = rows.begin; i < rows.end; ++i) {
    for (int64_t j = columns.begin; j < columns.end; ++j) {
      const double value = plane[(i * width + j) * stride];
      total = kind == PoolKind::average ? total + value : value > total ? value : total;
    }
  }
  return static_cast<T>(kind == PoolKind::max ? total : total / static_cast<double>(count));
}

}  // namespace

Types PoolBins::infer(Inference& in) const {
  in.expect_operands(4);
  expect_dtype(in[0].dtype, Accept::floats, "the images");
  expect_rank(in[0], 5, "the images");
  expect_dtype(in[1].dtype, DType::i64, "the regions' images");
  expect_rank(in[1], 1, "the regions' images");
  const Dim regions = in[1].shape[0], groups = in[0].shape[3];
  for (const size_t side : {2, 3}) {
    expect_rank(in[side], 3, "the bins");
    require_type(in, in[side], {DType::i64, {regions, in[side].shape[1], 2}}, "the bins");
  }
  const Dim bins = in[2].shape[1] * in[3].shape[1];
  in.require(if_equal(groups, 1, 0, if_equal(groups, bins, 0, -1)),
             "{} bins cannot read {} groups of channels", {bins, groups});
  return {{in[0].dtype, {regions, in[2].shape[1], in[3].shape[1], in[0].shape[4]}}};
}

void PoolBins::evaluate(const Tensors& in, Tensors& out) const {
  const Ints& shape = in[0].shape();
  const int64_t down = out[0].shape()[1], across = out[0].shape()[2], channels = shape[4];
  const int64_t stride = shape[3] * channels;
  visit_float(in[0].dtype(), [&]<class T>(T) {
    T* y = out[0].data<T>();
    for (int64_t region = 0; region < in[1].element_count(); ++region) {
      const int64_t image = in[1].int_at(region);
      if (image < 0 || image >= shape[0]) throw invalid("an index is out of range");
      for (int64_t bin = 0; bin < down * across; ++bin) {
        const Span rows(in[2], region * down + bin / across, shape[1]);
        const Span columns(in[3], region * across + bin % across, shape[2]);
        const T* x =
            in[0].data<T>() + image * shape[1] * shape[2] * stride + bin % shape[3] * channels;
        for (int64_t c = 0; c < channels; ++c)
          *y++ = pooled(kind, x + c, shape[2], stride, rows, columns);
      }
    }
  });
}

}  // namespace tirc
