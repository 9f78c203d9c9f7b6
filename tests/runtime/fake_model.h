// Artifacts whose code is a function of the test, so the runtime is tested without the compiler.
#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <thread>

#include "runtime/abi.h"
#include "runtime/artifact_format.h"
#include "runtime/signature.h"
#include "runtime/system/calls.h"
#include "tirc/runtime.hpp"

namespace tirc::runtime::testing {

template <class Record>
std::string raw(const Record& record) {
  return {reinterpret_cast<const char*>(&record), sizeof record};
}

inline uint32_t host_level() { return artifact_format::host_isa_level(); }

// Lets a test call the host as it would any function, whatever an artifact's convention is.
struct PlainHost : TircHost {
  explicit PlainHost(TircHost* host) : TircHost(*host), real(host) {
    launch = relay<&TircHost::launch>;
    parallel = relay<&TircHost::parallel>;
    allocate = relay<&TircHost::allocate>;
    release = relay<&TircHost::release>;
    output = relay<&TircHost::output>;
    fail = relay<&TircHost::fail>;
    cancelled = relay<&TircHost::cancelled>;
  }

  template <auto member, class Result, class... Args>
  static Result relay(TircHost* self, Args... args) {
    TircHost* host = static_cast<PlainHost*>(self)->real;
    return call_artifact(host->*member, host, args...);
  }

  TircHost* real;
};

class FakeModel {
 public:
  using Main = std::function<int32_t(TircHost* host, const TircAbiTensor* inputs)>;

  explicit FakeModel(Main main, Signature signature = {})
      : weights_{for_artifact<TircEntry, call_main>(), this},
        main_(std::move(main)),
        signature_(std::move(signature)) {}

  std::string bytes(const std::vector<uint32_t>& isa_levels = {host_level()}) const {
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

  static int32_t call_main(TircHost* host, const TircAbiTensor* inputs, const void* weights) {
    PlainHost plain(host);
    return static_cast<const Weights*>(weights)->model->main_(&plain, inputs);
  }

  // Jumps on to the address that the weights start with.
  static std::string image() {
    using namespace artifact_format;
    const std::string code = host_level() == aarch64_level
                                 ? raw(0xf9400043U) + raw(0xd61f0060U)  // ldr x3, [x2]; br x3
                                 : "\xff\x22";                          // jmp *(%rdx)
    return raw(ImageHeader{page_bytes, code.size(), page_bytes}) + code;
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

template <class Body>
const char* call_body(const void* body, int64_t begin, int64_t end, void* scratch) {
  return (*static_cast<const Body*>(body))(begin, end, scratch);
}

// A launch of `body(begin, end, scratch)` that is worth every thread.
template <class Body>
TircLaunch heavy_launch(int64_t units, const Body& body, int64_t scratch_bytes = 0) {
  const TircTask task = for_artifact<TircTask, call_body<Body>>();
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
