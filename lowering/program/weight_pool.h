#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "ir/tensor.h"

namespace tirc {

// The layout of an artifact's weight section. Equal contents are stored once.
class WeightPool {
 public:
  struct Entry {
    int64_t offset;  // A multiple of TIRC_ABI_ALIGNMENT; the gaps are zero.
    Tensor tensor;
  };

  int64_t add(const Tensor& tensor);  // Returns the offset of its bytes.

  const std::vector<Entry>& entries() const { return entries_; }  // By rising offset.
  int64_t size_bytes() const { return size_bytes_; }

 private:
  std::vector<Entry> entries_;
  std::unordered_multimap<uint64_t, size_t> by_hash_;
  int64_t size_bytes_ = 0;
};

}  // namespace tirc
