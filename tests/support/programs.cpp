#include "tests/support/programs.h"

#include <cmath>
#include <random>

#include "ir/error.h"
#include "ir/interpreter.h"
#include "ir/scanner.h"
#include "ir/text.h"

namespace tirc::test {
namespace {

std::string with_seeded_constants(std::string text) {
  for (size_t hole = 0; (hole = text.find("{?}", hole)) != std::string::npos;) {
    const size_t start = text.find_last_of(" (=\n", hole) + 1;
    const TensorType type = Scanner(std::string_view(text).substr(start)).type();
    const Tensor tensor = seeded_tensor(type.dtype, *to_ints(type.shape), hole);
    std::string elements;
    for (int64_t i = 0; i < tensor.element_count(); ++i) {
      elements += fmt::format("{}{}", i == 0 ? "" : ",", tensor.real_at(i));
    }
    text.replace(hole + 1, 1, elements);
  }
  return text;
}

}  // namespace

Tensor seeded_tensor(DType dtype, const Ints& shape, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<double> values(product(to_dims(shape)).value());
  for (double& value : values) {
    if (is_float(dtype)) {
      value = std::ldexp(random() >> 40, -23) - 1;
    } else {
      value = dtype == DType::boolean ? random() % 2 : random() % 3 + 1;
    }
  }
  return Tensor::of_reals(dtype, shape, values);
}

Tensors seeded_inputs(const Function& function, uint64_t seed, DimMap sizes) {
  std::mt19937_64 random(seed);
  Tensors inputs;
  for (Value param : function.body.params) {
    Ints shape;
    for (Dim dim : param.shape()) {
      if (!dim.is_constant()) dim = sizes.emplace(dim, random() % 6 + 1).first->second;
      shape.push_back(dim.value());
    }
    inputs.push_back(seeded_tensor(param.dtype(), shape, random()));
  }
  return inputs;
}

Function parse_function(std::string_view params, std::string_view body) {
  const bool returns = body.find("return") != std::string_view::npos;
  return parse(with_seeded_constants(
      fmt::format("tir 1\nfunction({}) {{\n{}{}\n}}\n", params, returns ? "" : "return ", body)));
}

std::string outline(const Function& function) {
  return print(function, {.weights = false, .origins = false});
}

std::string difference(const Tensors& got, const Tensors& want, double tolerance) {
  if (got.size() != want.size()) return fmt::format("{} results, not {}", got.size(), want.size());
  for (size_t k = 0; k < got.size(); ++k) {
    if (got[k].type() != want[k].type()) {
      return fmt::format("result {} is {}, not {}", k, to_string(got[k].type()),
                         to_string(want[k].type()));
    }
    for (int64_t i = 0; i < got[k].element_count(); ++i) {
      const double a = got[k].real_at(i);
      const double b = want[k].real_at(i);
      const bool matches =
          is_float(got[k].dtype())
              ? a == b || (std::isnan(a) && std::isnan(b)) ||
                    (std::isfinite(b) && std::abs(a - b) <= tolerance * (1 + std::abs(b)))
              : got[k].int_at(i) == want[k].int_at(i);
      if (!matches) return fmt::format("element {} of result {} is {}, not {}", i, k, a, b);
    }
  }
  return "";
}

std::string difference(const Function& got, const Function& want, double tolerance) {
  std::string verdict;
  int accepted = 0;
  for (uint64_t seed = 0; seed < 100 && accepted < 6; ++seed) {
    const Tensors inputs = seeded_inputs(want, seed);
    Tensors wanted;
    try {
      wanted = interpret(want, inputs);
    } catch (const Error& error) {
      verdict = std::string("no input was accepted: ") + error.what();
      continue;
    }
    ++accepted;
    const std::string found = difference(interpret(got, inputs), wanted, tolerance);
    if (!found.empty()) return fmt::format("with seed {}, {}", seed, found);
  }
  return accepted > 0 ? "" : verdict;
}

}  // namespace tirc::test
