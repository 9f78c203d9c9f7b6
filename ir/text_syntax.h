// What the printer and the parser agree on.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ir/tensor.h"

namespace tirc {

inline constexpr int64_t text_format_version = 1;

bool is_word_letter(char letter);
// Whether a name can stand without quotes. Words do not start with a digit.
bool is_word(std::string_view name);
std::string quote(std::string_view text);        // With all but plain ASCII in hexadecimal.
std::string name_text(const std::string& name);  // Quoted unless it is a word.

void append_base64(std::string& text, const Tensor& tensor);
// Nothing when the text is not the base64 of exactly that many bytes.
std::optional<Tensor> decode_base64(std::string_view text, DType dtype, const Ints& shape);

}  // namespace tirc
