#include <algorithm>
#include <numeric>

#include "kernels/support.h"

namespace tirc::kernels {
namespace {

// Each step's beams are read from those of the step after it.
Fault trace_beams(const TircCall& call) {
  const Tensor& parents = call.operands[0];
  const int64_t steps = parents.shape[0], beams = parents.shape[2];
  const int64_t step_size = extent(parents, 1, 3);
  if (element_count(parents) == 0) return nullptr;
  int64_t* traced = data<int64_t>(call.results[0]);
  for (int64_t row = (steps - 1) * step_size; row < steps * step_size; row += beams)
    std::iota(traced + row, traced + row + beams, 0);
  for (int64_t row = steps * step_size - beams; row >= step_size; row -= beams) {
    for (int64_t i = row; i < row + beams; ++i) {
      const int64_t parent = data<int64_t>(parents)[row + traced[i]];
      if (parent < 0 || parent >= beams) return "a parent is not one of the beams";
      traced[i - step_size] = parent;
    }
  }
  return nullptr;
}

// `costs` is one row of the table: from a's beginning so far to each beginning of b.
int64_t distance(const int64_t* a, int64_t m, const int64_t* b, int64_t n, int64_t* costs) {
  std::iota(costs, costs + n + 1, 0);
  for (int64_t i = 0; i < m; ++i) {
    int64_t diagonal = costs[0], left = costs[0] = i + 1;
    for (int64_t j = 0; j < n; ++j) {
      const int64_t above = costs[j + 1];
      left = std::min(left + 1, std::min(above + 1, diagonal + (a[i] != b[j] ? 1 : 0)));
      costs[j + 1] = left;
      diagonal = above;
    }
  }
  return costs[n];
}

Fault edit_distance(const TircCall& call) {
  const Tensor& a = call.operands[0];
  const Tensor& b = call.operands[1];
  const Work work{.units = a.shape[0],
                  .scratch_bytes = (b.shape[1] + 1) * int64_t{sizeof(int64_t)},
                  .flops = 16 * element_count(a) * b.shape[1]};
  return parallel(call, work, [&](int64_t begin, int64_t end, void* scratch) -> Fault {
    for (int64_t row = begin; row < end; ++row) {
      const int64_t m = data<int64_t>(call.operands[2])[row];
      const int64_t n = data<int64_t>(call.operands[3])[row];
      if (m < 0 || m > a.shape[1] || n < 0 || n > b.shape[1])
        return "a sequence's length does not fit its tensor";
      data<int64_t>(call.results[0])[row] =
          distance(data<int64_t>(a) + row * a.shape[1], m, data<int64_t>(b) + row * b.shape[1], n,
                   static_cast<int64_t*>(scratch));
    }
    return nullptr;
  });
}

}  // namespace
}  // namespace tirc::kernels

TIRC_KERNEL(trace_beams, tirc::kernels::trace_beams)
TIRC_KERNEL(edit_distance, tirc::kernels::edit_distance)
