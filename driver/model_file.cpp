#include "driver/model_file.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <fstream>

#include "driver/files.h"
#include "frontend_paddle/import.h"
#include "ir/compiler_step.h"
#include "ir/rewriter.h"
#include "ir/text.h"
#include "runtime/artifact_reader.h"

namespace tirc {
namespace driver {
namespace {

using runtime::open_size;
using runtime::TensorSpec;

TensorSpec spec_of(const std::string& name, Value value, bool auxiliary = false) {
  TensorSpec spec{name, static_cast<TircDType>(value.dtype()), {}, auxiliary};
  for (const Dim dim : value.shape())
    spec.shape.push_back(dim.is_constant() ? dim.value() : open_size);
  return spec;
}

Function read_text(const std::string& path) {
  const runtime::Mapping file = map_file(path);
  if (const auto diagnosis = runtime::diagnose_download(file.bytes()); !diagnosis.empty())
    throw invalid("{}: {}", path, diagnosis);
  try {
    return parse(file.bytes());
  } catch (const Error& error) {
    throw error.at(path);
  }
}

// A text's ops rely on its fixed sizes, so only its symbols can be given values.
DimMap sizes_fixed_by(const InputShapes& shapes, const Function& function) {
  const std::vector<TensorSpec> inputs = signature_of(function).inputs;
  DimMap fixed;
  for (const auto& [name, shape] : shapes) {
    const Value param = function.body.params[index_of(inputs, name, "input")];
    bool fits = std::ssize(shape) == param.rank();
    for (size_t axis = 0; fits && axis < shape.size(); ++axis) {
      Dim dim = param.shape()[axis];
      if (shape[axis] && !dim.is_constant()) dim = fixed.emplace(dim, *shape[axis]).first->second;
      fits = shape[axis] ? dim == *shape[axis] : !dim.is_constant();
    }
    if (!fits)
      throw invalid(
          "{} contradicts the type of input '{}', {}. In a .tir text it can only fix open sizes.",
          runtime::shape_flag(name, to_sizes(shape)), name, to_string(param.type()));
  }
  return fixed;
}

}  // namespace

Function specialize(Function function, const DimMap& fixed) {
  // The rewriter takes its parameters from these, and finds their uses by id.
  std::vector<ValueData> params(function.body.params.size());
  for (size_t i = 0; i < params.size(); ++i) {
    Value& param = function.body.params[i];
    params[i] = {.type = param.type(), .id = param.id(), .name = param.name()};
    for (Dim& dim : params[i].type.shape) dim = fixed.contains(dim) ? fixed.at(dim) : dim;
    param = Value(&params[i]);
  }
  return Rewriter::run(function, [&](Rewriter& rewriter, const Node& old) -> std::optional<Values> {
    if (&old == function.body.nodes.front())
      for (const auto& [symbol, size] : fixed) rewriter.replace(symbol, size);
    return std::nullopt;
  });
}

ModelKind kind_of(const std::string& path) {
  std::string start(artifact_format::magic.size(), '\0');
  // Opening a pipe would wait for a writer.
  if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored))
    std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  if (extension_of(path) == ".tir" || start.starts_with("tir ")) return ModelKind::text;
  return extension_of(path) == ".tirc" || start == artifact_format::magic ? ModelKind::artifact
                                                                          : ModelKind::paddle;
}

std::vector<std::string> files_of(const std::string& path) {
  const CompilerStep step;
  if (kind_of(path) != ModelKind::paddle) return {path};
  PaddleFiles files = locate_paddle(path);
  files.weights.insert(files.weights.begin(), files.program);
  return files.weights;
}

std::vector<TensorSpec> declared_inputs(const std::string& path) {
  const CompilerStep step;
  const ModelKind kind = kind_of(path);
  if (kind == ModelKind::artifact) return signature_of(Artifact::open(path)).inputs;
  if (kind == ModelKind::text) return signature_of(read_text(path)).inputs;
  return specs_of(read_paddle_inputs(path));
}

