#include "driver/options.h"

#include <algorithm>
#include <set>

#include "driver/edges.h"
#include "ir/walk.h"

namespace tirc::driver {
namespace {

struct PrecisionRow {
  std::string_view name;
  DType narrowest;
};
constexpr PrecisionRow precisions[]{
    {"float32", DType::f32}, {"int16", DType::i16}, {"int8", DType::i8}};

const PrecisionRow& row_of(const CompileOptions& options) {
  const auto index = static_cast<size_t>(options.precision);
  if (index >= std::size(precisions)) throw invalid("there is no precision number {}.", index);
  return precisions[index];
}

void check_kept_names(const Function& function, const CompileOptions& options) {
  std::set<std::string> unknown(options.keep_float.begin(), options.keep_float.end());
  for_each_node(function.body, [&](const Node& node) {
    if (!node.origin.output.empty()) unknown.erase(node.origin.output);
  });
  if (!unknown.empty())
    throw invalid(
        "--keep-float names '{}', which is no op's output. `tirc check --precision` lists the "
        "names that matter.",
        *unknown.begin());
}

}  // namespace

Precision precision_named(std::string_view name) {
  const auto* row = std::ranges::find(precisions, name, &PrecisionRow::name);
  if (row == std::end(precisions))
    throw invalid("unknown precision '{}'. Use float32, int16 or int8.", name);
  return static_cast<Precision>(row - precisions);
}

std::map<int, Target> targets_of(const CompileOptions& options) {
  std::map<int, Target> targets;
  for (const std::string& name : options.targets) {
    const Target target = Target::parse(name, row_of(options).narrowest);
    targets.emplace(target.level, target);
  }
  if (targets.empty()) throw invalid("there is no target to compile for. Name one, such as host.");
  return targets;
}

Function optimise(const Function& function, const CompileOptions& options) {
  if (options.exact && options.precision != Precision::float32)
    throw invalid("--exact forbids the rounding that --precision {} allows. Give only one of them.",
                  row_of(options).name);
  check_kept_names(function, options);
  return run_passes(function, options.exact ? exact_pipeline() : default_pipeline());
}

Permissions permissions_of(const CompileOptions& options) {
  return {!options.exact, row_of(options).narrowest, options.keep_float};
}

std::string flags_of(const CompileOptions& options) {
  std::string flags = options.exact ? "--exact\n" : "";
  if (options.precision != Precision::float32)
    flags += fmt::format("--precision {}\n", row_of(options).name);
  for (const std::string& name : std::set(options.keep_float.begin(), options.keep_float.end()))
    flags += fmt::format("--keep-float {}\n", name);
  return flags + edge_flags(options);
}

}  // namespace tirc::driver
