#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>

namespace tirc {

// A failure that a model or a caller can cause. Its text names the cause and the remedy.
// Our own bugs throw std::logic_error instead.
class Error : public std::runtime_error {
 public:
  enum class Kind {
    invalid,      // The input is wrong.
    unsupported,  // The input is right, and tirc cannot do it.
  };

  Error(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  Kind kind() const { return kind_; }
  Error at(const std::string& place) const {
    return place.empty() ? *this : Error(kind_, place + ": " + what());
  }

 private:
  Kind kind_;
};

template <class... Args>
[[nodiscard]] Error invalid(fmt::format_string<Args...> text, Args&&... args) {
  return {Error::Kind::invalid, fmt::vformat(text, fmt::make_format_args(args...))};
}

template <class... Args>
[[nodiscard]] Error unsupported(fmt::format_string<Args...> text, Args&&... args) {
  return {Error::Kind::unsupported, fmt::vformat(text, fmt::make_format_args(args...))};
}

}  // namespace tirc
