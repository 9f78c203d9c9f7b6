#include "runtime/image.h"

#include "runtime/artifact_reader.h"

namespace tirc::runtime {
namespace {

using namespace artifact_format;

constexpr uint64_t max_image_bytes = uint64_t{1} << 30;

bool is_consistent(const ImageHeader& header) {
  return header.memory_bytes <= max_image_bytes && header.content_bytes <= header.memory_bytes &&
         header.code_bytes <= header.memory_bytes && header.code_bytes % page_bytes == 0 &&
         header.entry < header.code_bytes;
}

void* resolve(std::string_view import_names, uint64_t start) {
  if (start >= import_names.size()) throw damaged("its code imports a function with no name");
  const std::string_view name = import_names.substr(start, import_names.find('\0', start) - start);
  if (void* address = find_import(name)) return address;
  throw failure(TIRC_UNSUPPORTED, "the artifact needs the function ", name,
                ", which this runtime does not offer. Upgrade the runtime.");
}

}  // namespace

Image::Image(std::string_view section) {
  Cursor cursor(section);
  const auto header = cursor.read<ImageHeader>();
  if (!is_consistent(header)) throw damaged("its code's sizes contradict each other");
  Cursor relocations(cursor.take(uint64_t{header.relocation_count} * sizeof(Relocation)));
  const std::string_view import_names = cursor.take(header.import_name_bytes);
  const std::string_view contents = cursor.take(header.content_bytes);

  // The system's pages may be larger than the format's, and the code has to end where one does.
  const size_t code_end = round_up(header.code_bytes, system_page_bytes());
  const size_t lead = code_end - header.code_bytes;
  memory_ = Mapping::anonymous(lead + header.memory_bytes);
  start_ = memory_.data() + lead;
  contents.copy(start_, contents.size());
  for (uint32_t i = 0; i < header.relocation_count; ++i) {
    const auto relocation = relocations.read<Relocation>();
    if (relocation.offset > header.memory_bytes - sizeof(uintptr_t))
      throw damaged("a relocation lies outside its code");
    void* base = relocation.import == Relocation::image_base
                     ? start_
                     : resolve(import_names, relocation.import);
    const uintptr_t address = reinterpret_cast<uintptr_t>(base) + relocation.addend;
    std::memcpy(start_ + relocation.offset, &address, sizeof address);
  }
  memory_.make_executable(code_end);
  entry_ = reinterpret_cast<TircEntry>(start_ + header.entry);
}

}  // namespace tirc::runtime
