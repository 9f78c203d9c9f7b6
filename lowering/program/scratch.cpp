#include "lowering/program/scratch.h"

#include "lowering/target/target.h"

namespace tirc::lowering {

Place Scratch::add(std::string_view name, DType dtype, Dim elements) {
  const Place place{dtype, scratch_buffer, ceil_div(end_bytes_, line_bytes) * line_elements(dtype)};
  regions_.push_back({name, place, elements});
  end_bytes_ = (place.offset + elements) * size_bytes(dtype);
  return place;
}

void Scratch::start_again() {
  earlier_bytes_ = bytes();
  end_bytes_ = 0;
}

void Scratch::start_above_all() {
  end_bytes_ = bytes();
  earlier_bytes_ = 0;
}

}  // namespace tirc::lowering
