#pragma once

#include <string>
#include <string_view>

#include "lowering/target/target.h"

namespace tirc::artifact {

// The sections that hold one target's code.
struct Code {
  std::string image;
  std::string symbols;
};

// Turns what `link` made into an image that the runtime can load with no ELF loader. Throws
// std::logic_error for code that needs more than the runtime offers.
Code flatten(std::string_view shared_object, const Architecture& architecture);

template <class Record>
void append_record(std::string& section, const Record& record) {
  section.append(reinterpret_cast<const char*>(&record), sizeof record);
}

}  // namespace tirc::artifact
