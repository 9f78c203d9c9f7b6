#pragma once

#include "lowering/program/program.h"
#include "lowering/program/weight_pool.h"

namespace tirc::lowering {

// The program's buffers, and which values lie in them so far.
class Memory {
 public:
  using Views = std::unordered_map<Value, View>;

  explicit Memory(WeightPool& weights) : weights_(weights) {}

  View add(Buffer::Kind kind, const TensorType& type, int64_t position = 0);
  View add_weight(const Tensor& tensor);
  std::vector<Buffer>& buffers() { return buffers_; }

  // Null for a value that its users compute. A constant is stored when it is first asked for.
  const View* find(Value value);
  void set(Value value, View view) { views_.insert_or_assign(value, std::move(view)); }
  Views& views() { return views_; }

 private:
  WeightPool& weights_;
  std::vector<Buffer> buffers_;
  Views views_;
};

}  // namespace tirc::lowering
