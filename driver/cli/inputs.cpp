#include "driver/cli/inputs.h"

#include <algorithm>
#include <random>

#include "driver/cli/print.h"
#include "driver/edges.h"
#include "driver/files.h"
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

std::pair<std::string, std::string> split_input_flag(const std::string& text) {
  return split_flag(text, "--input NAME=FILE.npy");
}

// Fills in the inputs that are not given yet. The file's other entries are never read.
void read_archive(const std::string& path, const Specs& specs, Given& given) {
  std::vector<std::string> names;
  std::set<std::string> elsewhere;
  for (size_t i = 0; i < specs.size(); ++i) {
    names.push_back(specs[i].name);
    if (given[i]) elsewhere.insert(specs[i].name);
  }
  const std::vector<StoredArray> arrays = open_arrays(path);
  const std::vector<const StoredArray*> matches = match_arrays(arrays, names, elsewhere);
  for (const StoredArray& array : arrays)
    if (std::ranges::count(matches, &array) == 0)
      note(fmt::format("{} holds '{}', which is not an input of the model", path, array.name));
  for (size_t i = 0; i < specs.size(); ++i)
    if (!given[i] && matches[i] != nullptr) given[i] = matches[i]->read();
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

bool is_offsets(const Specs& specs, size_t index) {
  return index > 0 && specs[index].name == specs[index - 1].name + ".lod";
}

bool has_open_batch(const Ints& shape) { return !shape.empty() && shape[0] == runtime::open_size; }

// The size that some input was given for its open first axis, or else 1.
int64_t batch_size(const Specs& specs, const Given& given, const InputShapes& shapes) {
  for (size_t i = 0; i < specs.size(); ++i) {
    if (!has_open_batch(specs[i].shape) || is_offsets(specs, i)) continue;
    const auto flag = shapes.find(specs[i].name);
    const Ints shape = given[i]               ? given[i]->shape()
                       : flag != shapes.end() ? driver::to_sizes(flag->second)
                                              : Ints{};
    if (!shape.empty() && !has_open_batch(shape)) return shape[0];
  }
  return 1;
}

// With a `batch`, that is the size of an open first axis, and random data need not be asked for.
Tensor invent_input(const Specs& specs, const Tensors& earlier, const InputShapes& shapes,
                    std::optional<int64_t> batch) {
  const size_t index = earlier.size();
  const TensorSpec& spec = specs[index];
  const auto flag = shapes.find(spec.name);
  Ints shape = flag != shapes.end() ? driver::to_sizes(flag->second) : spec.shape;
  constexpr int64_t offsets_of_one_sequence = 2;
  if (batch && has_open_batch(shape))
    shape[0] = is_offsets(specs, index) ? offsets_of_one_sequence : *batch;
  if ((shapes.empty() && !batch) || std::ranges::count(shape, runtime::open_size) != 0)
    throw invalid(
        "input '{0}', {1}, has no data. Give --inputs IN.npz with an array of that name, or "
        "--input "
        "{0}=FILE.npy, or for random data {2}{3}",
        spec.name, runtime::describe(spec.dtype, spec.shape), runtime::shape_flag(spec.name, shape),
        std::ranges::count(shape, runtime::open_size) != 0 ? " with a size for each ?" : "");
  if (is_offsets(specs, index) && shape.size() == 1 && earlier.back().rank() > 0)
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

void protect_inputs(const Options& options) {
  std::vector<std::string> inputs = driver::files_of(options.model);
  inputs.push_back(options.inputs_file);
  for (const std::string& flag : options.input_files)
    inputs.push_back(split_input_flag(flag).second);
  driver::protect_inputs(options.output, inputs);
}

std::vector<const StoredArray*> match_arrays(const std::vector<StoredArray>& arrays,
                                             const std::vector<std::string>& names,
                                             const std::set<std::string>& elsewhere) {
  const auto named = [&](const std::string& name) -> const StoredArray* {
    const auto found = std::ranges::find(arrays, name, &StoredArray::name);
    return found != arrays.end() ? &*found : nullptr;
  };
  std::vector<const StoredArray*> matches;
  for (const std::string& name : names) matches.push_back(named(name));
  const auto is_gap = [&](size_t i) { return !matches[i] && !elsewhere.contains(names[i]); };

  // numpy.savez calls them arr_0, arr_1 and so on, and stores them after the named ones.
  std::map<size_t, const StoredArray*> unnamed;
  for (size_t i = 0; i < names.size(); ++i) {
    const StoredArray* array = named(fmt::format("arr_{}", i));
    if (array != nullptr && std::ranges::count(matches, array) == 0) unnamed[i] = array;
  }
  const bool by_number =
      unnamed.size() == names.size() ||
      std::ranges::all_of(unnamed, [&](auto entry) { return is_gap(entry.first); });
  auto next = unnamed.begin();
  for (size_t i = 0; i < names.size(); ++i) {
    if (by_number && !matches[i] && unnamed.contains(i)) matches[i] = unnamed[i];
    if (!by_number && is_gap(i) && next != unnamed.end()) matches[i] = next++->second;
  }
  return matches;
}

Tensors gather_inputs(const Options& options, const Specs& specs) {
  const InputShapes shapes =
      driver::in_pixel_order(parse_shape_flags(options), compile_options_of(options));
  for (const auto& [name, shape] : shapes) driver::index_of(specs, name, "input");
  Given given(specs.size());
  for (const std::string& flag : options.input_files) {
    const auto [name, path] = split_input_flag(flag);
    given[driver::index_of(specs, name, "input")] = read_npy(path);
  }
  if (!options.inputs_file.empty()) read_archive(options.inputs_file, specs, given);
  std::optional<int64_t> batch;
  if (options.assumes_batch) batch = batch_size(specs, given, shapes);
  Tensors inputs;
  for (size_t i = 0; i < specs.size(); ++i)
    inputs.push_back(given[i] ? convert_input(*given[i], specs[i])
                              : invent_input(specs, inputs, shapes, batch));
  return inputs;
}

}  // namespace tirc::cli
