#include "frontend_paddle/import.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <limits>
#include <set>

#include "frontend_paddle/conversion.h"
#include "frontend_paddle/locate.h"
#include "frontend_paddle/mapped_file.h"

namespace tirc {
namespace {

using namespace paddle;

constexpr std::string_view lod_suffix = ".lod";

Program parse_program(std::string_view bytes) {
  if (bytes.size() > std::numeric_limits<int>::max())
    throw invalid("it is over the limit of 2 GiB for a program");
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (bytes.starts_with(byte_order_mark)) bytes.remove_prefix(byte_order_mark.size());
  // A legacy program starts with a line feed and a length, which may be a '{'; then comes field 1.
  const size_t first = bytes.find_first_not_of(" \t\r\n");
  const bool is_json =
      first != std::string_view::npos && bytes[first] == '{' && !bytes.starts_with("\n{\x08");
  Program program = is_json ? read_json_program(bytes) : read_legacy_program(bytes);
  if (program.outputs.empty()) throw invalid("it has no outputs, so it is no inference model");
  return program;
}

Program read_program(const ModelFiles& files) {
  const MappedFile file = files.open(files.program());
  file.refuse_lookalikes();
  try {
    return parse_program(file.bytes());
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::unsupported) throw error.at(file.path());
    throw invalid("cannot read {}: {}. Download it again, or export it with paddle.jit.save.",
                  file.path(), error.what());
  }
}

DeclaredTensor declared_tensor(const Variable& variable, const std::string& name) {
  return {name, variable.dtype.value_or(DType::f32), variable.shape};
}

std::vector<DeclaredTensor> declared_inputs(const Program& program) {
  std::vector<DeclaredTensor> inputs;
  for (const Var var : program.inputs) {
    const Variable& variable = program.variables[var];
    inputs.push_back(declared_tensor(variable, variable.name));
    if (variable.lod_level > 0)
      inputs.push_back({variable.name + std::string(lod_suffix), DType::i64, {std::nullopt}});
  }
  return inputs;
}

std::string shape_text(const OpenShape& shape) {
  std::vector<std::string> sizes;
  for (const auto& size : shape) sizes.push_back(size ? std::to_string(*size) : "?");
  return sizes.empty() ? "a scalar" : fmt::to_string(fmt::join(sizes, "x"));
}

void override_shape(std::vector<DeclaredTensor>& inputs, const std::string& name,
                    const OpenShape& shape) {
  std::vector<std::string> names;
  for (DeclaredTensor& input : inputs) {
    names.push_back(input.name);
    if (input.name != name) continue;
    if (shape.size() != input.shape.size())
      throw invalid(
          "the shape for the input '{}' has the wrong rank: expected {} ({}), got {} ({})", name,
          input.shape.size(), shape_text(input.shape), shape.size(), shape_text(shape));
    input.shape = shape;
    return;
  }
  throw invalid("a shape names no input of the model: expected one of '{}', got '{}'",
                fmt::to_string(fmt::join(names, "', '")), name);
}

// Hands out each name once.
class UniqueNames {
 public:
  std::string claim(const std::string& wanted) {
    std::string name = wanted;
    for (int copy = 1; !taken_.insert(name).second; ++copy)
      name = fmt::format("{}_{}", wanted, copy);
    return name;
  }

