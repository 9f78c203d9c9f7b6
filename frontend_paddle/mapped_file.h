#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace tirc::paddle {

// A file's bytes, read-only. Copies share the mapping.
class MappedFile {
 public:
  explicit MappedFile(std::string path);  // Throws Error when it cannot be read or is empty.
  MappedFile(std::string path, std::shared_ptr<std::byte> data, size_t size)  // Of an archive.
      : path_(std::move(path)), data_(std::move(data)), size_(size) {}

  const std::string& path() const { return path_; }
  std::string_view bytes() const { return {reinterpret_cast<const char*>(data_.get()), size_}; }
  std::shared_ptr<std::byte> share(size_t offset) const { return {data_, data_.get() + offset}; }

  bool is_tar_or_gzip() const;
  void refuse_if_empty() const;
  // Throws Error if this is one of the files that people mistake for a model or its weights.
  void refuse_lookalikes() const;

 private:
  std::string path_;
  std::shared_ptr<std::byte> data_;
  size_t size_ = 0;
};

}  // namespace tirc::paddle
