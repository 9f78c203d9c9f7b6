// Finds a model's files.
#pragma once

#include <vector>

#include "frontend_paddle/file_tree.h"

namespace tirc::paddle {

class ModelFiles {
 public:
  // `path` is a program file, a folder or a tar archive. Throws Error unless it stands for exactly
  // one program.
  explicit ModelFiles(const std::string& path);

  const std::string& program() const { return program_; }
  // The one file that holds all of the program's weights, if there is one.
  std::optional<std::string> combined_weights() const;
  // A file for each of `names`, beside the program. Throws Error when one is missing.
  std::vector<std::string> separate_weights(const std::vector<std::string>& names) const;

  MappedFile open(const std::string& path) const { return tree_.open(path); }

 private:
  FileTree tree_;
  std::string program_;
};

}  // namespace tirc::paddle
