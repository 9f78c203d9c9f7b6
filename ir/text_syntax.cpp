#include "ir/text_syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace tirc {
namespace {

constexpr std::string_view base64_digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

constexpr std::array<int8_t, 256> base64_values = [] {
  std::array<int8_t, 256> values{};
  values.fill(-1);
  for (int8_t i = 0; i < 64; ++i) values[base64_digits[i]] = i;
  return values;
}();

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

}  // namespace

bool is_word_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || is_digit(letter) ||
         letter == '_' || letter == '$' || letter == '.';
}

bool is_word(std::string_view name) {
  return !name.empty() && !is_digit(name[0]) &&
         std::all_of(name.begin(), name.end(), is_word_letter);
}

std::string quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    const auto code = static_cast<uint8_t>(letter);
    const bool is_plain = code >= ' ' && code != 0x7f && letter != '"' && letter != '\\';
    quoted += is_plain ? std::string(1, letter) : fmt::format("\\{:02x}", code);
  }
  return quoted + '"';
}

std::string name_text(const std::string& name) { return is_word(name) ? name : quote(name); }

void append_base64(std::string& text, const Tensor& tensor) {
  const auto* bytes = tensor.data<const uint8_t>();
  const int64_t size = tensor.size_bytes();
  for (int64_t i = 0; i < size; i += 3) {
    const int64_t count = std::min<int64_t>(size - i, 3);
    uint32_t bits = 0;
    for (int k = 0; k < count; ++k) bits |= bytes[i + k] << (16 - 8 * k);
    for (int k = 0; k < 4; ++k)
      text += k <= count ? base64_digits[(bits >> (18 - 6 * k)) & 63] : '=';
  }
}

std::optional<Tensor> decode_base64(std::string_view text, DType dtype, const Ints& shape) {
  text = text.substr(0, text.find_last_not_of('=') + 1);
  const int64_t size = std::ssize(text) * 3 / 4;
  if (product(to_dims(shape)) * size_bytes(dtype) != size) return std::nullopt;
  Tensor tensor(dtype, shape);
  auto* next = tensor.data<uint8_t>();
  uint32_t bits = 0;
  int pending = 0;
  for (const char letter : text) {
    const int8_t value = base64_values[static_cast<uint8_t>(letter)];
    if (value < 0) return std::nullopt;
    bits = bits << 6 | value;
    if ((pending += 6) < 8) continue;
    *next = static_cast<uint8_t>(bits >> (pending -= 8));
    if (*next++ > 1 && dtype == DType::boolean) return std::nullopt;
  }
  return tensor;
}

}  // namespace tirc
