#include <zip.h>

#include <algorithm>
#include <deque>

#include "driver/cli/npy.h"
#include "driver/files.h"
#include "ir/error.h"
#include "runtime/artifact_reader.h"

namespace tirc::cli {
namespace {

constexpr std::string_view suffix = ".npy";
constexpr size_t max_array_bytes = size_t{2} << 30;
constexpr size_t max_header_bytes = size_t{1} << 17;

template <class T, auto release>
using Owned = std::unique_ptr<T, decltype([](T* pointer) { release(pointer); })>;
using Source = Owned<zip_source_t, zip_source_free>;
using Archive = Owned<zip_t, zip_discard>;
using Member = Owned<zip_file_t, zip_fclose>;

Error damaged(std::string_view how) {
  return invalid("the archive is cut short or damaged ({}). Copy or save it again.", how);
}

Source source_of(std::string_view bytes) {
  Source source(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr));
  if (!source) throw std::bad_alloc();
  return source;
}

Archive open_archive(const Source& source, int flags) {
  zip_error_t error;
  zip_error_init(&error);
  Archive archive(zip_open_from_source(source.get(), flags, &error));
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  if (!archive) throw damaged(cause);
  zip_source_keep(source.get());
  return archive;
}

// Stops early once it has `enough`.
std::string read_member(zip_t* archive, uint64_t index, size_t enough = SIZE_MAX) {
  zip_stat_t facts;
  const Member member(zip_fopen_index(archive, index, 0));
  if (!member || zip_stat_index(archive, index, 0, &facts) != 0)
    throw damaged(zip_strerror(archive));
  if (std::min(facts.size, enough) > max_array_bytes)
    throw invalid(
        "it is above the limit of {} GiB for an array in an .npz. Give it as an .npy file.",
        max_array_bytes >> 30);
  // The stated size is not trusted with memory. The checksum is compared at the end of the data.
  std::string bytes;
  char piece[1 << 16];
  while (const int64_t count = zip_fread(member.get(), piece, sizeof piece)) {
    if (count < 0) throw damaged(zip_file_strerror(member.get()));
    if (bytes.append(piece, count).size() > facts.size) throw damaged("it is longer than stated");
    if (bytes.size() >= enough) break;
  }
  return bytes;
}

void add_member(zip_t* archive, std::string name, std::string_view bytes) {
  std::ranges::replace(name, '\0', '_');
  // A model may return one variable twice.
  while (zip_name_locate(archive, (name + ".npy").c_str(), 0) >= 0) name += '_';
  Source source = source_of(bytes);
  const int64_t index =
      zip_file_add(archive, (name + ".npy").c_str(), source.get(), ZIP_FL_ENC_GUESS);
  if (index < 0) throw invalid("cannot store '{}': {}", name, zip_strerror(archive));
  static_cast<void>(source.release());
  zip_set_file_compression(archive, index, ZIP_CM_STORE, 0);
}

// Names `place` in the errors of `action`.
template <class Action>
auto placed(std::string place, Action action) {
  return [place = std::move(place), action = std::move(action)] {
    try {
      return action();
    } catch (const Error& error) {
      throw error.at(place);
    }
  };
}

}  // namespace

std::vector<StoredArray> decode_npz(std::string_view bytes,
                                    const std::shared_ptr<const void>& owner) {
  if (const auto diagnosis = runtime::diagnose_download(bytes); !diagnosis.empty())
    throw invalid("{}", diagnosis);
  if (!bytes.starts_with("PK"))
    throw invalid("this is not an .npz archive. Write one with numpy.savez.");
  const std::shared_ptr<zip_t> archive(open_archive(source_of(bytes), ZIP_RDONLY).release(),
                                       [owner](zip_t* closing) { zip_discard(closing); });
  std::vector<StoredArray> arrays;
  for (int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
    const char* stored_name = zip_get_name(archive.get(), i, 0);
    std::string name = stored_name != nullptr ? stored_name : "";
    if (name.ends_with(suffix)) name.resize(name.size() - suffix.size());
    const auto holds_numbers = [archive, i] {
      return npy_holds_numbers(read_member(archive.get(), i, max_header_bytes));
    };
    const auto read = [archive, i] { return decode_npy(read_member(archive.get(), i)); };
    const std::string place = "'" + name + "'";
    arrays.push_back({name, placed(place, holds_numbers), placed(place, read)});
  }
  return arrays;
}

std::vector<StoredArray> open_arrays(const std::string& path) {
  const auto file = std::make_shared<const runtime::Mapping>(driver::map_file(path));
  if (file->bytes().starts_with("\x93NUMPY"))
    return {{"arr_0", [] { return true; }, [path] { return read_npy(path); }}};
  std::vector<StoredArray> arrays = placed(path, [&] { return decode_npz(file->bytes(), file); })();
  for (StoredArray& array : arrays)
    array = {array.name, placed(path, array.holds_numbers), placed(path, array.read)};
  return arrays;
}

void write_npz(const std::string& path, const std::vector<NamedTensor>& arrays) {
  const Source memory = source_of({});
  std::deque<std::string> members;  // Read when the archive closes.
  Archive archive = open_archive(memory, ZIP_TRUNCATE);
  for (const auto& [name, tensor] : arrays)
    add_member(archive.get(), name, members.emplace_back(encode_npy(tensor)));
  if (zip_close(archive.get()) != 0)
    throw invalid("cannot make {}: {}", path, zip_strerror(archive.get()));
  static_cast<void>(archive.release());
  members.clear();

  zip_stat_t facts;
  zip_source_stat(memory.get(), &facts);
  std::string bytes(facts.size, '\0');
  if (zip_source_open(memory.get()) != 0 ||
      zip_source_read(memory.get(), bytes.data(), bytes.size()) != std::ssize(bytes))
    throw invalid("cannot make {}: there is nothing to store.", path);
  driver::write_file(path, bytes);
}

}  // namespace tirc::cli
