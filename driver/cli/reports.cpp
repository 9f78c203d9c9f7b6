#include "driver/cli/reports.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "ir/type.h"

namespace tirc::cli {
namespace {

using Json = nlohmann::ordered_json;

// A name in a model need not be valid UTF-8, and may hold control characters beyond ASCII's.
void print(const Json& json) {
  fmt::print("{}\n", json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace));
}

Json to_json(const std::vector<runtime::TensorSpec>& specs) {
  Json list = Json::array();
  for (const runtime::TensorSpec& spec : specs) {
    Json shape = Json::array();
    for (const int64_t size : spec.shape)
      shape.push_back(size == runtime::open_size ? Json() : Json(size));
    list.push_back({{"name", spec.name},
                    {"dtype", to_string(static_cast<DType>(spec.dtype))},
                    {"shape", shape}});
    if (spec.auxiliary) list.back()["auxiliary"] = true;
  }
  return list;
}

}  // namespace

void print_json(const Timings& timings) {
  Json json{{"target", timings.target},          {"threads", timings.threads},
            {"repeat", timings.repeat},          {"load_ms", timings.load_ms},
            {"first_ms", timings.first_ms},      {"min_ms", timings.min_ms},
            {"median_ms", timings.median_ms},    {"p99_ms", timings.p99_ms},
            {"peak_rss_mb", timings.peak_rss_mb}};
  if (timings.kernels) {
    Json& kernels = json["kernels"] = Json::array();
    for (const KernelTime& kernel : *timings.kernels)
      kernels.push_back({{"name", kernel.name},
                         {"ms", kernel.ms},
                         {"ops", kernel.ops},
                         {"gflops", kernel.per_ns(kernel.flops)},
                         {"gbps", kernel.per_ns(kernel.bytes)}});
  }
  print(json);
}

void print_json(const Inspection& inspection) {
  print({{"format", inspection.format},
         {"inputs", to_json(inspection.signature.inputs)},
         {"outputs", to_json(inspection.signature.outputs)},
         {"ops", inspection.op_counts},
         {"unsupported", inspection.unsupported},
         {"targets", inspection.targets},
         {"options", inspection.options}});
}

}  // namespace tirc::cli
