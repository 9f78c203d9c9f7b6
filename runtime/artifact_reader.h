#pragma once

#include <cstring>
#include <string_view>
#include <vector>

#include "runtime/artifact_format.h"
#include "runtime/failure.h"
#include "runtime/signature.h"

namespace tirc::runtime {

// Takes bytes and records from the front of a section, and throws Error past its end.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(uint64_t bytes) {
    if (bytes > rest_.size()) throw damaged("a section ends too soon");
    const std::string_view taken = rest_.substr(0, bytes);
    rest_.remove_prefix(bytes);
    return taken;
  }
  template <class Record>
  Record read() {
    Record record;
    std::memcpy(&record, take(sizeof record).data(), sizeof record);
    return record;
  }

 private:
  std::string_view rest_;
};

// A view of an artifact's bytes, whichever CPU it is for. Everything but the weights is checked on
// construction. Throws Error.
class ArtifactReader {
 public:
  explicit ArtifactReader(std::string_view file);

  const Signature& signature() const { return signature_; }
  std::vector<int> isa_levels() const;
  // Empty if there is none.
  std::string_view section(artifact_format::SectionKind kind, int isa_level = 0) const;
  void verify_weights() const;

 private:
  void verify(const artifact_format::Section& section) const;

  std::string_view file_;
  std::vector<artifact_format::Section> sections_;
  Signature signature_;
};

// What a file is, and the remedy, if its bytes show a failed download; or nothing.
std::string_view diagnose_download(std::string_view file);

}  // namespace tirc::runtime
