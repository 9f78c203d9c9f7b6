#include "lowering/plan/memory.h"

namespace tirc::lowering {

View Memory::add(Buffer::Kind kind, const TensorType& type, int64_t position) {
  buffers_.push_back({kind, type, position});
  return View::dense(static_cast<BufferId>(buffers_.size() - 1), type);
}

View Memory::add_weight(const Tensor& tensor) {
  return add(Buffer::weight, tensor.type(), weights_.add(tensor));
}

const View* Memory::find(Value value) {
  if (const auto found = views_.find(value); found != views_.end()) return &found->second;
  if (value.constant() == nullptr) return nullptr;
  return &views_.emplace(value, add_weight(*value.constant())).first->second;
}

}  // namespace tirc::lowering
