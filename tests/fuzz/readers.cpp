// libFuzzer's entry to the reader that TIRC_FUZZ_READER names; scripts/fuzz runs it. A reader may
// refuse its bytes with an Error. Any other way of failing is a finding.
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>

#include "driver/cli/npy.h"
#include "frontend_paddle/import.h"
#include "ir/error.h"
#include "ir/passes/pipeline.h"
#include "ir/text.h"
#include "ir/verify.h"
#include "runtime/artifact_reader.h"
#include "runtime/loaded_model.h"

namespace tirc {
namespace {

// Parts a Paddle model's program from its weights.
constexpr std::string_view separator = "\n--weights--\n";

class ModelFolder {
 public:
  ModelFolder() { std::filesystem::create_directory(path_); }
  ~ModelFolder() { std::filesystem::remove_all(path_); }

  std::string write(const char* name, std::string_view bytes) const {
    std::ofstream(path_ / name, std::ios::binary) << bytes;
    return path_ / name;
  }

 private:
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / fmt::format("tirc-fuzz-{}", getpid());
};

// Whatever a reader accepts must be well formed, and safe to optimise.
void check(const Function& function) {
  try {
    verify(function);
  } catch (const Error& error) {
    throw std::logic_error(error.what());
  }
  run_passes(function, default_pipeline());
}

void read_paddle(std::string_view program, std::string_view weights) {
  static const ModelFolder folder;
  folder.write("model.pdiparams", weights);
  const PaddleReport report = inspect_paddle(folder.write("model.pdmodel", program));
  if (report.function) check(*report.function);
}

void read_model(std::string_view bytes) {
  const std::string_view program = bytes.substr(0, bytes.find(separator));
  read_paddle(program, bytes.substr(std::min(program.size() + separator.size(), bytes.size())));
}

// Its weights have no declared sizes, so nearly any file gets past the comparison with them.
void read_weights(std::string_view bytes) {
  constexpr std::string_view program = R"({"program": {"regions": [{"blocks": [{"ops": [
    {"#": "p", "A": [0, 0, 0, "a"], "O": {"%": 1, "TT": {"#": "0.t_any"}}},
    {"#": "p", "A": [0, 0, 0, "b"], "O": {"%": 2, "TT": {"#": "0.t_any"}}},
    {"#": "1.fetch", "I": [{"%": 2}], "O": [{"%": 3}],
     "A": [{"N": "name", "AT": "y"}, {"N": "col", "AT": 0}]}]}]}]}})";
  read_paddle(program, bytes);
}

void read_text(std::string_view bytes) {
  const Function function = parse(bytes);
  try {
    parse(print(function));
  } catch (const Error& error) {
    throw std::logic_error(fmt::format("its printed form is refused: {}", error.what()));
  }
  check(function);
}

void read_arrays(std::string_view bytes) {
  if (!bytes.starts_with("PK")) return static_cast<void>(cli::decode_npy(bytes));
  for (const cli::StoredArray& array : cli::decode_npz(bytes)) {
    array.holds_numbers();
    array.read();
  }
}

// No mutation would get past the checksums unless they were made to fit, as most are.
std::string with_checksums(std::string file) {
  using namespace artifact_format;
  if (file.size() < sizeof(Header)) return file;
  auto header = runtime::Cursor(file).read<Header>();
  const std::string_view bytes = file;
  const std::string_view table =
      bytes.substr(sizeof header, header.section_count * sizeof(Section));
  for (size_t at = 0; at + sizeof(Section) <= table.size(); at += sizeof(Section)) {
    auto section = runtime::Cursor(table.substr(at)).read<Section>();
    if (section.offset <= bytes.size())
      section.checksum = checksum(bytes.substr(section.offset, section.bytes));
    std::memcpy(&file[sizeof header + at], &section, sizeof section);
  }
  header.file_bytes = file.size();
  header.table_checksum = checksum(table);
  std::memcpy(file.data(), &header, sizeof header);
  return file;
}

// Loading runs none of the artifact's code.
void read_artifact(std::string_view bytes) {
  const std::string file =
      bytes.size() % 4 == 3 ? std::string(bytes) : with_checksums(std::string(bytes));
  const runtime::LoadedModel model(nullptr, file);
  runtime::ArtifactReader(file).verify_weights();
}

// Changed bytes seldom leave a text that parses, and so seldom reach the checks on sizes and axes.
bool replace_number(std::string& text, std::minstd_rand& random) {
  constexpr std::string_view digits = "-0123456789";
  constexpr const char* extremes[]{"65536",
                                   "2147483647",
                                   "-2147483648",
                                   "4294967297",
                                   "4611686018427387904",
                                   "9223372036854775807",
                                   "-9223372036854775808",
                                   "1e30",
                                   ""};
  std::vector<size_t> starts;
  for (size_t i = 1; i < text.size(); ++i) {
    const bool names_a_value = text.compare(i - std::min<size_t>(i, 3), 3, "%\":") == 0;
    if (digits.find(text[i]) != digits.npos && std::strchr(":[,={", text[i - 1]) != nullptr &&
        !names_a_value)
      starts.push_back(i);
  }
  if (starts.empty()) return false;
  const size_t start = starts[random() % starts.size()];
  const std::string number = random() % 2 == 0
                                 ? extremes[random() % std::size(extremes)]
                                 : std::to_string(static_cast<int>(random() % 12) - 5);
  text.replace(start, text.find_first_not_of(digits, start) - start, number);
  return true;
}

using Reader = void (*)(std::string_view);

Reader chosen_reader() {
  const std::map<std::string_view, Reader> readers{
      {"legacy", read_model}, {"json", read_model}, {"weights", read_weights},
      {"tir", read_text},     {"npz", read_arrays}, {"tirc", read_artifact}};
  const char* name = std::getenv("TIRC_FUZZ_READER");
  return readers.at(name != nullptr ? name : "");
}

}  // namespace
}  // namespace tirc

// NOLINTBEGIN(readability-identifier-naming): libFuzzer chose the names.
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  std::minstd_rand random(seed);
  std::string text(reinterpret_cast<const char*>(data), size);
  const bool is_text = text.starts_with('{') || text.starts_with("tir");
  if (!is_text || random() % 3 == 0 || !tirc::replace_number(text, random))
    return LLVMFuzzerMutate(data, size, max_size);
  return text.copy(reinterpret_cast<char*>(data), max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  // Or else nearly all mutations would be of files that are refused at once.
  constexpr int keep_out_of_corpus = -1;
  static const tirc::Reader reader = tirc::chosen_reader();
  try {
    reader({reinterpret_cast<const char*>(data), size});
  } catch (const tirc::Error&) {
    return keep_out_of_corpus;
  } catch (const tirc::runtime::Error&) {
    return keep_out_of_corpus;
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
