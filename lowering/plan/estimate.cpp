#include "lowering/plan/estimate.h"

#include <algorithm>

#include "ir/error.h"
#include "lowering/plan/expr.h"

namespace tirc::lowering {
namespace {

constexpr int64_t typical_batch = 1;
constexpr int64_t typical_length = 256;    // Of a picture's side or a sequence.
constexpr int64_t typical_data_size = 64;  // Of a size that the data decides.
constexpr int64_t largest_estimate = int64_t{1} << 30;

}  // namespace

Estimator::Estimator(const Values& inputs) {
  for (const Value& input : inputs) {
    for (int64_t axis = 0; axis < input.rank(); ++axis) {
      if (!input.dim(axis).is_constant())
        known_.emplace(input.dim(axis), axis == 0 ? typical_batch : typical_length);
    }
  }
}

int64_t Estimator::operator()(Dim dim) const {
  for (const Dim& symbol : symbols_in(dim))
    known_.emplace(symbol, is_local(symbol) ? 1 : typical_data_size);
  try {
    return std::clamp<int64_t>(substitute(dim, known_).value(), 1, largest_estimate);
  } catch (const Error&) {
    return largest_estimate;
  }
}

}  // namespace tirc::lowering
