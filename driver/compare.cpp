#include "driver/compare.h"

#include <algorithm>
#include <cmath>

#include "ir/convert.h"
#include "ir/error.h"
#include "ir/interpreter.h"
#include "ir/walk.h"

namespace tirc::driver {
namespace {

Ints position_of(int64_t flat, const Ints& shape) {
  Ints position(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; flat /= shape[axis])
    position[axis] = flat % shape[axis];
  return position;
}

template <class T, class Close>
std::optional<std::string> compare_values(const Tensor& got, const Tensor& wanted, Close close) {
  const T* actual = got.data<T>();
  const T* expected = wanted.data<T>();
  int64_t first = 0, wrong = 0;
  double largest = 0;
  for (int64_t i = 0, count = got.element_count(); i < count; ++i) {
    if (actual[i] == expected[i] || close(actual[i], expected[i])) continue;
    if (wrong++ == 0) first = i;
    largest = std::fmax(
        largest, std::abs(static_cast<double>(actual[i]) - static_cast<double>(expected[i])));
  }
  if (wrong == 0) return std::nullopt;
  return fmt::format("{} of {} values differ, by up to {:g}; at {} got {}, want {}", wrong,
                     got.element_count(), largest, to_string(position_of(first, got.shape())),
                     actual[first], expected[first]);
}

double largest_finite(const Tensor& tensor) {
  const Tensor reals = converted(tensor, DType::f64);
  double largest = 0;
  for (const double value : std::span(reals.data<double>(), reals.element_count()))
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  return largest;
}

// The first `count` ops, returning those of their values that the rest of the function reads.
Function leading_ops(const Function& function, size_t count) {
  const std::vector<const Node*>& nodes = function.body.nodes;
  std::vector<bool> read_later(function.value_count);
  const auto mark = [&](Value value) { read_later[value.id()] = true; };
  std::ranges::for_each(function.body.results, mark);
  for (size_t i = count; i < nodes.size(); ++i) for_each_use(*nodes[i], mark);

  Function part = function;
  part.body.nodes.resize(count);
  part.body.results.clear();
  part.outputs.clear();
  for (const Node* node : part.body.nodes)
    for (const Value result : node->results)
      if (read_later[result.id()] && result.constant() == nullptr) {
        part.body.results.push_back(result);
        part.outputs.push_back({fmt::format("v{}", result.id())});
      }
  return part;
}

}  // namespace

std::optional<std::string> difference(const Tensor& got, const Tensor& wanted,
                                      Tolerance tolerance) {
  if (got.type() != wanted.type())
    return fmt::format("got {}, want {}", to_string(got.type()), to_string(wanted.type()));
  if (!is_float(got.dtype()))
    return compare_values<int64_t>(converted(got, DType::i64), converted(wanted, DType::i64),
                                   std::equal_to());
  return compare_values<double>(
      converted(got, DType::f64), converted(wanted, DType::f64), [&](double a, double b) {
        if (!std::isfinite(a) || !std::isfinite(b)) return std::isnan(a) && std::isnan(b);
        return std::abs(a - b) <= tolerance.atol + tolerance.rtol * std::abs(b);
      });
}

std::optional<Departure> find_departure(const Function& function, const Tensors& inputs,
                                        Tolerance tolerance,
                                        const std::function<Tensors(const Function&)>& run) {
  Tensors values(function.value_count);
  interpret(function, inputs, [&](const Node& node, const Tensors& results) {
    for (size_t i = 0; i < results.size(); ++i) values[node.results[i].id()] = results[i];
  });
  const auto difference_after = [&](size_t count) -> std::optional<std::string> {
    const Function part = leading_ops(function, count);
    const Tensors got = part.outputs.empty() ? Tensors() : run(part);
    for (size_t i = 0; i < got.size(); ++i) {
      const Tensor& wanted = values[part.body.results[i].id()];
      // Values inside a model may be far larger than its outputs, and so may their rounding.
      const bool is_output = std::ranges::count(function.body.results, part.body.results[i]) != 0;
      const double scale = is_output ? 1 : std::max(1.0, largest_finite(wanted));
      if (auto found = difference(got[i], wanted, {tolerance.rtol, tolerance.atol * scale}))
        return found;
    }
    return std::nullopt;
  };

  std::optional<Departure> departure;
  for (size_t right = 0, wrong = function.body.nodes.size() + 1; right + 1 < wrong;) {
    const size_t count = (right + wrong) / 2;
    const std::optional<std::string> found = difference_after(count);
    if (found) departure = {function.body.nodes[count - 1], *found};
    (found ? wrong : right) = count;
  }
  return departure;
}

}  // namespace tirc::driver