 private:
  std::set<std::string> taken_;
};

std::string identifier(std::string name) {
  const auto is_other = [](unsigned char letter) { return letter > 127 || !std::isalnum(letter); };
  std::replace_if(name.begin(), name.end(), is_other, '_');
  return !name.empty() && std::isalpha(name[0]) != 0 ? name : "in" + name;
}

Expr make_parameter(Conversion& conversion, const DeclaredTensor& input, UniqueNames& symbols) {
  Dims shape;
  for (const auto& size : input.shape) {
    if (size && (*size < 0 || *size > Dim::max_size))
      throw invalid("the input '{}' has the size {}: expected one from 0 to {}", input.name, *size,
                    Dim::max_size);
    const std::string symbol = fmt::format("{}_{}", identifier(input.name), shape.size());
    shape.push_back(size ? Dim(*size) : Dim::symbol(symbols.claim(symbol)));
  }
  Builder& builder = conversion.builder();
  return {builder,
          conversion.inputs().emplace_back(builder.param(input.name, {input.dtype, shape}))};
}

void bind_inputs(Conversion& conversion, const std::vector<DeclaredTensor>& inputs) {
  UniqueNames symbols;
  auto next = inputs.begin();
  for (const Var var : conversion.program().inputs) {
    const Variable& variable = conversion.program().variables[var];
    Datum datum = make_parameter(conversion, *next++, symbols);
    if (variable.lod_level > 0) datum.lod = make_parameter(conversion, *next++, symbols);
    if (!variable.dtype) {
      conversion.report("feed: an input that is no tensor of real numbers", variable.name);
      datum = Datum::failed;
    }
    conversion.state()[var] = datum;
  }
}

std::optional<Datum> read_output(Conversion& conversion, const ProgramOutput& output) {
  try {
    const Datum datum = conversion.read(output.var);
    if (datum.kind == Datum::unset || datum.kind == Datum::mixed)
      conversion.refuse_unset(datum, output.name);
    if (datum.kind == Datum::tensor) return datum;
    conversion.report("fetch: an output that is complex or a tensor array", output.name);
    return std::nullopt;
  } catch (const DependsOnFailure&) {
    return std::nullopt;
  }
}

std::optional<Function> finish(Conversion& conversion) {
  UniqueNames names;
  Values results, offsets;
  std::vector<Output> outputs, auxiliary;
  for (const ProgramOutput& output : conversion.program().outputs) {
    const auto datum = read_output(conversion, output);
    if (!datum) continue;
    results.push_back(datum->value);
    outputs.push_back({names.claim(output.name)});
    if (!datum->lod) continue;
    offsets.push_back(datum->lod);
    auxiliary.push_back({names.claim(outputs.back().name + std::string(lod_suffix)), true});
  }
  if (!conversion.unsupported().empty()) return std::nullopt;
  results.insert(results.end(), offsets.begin(), offsets.end());
  outputs.insert(outputs.end(), auxiliary.begin(), auxiliary.end());
  return conversion.builder().finish(results, outputs);
}

bool lacks_weights(const Program& program, const ModelFiles& files) {
  try {
    weight_files(program, files);
    return false;
  } catch (const Error&) {
    return true;
  }
}

// Any floats will show what is unsupported. Other weights may decide sizes, so what reads them is
// left out.
void bind_stand_in_weights(Conversion& conversion) {
  const std::vector<Variable>& variables = conversion.program().variables;
  for (Var var = 0; var < variables.size(); ++var) {
    const auto& [name, dtype, shape, stored, is_array, lod_level] = variables[var];
    if (!stored) continue;
    Dims sizes;
    for (const auto& size : shape) sizes.emplace_back(size.value_or(1));
    Builder& builder = conversion.builder();
    conversion.state()[var] = dtype && is_float(*dtype)
                                  ? full({builder, builder.scalar(*dtype, 1)}, sizes)
                                  : Datum(Datum::failed);
  }
}

struct Imported {
  std::string program_path;
  PaddleReport report;
  std::map<std::string, std::string> places;  // Of each unsupported thing.
};

Imported import(const std::string& path, const ImportOptions& options, bool needs_weights) {
  const ModelFiles files(path);
  const std::string& program_path = files.program();
  const Program program = read_program(files);
  PaddleReport report{program.legacy ? "legacy" : "json", program.op_counts,
                      declared_inputs(program)};
  for (const auto& [name, shape] : options.shapes) override_shape(report.inputs, name, shape);
  for (const ProgramOutput& output : program.outputs)
    report.outputs.push_back(declared_tensor(program.variables[output.var], output.name));

  report.lacks_weights = !needs_weights && lacks_weights(program, files);
  Conversion conversion(program, report.lacks_weights ? Weights{} : read_weights(program, files));
  try {
    if (report.lacks_weights) bind_stand_in_weights(conversion);
    bind_inputs(conversion, report.inputs);
    conversion.convert(program.body);
    report.function = finish(conversion);
    if (report.lacks_weights) report.function.reset();
  } catch (const Error& error) {
    // What is unsupported is the better news: it stands whatever else is mended.
    if (conversion.unsupported().empty()) throw error.at(program_path);
  }
  for (const auto& [what, place] : conversion.unsupported()) report.unsupported.push_back(what);
  return {program_path, std::move(report), conversion.unsupported()};
}

}  // namespace

PaddleFiles locate_paddle(const std::string& path) {
  if (FileTree::is_archive(path)) return {path};
  const ModelFiles files(path);
  if (const auto combined = files.combined_weights()) return {files.program(), {*combined}};
  return {files.program(), weight_files(read_program(files), files)};
}

std::vector<DeclaredTensor> read_paddle_inputs(const std::string& path) {
  return declared_inputs(read_program(ModelFiles(path)));
}

PaddleReport inspect_paddle(const std::string& path, const ImportOptions& options) {
  return import(path, options, false).report;
}

Function import_paddle(const std::string& path, const ImportOptions& options) {
  Imported imported = import(path, options, true);
  if (imported.report.function) return std::move(*imported.report.function);
  std::string list;
  for (const auto& [what, place] : imported.places)
    list += fmt::format("\n  {}, first at {}", what, place);
  throw unsupported("{} uses what tirc does not support:{}\nExport the model without {}.",
                    imported.program_path, list, imported.places.size() == 1 ? "it" : "them");
}

}  // namespace tirc
