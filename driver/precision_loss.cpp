#include "driver/precision_loss.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "driver/options.h"
#include "ir/ops/elementwise.h"
#include "ir/rewriter.h"
#include "lowering/lower.h"
#include "runtime/artifact_format.h"

namespace tirc::driver {
namespace {

const std::string twin_name = "a float32 twin";

Target running_target(const CompileOptions& options) {
  const std::map<int, Target> targets = targets_of(options);
  for (const auto& [level, target] : std::views::reverse(targets))
    if (artifact_format::host_runs(level)) return target;
  throw invalid("this CPU runs none of the targets. Add --target host.");
}

// Each of the products is computed both ways, and a further input says which one of them counts
// with its integer result. So one compile serves them all.
Function with_twins(Function function, const std::vector<const Node*>& products) {
  const ValueData chosen{.type = {DType::i64, {}}, .id = function.value_count++, .name = twin_name};
  function.body.params.emplace_back(&chosen);
  return Rewriter::run(function, [&](Rewriter& rewriter, const Node& old) -> std::optional<Values> {
    const auto product = std::ranges::find(products, &old);
    if (product == products.end()) return {};
    Builder& builder = rewriter.builder();
    const Value narrow = rewriter.copy(old)[0];
    builder.set_origin({.output = twin_name});
    const Value wide = rewriter.copy(old)[0];
    const Value counts = builder.call(
        Binary{Binary::equal},
        {rewriter.mapped(Value(&chosen)), builder.integer(product - products.begin())});
    return Values{builder.call(Select{}, {counts, narrow, wide})};
  });
}

}  // namespace

double relative_error(const Tensor& got, const Tensor& wanted) {
  if (got.shape() != wanted.shape()) return 1;
  double error = 0, size = 0;
  for (int64_t i = 0; i < wanted.element_count(); ++i) {
    if (!is_float(wanted.dtype())) {
      error += got.int_at(i) != wanted.int_at(i) ? 1 : 0;
      continue;
    }
    const double a = got.real_at(i), b = wanted.real_at(i);
    if (std::isfinite(b)) size += b * b;
    if (a != b && !(std::isnan(a) && std::isnan(b)))
      error += std::isfinite(a - b) ? (a - b) * (a - b) : HUGE_VAL;
  }
  if (error == 0) return 0;
  return is_float(wanted.dtype()) ? std::sqrt(error / size)
                                  : error / static_cast<double>(wanted.element_count());
}

std::vector<LayerLoss> layer_losses(const Function& function, Tensors inputs,
                                    CompileOptions options, int threads) {
  const Target target = running_target(options);
  const Function optimised = optimise(function, options);
  const std::vector<const Node*> products =
      integer_products(optimised, target, permissions_of(options));
  if (products.empty()) return {};
  options.targets = {std::string(target.name)};
  options.keep_float.push_back(twin_name);
  runtime::Session session(compile_optimised(with_twins(optimised, products), options).load(),
                           threads);
  inputs.emplace_back();
  const auto run_with = [&](int64_t chosen) {
    inputs.back() = Tensor::of_ints(DType::i64, {}, {&chosen, 1});
    return run(session, inputs);
  };

  const Tensors wanted = run_with(-1);
  std::vector<LayerLoss> losses;
  for (const Node* product : products) {
    if (options.progress)
      options.progress("trying each layer",
                       static_cast<double>(losses.size()) / static_cast<double>(products.size()));
    const Tensors got = run_with(std::ssize(losses));
    double error = 0;
    for (size_t i = 0; i < got.size(); ++i)
      if (!function.outputs[i].auxiliary)
        error = std::max(error, relative_error(got[i], wanted[i]));
    losses.push_back({product->origin, error});
  }
  std::ranges::stable_sort(losses, std::greater<>(), &LayerLoss::error);
  return losses;
}

}  // namespace tirc::driver