std::vector<TensorSpec> specs_of(const std::vector<DeclaredTensor>& tensors) {
  std::vector<TensorSpec> specs;
  for (const DeclaredTensor& tensor : tensors)
    specs.push_back({tensor.name, static_cast<TircDType>(tensor.dtype), to_sizes(tensor.shape)});
  return specs;
}

runtime::Signature signature_of(const Function& function) {
  runtime::Signature signature;
  for (const Value param : function.body.params)
    signature.inputs.push_back(spec_of(param.name(), param));
  for (size_t i = 0; const Output& output : function.outputs)
    signature.outputs.push_back(spec_of(output.name, function.body.results[i++], output.auxiliary));
  return signature;
}

runtime::Signature signature_of(const Artifact& artifact) {
  return runtime::ArtifactReader(artifact.bytes()).signature();
}

Ints to_sizes(const OpenShape& shape) {
  Ints sizes;
  for (const std::optional<int64_t>& size : shape) sizes.push_back(size.value_or(open_size));
  return sizes;
}

InputShapes open_contradicted(const std::vector<TensorSpec>& declared,
                              const std::vector<Ints>& given) {
  InputShapes shapes;
  for (size_t i = 0; i < declared.size(); ++i) {
    if (given[i].size() != declared[i].shape.size()) continue;
    const Ints opened = runtime::opened_for(declared[i], given[i]);
    if (opened == declared[i].shape) continue;
    for (const int64_t size : opened)
      shapes[declared[i].name].push_back(size == open_size ? std::nullopt : std::optional(size));
  }
  return shapes;
}

OpenShape parse_shape(std::string_view text) {
  OpenShape shape;
  for (size_t start = 0; !text.empty() && start <= text.size();) {
    const std::string_view word = text.substr(start, text.find('x', start) - start);
    start += word.size() + 1;
    int64_t size = -1;
    const bool is_number = std::from_chars(word.begin(), word.end(), size).ptr == word.end();
    if (word != "?" && (!is_number || size < 0 || size > Dim::max_size))
      throw invalid(
          "'{}' is not a shape. Join sizes from 0 to {}, or ? for an open one, with x, as in "
          "1x3x?x?",
          text, Dim::max_size);
    shape.push_back(word == "?" ? std::nullopt : std::optional(size));
  }
  return shape;
}

size_t index_of(const std::vector<TensorSpec>& specs, const std::string& name,
                std::string_view role) {
  const auto found = std::ranges::find(specs, name, &TensorSpec::name);
  if (found == specs.end())
    throw invalid("the model has no {} '{}'. It has {}.", role, name, runtime::names_of(specs));
  return found - specs.begin();
}

TircTensor view_of(const Tensor& tensor) {
  return {static_cast<TircDType>(tensor.dtype()), static_cast<int32_t>(tensor.rank()),
          tensor.shape().data(), tensor.bytes()};
}

Tensor copy_of(const TircTensor& view) {
  Tensor tensor(static_cast<DType>(view.dtype), Ints(view.shape, view.shape + view.rank));
  std::copy_n(static_cast<const std::byte*>(view.data), tensor.size_bytes(), tensor.bytes());
  return tensor;
}

}  // namespace driver

Function read_model(const std::string& path, const InputShapes& shapes) {
  const CompilerStep step;
  const driver::ModelKind kind = driver::kind_of(path);
  if (kind == driver::ModelKind::paddle) return import_paddle(path, {.shapes = shapes});
  if (kind == driver::ModelKind::artifact)
    throw invalid(
        "{} is a compiled artifact, which holds no IR. Give the model that it was compiled from.",
        path);
  const Function function = driver::read_text(path);
  return shapes.empty() ? function
                        : driver::specialize(function, driver::sizes_fixed_by(shapes, function));
}

}  // namespace tirc
