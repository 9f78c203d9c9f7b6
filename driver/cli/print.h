// All that the commands print goes through here, so that a model's text stays text.
#pragma once

#include <fmt/core.h>

#include "runtime/printable.h"

namespace tirc::cli {

// As fmt::print, with the control characters of each string argument spelt out.
template <class... Args>
void print(std::FILE* stream, fmt::format_string<const Args&...> format, const Args&... args) {
  [[maybe_unused]] const auto harmless = []<class T>(const T& argument) {
    if constexpr (std::is_convertible_v<T, std::string_view>)
      return runtime::printable(argument);
    else
      return argument;
  };
  fmt::print(stream, fmt::runtime(format), harmless(args)...);
}

// Later lines are indented, so that a line break in a name cannot start a message of its own.
inline void print_complaint(std::string_view text) {
  std::string lines;
  for (const char letter :
       runtime::printable(text.substr(0, text.find_last_not_of('\n') + 1), "\n"))
    lines.append(1, letter).append(letter == '\n' ? "  " : "");
  fmt::print(stderr, "tirc: {}\n", lines);
}

// Spells bytes as a .tir text does, so that it reads back.
inline void print_listing(std::string_view text) {
  fmt::print("{}", runtime::printable(text, "\n\t", "\\"));
}

inline void note(std::string_view text) { print(stderr, "tirc: note: {}\n", text); }

}  // namespace tirc::cli
