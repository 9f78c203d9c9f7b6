#include <cmath>
#include <limits>
#include <numbers>

#include "kernels/support.h"

namespace tirc::kernels {
namespace {

// SplitMix64, which can start at any place in its sequence.
class Generator {
 public:
  Generator(uint64_t seed, uint64_t skipped) : state_(seed + skipped * increment) {}

  uint64_t bits() {
    uint64_t z = state_ += increment;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  }

  template <class T>
  T uniform() {
    constexpr int digits = std::numeric_limits<T>::digits;
    return static_cast<T>(bits() >> (64 - digits)) / static_cast<T>(uint64_t{1} << digits);
  }

  // Takes two draws.
  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform<double>()));
    return radius * std::cos(2 * std::numbers::pi * uniform<double>());
  }

 private:
  static constexpr uint64_t increment = 0x9e3779b97f4a7c15;
  uint64_t state_;
};

Fault random(const TircCall& call) {
  const Tensor& y = call.results[0];
  const bool normal = call.attrs[0].integer != 0;
  // Mixing the seed first keeps the sequences of nearby seeds apart.
  const uint64_t stream = Generator(*data<uint64_t>(call.operands[0]), 0).bits();
  const Work work{.units = element_count(y), .flops = element_count(y) * (normal ? 500 : 50)};
  return parallel(call, work, [&](int64_t begin, int64_t end, void*) {
    Generator generator(stream, normal ? 2 * begin : begin);
    visit_float(y, [&]<class T>(T) {
      for (int64_t i = begin; i < end; ++i) {
        data<T>(y)[i] = normal ? static_cast<T>(generator.normal()) : generator.uniform<T>();
      }
    });
  });
}

}  // namespace
}  // namespace tirc::kernels

TIRC_KERNEL(random, tirc::kernels::random)
