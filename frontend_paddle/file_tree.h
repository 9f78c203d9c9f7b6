#pragma once

#include <filesystem>
#include <map>
#include <set>

#include "frontend_paddle/mapped_file.h"

namespace tirc::paddle {

// The files on disk, or those in a tar archive. An archive is read in memory, as if its own path
// were that of a folder.
class FileTree {
 public:
  using Path = std::filesystem::path;
  struct Listing {
    std::set<Path> files;
    std::set<Path> folders;
  };

  explicit FileTree(const std::string& root);  // Throws Error if it cannot be listed.

  static bool is_archive(const std::string& path);  // By its contents. It may be gzipped.

  bool is_file(const Path& path) const;
  bool is_folder(const Path& path) const;
  // Without what is hidden, such as the ._ files and the __MACOSX folder that macOS adds.
  Listing list(const Path& folder) const;
  MappedFile open(const Path& path) const;

 private:
  std::optional<std::map<Path, MappedFile>> members_;
};

}  // namespace tirc::paddle
