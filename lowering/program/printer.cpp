#include "lowering/program/printer.h"

#include <fmt/format.h>

#include <set>

#include "ir/text_syntax.h"
#include "lowering/program/formula_text.h"

namespace tirc::lowering {
namespace {

std::string_view name_of(Buffer::Kind kind) {
  switch (kind) {
    case Buffer::input:
      return "input";
    case Buffer::weight:
      return "weight";
    case Buffer::output:
      return "output";
    case Buffer::variable:
      return "variable";
    default:
      return "temporary";
  }
}

class Printer {
 public:
  explicit Printer(const Program& program) : program_(program) {}

  std::string run(const Target& target) {
    line("target {}", to_string(target));
    for (const Step& step : program_.steps) print(step);
    return std::move(text_);
  }

 private:
  // The arguments have been spelt by now, so the names that they use go first.
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    std::vector<std::string> lines = spell_.take_definitions();
    lines.push_back(fmt::format(format, std::forward<Args>(args)...));
    for (const std::string& text : lines) text_.append(2 * depth_, ' ').append(text) += '\n';
  }

  void indented(const std::function<void()>& body) {
    ++depth_;
    body();
    --depth_;
  }

  void print(const Step& step) {
    std::visit([&](const auto& action) { print(action); }, step.action);
  }

  void print(const Steps& steps) {
    indented([&] {
      for (const Step& step : steps) print(step);
    });
  }

  void print(const Stage& stage) {
    if (stage.checks.empty() && stage.slots.empty()) return;
    std::string slots;
    for (const Stage::Slot& slot : stage.slots) slots += " " + FormulaText::of(slot.buffer);
    const std::string block = slots.empty() ? "" : ", " + FormulaText::of(stage.block) + " holds";
    line("stage: {} guards{}{}", stage.checks.size(), block, slots);
  }

  void print(const Label& label, const Access& access) {
    std::set<int64_t> seen;
    for (const Node* node : label.nodes) {
      const Origin& origin = node->origin;
      if (!origin.op.empty() && seen.insert(origin.index).second)
        line("from {} {} {}", quote(origin.op), origin.index, quote(origin.output));
    }
    for (const auto& [verb, ids] : {std::pair{"reads", access.reads}, {"writes", access.writes}}) {
      for (const BufferId id : std::set(ids.begin(), ids.end())) {
        const Buffer& buffer = program_.buffers[id];
        line("{} {}: {} {}", verb, FormulaText::of(id), name_of(buffer.kind),
             spell_.of(buffer.type));
      }
    }
  }

  void print(const Launch& launch) {
    line("kernel {}", launch.label.name);
    indented([&] {
      print(launch.label, launch.access);
      for (const auto& [name, place, elements] : launch.kernel.scratch.regions())
        line("{}: {} at {}", name, spell_.of({place.dtype, {elements}}), spell_.of(place));
      line("units: {}", spell_.of(launch.kernel.work.units));
      std::visit([&](const auto& body) { print(body); }, launch.kernel.body);
    });
  }

  void print(const ExternCall& call) {
    line("extern {}", call.label.name);
    indented([&] { print(call.label, call.access); });
  }

  void print(const ReadSymbol& read) {
    line("{} = {}", spell_.of(read.symbol), spell_.of(read.place));
  }
  void print(const Acquire& step) { line("acquire {}", FormulaText::of(step.buffer)); }
  void print(const Release& step) { line("release {}", FormulaText::of(step.buffer)); }

  void print(const Assign& assign) {
    for (const auto& [symbol, size] : assign.symbols)
      line("next {} = {}", spell_.of(symbol), spell_.of(size));
    for (const auto& [variable, heap] : assign.variables)
      line("{} takes over {}", FormulaText::of(variable), FormulaText::of(heap));
  }

  void print(const Branch& branch) {
    line("if {}", spell_.of(branch.condition));
    print(branch.then);
    if (!branch.otherwise.empty()) line("else");
    print(branch.otherwise);
  }

  void print(const Repeat& repeat) {
    line("while {}", spell_.of(repeat.condition));
    print(repeat.body);
  }

  void print(const ForSamples& run) {
    line("for turns of the batch {}", spell_.of(run.batch));
    print(run.body);
  }

  std::string loops_text(const std::vector<Loop>& loops) {
    std::vector<std::string> texts;
    texts.reserve(loops.size());
    for (const Loop& loop : loops) texts.push_back(spell_.of(loop));
    return fmt::format("{}", fmt::join(texts, ", "));
  }

  void print(const Nest& nest) {
    if (nest.loops.empty()) return line("{}", spell_.of(nest.store));
    line("for {}", loops_text(nest.loops));
    indented([&] { line("{}", spell_.of(nest.store)); });
  }

