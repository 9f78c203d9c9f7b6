#pragma once

#include <string_view>

#include "lowering/program/expr.h"

namespace tirc::lowering {

// How a kernel divides its *scratch*: the working memory that the runtime gives each thread.
class Scratch {
 public:
  struct Region {
    std::string_view name;
    Place place;
    Dim elements;
  };

  // Each region starts on a cache line, after the one before.
  Place add(std::string_view name, DType dtype, Dim elements);
  // The next regions overlay those so far, which the kernel never needs at the same time.
  void start_again();
  void start_above_all();

  const std::vector<Region>& regions() const { return regions_; }
  Dim bytes() const { return max(earlier_bytes_, end_bytes_); }

 private:
  std::vector<Region> regions_;
  Dim end_bytes_;
  Dim earlier_bytes_;  // The most that was reached before `start_again`.
};

}  // namespace tirc::lowering
