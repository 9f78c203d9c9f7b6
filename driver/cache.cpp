// The compile cache is a folder of artifacts, each named by a hash of all that went into it.
// Entries appear by a rename and are never written again, so processes need no lock.
#include "driver/cache.h"

#include <link.h>

#include <algorithm>
#include <filesystem>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "driver/edges.h"
#include "driver/files.h"
#include "driver/model_file.h"
#include "driver/options.h"
#include "frontend_paddle/import.h"
#include "ir/compiler_step.h"
#include "lowering/target/target.h"
#include "runtime/artifact_reader.h"

namespace tirc {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t max_cache_bytes = uint64_t{4} << 30;
constexpr size_t key_digits = 32;

// Adds the module's ELF notes and ends the search, if it is the one that holds this code.
int append_own_notes(dl_phdr_info* module, size_t, void* text) {
  const std::span segments(module->dlpi_phdr, module->dlpi_phnum);
  const auto here = reinterpret_cast<uintptr_t>(&append_own_notes) - module->dlpi_addr;
  const auto holds_this_code = [&](const Elf64_Phdr& segment) {
    return here - segment.p_vaddr < segment.p_memsz;
  };
  if (std::ranges::none_of(segments, holds_this_code)) return 0;
  for (const Elf64_Phdr& segment : segments)
    if (segment.p_type == PT_NOTE)
      static_cast<std::string*>(text)->append(
          reinterpret_cast<const char*>(module->dlpi_addr + segment.p_vaddr), segment.p_filesz);
  return 1;
}

// The notes include the build id, which changes with any change to the compiler.
std::string compiler_identity() {
  std::string identity = tirc_version();
  dl_iterate_phdr(append_own_notes, &identity);
  return identity;
}

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string key_of(const std::string& path, const InputShapes& shapes,
                   const CompileOptions& options) {
  const CompilerStep step;
  const PaddleFiles files =
      driver::kind_of(path) == driver::ModelKind::paddle ? locate_paddle(path) : PaddleFiles{path};
  std::string facts = compiler_identity() + digest(driver::map_file(files.program).bytes());
  // With a file for each weight, its name says which weight it is.
  for (const std::string& file : files.weights)
    facts += fs::path(file).filename().string() + digest(driver::map_file(file).bytes());
  for (const auto& [name, shape] : shapes)
    facts += runtime::shape_flag(name, driver::to_sizes(shape));
  for (const auto& [level, target] : driver::targets_of(options)) facts += to_string(target);
  return digest(facts + driver::flags_of(options));
}

fs::path cache_folder() {
  for (const auto& [variable, below] :
       {std::pair{"TIRC_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "tirc"}, {"HOME", ".cache/tirc"}})
    if (const char* value = std::getenv(variable); value != nullptr && *value != '\0')
      return fs::path(value) / below;
  return {};
}

std::optional<Artifact> find_intact(const fs::path& entry) {
  try {
    const Artifact artifact = Artifact::open(entry);
    runtime::ArtifactReader(artifact.bytes()).verify_weights();
    std::error_code ignored;
    fs::last_write_time(entry, fs::file_time_type::clock::now(), ignored);
    return artifact;
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

// A cache that cannot be written costs time, and nothing else.
Artifact store(const Artifact& artifact, const fs::path& entry) {
  try {
    fs::create_directories(entry.parent_path());
    artifact.save(entry);
    driver::prune_cache(entry.parent_path(), max_cache_bytes);
    return Artifact::open(entry);
  } catch (const std::runtime_error&) {
    return artifact;
  }
}

// The folder may hold the user's files too. What a killed writer left counts as an entry.
bool is_entry(std::string_view name) {
  return name.find_first_not_of("0123456789abcdef") == key_digits &&
         name.substr(key_digits).starts_with(".tirc");
}

}  // namespace

void driver::prune_cache(const std::string& folder, uint64_t max_bytes) {
  std::multimap<fs::file_time_type, fs::path, std::greater<>> newest_first;
  std::error_code gone;
  for (const fs::directory_entry& file : fs::directory_iterator(folder))
    if (is_entry(file.path().filename().native()))
      newest_first.emplace(file.last_write_time(gone), file);
  uint64_t kept_bytes = 0;
  for (const auto& [time, path] : newest_first) {
    const bool is_newest = kept_bytes == 0;
    const uint64_t bytes = fs::file_size(path, gone);
    if (!gone) kept_bytes += bytes;
    if (kept_bytes > max_bytes && !is_newest) fs::remove(path, gone);
  }
}

Artifact compile_cached(const std::string& path, const InputShapes& shapes,
                        const CompileOptions& options) {
  const InputShapes sizes = driver::in_model_order(shapes, options);
  const fs::path folder = cache_folder();
  if (folder.empty()) return compile(read_model(path, sizes), options);
  const fs::path entry = folder / (key_of(path, sizes, options) + ".tirc");
  if (const std::optional<Artifact> found = find_intact(entry)) return *found;
  return store(compile(read_model(path, sizes), options), entry);
}

}  // namespace tirc
