#pragma once

#include <variant>

#include "lowering/emit/code.h"
#include "lowering/program/kernel.h"
#include "lowering/target/target.h"

namespace tirc::lowering {

// A range of units of work.
struct Units {
  Val first;
  Val end;
};

// What the entry function passes to a kernel: a size, or a buffer's address.
using Argument = std::variant<Dim, BufferId>;

// Emits dims and elements inside a kernel, a TircTask, under the local symbols bound so far.
// Whatever it meets that is not local becomes an argument, so equal kernels get equal code.
class Scope {
 public:
  // Bindings and remembered values last as long as the level at which they were made.
  class Level {
   public:
    explicit Level(Scope& scope) : scope_(scope) { scope.levels_.push_back({scope.lane()}); }
    ~Level() { scope_.levels_.pop_back(); }
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;

   private:
    Scope& scope_;
  };

  Scope(Code& code, const Target& target) : code_(code), target_(target), levels_(1) {}

  Code& code() const { return code_; }
  const Target& target() const { return target_; }
  const std::vector<Argument>& arguments() const { return arguments_; }

  void bind(Dim symbol, Val value);
  void bind_lanes(Dim symbol, Val first, int lanes);  // Each lane has the next value.

  Val dim(Dim dim);  // In the first lane.
  bool can_evaluate(const Dims& dims) const;
  Val none_negative(const Dims& dims);
  Ptr pointer(Place place);
  Val value(const Expr& expr);  // A scalar when all lanes agree.
  // Computes now whatever parts can be. Those that may fault wait, unless `expr` is sure to be
  // used.
  void hoist(const Expr& expr, bool is_used);
  // The same for divisions in addresses, which LLVM does not move out of loops.
  void hoist_quotients(Dim dim);
  void hoist_quotients(const Store& store);
  void store(const Store& store);

  // Gives the product at the current bindings, in as many lanes as asked.
  std::function<Val(int lanes)> accumulator;

 private:
  struct Lane {
    Dim symbol;
    int count = 1;
  };
  struct Bindings {
    Lane lane;
    std::vector<std::pair<Dim, Val>> symbols;
    std::unordered_map<const ExprNode*, Val> values;
    std::unordered_map<Dim, Val> quotients;
  };

  const Lane& lane() const { return levels_.back().lane; }
  const Val* find(Dim symbol) const;
  bool varies(std::span<const Dim> symbols) const;
  Val argument(const Argument& argument);
  Val evaluate(Dim dim, bool in_lanes);
  Val evaluate_polynomial(Dim dim, bool in_lanes);
  void for_each_address(Place place, const std::function<void(Ptr, int, int)>& access);
  std::optional<Val> load_spaced(Place place);
  Val load(Place place);
  void store(Place place, Val value);
  Val compute(const ExprNode& node);
  Val checked(const ExprNode& node);
  Val guarded(const ExprNode& node);
  Val fold(const ExprNode& node);
  Val fold_run(const ExprNode& node, Val begin, Val end, Val identity);
  Val fold_in_lanes(const ExprNode& node, const Var& position, Val end, int lanes, Val identity);

  Code& code_;
  Target target_;
  std::vector<Bindings> levels_;
  std::vector<Argument> arguments_;
  Vals argument_values_;
};

// Whether lanes that differ in `symbol` would take different paths through `expr`.
bool diverges(const Expr& expr, Dim symbol);

}  // namespace tirc::lowering
