#include "ir/tensor.h"

#include <algorithm>
#include <cstring>
#include <new>

#include "ir/convert.h"
#include "ir/error.h"

namespace tirc {
namespace {

constexpr int64_t max_size_bytes = int64_t{1} << 36;

// Empty tensors are held to a limit too, so that no product of their sizes overflows.
void check_shape(DType dtype, const Ints& shape) {
  const bool empty = std::ranges::find(shape, 0) != shape.end();
  int64_t bytes = size_bytes(dtype);
  for (const int64_t size : shape) {
    if (size < 0) throw invalid("the shape {} has a negative size", to_string(shape));
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes) ||
        (!empty && bytes > max_size_bytes)) {
      throw invalid("a tensor of type {}{} is above the limit of {} GiB", to_string(dtype),
                    to_string(shape), max_size_bytes >> 30);
    }
  }
}

Tensor of_values(DType dtype, Ints shape, DType from, const void* values, size_t count) {
  Tensor result(dtype, std::move(shape));
  if (result.element_count() != static_cast<int64_t>(count)) {
    throw invalid("{} needs {} values, got {}", to_string(result.type()), result.element_count(),
                  count);
  }
  convert(from, values, dtype, result.bytes(), result.element_count());
  return result;
}

}  // namespace

Tensor::Tensor(DType dtype, Ints shape) : Tensor(dtype, std::move(shape), nullptr) {
  auto* data = new (std::nothrow) std::byte[size_bytes()];
  if (data == nullptr) throw invalid("there is not enough memory for {}", to_string(type()));
  data_.reset(data, std::default_delete<std::byte[]>());
}

Tensor::Tensor(DType dtype, Ints shape, std::shared_ptr<std::byte> data)
    : dtype_(dtype), shape_(std::move(shape)), data_(std::move(data)) {
  check_shape(dtype_, shape_);
}

Tensor Tensor::of_ints(DType dtype, Ints shape, std::span<const int64_t> values) {
  return of_values(dtype, std::move(shape), DType::i64, values.data(), values.size());
}

Tensor Tensor::of_reals(DType dtype, Ints shape, std::span<const double> values) {
  return of_values(dtype, std::move(shape), DType::f64, values.data(), values.size());
}

int64_t Tensor::element_count() const {
  int64_t count = 1;
  for (const int64_t size : shape_) count *= size;
  return count;
}

double Tensor::real_at(int64_t flat_index) const {
  double value = 0;
  convert(dtype_, bytes() + flat_index * tirc::size_bytes(dtype_), DType::f64, &value, 1);
  return value;
}

int64_t Tensor::int_at(int64_t flat_index) const {
  int64_t value = 0;
  convert(dtype_, bytes() + flat_index * tirc::size_bytes(dtype_), DType::i64, &value, 1);
  return value;
}

bool Tensor::operator==(const Tensor& other) const {
  if (dtype_ != other.dtype_ || shape_ != other.shape_) return false;
  return bytes() == other.bytes() || size_bytes() == 0 ||
         std::memcmp(bytes(), other.bytes(), size_bytes()) == 0;
}

}  // namespace tirc
