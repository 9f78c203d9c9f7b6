// The native contenders of `bench/run concat`, on f32 pieces.
#include <chrono>
#include <cstring>
#include <unsupported/Eigen/CXX11/Tensor>
#include <vector>

#include "kernels/call.h"

extern "C" const char* tirc_concatenate(const void*, int64_t, int64_t, void*);

namespace {

struct Problem {
  std::vector<TircAbiTensor> pieces;
  TircAbiTensor result;
  int64_t axis;
};

// Eigen gets each tensor as rows, which spares it most of its index arithmetic.
using Rows = Eigen::TensorMap<Eigen::Tensor<float, 2, Eigen::RowMajor>>;

Rows as_rows(const TircAbiTensor& x, int64_t axis) {
  int64_t sizes[]{1, 1};
  for (int64_t i = 0; i < x.rank; ++i) sizes[i < axis ? 0 : 1] *= x.shape[i];
  return {static_cast<float*>(x.data), sizes[0], sizes[1]};
}

// Eigen joins two at a time, so more make a balanced tree.
template <int count>
auto joined(const Rows* pieces) {
  if constexpr (count == 1) {
    return pieces[0];
  } else {
    const auto left = joined<count / 2>(pieces);
    const auto right = joined<count - count / 2>(pieces + count / 2);
    return left.concatenate(right, 1);
  }
}

template <class F>
double seconds_each(int64_t repeats, F f) {
  const auto start = std::chrono::steady_clock::now();
  for (int64_t i = 0; i < repeats; ++i) {
    f();
    asm volatile("" ::: "memory");
  }
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  return taken.count() / static_cast<double>(repeats);
}

template <int count>
double time_eigen(const Problem& problem, int64_t repeats) {
  std::vector<Rows> pieces;
  for (const TircAbiTensor& x : problem.pieces) pieces.push_back(as_rows(x, problem.axis));
  Rows result = as_rows(problem.result, problem.axis);
  return seconds_each(repeats, [&] { result = joined<count>(pieces.data()); });
}

// The pieces lie one after another, so the first one's address starts all their bytes.
double time_memcpy(const Problem& problem, int64_t repeats) {
  const size_t bytes = as_rows(problem.result, 0).size() * sizeof(float);
  return seconds_each(repeats,
                      [&] { std::memcpy(problem.result.data, problem.pieces[0].data, bytes); });
}

double time_tirc(const Problem& problem, int64_t repeats) {
  TircHost host{.parallel = [](TircHost*, const TircLaunch* launch) {
    return launch->task(launch->args, 0, launch->units, nullptr);
  }};
  const TircAttr axis{.integer = problem.axis};
  const TircCall call{&host, problem.pieces.data(), std::ssize(problem.pieces), &problem.result, 1,
                      &axis};
  return seconds_each(repeats, [&] { tirc_concatenate(&call, 0, 1, nullptr); });
}

}  // namespace

// Seconds for one call. `shapes` has a row for each piece and a last one for the result.
extern "C" double time_concat(const char* engine, const int64_t* shapes, int64_t count,
                              int64_t rank, int64_t axis, float* source, float* result,
                              int64_t repeats) {
  Problem problem{.result = {result, shapes + count * rank, rank, TIRC_ABI_F32}, .axis = axis};
  for (int64_t i = 0; i < count; ++i) {
    problem.pieces.push_back({source, shapes + i * rank, rank, TIRC_ABI_F32});
    source += as_rows(problem.pieces.back(), 0).size();
  }
  if (std::strcmp(engine, "tirc") == 0) return time_tirc(problem, repeats);
  if (std::strcmp(engine, "memcpy") == 0) return time_memcpy(problem, repeats);
  // clang-format off
  switch (count) {
    case 2: return time_eigen<2>(problem, repeats);
    case 3: return time_eigen<3>(problem, repeats);
    case 4: return time_eigen<4>(problem, repeats);
    case 9: return time_eigen<9>(problem, repeats);
    default: return 0;  // It has written nothing, which the caller's check reports.
  }
  // clang-format on
}
