#include "kernels/archives.h"

#include <cstdint>

// A row of the table in embed.s, which ends with an empty one. Places count from the table's start.
struct EmbeddedArchive {
  char name[16];
  int32_t begin;
  int32_t end;
};
extern "C" const EmbeddedArchive tirc_archives[];

namespace tirc {
namespace {

std::string_view archive_named(std::string_view name) {
  const auto* start = reinterpret_cast<const char*>(tirc_archives);
  for (const EmbeddedArchive* row = tirc_archives; row->end != 0; ++row)
    if (row->name == name) return {start + row->begin, start + row->end};
  return {};
}

}  // namespace

std::vector<std::string_view> kernel_archives(std::string_view level) {
  if (archive_named(level).empty()) return {};
  return {archive_named(level), archive_named(level == "armv8" ? "aarch64" : "x86_64")};
}

}  // namespace tirc
