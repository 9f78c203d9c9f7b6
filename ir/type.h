#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "ir/dim.h"

namespace tirc {

// Numbered as artifacts store them. f16 and bf16 can only be moved and cast.
enum class DType { boolean, i8, u8, i16, i32, i64, f16, bf16, f32, f64 };

int64_t size_bytes(DType dtype);
bool is_float(DType dtype);
bool is_integer(DType dtype);        // Not bool.
std::string to_string(DType dtype);  // "bool", "i8", ..., "f64".
std::optional<DType> parse_dtype(std::string_view name);

struct TensorType {
  DType dtype = DType::f32;
  Dims shape;

  int64_t rank() const { return static_cast<int64_t>(shape.size()); }
  Dim element_count() const { return product(shape); }
  bool operator==(const TensorType&) const = default;
};

using Types = std::vector<TensorType>;

std::string to_string(const TensorType& type);  // As "f32[n,3]".

}  // namespace tirc
