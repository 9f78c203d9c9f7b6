#include "frontend_paddle/locate.h"

#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "frontend_paddle/mapped_file.h"
#include "ir/error.h"

namespace tirc::paddle {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

fs::path with_extension(fs::path path, std::string_view extension) {
  return path.replace_extension(extension);
}

std::set<fs::path> files_in(const fs::path& folder) {
  std::error_code error;
  std::set<fs::path> files;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error))
    if (is_file(entry->path())) files.insert(entry->path());
  if (error) throw invalid("cannot list {}: {}", folder.string(), error.message());
  return files;
}

// JSON wins where both formats share a stem.
std::vector<std::string> programs_in(const std::set<fs::path>& files, bool usual_names) {
  std::vector<std::string> programs;
  for (const fs::path& file : files) {
    const auto has = [&](auto extension) {
      return files.contains(with_extension(file, extension));
    };
    const bool is_program = file.extension() == ".json" || file.filename() == "__model__" ||
                            (file.extension() == ".pdmodel" && !has(".json"));
    const bool is_usual =
        file.stem() == "inference" || file.stem() == "model" || file.stem() == "__model__";
    const bool is_complete = has(".pdiparams") || file.extension() == ".pdmodel";
    if (is_program && (usual_names ? is_usual : is_complete)) programs.push_back(file.string());
  }
  return programs;
}

std::string program_in_folder(const fs::path& folder) {
  const std::set<fs::path> files = files_in(folder);
  std::vector<std::string> programs = programs_in(files, true);
  if (programs.empty()) programs = programs_in(files, false);
  if (programs.size() == 1) return programs[0];
  if (programs.size() > 1)
    throw invalid("{} holds several models: {}. Name the program file of the one you want.",
                  folder.string(), fmt::to_string(fmt::join(programs, ", ")));
  if (files.contains(folder / "model")) return (folder / "model").string();
  for (const fs::path& file : files)
    for (const auto* extension : {".pdparams", ".nb", ".onnx", ".tar", ".gz", ".tgz", ".zip"})
      if (file.extension() == extension) MappedFile(file.string()).refuse_lookalikes();
  throw invalid(
      "{} holds no Paddle model. Name a folder with inference.json, inference.pdmodel or "
      "__model__, or the program file itself.",
      folder.string());
}

}  // namespace

std::string locate_program(const std::string& path) {
  std::error_code error;
  if (fs::is_directory(path, error)) return program_in_folder(path);
  if (path.ends_with(".pdiparams"))
    throw invalid("{} holds only weights. Name the .json or .pdmodel beside it, or their folder.",
                  path);
  return path;
}

std::optional<std::string> locate_combined_weights(const std::string& program_path) {
  const fs::path program(program_path);
  if (const fs::path own = with_extension(program, ".pdiparams"); is_file(own)) return own.string();
  for (const auto* name : {"__params__", "params", "__variables__"})
    if (const fs::path file = program.parent_path() / name; is_file(file)) return file.string();
  return std::nullopt;
}

std::vector<std::string> locate_separate_weights(const std::string& program_path,
                                                 const std::vector<std::string>& names) {
  const fs::path folder = fs::path(program_path).parent_path();
  std::vector<std::string> files;
  for (const std::string& name : names) {
    // A name comes from the program, and must not lead out of the folder.
    const fs::path relative = fs::path(name).lexically_normal();
    const bool is_inside = relative.is_relative() && !name.empty() && *relative.begin() != "..";
    if (!is_inside || !is_file(folder / relative))
      throw invalid(
          "the weights of {} are missing: there is neither {} nor a file for the tensor '{}'. Put "
          "the weights that were exported with the program beside it.",
          program_path, with_extension(program_path, ".pdiparams").string(), name);
    files.push_back((folder / relative).string());
  }
  return files;
}

}  // namespace tirc::paddle
