#include "ir/type.h"

namespace tirc {
namespace {

struct DTypeInfo {
  std::string_view name;
  int64_t size_bytes;
};

constexpr DTypeInfo dtypes[]{{"bool", 1}, {"i8", 1},  {"u8", 1},   {"i16", 2}, {"i32", 4},
                             {"i64", 8},  {"f16", 2}, {"bf16", 2}, {"f32", 4}, {"f64", 8}};

}  // namespace

int64_t size_bytes(DType dtype) { return dtypes[static_cast<int>(dtype)].size_bytes; }

bool is_float(DType dtype) { return dtype >= DType::f16; }

bool is_integer(DType dtype) { return dtype != DType::boolean && !is_float(dtype); }

std::string to_string(DType dtype) { return std::string(dtypes[static_cast<int>(dtype)].name); }

std::optional<DType> parse_dtype(std::string_view name) {
  for (const DTypeInfo& info : dtypes) {
    if (info.name == name) return static_cast<DType>(&info - dtypes);
  }
  return std::nullopt;
}

std::string to_string(const TensorType& type) {
  return to_string(type.dtype) + to_string(type.shape);
}

}  // namespace tirc
