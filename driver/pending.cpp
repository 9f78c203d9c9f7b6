// Stands in for the layers that are still being written, so that the program links.
#include "frontend_paddle/import.h"
#include "ir/error.h"
#include "ir/passes/pipeline.h"
#include "kernels/archives.h"

namespace tirc {
#ifdef NO_FRONTEND
PaddleFiles locate_paddle(const std::string&) { throw unsupported("no importer yet"); }
std::vector<DeclaredTensor> read_paddle_inputs(const std::string&) {
  throw unsupported("no importer yet");
}
Function import_paddle(const std::string&, const ImportOptions&) {
  throw unsupported("no importer yet");
}
PaddleReport inspect_paddle(const std::string&, const ImportOptions&) {
  throw unsupported("no importer yet");
}
#endif
#ifdef NO_PASSES
std::span<const Pass> default_pipeline() { return {}; }
const Pass& find_pass(std::string_view) { throw unsupported("no passes yet"); }
Function run_passes(Function function, std::span<const Pass>) { return function; }
#endif
#ifdef NO_KERNELS
std::vector<std::string_view> kernel_archives(int) { return {}; }
#endif
}  // namespace tirc
