#include "ir/ops/control.h"
#include "ir/ops/creation.h"
#include "ir/ops/detection.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/internal/assume_rank.h"
#include "ir/ops/internal/decoding.h"
#include "ir/ops/internal/elimination.h"
#include "ir/ops/internal/expect.h"
#include "ir/ops/internal/orthogonal.h"
#include "ir/ops/internal/pairwise.h"
#include "ir/ops/internal/pool_bins.h"
#include "ir/ops/internal/real_fft.h"
#include "ir/ops/internal/scan.h"
#include "ir/ops/internal/search_sorted.h"
#include "ir/ops/internal/tally.h"
#include "ir/ops/movement.h"
#include "ir/ops/numeric.h"
#include "ir/ops/pool.h"
#include "ir/ops/product.h"
#include "ir/ops/reduction.h"
#include "ir/ops/resize.h"
#include "ir/ops/rnn.h"
#include "ir/ops/scatter.h"
#include "ir/ops/search.h"
#include "ir/ops/sequence.h"

namespace tirc {
namespace {

std::vector<Op> make_all_ops() {
  // clang-format off
  std::vector<Op> ops{
      ReadDims{}, If{}, While{},
      Constant{}, ShapeOf{}, FromDims{}, Zeros{}, Ones{}, Full{}, Eye{}, Arange{}, Linspace{},
      Select{}, Cast{},
      Take{}, TakeAlongAxis{}, GatherNd{},
      Reshape{}, Transpose{}, BroadcastTo{}, Slice{}, Concatenate{}, Tile{}, Pad{}, DepthToSpace{},
      Cumsum{}, Inverse{}, Fft{}, Random{},
      RealFft{}, InverseRealFft{}, Scan{}, SearchSorted{}, Pairwise{}, Tally{},
      Lu{}, RowOrder{}, Solve{}, Cholesky{}, Qr{}, Svd{}, SymmetricEigen{}, GeneralEigen{},
      Pool2d{}, AdaptivePool2d{},
      Conv2d{}, Conv2dTranspose{}, Matmul{},
      Reduce{}, Softmax{}, LayerNorm{},
      Resize{},
      Rnn{},
      ScatterNd{}, UpdateSlice{},
      ArgReduce{}, TopK{}, Nonzero{}, Unique{},
      Nms{}, RoiAlign{},
      Segments{}, Viterbi{},
      AssumeRank{}, Expect{}, TraceBeams{}, EditDistance{}, PoolBins{},
  };
  // clang-format on
  for (int kind = 0; kind <= Unary::atanh; ++kind) {
    ops.emplace_back(Unary{static_cast<Unary::Kind>(kind)});
  }
  for (int kind = 0; kind <= Binary::greater_equal; ++kind) {
    ops.emplace_back(Binary{static_cast<Binary::Kind>(kind)});
  }
  return ops;
}

}  // namespace

std::span<const Op> all_ops() {
  static const std::vector<Op> ops = make_all_ops();
  return ops;
}

}  // namespace tirc