  void print(const LoopKernel& kernel) {
    line("algorithm: loops, for the unit {}", spell_.of(kernel.unit));
    for (const LoopKernel::Part& part : kernel.parts) {
      for (const auto& [symbol, value] : part.locals)
        line("{} = {}", spell_.of(symbol), spell_.of(value));
      print(part.nest);
    }
  }

  void print(const Blocking& blocking) {
    const RegisterTile& tile = blocking.tile();
    line("tile: {} rows by {} vectors of {}{}, {}", tile.rows, tile.vectors, tile.lanes,
         tile.fold ? fmt::format(", folded {} ways", tile.ways()) : "", tile.step->name);
    const std::string slices = blocking.slice_depth == 0
                                   ? ""
                                   : fmt::format(" by {} panels, slices of {}",
                                                 blocking.block_panels, blocking.slice_depth);
    line("block: {} rows{}, prefetching {} lines", blocking.block_rows(), slices,
         blocking.prefetch_lines);
  }

  void print(const Quantiser& quantiser, const Nests& staging) {
    line("for each of those rows, {}", spell_.of(quantiser.row));
    indented([&] {
      for (const Nest& nest : staging) print(nest);
      const std::string floats = spell_.of(quantiser.floats),
                        numbers = spell_.of(quantiser.numbers);
      line("quantise {} floats from {} on to {} from {} on, by {}", quantiser.depth, floats,
           to_string(quantiser.numbers.dtype), numbers,
           quantiser.grid ? fmt::format("the model's step of {:g}", quantiser.grid->step)
                          : "the row's own scale");
    });
  }

  void print(const ProductKernel& kernel) {
    line("algorithm: matrix");
    print(kernel.blocking);
    line("for {}, and a block's rows from {} to {}", spell_.of(kernel.batch),
         spell_.of(kernel.first_row), spell_.of(kernel.end_row));
    indented([&] {
      if (kernel.quantiser) {
        print(*kernel.quantiser, kernel.staging);
      } else {
        for (const Nest& nest : kernel.staging) print(nest);
      }
      line("for {}", loops_text({kernel.row, kernel.column}));
      indented([&] {
        const std::string left = spell_.of(kernel.left), right = spell_.of(kernel.right);
        line("SUM = sum({} * panels at {} for {})", left, right, loops_text(kernel.depth));
        line("{}", spell_.of(kernel.store));
      });
    });
  }

  void print_epilogue(const Window& window, const Dims& position, const Store& store) {
    Nest nest{{}, store};
    for (size_t axis = 0; axis < position.size(); ++axis)
      nest.loops.push_back({position[axis], 0, window.result_shape[axis]});
    print(nest);
  }

  void print(const DepthwiseKernel& kernel) {
    const DepthwiseTiling& tiling = kernel.tiling;
    line("algorithm: depthwise");
    line("tile: {} pixels by 1 vector of {}, {}", fmt::join(tiling.widths, " or "),
         tiling.channels.lanes, tiling.channels.step->name);
    line("block: {} rows{}", tiling.strip_rows, tiling.looks_ahead ? ", prefetching" : "");
    print_epilogue(kernel.window, kernel.position, kernel.store);
  }

  void print(const WinogradKernel& kernel) {
    const auto& [down, across] = kernel.axes;
    line("algorithm: winograd, {}x{} results from {}x{} points in {} pieces", down.results,
         across.results, down.side(), across.side(), kernel.pieces());
    print(kernel.blocking);
    for (const Nest& nest : kernel.staging) print(nest);
    print_epilogue(kernel.window, kernel.position, kernel.store);
  }

  void print(const ChainKernel& kernel) {
    const bool has_strips = kernel.strip_width != Dim::max_size;
    line("algorithm: chain{}, with its rings at {}",
         has_strips ? fmt::format(" in strips of {}", kernel.strip_width) : "",
         spell_.of(kernel.rings));
    for (const ChainKernel::Link& link : kernel.links) {
      line("link");
      indented([&] { std::visit([&](const auto& body) { print(body); }, link.body); });
    }
  }

  void print(const SoftmaxKernel::Selection& selection) {
    line("for {}", loops_text({selection.row, selection.rank}));
    const std::string values = spell_.of(selection.values),
                      positions = spell_.of(selection.positions);
    indented([&] {
      line("{}, {} = the next largest from {} on", values, positions, spell_.of(selection.weights));
    });
  }

  void print(const SoftmaxKernel& kernel) {
    line("algorithm: softmax chain, for {} rows from {} on, of the batch {}",
         spell_.of(kernel.block.count), spell_.of(kernel.block.first),
         spell_.of(kernel.block.batch));
    indented([&] {
      print(kernel.scores);
      print(kernel.softmax);
      std::visit([&](const auto& user) { print(user); }, kernel.user);
    });
  }

  const Program& program_;
  FormulaText spell_;
  std::string text_;
  size_t depth_ = 0;
};

}  // namespace

std::string print(const Program& program, const Target& target) {
  return Printer(program).run(target);
}

}  // namespace tirc::lowering
