// What the kernels of linear algebra share. They all compute in one matrix type, because each of
// Eigen's decompositions takes seconds to compile.
#pragma once

// Blocks whose sizes followed the CPU's caches would round differently on each machine.
#define EIGEN_NO_CPUID
// A caller's thread may have a small stack.
#define EIGEN_STACK_ALLOCATION_LIMIT 16384
#include <Eigen/Core>

#include "kernels/heap.h"
#include "kernels/support.h"

namespace tirc::kernels {

using Matrix = Eigen::MatrixXd;

inline int64_t rows_of(const Tensor& batch) { return batch.shape[batch.rank - 2]; }
inline int64_t columns_of(const Tensor& batch) { return batch.shape[batch.rank - 1]; }

template <class T>
using RowMajor = Eigen::Map<Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;

[[gnu::noinline]] inline void load(const Tensor& batch, int64_t index, Matrix& a) {
  const int64_t m = rows_of(batch), n = columns_of(batch);
  visit_float(batch, [&]<class T>(T) {
    a = RowMajor<T>(data<T>(batch) + index * m * n, m, n).template cast<double>();
  });
}

// Writes the `index`th block of a's size, which may be a vector's.
[[gnu::noinline]] inline void store(const Eigen::Ref<const Matrix>& a, const Tensor& batch,
                                    int64_t index) {
  visit_float(batch, [&]<class T>(T) {
    RowMajor<T>(data<T>(batch) + index * a.size(), a.rows(), a.cols()) = a.template cast<T>();
  });
}

// Calls `f(index, a)`, which returns a Fault, with each matrix of the first operand.
template <class F>
Fault for_each_matrix(const TircCall& call, F f) {
  constexpr int64_t copies = 8;  // More than any decomposition holds at once.
  const Tensor& batch = call.operands[0];
  const int64_t count = extent(batch, 0, batch.rank - 2);
  int64_t elements = element_count(batch);
  for (int64_t i = 0; i < call.result_count; ++i) elements += element_count(call.results[i]);
  const Work work{count, 0, 20 * elements * columns_of(batch), 4 * elements};
  return parallel(call, work, [&](int64_t begin, int64_t end, void*) -> Fault {
    if (!heap_has_room(copies * 8 * elements / count)) return out_of_memory;
    Matrix a;
    for (int64_t index = begin; index < end; ++index) {
      load(batch, index, a);
      if (const Fault fault = f(index, a)) return fault;
    }
    return nullptr;
  });
}

}  // namespace tirc::kernels
