#include "frontend_paddle/file_tree.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>

#include "ir/error.h"

namespace tirc::paddle {
namespace {

namespace fs = std::filesystem;

constexpr int64_t max_inflated_bytes = int64_t{2} << 30;

class TarReader {
 public:
  explicit TarReader(MappedFile file) : file_(std::move(file)) {
    if (!reader_) throw std::bad_alloc();
    archive_read_support_format_tar(reader_.get());
    archive_read_support_filter_gzip(reader_.get());
    check(archive_read_open_memory(reader_.get(), file_.bytes().data(), file_.bytes().size()));
  }

  // Links are left out. A name is only ever a key, so none can lead out of the archive.
  std::map<fs::path, MappedFile> read_members() {
    std::map<fs::path, MappedFile> members;
    archive_entry* entry = nullptr;
    while (check(archive_read_next_header(reader_.get(), &entry)) != ARCHIVE_EOF) {
      const char* name = archive_entry_pathname(entry);
      if (archive_entry_filetype(entry) != AE_IFREG || name == nullptr) continue;
      const fs::path path = file_.path() / fs::path(name).relative_path().lexically_normal();
      const int64_t size = archive_entry_size(entry);
      members.insert_or_assign(path, MappedFile(path, contents(entry, size), size));
    }
    return members;
  }

 private:
  // A plain archive's members stay where they are mapped. One that is cut short fails as the next
  // header is read.
  std::shared_ptr<std::byte> contents(archive_entry* entry, int64_t size) {
    const bool is_plain = archive_filter_code(reader_.get(), 0) == ARCHIVE_FILTER_NONE;
    if (is_plain && archive_entry_sparse_count(entry) == 0)
      return file_.share(archive_filter_bytes(reader_.get(), 0));
    if (size > max_inflated_bytes - inflated_bytes_)
      throw invalid(
          "{} holds more than the limit of {} GiB for a compressed archive. Unpack it, and name "
          "the folder that it holds.",
          file_.path(), max_inflated_bytes >> 30);
    inflated_bytes_ += size;
    const std::shared_ptr<std::byte[]> copy(new std::byte[size]);
    if (archive_read_data(reader_.get(), copy.get(), size) != size) check(ARCHIVE_FATAL);
    return {copy, copy.get()};
  }

  int check(int status) const {
    if (status >= ARCHIVE_WARN && status != ARCHIVE_RETRY) return status;
    const char* cause = archive_error_string(reader_.get());
    throw invalid(
        "{} is cut short, damaged or no tar archive ({}). Download it again. Unpack any other kind "
        "of archive, and name the folder that it holds.",
        file_.path(), cause != nullptr ? cause : "it ends too soon");
  }

  MappedFile file_;
  std::unique_ptr<archive, int (*)(archive*)> reader_{archive_read_new(), archive_read_free};
  int64_t inflated_bytes_ = 0;
};

bool is_hidden(const fs::path& name) {
  return name.native().starts_with('.') || name == "__MACOSX";
}

}  // namespace

FileTree::FileTree(const std::string& root) {
  std::error_code error;
  if (is_archive(root)) {
    members_ = TarReader(MappedFile(root)).read_members();
  } else if (is_folder(root)) {
    const fs::directory_iterator entries(root, error);
    if (error) throw invalid("cannot list {}: {}", root, error.message());
  }
}

bool FileTree::is_archive(const std::string& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && MappedFile(path).is_tar_or_gzip();
}

bool FileTree::is_file(const Path& path) const {
  std::error_code ignored;
  return members_ ? members_->contains(path) : fs::is_regular_file(path, ignored);
}

bool FileTree::is_folder(const Path& path) const {
  std::error_code ignored;
  return members_ ? !is_file(path) : fs::is_directory(path, ignored);
}

FileTree::Listing FileTree::list(const Path& folder) const {
  std::set<Path> names;
  if (members_) {
    for (const auto& [path, file] : *members_) {
      const auto [outer, inner] = std::ranges::mismatch(folder, path);
      if (outer == folder.end() && inner != path.end()) names.insert(*inner);
    }
  } else {
    std::error_code error;
    for (fs::directory_iterator entry(folder.empty() ? "." : folder, error), end; entry != end;
         entry.increment(error))
      names.insert(entry->path().filename());
  }
  Listing listing;
  for (const Path& name : names) {
    if (is_hidden(name)) continue;
    if (is_file(folder / name)) listing.files.insert(folder / name);
    if (is_folder(folder / name)) listing.folders.insert(folder / name);
  }
  return listing;
}

MappedFile FileTree::open(const Path& path) const {
  if (!members_) return MappedFile(path);
  const MappedFile& member = members_->at(path);
  member.refuse_if_empty();
  return member;
}

}  // namespace tirc::paddle
