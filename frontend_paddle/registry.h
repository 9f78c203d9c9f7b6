// Every op that the importer knows. The readers, the conversion and docs/ops.md derive from it.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "frontend_paddle/call.h"

namespace tirc::paddle {

// A function of a Call that binds its results, or returns the first.
class Convert {
 public:
  template <class F>
  Convert(F function) {
    if constexpr (std::is_void_v<std::invoke_result_t<F, Call&>>)
      function_ = function;
    else
      function_ = [function](Call& op) { op.bind(0, function(op)); };
  }
  void operator()(Call& op) const { function_(op); }

 private:
  std::function<void(Call&)> function_;
};

// Lists are separated by spaces.
struct Converter {
  // NAME_ is implied, as NAME writing its first result into its first operand, unless it is listed.
  std::string_view json;
  std::string_view legacy;
  // As "X axis:AxisTensor|dim keepdim:keep_dim -> Out". Before the arrow come the JSON operands in
  // order, then any other argument whose legacy name differs. Each is the name that `convert` asks
  // for, then its legacy slots and attributes, of which the first that is not empty wins; "X" is
  // short for "x:X". After the arrow come the legacy slots of the JSON results, in order.
  std::string_view signature;
  Convert convert;
  // Arguments that cannot change the answer. Any other that `convert` does not ask for is refused,
  // unless it is zero, false or empty.
  std::string_view harmless;
  std::string_view limits;  // A sentence for docs/ops.md.
  bool random = false;      // It asks for Conversion::turn_counter.
};

using Converters = std::vector<Converter>;

struct Signature {
  struct Parameter {
    std::string name;
    std::vector<std::string_view> legacy_sources;
  };
  std::vector<Parameter> parameters;
  std::vector<std::string_view> legacy_results;
};

struct Family {
  std::string_view title;
  Converters converters;
};

const std::vector<Family>& families();
const Converter* find_json_converter(std::string_view name);  // Null when there is none.
const Converter* find_legacy_converter(std::string_view name);
const Signature& signature_of(const Converter& converter);
const Converter& copy_converter();  // Of copy_operation.

// Whether leaving the argument unread is safe.
bool is_harmless(const Converter& converter, const Argument& argument);

std::vector<std::string_view> split(std::string_view list, char separator = ' ');

}  // namespace tirc::paddle
