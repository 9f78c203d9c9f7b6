#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "ir/type.h"

namespace tirc {

// Dense row-major data. Copies share the buffer: only a tensor's maker writes to it.
class Tensor {
 public:
  Tensor() = default;
  // Uninitialised. Throws Error for a negative dim or a size past the limit.
  Tensor(DType dtype, Ints shape);
  // Over memory that `data` keeps alive, such as a part of a mapped file.
  Tensor(DType dtype, Ints shape, std::shared_ptr<std::byte> data);
  // Each converts its values to `dtype`.
  static Tensor of_ints(DType dtype, Ints shape, std::span<const int64_t> values);
  static Tensor of_reals(DType dtype, Ints shape, std::span<const double> values);

  DType dtype() const { return dtype_; }
  const Ints& shape() const { return shape_; }
  int64_t rank() const { return static_cast<int64_t>(shape_.size()); }
  TensorType type() const { return {dtype_, to_dims(shape_)}; }
  int64_t element_count() const;
  int64_t size_bytes() const { return element_count() * tirc::size_bytes(dtype_); }

  std::byte* bytes() const { return data_.get(); }
  template <class T>
  T* data() const {
    return reinterpret_cast<T*>(data_.get());
  }
  // One element of any dtype, converted. For the odd value, not for loops over weights.
  double real_at(int64_t flat_index) const;
  int64_t int_at(int64_t flat_index) const;

  Tensor reshaped(Ints shape) const { return {dtype_, std::move(shape), data_}; }

  // The same type and the same bytes.
  bool operator==(const Tensor& other) const;

 private:
  DType dtype_ = DType::f32;
  Ints shape_{0};
  std::shared_ptr<std::byte> data_;
};

using Tensors = std::vector<Tensor>;

}  // namespace tirc
