#include <sstream>

#include "driver/cli/reports.h"
#include "driver/cli/terminal.h"
#include "driver/model_file.h"
#include "frontend_paddle/import.h"
#include "ir/walk.h"
#include "runtime/artifact_reader.h"

namespace tirc::cli {
namespace {

Inspection inspect_artifact(const std::string& path) {
  const Artifact artifact = Artifact::open(path);
  const runtime::ArtifactReader reader(artifact.bytes());
  try {
    reader.verify_weights();
  } catch (const runtime::Error& error) {
    throw invalid("{}: {}", path, error.what());
  }
  Inspection inspection{"tirc", reader.signature()};
  for (const int level : reader.isa_levels())
    inspection.targets.push_back(artifact_format::isa_name(level));
  std::istringstream flags(std::string(reader.section(artifact_format::SectionKind::options)));
  for (std::string flag; std::getline(flags, flag);) inspection.options.push_back(flag);
  return inspection;
}

Inspection inspect_text(const std::string& path) {
  const Function function = read_model(path);
  Inspection inspection{"tir", driver::signature_of(function)};
  for_each_node(function.body, [&](const Node& node) {
    ++inspection.op_counts[fmt::format("{}{}", node.dynamic ? "dyn." : "", node.op.name())];
  });
  return inspection;
}

Inspection inspect_paddle_model(const std::string& path) {
  const PaddleReport report = inspect_paddle(path);
  if (report.lacks_weights)
    note("the weights are missing, so the outputs are as the exporter declared them");
  const runtime::Signature signature =
      report.function
          ? driver::signature_of(*report.function)
          : runtime::Signature{driver::specs_of(report.inputs), driver::specs_of(report.outputs)};
  return {"paddle-" + report.format, signature, report.op_counts, report.unsupported};
}

void print_text(const Inspection& inspection) {
  print(stdout, "format {}\n", inspection.format);
  for (const std::string& target : inspection.targets) print(stdout, "target {}\n", target);
  for (const std::string& flag : inspection.options) print(stdout, "option {}\n", flag);
  print_signature(inspection.signature);
  if (!inspection.op_counts.empty()) print(stdout, "ops\n");
  for (const auto& [name, count] : inspection.op_counts) print(stdout, "{:6} {}\n", count, name);
  if (!inspection.unsupported.empty()) print(stdout, "unsupported\n");
  for (const std::string& what : inspection.unsupported) print(stdout, "       {}\n", what);
}

}  // namespace

Exit inspect_command(const Options& options) {
  const driver::ModelKind kind = driver::kind_of(options.model);
  const Inspection inspection =
      kind == driver::ModelKind::artifact ? inspect_artifact(options.model)
      : kind == driver::ModelKind::text   ? inspect_text(options.model)
                                          : inspect_paddle_model(options.model);
  options.json ? print_json(inspection) : print_text(inspection);
  return inspection.unsupported.empty() ? exit_success : exit_unsupported;
}

}  // namespace tirc::cli
