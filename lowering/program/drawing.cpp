#include "lowering/program/drawing.h"

#include <fmt/core.h>

#include <unordered_set>

namespace tirc::lowering {
namespace {

std::string escaped(const std::string& text) {
  std::string result;
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') result += '\\';
    result += letter == '\n' ? "\\n" : std::string(1, letter);
  }
  return result;
}

// A node with several results is drawn once, under its first.
std::string id_of(Value value) {
  return fmt::format("v{}", (value.node() != nullptr ? value.node()->result() : value).id());
}

void draw_block(const Block& block, std::string& text) {
  for (const Value& param : block.params) {
    text += fmt::format("  {} [shape=ellipse, label=\"{}\\n{}\"];\n", id_of(param),
                        escaped(param.name()), escaped(to_string(param.type())));
  }
  for (const Node* node : block.nodes) {
    if (node->results.empty() || node->result().constant() != nullptr) continue;
    const std::string id = id_of(node->result());
    text += fmt::format("  {} [label=\"{}{}\\n{}\"];\n", id, node->dynamic ? "dyn." : "",
                        node->op.name(), escaped(to_string(node->result().type())));
    Values sources = node->operands;
    for (const Block& region : node->regions) {
      draw_block(region, text);
      sources.insert(sources.end(), region.results.begin(), region.results.end());
    }
    for (const Value& source : sources) {
      if (source.constant() == nullptr) text += fmt::format("  {} -> {};\n", id_of(source), id);
    }
  }
}

}  // namespace

std::string draw(const Function& function, const Program& program) {
  std::string text = "digraph model {\n  node [shape=box, fontname=\"sans-serif\"];\n";
  draw_block(function.body, text);
  // An op that only moves data may be repeated in several kernels: it is drawn in the first.
  std::unordered_set<const Node*> drawn;
  int kernel = 0;
  for_each_step(program.steps, [&](const Step& step) {
    const Label* label = label_of(step);
    if (label == nullptr) return;
    text += fmt::format("  subgraph cluster_{} {{ label=\"{}\"; style=filled; color=gray92;",
                        kernel++, escaped(label->name));
    for (const Node* node : label->nodes) {
      if (drawn.insert(node).second) text += fmt::format(" {};", id_of(node->result()));
    }
    text += " }\n";
  });
  return text + "}\n";
}

}  // namespace tirc::lowering
