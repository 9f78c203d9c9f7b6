#include "lowering/program/program.h"

#include <algorithm>

namespace tirc::lowering {

void for_each_step(const Steps& steps, const std::function<void(const Step&)>& visit) {
  for (const Step& step : steps) {
    visit(step);
    if (const auto* branch = std::get_if<Branch>(&step.action)) {
      for_each_step(branch->then, visit);
      for_each_step(branch->otherwise, visit);
    } else if (const auto* repeat = std::get_if<Repeat>(&step.action)) {
      for_each_step(repeat->body, visit);
    } else if (const auto* run = std::get_if<ForSamples>(&step.action)) {
      for_each_step(run->body, visit);
    }
  }
}

const Label* label_of(const Step& step) {
  if (const auto* launch = std::get_if<Launch>(&step.action)) return &launch->label;
  if (const auto* call = std::get_if<ExternCall>(&step.action)) return &call->label;
  return nullptr;
}

const Access* access_of(const Step& step) {
  if (const auto* launch = std::get_if<Launch>(&step.action)) return &launch->access;
  if (const auto* call = std::get_if<ExternCall>(&step.action)) return &call->access;
  return nullptr;
}

std::string origins_of(const Label& label) {
  std::vector<std::string> seen;
  std::string text;
  for (const Node* node : label.nodes) {
    const std::string origin =
        node->origin.op.empty() ? std::string(node->op.name()) : to_string(node->origin);
    if (std::find(seen.begin(), seen.end(), origin) != seen.end()) continue;
    text += (seen.empty() ? "" : ", ") + origin;
    seen.push_back(origin);
  }
  return text;
}

}  // namespace tirc::lowering
