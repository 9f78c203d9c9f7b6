// Small things that several passes need.
#pragma once

#include <unordered_map>

#include "ir/ops/elementwise.h"
#include "ir/rewriter.h"

namespace tirc {

// By value id. Being a block's result is a use.
std::vector<int64_t> count_uses(const Function& function);
std::vector<const Node*> nodes_last_first(const Function& function);

// The op's results, when it is safe and worthwhile to store them in place of the op.
std::optional<Tensors> try_fold(const Op& op, const Tensors& operands);

bool is_elementwise(const Node& node);
const Node* made_by_binary(Value value, Binary::Kind kind);
// Whether the value is a convolution or a matmul, or elementwise ops on one.
bool follows_product(Value value);
// An unpadded 1x1 convolution with stride 1: the same linear map on each pixel.
bool is_pointwise_conv(const Node& node);

// Whether a reshape or a broadcast to these dims would take none of them for a -1.
bool are_plain_sizes(const Dims& dims);
// Whether the tensor varies along its last axis at most.
bool is_per_channel(const Tensor& tensor);
// Whether the value is a constant whose elements are all `number`.
bool is_filled_with(Value value, double number);
Ints first_integers(int64_t count);
Tensor int_tensor(const Ints& values);

// Remembers new values for as long as the block that made them is open.
template <class Key, class Mapped = Value, class Hash = std::hash<Key>>
class ScopedCache {
 public:
  template <class Make>
  Mapped get(const Rewriter& rewriter, const Key& key, Make make) {
    const auto found = entries_.find(key);
    if (found != entries_.end() && rewriter.is_open(found->second.block))
      return found->second.value;
    const Entry entry{make(), rewriter.block_id()};
    entries_.insert_or_assign(key, entry);
    return entry.value;
  }

 private:
  struct Entry {
    Mapped value;
    int64_t block;
  };
  std::unordered_map<Key, Entry, Hash> entries_;
};

}  // namespace tirc
