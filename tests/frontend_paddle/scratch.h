// What the importer's tests share: a temporary folder, and legacy files written field by field.
#pragma once

#include <bit>
#include <catch2/catch.hpp>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "frontend_paddle/import.h"
#include "ir/error.h"

namespace tirc::test {

class Scratch {
 public:
  Scratch() : path_((std::filesystem::temp_directory_path() / "tirc 模型 XXXXXX").string()) {
    REQUIRE(mkdtemp(path_.data()) != nullptr);
  }
  ~Scratch() { std::filesystem::remove_all(path_); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  const std::string& path() const { return path_; }
  std::string write(const std::string& name, const std::string& bytes) const {
    std::ofstream(path_ + "/" + name, std::ios::binary) << bytes;
    return path_ + "/" + name;
  }

 private:
  std::string path_;
};

// The message of the Error, which must be of that kind.
inline std::string refusal(const std::string& path, Error::Kind kind = Error::Kind::invalid,
                           const ImportOptions& options = {}) {
  try {
    import_paddle(path, options);
  } catch (const Error& error) {
    CAPTURE(error.what());
    CHECK(error.kind() == kind);
    return error.what();
  }
  return "it was imported";
}

inline std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 128; value >>= 7) bytes += static_cast<char>(value | 128);
  return bytes + static_cast<char>(value);
}
inline std::string field(int number, int64_t value) { return varint(number << 3) + varint(value); }
inline std::string field(int number, const std::string& bytes) {
  return varint(number << 3 | 2) + varint(bytes.size()) + bytes;
}
inline std::string fields(int number, const Ints& values) {
  std::string bytes;
  for (const int64_t value : values) bytes += field(number, value);
  return bytes;
}
inline std::string raw(float value) {
  const auto bytes = std::bit_cast<std::array<char, sizeof value>>(value);
  return {bytes.begin(), bytes.end()};
}

inline constexpr int float32 = 5;

inline std::string variable(const std::string& name, const Ints& shape, bool stored = false,
                            int lod_level = 0) {
  const std::string dense = field(1, field(1, float32) + fields(2, shape)) + field(2, lod_level);
  return field(3,
               field(1, name) + field(2, field(1, 7) + field(3, dense)) + field(3, stored ? 1 : 0));
}

inline std::string in(const std::string& slot, const std::string& name) {
  return field(1, field(1, slot) + field(2, name));
}
inline std::string out(const std::string& name, const std::string& slot = "Out") {
  return field(2, field(1, slot) + field(2, name));
}
inline std::string attribute(const std::string& name, const std::string& value) {
  return field(4, field(1, name) + value);
}
inline std::string integer(const std::string& name, int value) {
  return attribute(name, field(3, value));
}
inline std::string list(const std::string& name, const Ints& values) {
  return attribute(name, fields(6, values));
}
inline std::string text(const std::string& name, const std::string& value) {
  return attribute(name, field(5, value));
}
inline std::string real(const std::string& name, float value) {
  return attribute(name, varint(4 << 3 | 5) + raw(value));
}
inline std::string op(const std::string& type, const std::string& parts) {
  return field(4, field(3, type) + parts);
}

// The first block of a program from the input "x" to the output "y".
inline std::string program(const Ints& shape, const std::string& body, int lod_level = 0) {
  return field(1, field(1, 0) + variable("x", shape, false, lod_level) +
                      op("feed", out("x") + integer("col", 0)) + body +
                      op("fetch", in("X", "y") + integer("col", 0)));
}

inline std::string weight(const std::vector<float>& values) {
  const std::string header = field(1, float32) + field(2, std::ssize(values));
  std::string bytes =
      std::string(16, '\0') + static_cast<char>(header.size()) + std::string(3, '\0') + header;
  for (const float value : values) bytes += raw(value);
  return bytes;
}

}  // namespace tirc::test
