#include "frontend_paddle/carried.h"
#include "frontend_paddle/ops/families.h"

namespace tirc::paddle {
namespace {

Expr truth(Expr x) { return cast(reshape(x, {}), DType::boolean); }

// Converts one of the op's blocks into the current region. An absent one does nothing.
void run_block(Call& op, size_t block) {
  const Origin origin = op.builder().origin();
  if (block < op.operation().blocks.size()) op.conversion().convert(op.operation().blocks[block]);
  op.builder().set_origin(origin);
}

// Calls `build` until the variables' forms have settled, and hands its results to them.
template <class F>
void carry(Call& op, F build) {
  Carried carried(op);
  for (;;) {
    try {
      carried.start_over();
      const Values results = build(carried);
      carried.restore();
      return carried.scatter(results);
    } catch (const Carried::FormChanged&) {
      carried.restore();
    } catch (...) {
      carried.restore();
      throw;
    }
  }
}

// Without `is_scalar_condition`, a legacy block runs when none of its conditions is empty.
Expr branch_condition(Call& op) {
  if (op.flag("is_scalar_condition", !op.is_legacy())) return truth(op.input("cond"));
  Dim least = 1;
  for (const Expr& each : op.inputs("cond")) least = min(least, each.element_count());
  return truth(dim_value(op.inputs("cond")[0], least));
}

void convert_if(Call& op) {
  const Expr condition = branch_condition(op);
  // The other block may not even be well typed.
  if (const auto known = condition.known_ints()) return run_block(op, (*known)[0] != 0 ? 0 : 1);
  carry(op, [&](Carried& carried) {
    const auto region = [&](size_t block) {
      return [&, block] {
        carried.restore();
        run_block(op, block);
        return carried.gather();
      };
    };
    return op.builder().branch(condition, region(0), region(1));
  });
}

void convert_while(Call& op) {
  const Expr condition = truth(op.input("cond"));
  if (condition.known_ints() == Ints{0}) return;
  carry(op, [&](Carried& carried) {
    return op.builder().loop(condition, carried.gather(), [&](const Values& now) {
      carried.restore();
      carried.scatter(now);
      Datum& counter = op.conversion().state()[op.conversion().turn_counter()];
      if (draws_random(op.operation())) counter = counter.value + 1;
      run_block(op, 0);
      Values next = carried.gather();
      next.insert(next.begin(), truth(op.input("cond")));
      return next;
    });
  });
}

// The choices were made by blocks of which only the chosen one ran.
void convert_select_input(Call& op) {
  const Expr mask = op.scalar("mask", DType::i64);
  const Data choices = op.data("x");
  if (choices.empty()) throw invalid("it has nothing to choose from");
  if (const auto known = mask.known_ints()) return op.bind(0, choices.at((*known)[0]));
  if (std::ssize(choices) > max_block_depth) throw unsupported("over {} choices", max_block_depth);
  carry(op, [&](Carried& carried) {
    const auto choice = [&](size_t i) {
      op.conversion().state()[op.operation().results.at(0).at(0)] = choices[i];
      return carried.gather();
    };
    const std::function<Values(size_t)> up_to = [&](size_t last) {
      if (last == 0) return choice(0);
      return op.builder().branch(
          equal(mask, static_cast<double>(last)), [&] { return choice(last); },
          [&] { return up_to(last - 1); });
    };
    return up_to(choices.size() - 1);
  });
}

}  // namespace

Converters control_converters() {
  constexpr auto same_type = "A variable that is read afterwards has one dtype and rank.";
  return {
      {"assert", "assert", "Cond Data ->", [](Call&) {}, "cond data summarize",
       "It checks nothing."},
      {"if", "conditional_block conditional_block_infer", "Cond -> Out", convert_if,
       "Input skip_eager_deletion_vars", same_type},
      {"pylayer", "pylayer", "-> Out", [](Call& op) { run_block(op, 0); },
       "Input skip_eager_deletion_vars"},
      {"", "select_input", "X Mask -> Out", convert_select_input, "", same_type},
      {"while", "while", "cond:Condition -> Out", convert_while, "X skip_eager_deletion_vars",
       same_type},
  };
}

}  // namespace tirc::paddle
