#include "lowering/target.h"

#include <algorithm>

#include "ir/error.h"
#include "runtime/artifact_format.h"

namespace tirc {

Target Target::of(Isa isa) {
  switch (isa) {
    case Isa::x86_64_v4:
      return {isa, 64, 32};
    case Isa::x86_64_v3:
      return {isa, 32, 16};
    default:
      return {isa, 16, 16};
  }
}

Target Target::host() {
  return of(static_cast<Isa>(std::max(artifact_format::host_isa_level(), 2)));
}

Target Target::parse(std::string_view name) {
  if (constexpr std::string_view suffix = "+apart"; name.ends_with(suffix)) {
    Target target = parse(name.substr(0, name.size() - suffix.size()));
    target.apart = true;
    return target;
  }
  if (name == "host") return host();
  for (const Isa isa : {Isa::x86_64_v2, Isa::x86_64_v3, Isa::x86_64_v4})
    if (name == of(isa).isa_name()) return of(isa);
  if (name != "x86-64-v4-tiles")
    throw invalid("unknown target '{}'. Use host, x86-64-v2, x86-64-v3 or x86-64-v4.", name);
  Target wide_tiles = of(Isa::x86_64_v4);
  wide_tiles.isa = Isa::x86_64_v3;
  return wide_tiles;
}

std::string Target::isa_name() const { return artifact_format::isa_name(static_cast<int>(isa)); }

}  // namespace tirc
