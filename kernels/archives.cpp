#include "kernels/archives.h"

extern "C" const char tirc_portable_begin[], tirc_portable_end[], tirc_v2_begin[], tirc_v2_end[],
    tirc_v3_begin[], tirc_v3_end[], tirc_v4_begin[], tirc_v4_end[];

namespace tirc {

std::vector<std::string_view> kernel_archives(int isa_level) {
  const std::vector<std::string_view> levels{
      {tirc_v2_begin, tirc_v2_end}, {tirc_v3_begin, tirc_v3_end}, {tirc_v4_begin, tirc_v4_end}};
  return {levels.at(isa_level - 2), {tirc_portable_begin, tirc_portable_end}};
}

}  // namespace tirc
