#include "frontend_paddle/program.h"

#include "frontend_paddle/registry.h"
#include "ir/error.h"

namespace tirc::paddle {

Operation copy_operation(Vars from, Vars to) {
  return {.type = "assign",
          .converter = &copy_converter(),
          .arguments = {{.name = "from", .vars = std::move(from)}},
          .results = {std::move(to)}};
}

std::optional<DType> dtype_from_number(int64_t number) {
  static const std::map<int64_t, DType> dtypes{
      {0, DType::boolean}, {1, DType::i16}, {2, DType::i32}, {3, DType::i64}, {4, DType::f16},
      {5, DType::f32},     {6, DType::f64}, {20, DType::u8}, {21, DType::i8}, {22, DType::bf16}};
  const auto found = dtypes.find(number);
  return found == dtypes.end() ? std::nullopt : std::optional(found->second);
}

OpenShape open_shape(const Ints& declared) {
  if (declared.size() > max_declared_rank)
    throw invalid("a tensor has rank {}, over the limit of {}", declared.size(), max_declared_rank);
  OpenShape shape;
  for (const int64_t size : declared)
    shape.push_back(size < 0 ? std::nullopt : std::optional(size));
  return shape;
}

}  // namespace tirc::paddle
