#include "ir/ops/elementwise.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "ir/ops/checks.h"
#include "ir/ops/loops.h"

namespace tirc {
namespace {

template <class T>
void map_floats(Unary::Kind kind, const T* x, T* y, int64_t count) {
  const auto map = [&](auto f) { std::transform(x, x + count, y, f); };
  const auto call = [&](T (*f)(T)) { map(f); };
  // clang-format off
  switch (kind) {
    case Unary::negate: return map([](T a) { return -a; });
    case Unary::abs: return map([](T a) { return std::abs(a); });
    case Unary::bit_not: return;
    case Unary::floor: return call(std::floor);
    case Unary::ceil: return call(std::ceil);
    case Unary::round_even: return call(std::nearbyint);
    case Unary::round_away: return call(std::round);
    case Unary::sqrt: return call(std::sqrt);
    case Unary::exp: return call(std::exp);
    case Unary::expm1: return call(std::expm1);
    case Unary::log: return call(std::log);
    case Unary::log1p: return call(std::log1p);
    case Unary::log2: return call(std::log2);
    case Unary::log10: return call(std::log10);
    case Unary::sigmoid: return map([](T a) { return 1 / (1 + std::exp(-a)); });
    case Unary::erf: return call(std::erf);
    case Unary::sin: return call(std::sin);
    case Unary::cos: return call(std::cos);
    case Unary::tan: return call(std::tan);
    case Unary::asin: return call(std::asin);
    case Unary::acos: return call(std::acos);
    case Unary::atan: return call(std::atan);
    case Unary::sinh: return call(std::sinh);
    case Unary::cosh: return call(std::cosh);
    case Unary::tanh: return call(std::tanh);
    case Unary::asinh: return call(std::asinh);
    case Unary::acosh: return call(std::acosh);
    case Unary::atanh: return call(std::atanh);
  }
  // clang-format on
}

int64_t negated(int64_t a) { return static_cast<int64_t>(-static_cast<uint64_t>(a)); }

int64_t quotient(int64_t a, int64_t b) {
  if (b == 0) throw invalid("an integer is divided by zero");
  return b == -1 ? negated(a) : a / b;
}

template <class T>
T floored_remainder(T a, T b) {
  T rest;
  if constexpr (std::is_integral_v<T>) {
    rest = b == -1 ? 0 : a - quotient(a, b) * b;
  } else {
    rest = std::fmod(a, b);
  }
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

int64_t floored_quotient(int64_t a, int64_t b) {
  const int64_t truncated = quotient(a, b);
  return b != -1 && a % b != 0 && (a < 0) != (b < 0) ? truncated - 1 : truncated;
}

// The rows of y, in order, with the operands broadcast.
void for_each_broadcast_row(const Tensors& operands, const Tensor& y,
                            const std::function<void(const Row&)>& visit) {
  std::vector<Ints> strides;
  for (const Tensor& x : operands) strides.push_back(broadcast_strides(x.shape(), y.rank()));
  for_each_row(y.shape(), strides, visit);
}

template <class T, class F>
void zip(const Tensors& in, const Tensor& out, F f) {
  auto* next = out.data<decltype(f(T{}, T{}))>();
  for_each_broadcast_row(in, out, [&](const Row& row) {
    const T* a = in[0].data<T>() + row.offsets[0];
    const T* b = in[1].data<T>() + row.offsets[1];
    auto* y = next;
    const auto [count, offsets, steps] = row;
    for (int64_t i = 0; i < count; ++i) y[i] = f(a[i * steps[0]], b[i * steps[1]]);
    next += count;
  });
}

template <class T>
void zip_numbers(Binary::Kind kind, const Tensors& in, const Tensor& out) {
  using W = Wrapping<T>;
  const auto run = [&](auto f) { zip<T>(in, out, f); };
  // clang-format off
  switch (kind) {
    case Binary::add: return run([](W a, W b) { return a + b; });
    case Binary::subtract: return run([](W a, W b) { return a - b; });
    case Binary::multiply: return run([](W a, W b) { return a * b; });
    case Binary::modulo: return run(floored_remainder<T>);
    case Binary::maximum: return run([](T a, T b) { return a > b ? a : b; });
    case Binary::minimum: return run([](T a, T b) { return a < b ? a : b; });
    case Binary::equal: return run(std::equal_to{});
    case Binary::not_equal: return run(std::not_equal_to{});
    case Binary::less: return run(std::less{});
    case Binary::less_equal: return run(std::less_equal{});
    case Binary::greater: return run(std::greater{});
    case Binary::greater_equal: return run(std::greater_equal{});
    default: break;
  }
  if constexpr (std::is_integral_v<T>) {
    switch (kind) {
      case Binary::divide: return run(quotient);
      case Binary::floor_divide: return run(floored_quotient);
      case Binary::power: return run([](T a, T b) { return std::nearbyint(std::pow(a, b)); });
      case Binary::bit_and: return run(std::bit_and{});
      case Binary::bit_or: return run(std::bit_or{});
      default: return run(std::bit_xor{});
    }
  } else {
    switch (kind) {
      case Binary::divide: return run(std::divides{});
      case Binary::floor_divide: return run([](T a, T b) { return std::floor(a / b); });
      case Binary::power: return run([](T a, T b) { return std::pow(a, b); });
      default: return run([](T a, T b) { return std::atan2(a, b); });
    }
  }
  // clang-format on
}

}  // namespace

std::string_view Unary::name() const {
  static constexpr std::string_view names[]{
      "negate",  "abs",  "bit_not", "floor", "ceil",  "round_even", "round_away",
      "sqrt",    "exp",  "expm1",   "log",   "log1p", "log2",       "log10",
      "sigmoid", "erf",  "sin",     "cos",   "tan",   "asin",       "acos",
      "atan",    "sinh", "cosh",    "tanh",  "asinh", "acosh",      "atanh"};
  static_assert(std::size(names) == atanh + 1);
  return names[kind];
}

Types Unary::infer(Inference& in) const {
  if (kind == bit_not) return {sole_operand(in, Accept::bits)};
  return {sole_operand(in, kind < bit_not ? Accept::numbers : Accept::floats)};
}

void Unary::evaluate(const Tensors& in, Tensors& out) const {
  const Tensor wide = widened(in[0]);
  const int64_t count = wide.element_count();
  const int64_t all_bits = in[0].dtype() == DType::boolean ? 1 : -1;
  fill_wide(out[0], [&]<class T>(T* y) {
    const T* x = wide.data<T>();
    if constexpr (std::is_integral_v<T>) {
      std::transform(x, x + count, y, [&](T a) {
        return kind == bit_not ? a ^ all_bits : kind == negate || a < 0 ? negated(a) : a;
      });
    } else {
      map_floats(kind, x, y, count);
    }
  });
}

std::string_view Binary::name() const {
  static constexpr std::string_view names[]{
      "add",       "subtract", "multiply",   "divide",  "floor_divide", "modulo",  "power",
      "maximum",   "minimum",  "atan2",      "bit_and", "bit_or",       "bit_xor", "equal",
      "not_equal", "less",     "less_equal", "greater", "greater_equal"};
  static_assert(std::size(names) == greater_equal + 1);
  return names[kind];
}

Types Binary::infer(Inference& in) const {
  in.expect_operands(2);
  const Accept accept = is_comparison()   ? Accept::ordered
                        : kind >= bit_and ? Accept::bits
                        : kind == atan2   ? Accept::floats
                                          : Accept::numbers;
  expect_dtype(in[0].dtype, accept, "the operands");
  expect_dtype(in[1].dtype, in[0].dtype, "the second operand, like the first,");
  return {{is_comparison() ? DType::boolean : in[0].dtype, in.broadcast(in[0].shape, in[1].shape)}};
}

void Binary::evaluate(const Tensors& in, Tensors& out) const {
  const DType dtype = out[0].dtype();
  const DType computed = is_comparison() || is_float(dtype) ? dtype
                         : kind == power                    ? DType::f64
                                                            : DType::i64;
  const Tensor result = computed == dtype ? out[0] : Tensor(computed, out[0].shape());
  const Tensors wide{widened(in[0]), widened(in[1])};
  visit_wide(in[0].dtype(), [&]<class T>(T) { zip_numbers<T>(kind, wide, result); });
  // Paddle rounds an integer power to i64, whatever the dtype.
  const bool rounded = kind == power && !is_float(dtype);
  out[0] = converted(rounded ? converted(result, DType::i64) : result, dtype);
}

Types Select::infer(Inference& in) const {
  in.expect_operands(3);
  expect_dtype(in[0].dtype, DType::boolean, "the condition");
  expect_dtype(in[2].dtype, in[1].dtype, "the second choice, like the first,");
  return {{in[1].dtype, in.broadcast(in[0].shape, in.broadcast(in[1].shape, in[2].shape))}};
}

void Select::evaluate(const Tensors& in, Tensors& out) const {
  const int64_t bytes = size_bytes(out[0].dtype());
  std::byte* y = out[0].bytes();
  for_each_broadcast_row(in, out[0], [&](const Row& row) {
    for (int64_t i = 0; i < row.count; ++i, y += bytes) {
      const int chosen = in[0].data<uint8_t>()[row.offsets[0] + i * row.steps[0]] != 0 ? 1 : 2;
      const int64_t at = row.offsets[chosen] + i * row.steps[chosen];
      std::memcpy(y, in[chosen].bytes() + at * bytes, bytes);
    }
  });
}

Types Cast::infer(Inference& in) const {
  in.expect_operands(1);
  return {{to, in[0].shape}};
}

void Cast::evaluate(const Tensors& in, Tensors& out) const { out[0] = converted(in[0], to); }

}  // namespace tirc
