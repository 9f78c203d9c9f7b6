#include "lowering/choose/estimate.h"

#include <algorithm>

#include "ir/error.h"
#include "lowering/program/expr.h"

namespace tirc::lowering {
namespace {

constexpr int64_t typical_batch = 1;
constexpr int64_t typical_length = 256;    // Of a picture's side or a sequence.
constexpr int64_t typical_data_size = 64;  // Of a size that the data decides.
constexpr int64_t largest_estimate = int64_t{1} << 30;

constexpr int64_t longest_length_tried = 2048;

// Whether the guard fails at these sizes. One that needs other symbols does not.
bool fails(Dim non_negative, DimMap& sizes) {
  try {
    const Dim value = substitute(non_negative, sizes);
    return value.is_constant() && value.value() < 0;
  } catch (const Error&) {
    return true;
  }
}

// A model may take few lengths, as a text recogniser does whose rows must pool down to one. Gives
// the length nearest to the typical one that fails none of the guards on it alone.
int64_t accepted_length(Dim symbol, const Block& body) {
  Dims guards;
  for (const Node* node : body.nodes) {
    for (const Guard& guard : node->guards) {
      if (std::ranges::equal(symbols_in(guard.non_negative), std::span(&symbol, 1)))
        guards.push_back(guard.non_negative);
    }
  }
  for (int64_t distance = 0; typical_length + distance <= longest_length_tried; ++distance) {
    for (const int64_t length : {typical_length + distance, typical_length - distance}) {
      if (length < 1) continue;
      DimMap sizes{{symbol, length}};
      const auto failed =
          std::ranges::find_if(guards, [&](Dim guard) { return fails(guard, sizes); });
      if (failed == guards.end()) return length;
      std::iter_swap(failed, guards.begin());  // It will probably fail the next length too.
    }
  }
  return typical_length;
}

}  // namespace

Estimator::Estimator(const Function& function) {
  for (const Value& input : function.body.params) {
    for (int64_t axis = 0; axis < input.rank(); ++axis) {
      const Dim size = input.dim(axis);
      if (!size.is_constant())
        known_.emplace(size, axis == 0 ? typical_batch : accepted_length(size, function.body));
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
