#include "frontend_paddle/weights.h"

#include <algorithm>
#include <cstring>

#include "frontend_paddle/locate.h"
#include "frontend_paddle/mapped_file.h"
#include "ir/error.h"
#include "legacy.pb.h"

namespace tirc::paddle {
namespace {

constexpr std::string_view same_export = "Use the program and the weights of one export.";

// A file of tensors, one after another, without names.
class TensorStream {
 public:
  explicit TensorStream(MappedFile file) : file_(std::move(file)) { file_.refuse_lookalikes(); }

  Tensor next(const Variable& declared) {
    name_ = declared.name;
    if (offset_ == file_.bytes().size())
      throw invalid("{} ends before the tensor '{}': it is cut short, or another model's. {}",
                    file_.path(), name_, same_export);
    expect_version();
    for (auto levels = number<uint64_t>(); levels > 0; --levels) take(number<uint64_t>());
    expect_version();
    const std::string_view header = take(number<uint32_t>());
    wire::TensorType type;
    if (!type.ParseFromArray(header.data(), static_cast<int>(header.size()))) throw damaged();
    const auto dtype = dtype_from_number(type.dtype());
    if (!dtype && !declared.dtype)
      throw unsupported("the weight '{}' has a dtype that tirc lacks", name_);
    if (!dtype || static_cast<size_t>(type.dims_size()) > max_declared_rank) throw damaged();
    const Ints shape(type.dims().begin(), type.dims().end());
    check_declaration(declared, *dtype, shape);
    return elements(*dtype, shape);
  }

  void expect_end() const {
    if (offset_ != file_.bytes().size())
      throw invalid("{} has {} bytes more than the program's tensors: it is another model's. {}",
                    file_.path(), file_.bytes().size() - offset_, same_export);
  }

 private:
  Error damaged() const {
    return invalid("{} is damaged or holds no Paddle weights, at the tensor '{}'. {}", file_.path(),
                   name_, "Download or export the model again.");
  }

  std::string_view take(uint64_t size) {
    if (size > file_.bytes().size() - offset_)
      throw invalid("{} is cut short, inside the tensor '{}'. Download or export the model again.",
                    file_.path(), name_);
    offset_ += size;
    return file_.bytes().substr(offset_ - size, size);
  }

  template <class T>
  T number() {
    T value;
    std::memcpy(&value, take(sizeof(T)).data(), sizeof(T));
    return value;
  }

  void expect_version() {
    if (number<uint32_t>() != 0) throw damaged();
  }

  // Exporters that quantise change a weight's dtype without redeclaring it, and a scalar may be
  // declared as [1], so only the sizes other than 1 must agree.
  void check_declaration(const Variable& declared, DType dtype, const Ints& shape) const {
    Ints sizes;
    for (const auto& size : declared.shape) sizes.push_back(size.value_or(-1));
    const auto without_ones = [](Ints all) { return std::erase(all, 1), all; };
    const bool is_open = sizes.empty() || *std::min_element(sizes.begin(), sizes.end()) <= 0;
    if (is_open || without_ones(sizes) == without_ones(shape)) return;
    throw invalid("the weight '{}' is declared {}{}, but {} holds {}{}. {}", name_,
                  to_string(declared.dtype.value_or(dtype)), to_string(sizes), file_.path(),
                  to_string(dtype), to_string(shape), same_export);
  }

  Tensor elements(DType dtype, const Ints& shape) {
    uint64_t size = size_bytes(dtype);
    for (const int64_t extent : shape)
      if (extent < 0 || __builtin_mul_overflow(size, extent, &size)) throw damaged();
    const size_t start = offset_;
    const std::string_view bytes = take(size);
    if (start % size_bytes(dtype) == 0) return {dtype, shape, file_.share(start)};
    Tensor copy(dtype, shape);
    std::copy(bytes.begin(), bytes.end(), copy.data<char>());
    return copy;
  }

  MappedFile file_;
  size_t offset_ = 0;
  std::string name_;
};

// In the order of a combined file.
std::map<std::string, const Variable*> stored_variables(const Program& program) {
  std::map<std::string, const Variable*> stored;
  for (const Variable& variable : program.variables)
    if (variable.stored) stored[variable.name] = &variable;
  return stored;
}

}  // namespace

std::vector<std::string> weight_files(const Program& program, const ModelFiles& model) {
  std::vector<std::string> names;
  for (const auto& [name, variable] : stored_variables(program)) names.push_back(name);
  if (names.empty()) return {};
  if (const auto combined = model.combined_weights()) return {*combined};
  return model.separate_weights(names);
}

Weights read_weights(const Program& program, const ModelFiles& model) {
  const auto stored = stored_variables(program);
  const std::vector<std::string> files = weight_files(program, model);
  Weights weights;
  auto next = stored.begin();
  for (const std::string& file : files) {
    TensorStream stream(model.open(file));
    for (size_t i = 0; i < stored.size() / files.size(); ++i, ++next)
      weights[next->first] = stream.next(*next->second);
    stream.expect_end();
  }
  return weights;
}

}  // namespace tirc::paddle
