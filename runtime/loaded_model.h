#pragma once

#include <atomic>
#include <memory>

#include "runtime/artifact_reader.h"
#include "runtime/image.h"

namespace tirc::runtime {

// An artifact, ready to run on this CPU. Safe to share between threads.
class LoadedModel {
 public:
  // `owner` keeps `artifact` alive. Throws Error.
  LoadedModel(std::shared_ptr<const void> owner, std::string_view artifact);

  const Signature& signature() const { return reader_.signature(); }
  const std::string& target() const { return target_; }
  int32_t run(TircHost* host, const TircAbiTensor* inputs) const;

 private:
  std::shared_ptr<const void> owner_;
  ArtifactReader reader_;
  int isa_level_;
  std::string target_;
  Image image_;
  std::string_view weights_;
  mutable std::atomic<bool> has_run_ = false;
};

}  // namespace tirc::runtime
