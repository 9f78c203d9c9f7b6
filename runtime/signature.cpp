#include "runtime/signature.h"

#include <algorithm>

#include "runtime/failure.h"

namespace tirc::runtime {
namespace {

struct DTypeFacts {
  std::string_view name;
  size_t bytes;
};
constexpr DTypeFacts dtypes[] = {{"bool", 1}, {"i8", 1},  {"u8", 1},   {"i16", 2}, {"i32", 4},
                                 {"i64", 8},  {"f16", 2}, {"bf16", 2}, {"f32", 4}, {"f64", 8}};

// Compiled code relies on this limit to keep its index arithmetic from overflowing.
constexpr int64_t max_size = 0x7fffffff;
constexpr int64_t max_tensor_bytes = int64_t{1} << 47;

std::string join(Sizes shape, std::string_view separator) {
  std::string text;
  for (const int64_t size : shape) {
    if (!text.empty()) text += separator;
    text += size == open_size ? "?" : std::to_string(size);
  }
  return text;
}

bool fits(Sizes expected, Sizes given) {
  return std::ranges::equal(
      expected, given, [](int64_t want, int64_t got) { return want == open_size || want == got; });
}

std::string remedy(const TensorSpec& spec, TircDType dtype, Sizes given) {
  if (dtype != spec.dtype) return "Convert it to " + std::string(dtypes[spec.dtype].name) + ".";
  const std::string hint = layout_hint(spec, given);
  if (given.size() != spec.shape.size())
    return hint.empty() ? "Give it " + std::to_string(spec.shape.size()) + " axes." : hint;
  const std::string flag = shape_flag(spec.name, opened_for(spec, given));
  return (hint.empty() ? "To" : hint + " Or, to") + " take this size, compile the model with " +
         flag;
}

}  // namespace

size_t element_bytes(TircDType dtype) { return dtypes[dtype].bytes; }

size_t tensor_bytes(TircDType dtype, Sizes shape) {
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; }))
    throw failure(TIRC_INVALID_ARGUMENT, "the tensor ", describe(dtype, shape),
                  " has a negative size.");
  if (std::ranges::count(shape, 0) != 0) return 0;
  auto bytes = static_cast<int64_t>(element_bytes(dtype));
  for (const int64_t size : shape)
    if (__builtin_mul_overflow(bytes, size, &bytes) || bytes > max_tensor_bytes)
      throw failure(TIRC_OUT_OF_MEMORY, "the tensor ", describe(dtype, shape),
                    " is too large for any memory. Use a smaller input.");
  return bytes;
}

std::string describe(TircDType dtype, Sizes shape) {
  const bool known = static_cast<size_t>(dtype) < std::size(dtypes);
  return std::string(known ? dtypes[dtype].name : "unknown") + "[" + join(shape, ",") + "]";
}

std::string names_of(std::span<const TensorSpec> specs) {
  std::string names;
  for (const TensorSpec& spec : specs) names += (names.empty() ? "'" : ", '") + spec.name + "'";
  return names.empty() ? "none" : names;
}

std::vector<int64_t> opened_for(const TensorSpec& spec, Sizes given) {
  std::vector<int64_t> shape = spec.shape;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    if (shape[axis] != given[axis]) shape[axis] = open_size;
  return shape;
}

std::string shape_flag(const std::string& name, Sizes shape) {
  return "--shape " + name + "=" + join(shape, "x");
}

std::string layout_hint(const TensorSpec& spec, Sizes given) {
  const Sizes expected = spec.shape;
  if (expected.empty()) return {};
  const bool lacks_batch = given.size() + 1 == expected.size();
  if (expected.size() == 4 && (lacks_batch || given.size() == 4)) {
    const int64_t channels = expected[1];
    if (channels != open_size && given.back() == channels && given[given.size() - 3] != channels)
      return lacks_batch
                 ? "It looks like a channels-last picture with no batch axis, and the model "
                   "wants channels first: pass x.transpose(2, 0, 1)[None]."
                 : "It looks like a channels-last picture, and the model wants channels "
                   "first: pass x.transpose(0, 3, 1, 2).";
  }
  return lacks_batch ? "It seems to lack the batch axis: pass x[None]." : "";
}

void check_input(const TensorSpec& spec, const TircTensor& given) {
  const auto wrong = [&](const auto&... parts) {
    return failure(TIRC_INVALID_ARGUMENT, "input '", spec.name, "' ", parts...);
  };
  if (given.rank < 0 || (given.rank > 0 && given.shape == nullptr)) throw wrong("has no shape.");
  const Sizes shape(given.shape, given.rank);
  for (const int64_t size : shape)
    if (size < 0 || size > max_size)
      throw wrong("has a size of ", size, ". Keep each size between 0 and ", max_size, ".");
  if (given.dtype != spec.dtype || !fits(spec.shape, shape))
    throw wrong("is ", describe(given.dtype, shape), ", but the model takes ",
                describe(spec.dtype, spec.shape), ". ", remedy(spec, given.dtype, shape));
  if (tensor_bytes(given.dtype, shape) == 0) return;
  if (given.data == nullptr) throw wrong("has no data.");
  if (reinterpret_cast<uintptr_t>(given.data) % element_bytes(given.dtype) != 0)
    throw wrong("is not aligned to its ", element_bytes(given.dtype), "-byte elements.");
}

}  // namespace tirc::runtime
