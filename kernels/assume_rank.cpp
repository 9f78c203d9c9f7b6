#include <cstring>

#include "kernels/support.h"

namespace tirc::kernels {
namespace {

// The op's guard has done its work.
Fault assume_rank(const TircCall& call) {
  std::memcpy(call.results[0].data, call.operands[0].data, size_bytes(call.results[0]));
  return nullptr;
}

}  // namespace
}  // namespace tirc::kernels

TIRC_KERNEL(assume_rank, tirc::kernels::assume_rank)
