#include "driver/cli/inputs.h"

#include <algorithm>
#include <random>

#include "driver/cli/npy.h"
#include "driver/cli/terminal.h"
#include "driver/model_file.h"
#include "ir/convert.h"

namespace tirc::cli {
namespace {

using runtime::TensorSpec;
using Specs = std::vector<TensorSpec>;
using Given = std::vector<std::optional<Tensor>>;

std::pair<std::string, std::string> split_flag(const std::string& text, std::string_view form) {
  const size_t at = text.find('=');
  if (at == text.npos) throw invalid("expected {}, got '{}'", form, text);
  return {text.substr(0, at), text.substr(at + 1)};
}

// numpy.savez calls unnamed arrays arr_0, arr_1 and so on.
void read_archive(const std::string& path, const Specs& specs, Given& given) {
  for (size_t position = 0; const auto& [name, tensor] : read_npz(path)) {
    const auto named = std::ranges::find(specs, name, &TensorSpec::name);
    if (named != specs.end())
      given[named - specs.begin()] = tensor;
    else if (position < specs.size() && name == fmt::format("arr_{}", position))
      given[position] = tensor;
    else
      note(fmt::format("{} holds '{}', which is not an input of the model", path, name));
    ++position;
  }
}

Tensor widen_uint16(const Tensor& bits) {
  Tensor wide(DType::i32, bits.shape());
  std::copy_n(bits.data<uint16_t>(), bits.element_count(), wide.data<int32_t>());
  return wide;
}

// Any other mismatch is left for the check of the inputs to report.
Tensor convert_input(Tensor tensor, const TensorSpec& spec) {
  const auto wanted = static_cast<DType>(spec.dtype);
  if (tensor.dtype() == wanted) return tensor;
  if (tensor.dtype() == DType::bf16) tensor = widen_uint16(tensor);
  const DType given = tensor.dtype();
  if (!(is_float(given) && is_float(wanted)) && !(is_integer(given) && is_integer(wanted)))
    return tensor;
  Tensor result = converted(tensor, wanted);
  if (is_integer(given) && !(converted(result, DType::i64) == converted(tensor, DType::i64)))
    throw invalid(
        "input '{}' is {}, and holds values that do not fit the model's {}. Keep them in its "
        "range.",
        spec.name, to_string(given), to_string(wanted));
  note(fmt::format("converted input '{}' from {} to {}", spec.name, to_string(given),
                   to_string(wanted)));
  return result;
}

// Floats lie in [0, 1). Integers are 0 or 1, which most models take as an index or a mask.
Tensor random_tensor(DType dtype, const Ints& shape, size_t seed) {
  std::mt19937 bits(seed);
  Tensor values(DType::f32, shape);
  std::generate_n(values.data<float>(), values.element_count(), [&] {
    return is_float(dtype) ? static_cast<float>(bits() >> 8) * 0x1p-24f
                           : static_cast<float>(bits() & 1);
  });
  return converted(values, dtype);
}

Tensor even_offsets(int64_t count, int64_t rows) {
  Ints offsets(count);
  for (int64_t i = 1; i < count; ++i) offsets[i] = rows * i / (count - 1);
  return Tensor::of_ints(DType::i64, {count}, offsets);
}

Tensor invent_input(const Specs& specs, const Tensors& earlier, const InputShapes& shapes) {
  const size_t index = earlier.size();
  const TensorSpec& spec = specs[index];
  const auto flag = shapes.find(spec.name);
  const Ints shape = flag != shapes.end() ? driver::to_sizes(flag->second) : spec.shape;
  if (shapes.empty() || std::ranges::count(shape, runtime::open_size) != 0)
    throw invalid(
        "input '{0}', {1}, has no data. Give --inputs IN.npz with an array of that name, or "
        "--input "
        "{0}=FILE.npy, or for random data {2}{3}",
        spec.name, runtime::describe(spec.dtype, spec.shape), runtime::shape_flag(spec.name, shape),
        std::ranges::count(shape, runtime::open_size) != 0 ? " with a size for each ?" : "");
  if (index > 0 && spec.name == specs[index - 1].name + ".lod" && shape.size() == 1 &&
      earlier.back().rank() > 0)
    return even_offsets(shape[0], earlier.back().shape()[0]);
  return random_tensor(static_cast<DType>(spec.dtype), shape, index);
}

}  // namespace

InputShapes parse_shape_flags(const Options& options) {
  InputShapes shapes;
  for (const std::string& flag : options.shapes) {
    const auto [name, sizes] = split_flag(flag, "--shape NAME=DIMS, as in x=1x3x?x?");
    if (!shapes.emplace(name, driver::parse_shape(sizes)).second)
      throw invalid("--shape names '{}' twice. Give it once.", name);
  }
  return shapes;
}

Tensors gather_inputs(const Options& options, const Specs& specs) {
  const InputShapes shapes = parse_shape_flags(options);
  for (const auto& [name, shape] : shapes) driver::index_of(specs, name, "input");
  Given given(specs.size());
  if (!options.inputs_file.empty()) read_archive(options.inputs_file, specs, given);
  for (const std::string& flag : options.input_files) {
    const auto [name, path] = split_flag(flag, "--input NAME=FILE.npy");
    given[driver::index_of(specs, name, "input")] = read_npy(path);
  }
  Tensors inputs;
  for (size_t i = 0; i < specs.size(); ++i)
    inputs.push_back(given[i] ? convert_input(*given[i], specs[i])
                              : invent_input(specs, inputs, shapes));
  return inputs;
}

}  // namespace tirc::cli
