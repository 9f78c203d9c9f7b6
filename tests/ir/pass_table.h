#pragma once

#include <initializer_list>
#include <string_view>

namespace tirc::test {

// Bodies for `parse_function`. With no `after`, the pass must change nothing.
struct Row {
  std::string_view before;
  std::string_view after;
};

// Checks the text after the passes, and that it computes the same. Large constants are compared
// by their effect alone.
void check_passes(std::initializer_list<std::string_view> passes, std::string_view params,
                  std::initializer_list<Row> rows);

}  // namespace tirc::test
