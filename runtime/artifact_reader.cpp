#include "runtime/artifact_reader.h"

#include <algorithm>

namespace tirc::runtime {
namespace {

using namespace artifact_format;

Header read_header(std::string_view file) {
  if (const std::string_view diagnosis = diagnose_download(file); !diagnosis.empty())
    throw failure(TIRC_BAD_ARTIFACT, diagnosis);
  if (!magic.starts_with(file.substr(0, magic.size())))
    throw failure(
        TIRC_BAD_ARTIFACT,
        "this is not a tirc artifact, or its start is damaged. Make one with `tirc compile`.");
  if (file.size() < sizeof(Header)) throw damaged("it is cut short");
  const auto header = Cursor(file).read<Header>();
  if (header.version != version)
    throw failure(TIRC_BAD_ARTIFACT, "the artifact has format version ", header.version,
                  ", and this runtime reads version ", version,
                  ". Upgrade tirc, or compile the model again.");
  if (header.file_bytes > file.size())
    throw damaged("it is cut short, at " + std::to_string(file.size()) + " of " +
                  std::to_string(header.file_bytes) + " bytes");
  if (header.file_bytes < file.size()) throw damaged("it is longer than its header says");
  return header;
}

TensorSpec read_tensor(Cursor& cursor) {
  const auto record = cursor.read<TensorRecord>();
  if (record.dtype > TIRC_F64) throw damaged("its signature has an unknown element type");
  TensorSpec spec{.dtype = static_cast<TircDType>(record.dtype),
                  .auxiliary = record.auxiliary != 0};
  for (uint32_t axis = 0; axis < record.rank; ++axis) spec.shape.push_back(cursor.read<int64_t>());
  spec.name = cursor.take(record.name_bytes);
  return spec;
}

Signature read_signature(std::string_view section) {
  Cursor cursor(section);
  const auto header = cursor.read<SignatureHeader>();
  Signature signature;
  for (uint32_t i = 0; i < header.input_count; ++i) signature.inputs.push_back(read_tensor(cursor));
  for (uint32_t i = 0; i < header.output_count; ++i)
    signature.outputs.push_back(read_tensor(cursor));
  return signature;
}

}  // namespace

std::string_view diagnose_download(std::string_view file) {
  if (file.empty()) return "the file is empty. Download or write it again.";
  if (file.starts_with("version https://git-lfs"))
    return "this is a Git LFS pointer, not the file itself. Fetch that with `git lfs pull`.";
  if (file.substr(std::min(file.find_first_not_of(" \t\r\n"), file.size())).starts_with('<'))
    return "this is an HTML page, as a failed download leaves. Download the file again.";
  return {};
}

ArtifactReader::ArtifactReader(std::string_view file) : file_(file) {
  const Header header = read_header(file);
  const std::string_view table =
      file.substr(sizeof header, uint64_t{header.section_count} * sizeof(Section));
  if (checksum(table) != header.table_checksum) throw damaged("its header fails its checksum");
  Cursor cursor(table);
  for (uint32_t i = 0; i < header.section_count; ++i) {
    const auto& next = sections_.emplace_back(cursor.read<Section>());
    if (next.offset > file.size() || next.bytes > file.size() - next.offset)
      throw damaged("a section lies outside the file");
    if (next.kind != SectionKind::weights)
      verify(next);
    else if (next.offset % page_bytes != 0)
      throw damaged("its weights are not aligned");
  }
  signature_ = read_signature(section(SectionKind::signature));
  if (isa_levels().empty()) throw damaged("it holds no code");
}

std::vector<int> ArtifactReader::isa_levels() const {
  std::vector<int> levels;
  for (const Section& candidate : sections_)
    if (candidate.kind == SectionKind::image && candidate.isa_level != notice_level)
      levels.push_back(static_cast<int>(candidate.isa_level));
  return levels;
}

std::string_view ArtifactReader::section(SectionKind kind, int isa_level) const {
  for (const Section& candidate : sections_)
    if (candidate.kind == kind && static_cast<int>(candidate.isa_level) == isa_level)
      return file_.substr(candidate.offset, candidate.bytes);
  return {};
}

void ArtifactReader::verify_weights() const {
  for (const Section& candidate : sections_)
    if (candidate.kind == SectionKind::weights) verify(candidate);
}

void ArtifactReader::verify(const Section& section) const {
  if (checksum(file_.substr(section.offset, section.bytes)) == section.checksum) return;
  if (section.kind == SectionKind::weights) throw damaged("its weights fail their checksum");
  throw damaged(section.kind == SectionKind::signature ? "its signature fails its checksum"
                                                       : "its code fails its checksum");
}

}  // namespace tirc::runtime
