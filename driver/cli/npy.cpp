#include "driver/cli/npy.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "driver/files.h"
#include "ir/error.h"
#include "runtime/artifact_reader.h"

namespace tirc::cli {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr size_t max_rank = 64;  // NumPy's own limit.

struct Element {
  std::string_view code;
  DType stored_as;
};
constexpr Element elements[] = {
    {"b1", DType::boolean}, {"i1", DType::i8},  {"u1", DType::u8},  {"i2", DType::i16},
    {"i4", DType::i32},     {"i8", DType::i64}, {"f2", DType::f16}, {"u2", DType::bf16},
    {"f4", DType::f32},     {"f8", DType::f64}, {"u4", DType::i32}, {"u8", DType::i64},
};

Error damaged(std::string_view how) {
  return invalid("the array is damaged: {}. Copy or save it again.", how);
}

// Removes the header, a Python dict, from the front of the file and returns it.
std::string_view take_header(std::string_view& file) {
  if (const auto diagnosis = runtime::diagnose_download(file); !diagnosis.empty())
    throw invalid("{}", diagnosis);
  if (file.starts_with("PK")) throw invalid("this is an .npz archive. Give it with --inputs.");
  if (!file.starts_with(magic))
    throw invalid("this is not a NumPy array. Write one with numpy.save.");
  constexpr size_t length_at = magic.size() + 2;
  if (file.size() < length_at + 4) throw damaged("it is cut short");
  const size_t length_bytes = file[magic.size()] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, &file[length_at], length_bytes);
  file.remove_prefix(length_at + length_bytes);
  if (length > file.size()) throw damaged("it is cut short");
  const std::string_view header = file.substr(0, length);
  file.remove_prefix(length);
  return header;
}

// The header's text from the key's value on.
std::string_view value_of(std::string_view header, std::string_view key) {
  const size_t start = header.find_first_not_of(": ", header.find(':', header.find(key)));
  if (start == header.npos) throw damaged(fmt::format("its header has no '{}'", key));
  return header.substr(start);
}

Ints parse_shape(std::string_view text) {
  if (!text.starts_with('(')) throw damaged("its shape is not a tuple");
  Ints shape;
  for (text.remove_prefix(1); !text.starts_with(')');) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), shape.emplace_back());
    if (error != std::errc() || shape.size() > max_rank) throw damaged("its shape cannot be read");
    text.remove_prefix(std::min(text.find_first_not_of("L, ", end - text.begin()), text.size()));
  }
  return shape;
}

const Element* find_element(std::string_view descr) {
  const std::string_view code = descr.substr(std::min<size_t>(2, descr.size()));
  for (const Element& element : elements)
    if (code.substr(0, code.find_first_of("'\"")) == element.code) return &element;
  return nullptr;
}

bool is_usable_in_place(std::string_view data, DType dtype) {
  if (dtype == DType::boolean)
    return std::ranges::all_of(data, [](char byte) { return byte == 0 || byte == 1; });
  return reinterpret_cast<uintptr_t>(data.data()) % size_bytes(dtype) == 0;
}

void copy_from_fortran_order(const char* source, Tensor& target) {
  const int64_t width = size_bytes(target.dtype());
  const Ints& shape = target.shape();
  for (int64_t flat = 0, count = target.element_count(); flat < count; ++flat) {
    int64_t offset = 0;
    for (int64_t axis = target.rank() - 1, rest = flat; axis >= 0; rest /= shape[axis--])
      offset = offset * shape[axis] + rest % shape[axis];
    std::memcpy(target.bytes() + flat * width, source + offset * width, width);
  }
}

Tensor widen_unsigned(const Tensor& bits) {
  Tensor wide(DType::i64, bits.shape());
  for (int64_t i = 0, count = bits.element_count(); i < count; ++i) {
    wide.data<int64_t>()[i] =
        bits.dtype() == DType::i32 ? bits.data<uint32_t>()[i] : bits.int_at(i);
    if (wide.data<int64_t>()[i] < 0)
      throw invalid("it holds a uint64 that is too large for int64.");
  }
  return wide;
}

Tensor rearranged(std::string_view bytes, DType dtype, const Ints& shape, bool is_fortran,
                  bool is_big_endian) {
  Tensor tensor(dtype, shape);
  if (is_fortran)
    copy_from_fortran_order(bytes.data(), tensor);
  else
    bytes.copy(tensor.data<char>(), bytes.size());
  const std::span data(tensor.data<uint8_t>(), bytes.size());
  for (size_t at = 0, width = size_bytes(dtype); is_big_endian && at < data.size(); at += width)
    std::ranges::reverse(data.subspan(at, width));
  if (dtype == DType::boolean)
    for (uint8_t& byte : data) byte = byte != 0;
  return tensor;
}

}  // namespace

Tensor decode_npy(std::string_view bytes, const std::shared_ptr<const void>& owner) {
  const std::string_view header = take_header(bytes);
  const std::string_view descr = value_of(header, "descr");
  const Element* element = find_element(descr);
  if (element == nullptr)
    throw invalid(
        "its dtype is {}, but tirc reads only bools, integers and real floats. Convert it with "
        "astype.",
        descr.substr(0, descr.find(',')));
  const DType dtype = element->stored_as;
  const Ints shape = parse_shape(value_of(header, "shape"));
  const int64_t needed = Tensor(dtype, shape, nullptr).size_bytes();
  if (needed > std::ssize(bytes))
    throw damaged(fmt::format("it is cut short, at {} of {} bytes", bytes.size(), needed));
  bytes = bytes.substr(0, needed);

  const bool is_fortran = value_of(header, "fortran_order").starts_with("True");
  const bool is_big_endian = descr[1] == '>';
  auto* data = reinterpret_cast<std::byte*>(const_cast<char*>(bytes.data()));
  const Tensor tensor = owner && !is_fortran && !is_big_endian && is_usable_in_place(bytes, dtype)
                            ? Tensor(dtype, shape, {owner, data})
                            : rearranged(bytes, dtype, shape, is_fortran, is_big_endian);
  return element->code == "u4" || element->code == "u8" ? widen_unsigned(tensor) : tensor;
}

bool npy_holds_numbers(std::string_view start) {
  return start.starts_with(magic) && find_element(value_of(take_header(start), "descr")) != nullptr;
}

std::string encode_npy(const Tensor& tensor) {
  std::string sizes;
  for (const int64_t size : tensor.shape()) sizes += fmt::format("{}, ", size);
  std::string header =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({})}}",
                  std::ranges::find(elements, tensor.dtype(), &Element::stored_as)->code, sizes);
  // The data starts at a multiple of 64 bytes.
  header.append(-(magic.size() + 4 + header.size() + 1) % 64, ' ').push_back('\n');
  std::string file(magic);
  file += {1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  file.append(header).append(tensor.data<char>(), tensor.size_bytes());
  return file;
}

Tensor read_npy(const std::string& path) {
  const auto file = std::make_shared<const runtime::Mapping>(driver::map_file(path));
  try {
    return decode_npy(file->bytes(), file);
  } catch (const Error& error) {
    throw error.at(path);
  }
}

}  // namespace tirc::cli
