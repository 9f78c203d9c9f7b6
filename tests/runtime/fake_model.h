// Artifacts whose code is a function of the test, so the runtime is tested without the compiler.
#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <thread>

#include "runtime/abi.h"
#include "runtime/artifact_format.h"
#include "runtime/signature.h"
#include "tirc/runtime.hpp"

namespace tirc::runtime::testing {

class FakeModel {
 public:
  using Main = std::function<int32_t(TircHost* host, const TircAbiTensor* inputs)>;

  explicit FakeModel(Main main, Signature signature = {})
      : weights_{call_main, this}, main_(std::move(main)), signature_(std::move(signature)) {}

  std::string bytes(const std::vector<uint32_t>& isa_levels = {2}) const {
    using namespace artifact_format;
    std::vector<std::pair<Section, std::string>> sections{{{SectionKind::signature}, signature()}};
    for (const uint32_t level : isa_levels)
      sections.push_back({{SectionKind::image, level}, image()});
    sections.push_back({{SectionKind::weights}, raw(weights_)});

    std::string table;
    std::string file(sizeof(Header) + sections.size() * sizeof(Section), '\0');
    for (const auto& [section, contents] : sections) {
      if (section.kind == SectionKind::weights) file.resize(page_bytes);
      table += raw(Section{section.kind, section.isa_level, file.size(), contents.size(),
                           checksum(contents)});
      file += contents;
    }
    Header header{
        {}, version, static_cast<uint32_t>(sections.size()), file.size(), checksum(table)};
    magic.copy(header.magic, magic.size());
    return file.replace(0, sizeof header + table.size(), raw(header) + table);
  }

  Model load() const { return Model::load_memory(bytes()); }
  Session session(int threads = 1) const { return Session(load(), threads); }

 private:
  struct Weights {
    TircEntry entry;
    const FakeModel* model;
  };

  template <class Record>
  static std::string raw(const Record& record) {
    return {reinterpret_cast<const char*>(&record), sizeof record};
  }

  static int32_t call_main(TircHost* host, const TircAbiTensor* inputs, const void* weights) {
    return static_cast<const Weights*>(weights)->model->main_(host, inputs);
  }

  // `jmp *(%rdx)`: on to the address that the weights start with.
  static std::string image() {
    using artifact_format::page_bytes;
    return raw(artifact_format::ImageHeader{page_bytes, 2, page_bytes}) + "\xff\x22";
  }

  std::string signature() const {
    const auto count = [](const auto& list) { return static_cast<uint32_t>(list.size()); };
    std::string section =
        raw(artifact_format::SignatureHeader{count(signature_.inputs), count(signature_.outputs)});
    for (const auto& specs : {signature_.inputs, signature_.outputs})
      for (const TensorSpec& spec : specs) {
        section += raw(artifact_format::TensorRecord{spec.dtype, count(spec.shape), spec.auxiliary,
                                                     count(spec.name)});
        for (const int64_t size : spec.shape) section += raw(size);
        section += spec.name;
      }
    return section;
  }

  Weights weights_;
  Main main_;
  Signature signature_;
};

// A launch of `body(begin, end, scratch)` that is worth every thread.
template <class Body>
TircLaunch heavy_launch(int64_t units, const Body& body, int64_t scratch_bytes = 0) {
  const TircTask task = [](const void* args, int64_t begin, int64_t end,
                           void* scratch) -> const char* {
    return (*static_cast<const Body*>(args))(begin, end, scratch);
  };
  return {"kernel", "op 7 (gather)", task, &body, units, scratch_bytes, 1'000'000'000, 64};
}

// A launch that ends only once `threads` threads have been inside it together, each doing `visit`.
inline int32_t meet(TircHost* host, int threads, const std::function<void()>& visit = [] {}) {
  std::atomic<int> arrived = 0;
  const auto body = [&](auto...) {
    visit();
    for (++arrived; arrived < threads;) std::this_thread::yield();
    return nullptr;
  };
  const TircLaunch kernel = heavy_launch(threads, body);
  return host->launch(host, &kernel);
}

// The Error that `action` throws.
inline Error error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  return {TIRC_OK, "no error"};
}

}  // namespace tirc::runtime::testing
