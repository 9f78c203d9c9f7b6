#include "lowering/artifact/flatten.h"

#include <elf.h>
#include <fmt/core.h>

#include <cstring>
#include <stdexcept>
#include <vector>

#include "runtime/artifact_format.h"

namespace tirc::artifact {
namespace {

using namespace artifact_format;

class Elf {
 public:
  explicit Elf(std::string_view file)
      : file_(file),
        header(array<Elf64_Ehdr>(0, 1)[0]),
        segments(array<Elf64_Phdr>(header.e_phoff, header.e_phnum)),
        sections(array<Elf64_Shdr>(header.e_shoff, header.e_shnum)) {}

  std::string_view contents(const Elf64_Phdr& segment) const {
    return file_.substr(segment.p_offset, segment.p_filesz);
  }
  template <class Entry>
  std::vector<Entry> entries(const Elf64_Shdr& section) const {
    return array<Entry>(section.sh_offset, section.sh_size / sizeof(Entry));
  }
  std::string_view name(const Elf64_Shdr& symbol_table, const Elf64_Sym& symbol) const {
    return file_.data() + sections.at(symbol_table.sh_link).sh_offset + symbol.st_name;
  }

 private:
  template <class Entry>
  std::vector<Entry> array(size_t offset, size_t count) const {
    std::vector<Entry> all(count);
    file_.copy(reinterpret_cast<char*>(all.data()), count * sizeof(Entry), offset);
    return all;
  }

  std::string_view file_;

 public:
  const Elf64_Ehdr header;
  const std::vector<Elf64_Phdr> segments;
  const std::vector<Elf64_Shdr> sections;
};

std::logic_error unloadable(const std::string& what) {
  return std::logic_error("the linked code needs " + what + ", which the runtime does not offer");
}

// Fills in the header's sizes, and returns the contents.
std::string lay_out(const Elf& elf, ImageHeader& header) {
  std::string contents;
  for (const Elf64_Phdr& segment : elf.segments) {
    if (segment.p_type == PT_TLS) throw unloadable("thread-local storage");
    if (segment.p_type != PT_LOAD) continue;
    contents.resize(segment.p_vaddr);
    contents += elf.contents(segment);
    const uint64_t end = segment.p_vaddr + segment.p_memsz;
    header.memory_bytes = (end + page_bytes - 1) / page_bytes * page_bytes;
    if ((segment.p_flags & PF_W) == 0) header.code_bytes = header.memory_bytes;
  }
  header.content_bytes = contents.size();
  return contents;
}

struct Relocations {
  std::string records;
  std::string import_names;
  std::string missing;  // Imports that are not on the runtime's list.

  void add_section(const Elf& elf, const Elf64_Shdr& section) {
    const Elf64_Shdr& table = elf.sections.at(section.sh_link);
    const auto symbols = elf.entries<Elf64_Sym>(table);
    for (const Elf64_Rela& entry : elf.entries<Elf64_Rela>(section)) {
      Relocation relocation{entry.r_offset, Relocation::image_base, entry.r_addend};
      const auto type = ELF64_R_TYPE(entry.r_info);
      if (type == R_X86_64_64 || type == R_X86_64_GLOB_DAT || type == R_X86_64_JUMP_SLOT)
        relocation.import = add_import(elf.name(table, symbols.at(ELF64_R_SYM(entry.r_info))));
      else if (type != R_X86_64_RELATIVE)
        throw unloadable(fmt::format("relocations of type {}", type));
      append_record(records, relocation);
    }
  }

  int64_t add_import(std::string_view name) {
    if (find_import(name) == nullptr) missing.append(missing.empty() ? "" : ", ").append(name);
    const int64_t start = std::ssize(import_names);
    import_names.append(name).push_back('\0');
    return start;
  }
};

std::string list_functions(const Elf& elf, const Elf64_Shdr& table) {
  std::string lines;
  for (const Elf64_Sym& symbol : elf.entries<Elf64_Sym>(table))
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size != 0)
      lines +=
          fmt::format("{:x} {:x} {}\n", symbol.st_value, symbol.st_size, elf.name(table, symbol));
  return lines;
}

}  // namespace

Code flatten(std::string_view shared_object) {
  const Elf elf(shared_object);
  Code code;
  Relocations relocations;
  for (const Elf64_Shdr& section : elf.sections) {
    if (section.sh_type == SHT_INIT_ARRAY) throw unloadable("static constructors");
    if (section.sh_type == SHT_RELA) relocations.add_section(elf, section);
    if (section.sh_type == SHT_SYMTAB) code.symbols = list_functions(elf, section);
  }
  if (!relocations.missing.empty()) throw unloadable(relocations.missing);

  ImageHeader header{
      .entry = elf.header.e_entry,
      .relocation_count = static_cast<uint32_t>(relocations.records.size() / sizeof(Relocation)),
      .import_name_bytes = static_cast<uint32_t>(relocations.import_names.size()),
  };
  const std::string contents = lay_out(elf, header);
  append_record(code.image, header);
  code.image += relocations.records + relocations.import_names + contents;
  return code;
}

}  // namespace tirc::artifact
