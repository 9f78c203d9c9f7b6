#include "lowering/artifact/flatten.h"

#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Object/ELF.h>

#include <algorithm>
#include <stdexcept>

#include "runtime/artifact_format.h"

namespace tirc::artifact {
namespace {

using namespace artifact_format;
using namespace llvm::ELF;
using Elf = llvm::object::ELF64LEFile;

template <class T>
T checked(llvm::Expected<T> read) {
  if (!read) throw std::logic_error("the linked code is damaged: " + toString(read.takeError()));
  return std::move(*read);
}

std::string_view name_of(const Elf& elf, const Elf::Elf_Shdr& symbol_table,
                         const Elf::Elf_Sym& symbol) {
  return checked(symbol.getName(checked(elf.getStringTableForSymtab(symbol_table))));
}

std::logic_error unloadable(const std::string& what) {
  return std::logic_error("the linked code needs " + what + ", which the runtime does not offer");
}

// Fills in the header's sizes, and returns the contents.
std::string lay_out(const Elf& elf, ImageHeader& header) {
  std::string contents;
  for (const Elf::Elf_Phdr& segment : checked(elf.program_headers())) {
    if (segment.p_type == PT_TLS) throw unloadable("thread-local storage");
    if (segment.p_type != PT_LOAD) continue;
    contents.resize(segment.p_vaddr);
    contents += llvm::toStringRef(checked(elf.getSegmentContents(segment)));
    const uint64_t end = segment.p_vaddr + segment.p_memsz;
    header.memory_bytes = (end + page_bytes - 1) / page_bytes * page_bytes;
    if ((segment.p_flags & PF_W) == 0) header.code_bytes = header.memory_bytes;
  }
  header.content_bytes = contents.size();
  return contents;
}

struct Relocations {
  const Architecture& architecture;
  std::string records;
  std::string import_names;
  std::string missing;  // Imports that are not on the runtime's list.

  void add_section(const Elf& elf, const Elf::Elf_Shdr& section) {
    const Elf::Elf_Shdr& table = *checked(elf.getSection(section.sh_link));
    for (const Elf::Elf_Rela& entry : checked(elf.relas(section))) {
      Relocation relocation{entry.r_offset, Relocation::image_base, entry.r_addend};
      const uint32_t type = entry.getType(/*isMips64EL=*/false);
      if (std::ranges::count(architecture.import_relocations, type) != 0)
        relocation.import =
            add_import(name_of(elf, table, *checked(elf.getRelocationSymbol(entry, &table))));
      else if (type != architecture.relative_relocation)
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

std::string list_functions(const Elf& elf, const Elf::Elf_Shdr& table) {
  std::string lines;
  for (const Elf::Elf_Sym& symbol : checked(elf.symbols(&table)))
    if (symbol.getType() == STT_FUNC && symbol.st_size != 0)
      lines += fmt::format("{:x} {:x} {}\n", symbol.getValue(), uint64_t{symbol.st_size},
                           name_of(elf, table, symbol));
  return lines;
}

}  // namespace

Code flatten(std::string_view shared_object, const Architecture& architecture) {
  const Elf elf = checked(Elf::create(shared_object));
  Code code;
  Relocations relocations{architecture};
  for (const Elf::Elf_Shdr& section : checked(elf.sections())) {
    if (section.sh_type == SHT_INIT_ARRAY) throw unloadable("static constructors");
    if (section.sh_type == SHT_RELA) relocations.add_section(elf, section);
    if (section.sh_type == SHT_SYMTAB) code.symbols = list_functions(elf, section);
  }
  if (!relocations.missing.empty()) throw unloadable(relocations.missing);

  ImageHeader header{
      .entry = elf.getHeader().e_entry,
      .relocation_count = static_cast<uint32_t>(relocations.records.size() / sizeof(Relocation)),
      .import_name_bytes = static_cast<uint32_t>(relocations.import_names.size()),
  };
  const std::string contents = lay_out(elf, header);
  append_record(code.image, header);
  code.image += relocations.records + relocations.import_names + contents;
  return code;
}

}  // namespace tirc::artifact
