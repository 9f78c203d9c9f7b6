#include "lowering/plan/samples.h"

#include <algorithm>
#include <set>

#include "ir/ops/axes.h"
#include "ir/ops/movement.h"
#include "ir/ops/product.h"
#include "ir/walk.h"
#include "lowering/plan/arena.h"

namespace tirc::lowering {
namespace {

// A reshape does when both shapes start with the batch, which the caller sees to.
bool spares_first_axis(const Node& node) {
  if (node.as<Reshape>() != nullptr) return true;
  const std::optional<AxisUse> use = axis_use(node);
  return use && std::ranges::count(use->worked, 0) == 0 &&
         std::ranges::all_of(std::span(node.operands).subspan(use->aligned_operands),
                             &Value::constant);
}

// Whether every sample meets the whole of this constant.
bool is_shared(const Node& node, Value constant) {
  if (node.as<Concatenate>() != nullptr) return false;
  const bool broadcasts =
      node.op.info().fusion == Fusion::elementwise || node.as<Matmul>() != nullptr;
  const bool is_matrix = node.as<Matmul>() != nullptr && constant.rank() == 2;
  return !broadcasts || is_matrix || constant.rank() < node.result().rank() || constant.dim(0) == 1;
}

std::set<BufferId> buffers_of(std::span<const Step> steps) {
  std::set<BufferId> ids;
  for (const Step& step : steps) note_buffers(step, [&](BufferId id) { ids.insert(id); });
  return ids;
}

}  // namespace

Samples::Samples(const Function& function, const Target& target)
    : always_(target.apart), cache_bytes_(always_ ? 0 : 2 * target.caches.second_level_bytes) {
  const Values& params = function.body.params;
  const auto largest = std::ranges::max_element(params, {}, &Value::rank);
  if (largest == params.end() || largest->rank() == 0 || largest->dim(0).is_constant()) return;
  batch_ = largest->dim(0);
  for (const Value param : params) {
    if (is_batch(param)) separate_.insert(param);
  }
  for (const Node* node : function.body.nodes) {
    if (keeps_apart(*node)) separate_.insert(node->result());
  }
}

bool Samples::is_batch(Value value) const {
  const Dims& shape = value.shape();
  return !shape.empty() && shape[0] == batch_ &&
         std::none_of(shape.begin() + 1, shape.end(),
                      [&](Dim size) { return depends_on(size, batch_); });
}

bool Samples::keeps_apart(const Node& node) const {
  if (node.results.size() != 1 || !is_batch(node.result()) || !spares_first_axis(node))
    return false;
  const bool reshapes = node.as<Reshape>() != nullptr;
  bool reads_batch_size = false;
  if (!reshapes && node.as<BroadcastTo>() == nullptr)
    for_each_dim(node.op, [&](Dim dim) { reads_batch_size |= depends_on(dim, batch_); });
  const auto fits = [&](Value operand) {
    if (operand.constant() != nullptr) return is_shared(node, operand);
    return is_separate(operand) && (reshapes || operand.rank() == node.result().rank());
  };
  return !reads_batch_size && std::ranges::all_of(node.operands, fits) &&
         std::ranges::any_of(node.operands, [&](Value operand) { return is_separate(operand); });
}

bool Samples::has_slices(const View& view, const Buffer& buffer) const {
  const Dims& shape = buffer.type.shape;
  const auto varies = [&](Dim dim) { return depends_on(dim, batch_); };
  return !shape.empty() && shape[0] == batch_ && !view.strides.empty() &&
         view.strides[0] == product(std::span(shape).subspan(1)) && !varies(view.offset) &&
         std::ranges::none_of(view.strides, varies);
}

Dim Samples::with_batch(Dim dim, int64_t samples) const {
  DimMap known{{batch_, samples}};
  return substitute(dim, known);
}

Dim Samples::sample_bytes(const Label& label) const {
  return with_batch(label.bytes, 1) - with_batch(label.bytes, 0);
}

// The run with the largest sum of gains. A kernel in it finds its tensors in the cache, but fetches
// its weights for each turn.
std::span<Step> Samples::choose_run(Steps& steps, const std::vector<Buffer>& buffers,
                                    const Estimator& estimate) const {
  const auto is_scattered = [&](BufferId id) {
    return id != scratch_buffer && buffers[id].scatters_samples;
  };
  const auto gain_of = [&](const Label& label) {
    return always_ ? 1 : estimate(sample_bytes(label)) - estimate(with_batch(label.bytes, 0));
  };
  const size_t least_steps = always_ ? 1 : 2;
  std::span<Step> best;
  int64_t best_gain = 2 * cache_bytes_;  // With less traffic to save, a batch is cached as it is.
  int64_t gain = 0;
  for (size_t start = 0, end = 1; end <= steps.size(); ++end) {
    const Access* access = access_of(steps[end - 1]);
    const bool joins = access != nullptr && access->separates_samples &&
                       std::ranges::none_of(access->reads, is_scattered);
    if (joins) gain += gain_of(*label_of(steps[end - 1]));
    if (!joins || gain < 0) std::tie(start, gain) = std::pair{end, 0};
    if (gain > best_gain && end - start >= least_steps)
      std::tie(best_gain, best) = std::pair{gain, std::span(steps).subspan(start, end - start)};
  }
  return best;
}

void Samples::gather_run(Steps& steps, std::vector<Buffer>& buffers,
                         const Estimator& estimate) const {
  const std::span<Step> chosen = choose_run(steps, buffers, estimate);
  if (chosen.empty()) return;
  ForSamples run{
      .batch = batch_, .cache_bytes = cache_bytes_, .peak_bytes = 1, .body = {{Stage{}}}};
  for (Step& step : chosen) {
    run.peak_bytes = max(run.peak_bytes, sample_bytes(*label_of(step)));
    run.body.push_back(std::move(step));
  }
  const auto first = steps.begin() + (chosen.data() - steps.data());
  const auto rest = steps.erase(first, first + std::ssize(chosen));
  const std::set<BufferId> used_outside = buffers_of(steps);
  std::vector<BufferId> own;
  for (const BufferId id : buffers_of(run.body)) {
    if (id == scratch_buffer || buffers[id].kind == Buffer::weight) continue;
    const bool is_temporary =
        buffers[id].kind == Buffer::arena || buffers[id].kind == Buffer::single;
    if (is_temporary && !used_outside.contains(id))
      own.push_back(id);
    else
      run.sliced.emplace_back(id, with_batch(size_bytes(buffers[id].type), 1));
  }
  place_buffers(run.body, buffers, own, estimate);
  // With stages of their own, the steps before and after reuse the run's memory.
  steps.insert(rest, {{Stage{}}, {std::move(run)}, {Stage{}}});
}

}  // namespace tirc::lowering
