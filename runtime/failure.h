// Inside the runtime failures are exceptions. None crosses the C API or an artifact's code.
#pragma once

#include <string>
#include <string_view>

#include "tirc/runtime.hpp"

namespace tirc::runtime {

inline void append(std::string& text, std::string_view part) { text += part; }
inline void append(std::string& text, int64_t part) { text += std::to_string(part); }

// An error whose message is the parts, strings and integers, joined.
template <class... Parts>
[[nodiscard]] Error failure(TircStatus status, const Parts&... parts) {
  std::string text;
  (append(text, parts), ...);
  return {status, text};
}

[[nodiscard]] inline Error damaged(std::string_view how) {
  return failure(TIRC_BAD_ARTIFACT, "the artifact is damaged: ", how,
                 ". Copy it again, or compile the model again.");
}

[[nodiscard]] inline Error out_of_memory(size_t bytes) {
  return failure(TIRC_OUT_OF_MEMORY, "cannot allocate ", bytes >> 20,
                 " MB. Use a smaller input, or allow the process more memory.");
}

[[nodiscard]] inline Error unreadable(std::string_view cause) {
  return failure(TIRC_BAD_ARTIFACT, "cannot read the file: ", cause, ". Check the path.");
}

}  // namespace tirc::runtime
