// The planner's blocks, stages and symbols.
#include "ir/ops/control.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "ir/walk.h"
#include "lowering/plan/arena.h"
#include "lowering/plan/planner.h"

namespace tirc::lowering {

namespace {

// Whether no turn reads this carried value, which is an array under another name. Legacy programs
// carry both the variable that a loop updates and the temporary that it was assigned from.
bool matters_only_at_the_end(const Arrays& arrays, const Block& body, size_t index) {
  if (index >= body.params.size() || arrays.of(body.params[index]) != nullptr ||
      arrays.of(body.results[index + 1]) == nullptr)
    return false;
  bool is_read = std::ranges::count(body.results, body.params[index]) != 0;
  for (const Node* node : body.nodes)
    for_each_use(*node, [&](Value used) { is_read |= used == body.params[index]; });
  return !is_read;
}

}  // namespace

Program Planner::run() {
  const Block& body = function_.body;
  for (size_t i = 0; i < body.params.size(); ++i) {
    memory_.set(body.params[i],
                memory_.add(Buffer::input, body.params[i].type(), static_cast<int64_t>(i)));
  }
  Steps steps = plan_block([&] {
    std::vector<View> outputs;
    for (const Value& result : body.results)
      outputs.push_back(memory_.add(Buffer::output, result.type(), std::ssize(outputs)));
    plan_nodes(body, body.results, outputs);
    samples_.gather_run(steps_, memory_.buffers(), estimate_);
  });
  return {std::move(memory_.buffers()), body.params, std::move(steps)};
}

Steps Planner::plan_block(const std::function<void()>& plan_steps) {
  Steps outer = std::exchange(steps_, {});
  const size_t outer_stage = stage_;
  const Memory::Views outer_views = memory_.views();
  const auto outer_destinations = std::exchange(destinations_, {});
  const auto first_buffer = static_cast<BufferId>(memory_.buffers().size());
  start_stage();
  plan_steps();
  std::vector<BufferId> own(memory_.buffers().size() - first_buffer);
  std::iota(own.begin(), own.end(), first_buffer);
  place_buffers(steps_, memory_.buffers(), own, estimate_);
  memory_.views() = outer_views;
  destinations_ = outer_destinations;
  stage_ = outer_stage;
  return std::exchange(steps_, std::move(outer));
}

// Plans the nodes so that each of `results` ends up in its view.
void Planner::plan_nodes(const Block& block, std::span<const Value> results,
                         const std::vector<View>& views) {
  for (size_t i = 0; i < results.size(); ++i) destinations_.emplace(results[i], views[i]);
  for (const Chain& chain : find_chains(block, groups_, choices_, target_.caches, estimate_)) {
    for (const Link& link : std::span(chain).first(chain.size() - 1))
      streamed_.insert({link.root, link.read});
    chains_[chain.back().root] = chain;
  }
  for (const SoftmaxChain& chain : find_softmax_chains(block, groups_, choices_)) {
    streamed_.insert({chain.scores, chain.weights});
    softmax_chains_[chain.result] = chain;
  }
  for (const Node* node : block.nodes) plan_node(*node);
  for (size_t i = 0; i < results.size(); ++i) compute(results[i], views[i]);
}

void Planner::start_stage() {
  stage_ = steps_.size();
  append(Stage{});
}

// Checks run as early as they can: a piece is written before the op that assembles it is reached.
void Planner::add_checks(const Node& node) {
  std::vector<Stage::Check>& checks = std::get<Stage>(steps_[stage_].action).checks;
  for (const Guard& guard : node.guards) {
    const auto same = [&](const Stage::Check& check) {
      return check.guard.non_negative == guard.non_negative;
    };
    if (std::none_of(checks.begin(), checks.end(), same)) checks.push_back({guard, &node});
  }
}

void Planner::read_symbol(Dim symbol, Value value, const Dims& index) {
  const View* view = memory_.find(value);
  append(ReadSymbol{symbol, (view != nullptr ? *view : dense(value)).at(index)});
}

void Planner::read_symbols(const Node& node, Value integers, const Dims& entries) {
  for (int64_t i = 0; i < std::ssize(entries); ++i) {
    if (is_bound_by(node.binds, entries[i]))
      read_symbol(entries[i], integers, unravel(i, integers.shape()));
  }
}

void Planner::read_attributes(const Node& node) {
  size_t operand = own_operands(node).size();
  for (const Attr& attr : node.op.attrs()) {
    if (!attr.dynamic) continue;
    const auto* list = std::get_if<Dims*>(&attr.field);
    read_symbols(node, node.operands[operand++],
                 list != nullptr ? **list : Dims{*std::get<Dim*>(attr.field)});
  }
  if (!node.binds.empty()) start_stage();
}

void Planner::plan_control(const Node& node) {
  if (const auto* read = node.op.as<ReadDims>()) {
    read_symbols(node, node.operands[0], read->values);
  } else {
    const Dim condition = Dim::symbol(fmt::format("$condition {}", condition_count_++));
    read_symbol(condition, node.operands[0], Dims(node.operands[0].rank(), 0));
    for (const Value& result : node.results) {
      const Array* array = arrays_.of(result);
      if (array != nullptr && array->result == result)
        start_array(*array, memory_.add(Buffer::variable, result.type()).buffer);
      memory_.set(result, array != nullptr ? array_view(result)
                                           : memory_.add(Buffer::variable, result.type()));
    }
    if (node.op.as<If>() != nullptr) {
      plan_if(node, condition);
    } else {
      plan_while(node, condition);
    }
  }
  if (!node.binds.empty()) start_stage();
  add_checks(node);
}

// Plans `block` with each of `values` in a heap buffer, and returns the step that makes those the
// node's results. An array, and a carried value that a turn leaves alone, stay where they are.
Assign Planner::hand_over(const Node& node, std::span<const Value> values, const Block& block) {
  Assign assign;
  Values moved;
  std::vector<View> views;
  for (size_t i = 0; i < values.size(); ++i) {
    const Value result = node.results[i];
    for (int64_t axis = 0; axis < result.rank(); ++axis) {
      if (is_bound_by(node.binds, result.dim(axis)))
        assign.symbols.emplace_back(result.dim(axis), values[i].dim(axis));
    }
    if (i < block.params.size() && values[i] == block.params[i]) continue;
    if (matters_only_at_the_end(arrays_, block, i)) continue;
    if (const Array* array = arrays_.of(result)) {
      if (arrays_.of(values[i]) == array) continue;
      set_capacity(*array, values[i], assign);
    }
    moved.push_back(values[i]);
    views.push_back(memory_.add(Buffer::heap, values[i].type()));
    assign.variables.emplace_back(memory_.find(result)->buffer, views.back().buffer);
  }
  plan_nodes(block, moved, views);
  return assign;
}

void Planner::plan_if(const Node& node, Dim condition) {
  const auto plan_region = [&](const Block& region) {
    return plan_block([&] { append(hand_over(node, region.results, region)); });
  };
  Steps then = plan_region(node.regions[0]);
  append(Branch{condition, std::move(then), plan_region(node.regions[1])});
}

void Planner::plan_while(const Node& node, Dim condition) {
  append(hand_over(node, std::span(node.operands).subspan(1), Block{}));
  const Block& body = node.regions[0];
  Steps steps = plan_block([&] {
    for (size_t i = 0; i < body.params.size(); ++i)
      memory_.set(body.params[i], *memory_.find(node.results[i]));
    Assign next = hand_over(node, std::span(body.results).subspan(1), body);
    next.replaces = true;
    read_symbol(condition, body.results[0], Dims(body.results[0].rank(), 0));
    for (size_t i = 0; i < body.params.size(); ++i) {
      if (!matters_only_at_the_end(arrays_, body, i)) continue;
      append(Branch{condition, {}, plan_block([&] {
                      const View copy = memory_.add(Buffer::heap, body.results[i + 1].type());
                      compute(body.results[i + 1], copy);
                      append(
                          Assign{{}, {{memory_.find(node.results[i])->buffer, copy.buffer}}, true});
                    })});
    }
    append(std::move(next));
  });
  append(Repeat{condition, std::move(steps)});
}

}  // namespace tirc::lowering
