// Integer expressions over symbols: the sizes of tensors, and the indices into them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace tirc {

struct DimNode;

// A cheap, immutable value, safe to share between threads. Expressions are simplified and interned
// as they are built, so `==` means "provably equal". Constant arithmetic that overflows throws.
class Dim {
 public:
  enum class Kind {
    constant,
    symbol,
    sum,          // value() + Σ coefficients()[i] * operands()[i]; no operand is a sum.
    product,      // Of two or more operands, none a constant, a sum or a product.
    floor_div,    // 0 when the divisor is.
    min,          // Of two operands.
    max,          // Of two operands.
    broadcast,    // The first of two or more operands that is not 1, or else 1.
    if_negative,  // operands()[0] < 0 ? operands()[1] : operands()[2].
    scale,        // The float32 product of operands()[0] and factor(), truncated.
  };

  // The runtime refuses larger input sizes, so the simplifier may rely on it.
  static constexpr int64_t max_size = 0x7fffffff;

  Dim(int64_t value = 0) : value_(value) {}
  // A size, from 0 to max_size; or any integer, when the name starts with '$'.
  static Dim symbol(std::string_view name);
  // A symbol known to lie in [0, extent), as a loop's variable does.
  static Dim index(std::string_view name, Dim extent);

  Kind kind() const;
  bool is_constant() const { return node_ == nullptr; }
  int64_t value() const { return value_; }  // Of a constant; of a sum, its constant term.
  const std::string& name() const;          // Of a symbol.
  float factor() const;                     // Of a scale.
  std::span<const Dim> operands() const;
  std::span<const int64_t> coefficients() const;

  // Inclusive bounds; the limits of int64_t stand for "unbounded".
  int64_t lower_bound() const;
  int64_t upper_bound() const;

  uint64_t hash() const;  // Of the structure: the same in every process.
  bool operator==(const Dim& other) const = default;

 private:
  friend struct DimNode;
  const DimNode* node_ = nullptr;
  int64_t value_ = 0;
};

using Dims = std::vector<Dim>;
using Ints = std::vector<int64_t>;

}  // namespace tirc

template <>
struct std::hash<tirc::Dim> {
  size_t operator()(const tirc::Dim& dim) const { return dim.hash(); }
};

namespace tirc {

Dim operator+(Dim a, Dim b);
Dim operator-(Dim a, Dim b);
Dim operator-(Dim a);
Dim operator*(Dim a, Dim b);
Dim floor_div(Dim a, Dim b);
Dim ceil_div(Dim a, Dim b);   // For a positive b.
Dim floor_mod(Dim a, Dim b);  // Has b's sign.
Dim min(Dim a, Dim b);
Dim max(Dim a, Dim b);
Dim broadcast(Dim a, Dim b);  // The common size of a and b, which must be equal unless one is 1.
Dim if_negative(Dim test, Dim then, Dim otherwise);
Dim if_equal(Dim a, Dim b, Dim then, Dim otherwise);
Dim scale(Dim a, float factor);
Dim product(std::span<const Dim> dims);

bool provably_less_equal(Dim a, Dim b);

// `dim`'s own operation on other operands.
Dim with_operands(Dim dim, std::span<const Dim> operands);

// Replaces symbols. `known` maps them to their replacements, and remembers every subexpression
// met, so that sharing it between calls makes each cost one step. Replacing all symbols with
// constants evaluates.
using DimMap = std::unordered_map<Dim, Dim>;
Dim substitute(Dim dim, DimMap& known);

// Each symbol in `dim`, once.
std::span<const Dim> symbols_in(const Dim& dim);
bool depends_on(Dim dim, Dim symbol);

Dims to_dims(std::span<const int64_t> values);
std::optional<Ints> to_ints(std::span<const Dim> dims);  // When all are constants.

// As "2*((h+1)//2)+min(w,4)": `//` is floor_div and binds like `*`; the other kinds are the calls
// min, max, broadcast, if_negative and scale. `alias` may return a name for any subexpression.
using DimAlias = std::function<std::optional<std::string>(Dim)>;
std::string to_string(Dim dim, const DimAlias& alias = {});
std::string to_string(std::span<const Dim> dims);        // As "[n,3]".
std::string to_string(std::span<const int64_t> values);  // As "[1,3]".

}  // namespace tirc
