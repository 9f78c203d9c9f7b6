#include <cmath>
#include <unsupported/Eigen/SpecialFunctions>

#include "kernels/support.h"

namespace tirc::kernels {
namespace {

// Eigen's series in f32 lose too much for a large `a`.
double upper_gamma(double a, double x) {
  if (a > 0 && x == INFINITY) return 0;
  if (a == INFINITY && x >= 0) return 1;
  return Eigen::numext::igammac(a, x);
}

Fault pairwise(const TircCall& call) {
  enum Kind { copy_sign, next_after, gamma };
  const int64_t kind = call.attrs[0].integer, count = element_count(call.operands[0]);
  const Work work{count, 0, (kind == gamma ? 2000 : 1) * count, 3 * size_bytes(call.operands[0])};
  return parallel(call, work, [&](int64_t begin, int64_t end, void*) {
    visit_float(call.operands[0], [&]<class T>(T) {
      const T* a = data<T>(call.operands[0]);
      const T* b = data<T>(call.operands[1]);
      T* y = data<T>(call.results[0]);
      const auto apply = [&](auto function) {
        for (int64_t i = begin; i < end; ++i) y[i] = static_cast<T>(function(a[i], b[i]));
      };
      if (kind == copy_sign) apply([](T p, T q) { return std::copysign(p, q); });
      if (kind == next_after) apply([](T p, T q) { return std::nextafter(p, q); });
      if (kind == gamma) apply(upper_gamma);
    });
  });
}

}  // namespace
}  // namespace tirc::kernels

TIRC_KERNEL(pairwise, tirc::kernels::pairwise)
