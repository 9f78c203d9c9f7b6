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

}  // namespace tirc::runtime
