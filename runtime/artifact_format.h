// The layout of a .tirc file, shared by its writer and its reader. docs/artifact.md explains it.
// Artifacts outlive releases: add section kinds and imports, but change nothing that is here.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tirc::artifact_format {

constexpr std::string_view magic{"\x89TIRC\r\n\x1a", 8};
constexpr uint32_t version = 1;
constexpr uint64_t page_bytes = 4096;
constexpr uint64_t weight_slack_bytes = 4096;  // Zeros that a vector load may stray into.

// The file's start. The section table follows it.
struct Header {
  char magic[8];
  uint32_t version;
  uint32_t section_count;
  uint64_t file_bytes;
  uint64_t table_checksum;
};

// A reader skips kinds that it does not know.
enum class SectionKind : uint32_t {
  signature = 1,
  image = 2,
  symbols = 3,
  weights = 4,
  options = 5,  // Text for people: a line for each compile option that is not at its default.
};

// An ISA level is the N of x86-64-vN, or one of these. Of two that a CPU runs, the higher is
// better.
constexpr int v3_vnni_level = 5;
constexpr int v4_vnni_level = 6;
constexpr int aarch64_level = 100;
constexpr int aarch64_dotprod_level = 101;
// The first runtimes know only 2 to 4. Without those they load this image, which has no code, and
// say what it imports: a name that tells which CPU the artifact is for.
constexpr int notice_level = 1;

struct Section {
  SectionKind kind;
  uint32_t isa_level;  // Of an image and its symbols.
  uint64_t offset;
  uint64_t bytes;
  uint64_t checksum;
};

// Followed by a TensorRecord for each input and then each output.
struct SignatureHeader {
  uint32_t input_count;
  uint32_t output_count;
};

// Followed by `rank` int64 sizes, each -1 if open, and then the name.
struct TensorRecord {
  uint32_t dtype;
  uint32_t rank;
  uint32_t auxiliary;
  uint32_t name_bytes;
};

// Followed by the relocations, the imports' names (each ends in a zero byte), and the contents.
struct ImageHeader {
  uint64_t code_bytes;     // Whole pages at the start, which are executable. The rest is writable.
  uint64_t content_bytes;  // What lies between this and `memory_bytes` is zero.
  uint64_t memory_bytes;
  uint64_t entry;
  uint32_t relocation_count;
  uint32_t import_name_bytes;
};

// The eight bytes at `offset` become an address plus `addend`.
struct Relocation {
  static constexpr int64_t image_base = -1;
  uint64_t offset;
  int64_t import;  // Where the function's name starts among the imports' names, or `image_base`.
  int64_t addend;
};

uint64_t checksum(std::string_view bytes);  // XXH3, 64 bits.
// The C library function that an image may import under this name, or null.
void* find_import(std::string_view name);
bool host_runs(int level);  // This CPU, with its operating system.
// The best that it runs among those without integer extensions; 1 for an x86 CPU below them all.
int host_isa_level();
std::string isa_name(int level);

}  // namespace tirc::artifact_format
