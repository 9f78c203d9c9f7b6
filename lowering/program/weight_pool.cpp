#include "lowering/program/weight_pool.h"

#include "runtime/abi.h"
#include "runtime/artifact_format.h"

namespace tirc {
namespace {

std::string_view contents(const Tensor& tensor) {
  return {tensor.data<char>(), static_cast<size_t>(tensor.size_bytes())};
}

}  // namespace

int64_t WeightPool::add(const Tensor& tensor) {
  const uint64_t hash = artifact_format::checksum(contents(tensor));
  for (auto [found, end] = by_hash_.equal_range(hash); found != end; ++found) {
    const Entry& entry = entries_[found->second];
    if (contents(entry.tensor) == contents(tensor)) return entry.offset;
  }
  const int64_t offset =
      (size_bytes_ + TIRC_ABI_ALIGNMENT - 1) / TIRC_ABI_ALIGNMENT * TIRC_ABI_ALIGNMENT;
  by_hash_.emplace(hash, entries_.size());
  entries_.push_back({offset, tensor});
  size_bytes_ = offset + tensor.size_bytes();
  return offset;
}

}  // namespace tirc
