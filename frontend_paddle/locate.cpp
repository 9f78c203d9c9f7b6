#include "frontend_paddle/locate.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "ir/error.h"

namespace tirc::paddle {
namespace {

using Path = FileTree::Path;
using Programs = std::vector<std::string>;

// Letter case does not count in the names that tirc looks for.
std::string folded(const Path& name) {
  std::string text = name.string();
  for (char& letter : text)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

bool is_one_of(const Path& name, std::initializer_list<std::string_view> choices) {
  return std::ranges::count(choices, folded(name)) != 0;
}

Path with_extension(Path path, std::string_view extension) {
  return path.replace_extension(extension);
}

std::optional<Path> find_file(const FileTree& tree, const Path& wanted) {
  if (tree.is_file(wanted)) return wanted;
  for (const Path& file : tree.list(wanted.parent_path()).files)
    if (folded(file.filename()) == folded(wanted.filename())) return file;
  return std::nullopt;
}

// Labels and settings are JSON too, and may have a program's name. A file that is the only program
// for its weights counts whatever it holds, so that its damage is reported.
bool is_json_program(const FileTree& tree, const Path& file) {
  if (!is_one_of(file.extension(), {".json"})) return false;
  const auto has = [&](auto extension) { return find_file(tree, with_extension(file, extension)); };
  if (has(".pdiparams") && !has(".pdmodel")) return true;
  try {
    const MappedFile json = tree.open(file);
    const auto holds = [&](auto key) { return json.bytes().find(key) != std::string_view::npos; };
    return holds(R"("base_code")") ||
           (holds(R"("program")") && holds(R"("regions")") && holds(R"("blocks")"));
  } catch (const Error&) {
    return false;
  }
}

bool has_usual_stem(const Path& file) {
  return is_one_of(file.stem(), {"inference", "model", "__model__"});
}

// Those with the usual names, or else any. JSON wins where both formats share a stem.
Programs programs_in(const FileTree& tree, const Path& folder) {
  const std::set<Path> files = tree.list(folder).files;
  std::set<std::string> names;
  for (const Path& file : files) names.insert(folded(file));
  Programs usual, others;
  for (const Path& file : files) {
    bool is_program = is_one_of(file.filename(), {"__model__"});
    if (is_one_of(file.extension(), {".pdmodel"})) {
      const std::optional<Path> json = find_file(tree, with_extension(file, ".json"));
      is_program = !json || !is_json_program(tree, *json);
    } else if (has_usual_stem(file) || names.contains(folded(with_extension(file, ".pdiparams"))) ||
               names.contains(folded(with_extension(file, ".pdmodel")))) {
      is_program = is_program || is_json_program(tree, file);
    }
    if (is_program) (has_usual_stem(file) ? usual : others).push_back(file);
  }
  if (usual.empty() && others.empty() && files.contains(folder / "model"))
    return {folder / "model"};
  return usual.empty() ? others : usual;
}

// Looks one level down, and further only through folders that are alone in theirs.
Programs programs_below(const FileTree& tree, Path folder) {
  constexpr int most_levels = 8;  // A link may lead in a circle.
  Programs programs;
  for (int level = 0; level < most_levels && programs.empty(); ++level) {
    const std::set<Path> folders = tree.list(folder).folders;
    for (const Path& inner : folders)
      std::ranges::copy(programs_in(tree, inner), std::back_inserter(programs));
    if (folders.size() != 1) break;
    folder = *folders.begin();
  }
  return programs;
}

std::string program_in_folder(const FileTree& tree, const Path& folder) {
  Programs programs = programs_in(tree, folder);
  if (programs.empty()) programs = programs_below(tree, folder);
  if (programs.size() == 1) return programs[0];
  if (programs.size() > 1)
    throw invalid("{} holds several models: {}. {} the program file of the one you want.",
                  folder.string(), fmt::to_string(fmt::join(programs, ", ")),
                  FileTree::is_archive(folder) ? "Unpack it, and name" : "Name");
  // Reading the nearest thing to a model tells what is wrong with it.
  for (const Path& file : tree.list(folder).files) {
    if (has_usual_stem(file) && is_one_of(file.extension(), {".json"})) return file;
    if (is_one_of(file.extension(), {".pdparams", ".nb", ".onnx", ".tar", ".gz", ".tgz", ".zip"}))
      tree.open(file).refuse_lookalikes();
  }
  throw invalid(
      "{} holds no Paddle model. Name a folder with inference.json, inference.pdmodel or "
      "__model__, or the program file itself.",
      folder.string());
}

// People name the files that come with a program in its place.
void refuse_companion(const FileTree& tree, const Path& file) {
  if (!tree.is_file(file)) return;
  const bool is_weights = is_one_of(file.extension(), {".pdiparams"}) ||
                          is_one_of(file.filename(), {"__params__", "params", "__variables__"});
  const bool is_note = is_one_of(file.extension(), {".yml", ".yaml", ".info", ".txt", ".md"}) ||
                       file.filename().native().starts_with("._");
  const bool is_other_json = is_one_of(file.extension(), {".json"}) && !is_json_program(tree, file);
  if (!is_weights && !is_note && !is_other_json) return;
  const Programs beside = programs_in(tree, file.parent_path());
  if (is_other_json && beside.empty()) return;
  throw invalid("{} {}. Name {}, or its folder.", file.string(),
                is_weights ? "holds only weights" : "is no Paddle program",
                beside.empty()
                    ? "the model's .json or .pdmodel file"
                    : fmt::format("the program beside it, {}", fmt::join(beside, " or ")));
}

}  // namespace

ModelFiles::ModelFiles(const std::string& path) : tree_(path), program_(path) {
  if (tree_.is_folder(path))
    program_ = program_in_folder(tree_, path);
  else
    refuse_companion(tree_, path);
}

std::optional<std::string> ModelFiles::combined_weights() const {
  const Path folder = Path(program_).parent_path();
  for (const Path& wanted : {with_extension(program_, ".pdiparams"), folder / "__params__",
                             folder / "params", folder / "__variables__"})
    if (const std::optional<Path> file = find_file(tree_, wanted)) return file->string();
  return std::nullopt;
}

std::vector<std::string> ModelFiles::separate_weights(const std::vector<std::string>& names) const {
  const Path folder = Path(program_).parent_path();
  std::vector<std::string> files;
  for (const std::string& name : names) {
    // A name comes from the program, and must not lead out of the folder.
    const Path relative = Path(name).lexically_normal();
    const bool is_inside = relative.is_relative() && !name.empty() && *relative.begin() != "..";
    if (!is_inside || !tree_.is_file(folder / relative))
      throw invalid(
          "the weights of {} are missing: there is neither {} nor a file for the tensor '{}'. Put "
          "the weights that were exported with the program beside it.",
          program_, with_extension(program_, ".pdiparams").string(), name);
    files.push_back((folder / relative).string());
  }
  return files;
}

}  // namespace tirc::paddle
