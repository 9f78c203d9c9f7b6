// Makes docs/ops.md from the converters: `ops_page FILE` fails if the file is stale, and
// `ops_page FILE --write` renews it.
#include <fstream>
#include <sstream>

#include "frontend_paddle/registry.h"
#include "tests/frontend_paddle/left_out.h"

namespace {

using namespace tirc::paddle;

constexpr std::string_view introduction = R"(# Paddle ops

Every op that tirc imports, under its names in Paddle 3's JSON programs and in legacy protobuf ones.
`tirc inspect MODEL` lists what a model uses beyond these. An op's in-place form, such as `relu_`,
is imported with it. An argument may be an attribute, a tensor or a list of tensors wherever Paddle
allows, but for the limits below. An attribute value that tirc does not honour is refused by name.

The readers themselves take `feed`, `fetch`, `data`, `builtin.parameter`, `builtin.combine`,
`builtin.slice`, `builtin.split` and `cf.yield`. [The importer](importer.md) has what holds for all
ops. This page is generated: see [Adding an op](adding-an-op.md).
)";

std::string quoted_names(std::string_view names) {
  std::string text;
  for (const auto name : split(names))
    text += fmt::format("{}`{}`", text.empty() ? "" : ", ", name);
  return text;
}

std::string page() {
  std::string text(introduction);
  for (const Family& family : families()) {
    text += fmt::format("\n## {}\n\n| JSON | Legacy | Limits |\n|---|---|---|\n", family.title);
    for (const Converter& converter : family.converters)
      text += fmt::format("| {} | {} | {} |\n", quoted_names(converter.json),
                          quoted_names(converter.legacy), converter.limits);
  }
  text +=
      "\n## Left out\n\nEvery other op of Paddle 2.6, 3.2 and 3.3. A `*` stands for any text.\n\n"
      "| Reason | Ops |\n|---|---|\n";
  for (const auto& [reason, names] : left_out)
    text += fmt::format("| {} | {} |\n", reason, quoted_names(names));
  return text;
}

}  // namespace

int main(int count, char** arguments) {
  if (count < 2) return 2;
  if (count > 2) return (std::ofstream(arguments[1]) << page()).flush().good() ? 0 : 1;
  std::ostringstream current;
  current << std::ifstream(arguments[1]).rdbuf();
  if (current.str() == page()) return 0;
  fmt::print(stderr, "{} is stale: run `ninja -C build ops-page`\n", arguments[1]);
  return 1;
}
