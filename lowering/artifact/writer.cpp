#include "lowering/artifact/writer.h"

#include "runtime/artifact_format.h"

namespace tirc::artifact {
namespace {

using namespace artifact_format;

void append_tensor(std::string& section, const std::string& name, Value value, bool auxiliary) {
  append_record(section, TensorRecord{.dtype = static_cast<uint32_t>(value.dtype()),
                                      .rank = static_cast<uint32_t>(value.rank()),
                                      .auxiliary = auxiliary,
                                      .name_bytes = static_cast<uint32_t>(name.size())});
  for (const Dim dim : value.shape())
    append_record(section, dim.is_constant() ? dim.value() : int64_t{-1});
  section += name;
}

std::string signature_of(const Function& function) {
  const Block& body = function.body;
  std::string section;
  append_record(section, SignatureHeader{static_cast<uint32_t>(body.params.size()),
                                         static_cast<uint32_t>(body.results.size())});
  for (const Value param : body.params) append_tensor(section, param.name(), param, false);
  for (size_t i = 0; i < body.results.size(); ++i)
    append_tensor(section, function.outputs[i].name, body.results[i],
                  function.outputs[i].auxiliary);
  return section;
}

void append_weights(std::string& file, const WeightPool& weights) {
  const size_t start = file.size();
  const size_t end = start + weights.size_bytes() + weight_slack_bytes;
  file.reserve(end);
  for (const auto& [offset, tensor] : weights.entries()) {
    file.resize(start + offset);
    file.append(tensor.data<char>(), tensor.size_bytes());
  }
  file.resize(end);
}

std::string notice_for_first_runtimes(int level) {
  const std::string name = "run_" + isa_name(level) + "_code" + '\0';
  std::string image;
  append_record(image, ImageHeader{.code_bytes = page_bytes,
                                   .memory_bytes = page_bytes,
                                   .relocation_count = 1,
                                   .import_name_bytes = static_cast<uint32_t>(name.size())});
  append_record(image, Relocation{});
  return image + name;
}

}  // namespace

std::string serialize(const Function& function, const std::map<int, Code>& code,
                      const WeightPool& weights, std::string_view options) {
  const int lowest_level = code.begin()->first;
  const bool needs_notice = lowest_level >= v3_vnni_level;
  const size_t section_count = (options.empty() ? 2 : 3) + 2 * code.size() + (needs_notice ? 1 : 0);
  Header header{.version = version, .section_count = static_cast<uint32_t>(section_count)};
  std::string file(sizeof header + header.section_count * sizeof(Section), '\0');
  std::string table;
  const auto add_section = [&](SectionKind kind, int level, const auto& append) {
    const size_t start = file.size();
    append();
    const std::string_view bytes = std::string_view(file).substr(start);
    append_record(
        table, Section{kind, static_cast<uint32_t>(level), start, bytes.size(), checksum(bytes)});
  };

  add_section(SectionKind::signature, {}, [&] { file += signature_of(function); });
  if (!options.empty()) add_section(SectionKind::options, {}, [&] { file += options; });
  for (const auto& [level, sections] : code) {
    add_section(SectionKind::image, level, [&] { file += sections.image; });
    add_section(SectionKind::symbols, level, [&] { file += sections.symbols; });
  }
  if (needs_notice)
    add_section(SectionKind::image, notice_level,
                [&] { file += notice_for_first_runtimes(lowest_level); });
  file.append(-file.size() % page_bytes, '\0');
  add_section(SectionKind::weights, {}, [&] { append_weights(file, weights); });

  magic.copy(header.magic, sizeof header.magic);
  header.file_bytes = file.size();
  header.table_checksum = checksum(table);
  std::string start;
  append_record(start, header);
  start += table;
  start.copy(file.data(), start.size());
  return file;
}

}  // namespace tirc::artifact
