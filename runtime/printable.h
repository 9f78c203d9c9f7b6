// A model's names may hold any bytes, and a terminal obeys some of them.
#pragma once

#include <string>
#include <string_view>

namespace tirc::runtime {

// Spells as `escape` and two hexadecimal digits each byte that is not UTF-8, or is part of a
// character that controls a terminal or the direction of text. Those in `kept` stay as they are.
std::string printable(std::string_view text, std::string_view kept = "",
                      std::string_view escape = "\\x");

}  // namespace tirc::runtime
