#include "frontend_paddle/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "ir/error.h"

namespace tirc::paddle {
namespace {

bool starts_tar_or_gzip(std::string_view bytes) {
  constexpr size_t tar_magic_offset = 257;
  return bytes.starts_with("\x1f\x8b") ||
         bytes.substr(std::min(tar_magic_offset, bytes.size())).starts_with("ustar");
}

std::optional<std::string_view> lookalike(std::string_view path, std::string_view bytes) {
  const size_t first_letter =
      std::min(bytes.find_first_not_of(" \t\r\n\xef\xbb\xbf"), bytes.size());
  const std::string_view text = bytes.substr(first_letter);
  if (bytes.starts_with("version https://git-lfs"))
    return "is a Git LFS pointer, not the file itself. Fetch it with `git lfs pull`.";
  for (const auto start : {"<!DOCTYPE", "<!doctype", "<html", "<HTML", "<?xml", "<head"})
    if (text.starts_with(start))
      return "is an HTML or XML page, as a failed download leaves. Download the model again.";
  if (starts_tar_or_gzip(bytes) || bytes.starts_with("PK\x03\x04"))
    return "is an archive. Unpack it, and name the folder that it holds.";
  if (bytes.starts_with("\x80") || path.ends_with(".pdparams") || path.ends_with(".pdopt"))
    return "is a training checkpoint, which holds no program. Export an inference model with "
           "paddle.jit.save.";
  if (path.ends_with(".nb"))
    return "is a Paddle Lite model. Use the Paddle inference model that it was made from.";
  // ONNX starts with its version, as field 1; a Paddle program with a block.
  if (bytes.starts_with("\x08") || path.ends_with(".onnx"))
    return "is an ONNX model. Use the Paddle inference model that it was made from.";
  return std::nullopt;
}

}  // namespace

MappedFile::MappedFile(std::string path) : path_(std::move(path)) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const int descriptor = open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) throw invalid("cannot read {}: {}", path_, std::strerror(errno));
  struct stat status{};
  fstat(descriptor, &status);
  size_ = status.st_size;
  void* address = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, descriptor, 0);
  const int map_error = errno;
  close(descriptor);
  if (!S_ISREG(status.st_mode)) throw invalid("{} is not a regular file", path_);
  refuse_if_empty();
  if (address == MAP_FAILED) throw invalid("cannot map {}: {}", path_, std::strerror(map_error));
  data_.reset(static_cast<std::byte*>(address),
              [size = size_](std::byte* mapped) { munmap(mapped, size); });
}

bool MappedFile::is_tar_or_gzip() const { return starts_tar_or_gzip(bytes()); }

void MappedFile::refuse_if_empty() const {
  if (size_ == 0) throw invalid("{} is empty. Download or export the model again.", path_);
}

void MappedFile::refuse_lookalikes() const {
  if (const auto what = lookalike(path_, bytes())) throw invalid("{} {}", path_, *what);
}

}  // namespace tirc::paddle
