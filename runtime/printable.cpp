#include "runtime/printable.h"

#include <bit>
#include <cstdint>

namespace tirc::runtime {
namespace {

// The bytes of the character that `text` starts with, or 0 if it is not fit to print.
size_t printable_bytes(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return lead >= ' ' && lead != 0x7f ? 1 : 0;
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  uint32_t code = lead & (0x7f >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  // Below these lie the second set of control codes, and spellings that are too long.
  constexpr uint32_t least_of_length[] = {0, 0, 0xa0, 0x800, 0x10000};
  const auto within = [&](uint32_t first, uint32_t last) { return first <= code && code <= last; };
  const bool is_character = within(least_of_length[length], 0x10ffff) && !within(0xd800, 0xdfff);
  const bool turns_text = within(0x2028, 0x202e) || within(0x2066, 0x2069);
  return is_character && !turns_text ? length : 0;
}

}  // namespace

std::string printable(std::string_view text, std::string_view kept, std::string_view escape) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string result;
  size_t copied = 0;
  for (size_t at = 0; at < text.size();) {
    const size_t bytes = printable_bytes(text.substr(at));
    if (bytes == 0 && kept.find(text[at]) == kept.npos) {
      const auto byte = static_cast<uint8_t>(text[at]);
      result.append(text, copied, at - copied).append(escape);
      result += {digits[byte >> 4], digits[byte & 15]};
      copied = at + 1;
    }
    at += bytes == 0 ? 1 : bytes;
  }
  return result.append(text, copied);
}

}  // namespace tirc::runtime
