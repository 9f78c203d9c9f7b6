#include "frontend_paddle/variable_use.h"

#include <algorithm>

namespace tirc::paddle {
namespace {

// A legacy op with a block lists what the block touches too, but the block is the authority.
void collect_writes(const Operation& operation, Vars& written) {
  if (operation.blocks.empty())
    for (const Vars& result : operation.results)
      written.insert(written.end(), result.begin(), result.end());
  for (const Operations& block : operation.blocks)
    for (const Operation& inner : block) collect_writes(inner, written);
}

}  // namespace

Vars written_by(const Operation& operation) {
  Vars written;
  collect_writes(operation, written);
  std::sort(written.begin(), written.end());
  written.erase(std::unique(written.begin(), written.end()), written.end());
  return written;
}

void count_reads(const Operation& operation, Ints& counts) {
  for (const Argument& argument : operation.arguments)
    if (operation.blocks.empty() || argument.name == "cond")
      for (const Var var : argument.vars) ++counts[var];
  for (const Operations& block : operation.blocks)
    for (const Operation& inner : block) count_reads(inner, counts);
}

}  // namespace tirc::paddle
