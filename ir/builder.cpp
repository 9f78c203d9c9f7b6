#include "ir/builder.h"

#include "ir/assembler.h"
#include "ir/error.h"
#include "ir/ops/control.h"
#include "ir/ops/creation.h"
#include "ir/ops/movement.h"
#include "ir/walk.h"

namespace tirc {
namespace {

Value only(const Op& op, const Values& results) {
  if (results.size() != 1) throw invalid("{} has {} results, not one", op.name(), results.size());
  return results[0];
}

// What is assumed of a loop's carried values, weakened until its body bears it out.
class LoopGuess {
 public:
  explicit LoopGuess(const Values& initial)
      : initial_(initial), types_(types_of(initial)), is_carried_(initial.size(), true) {}

  const Dims& binds() const { return binds_; }

  // Those of `all` that the loop has to carry.
  template <class T>
  std::vector<T> carried(const std::vector<T>& all) const {
    std::vector<T> some;
    for (size_t i = 0; i < all.size(); ++i) {
      if (is_carried_[i]) some.push_back(all[i]);
    }
    return some;
  }
  Types carried_types() const { return carried(types_); }

  // The reverse: the others keep their initial values.
  Values all(const Values& carried) const {
    Values values = initial_;
    for (size_t i = 0, next = 0; i < values.size(); ++i) {
      if (is_carried_[i]) values[i] = carried[next++];
    }
    return values;
  }

  // Returns whether a turn from `now` to `next` changed the guess.
  bool update(const Values& now, const Values& next, Assembler& assembler) {
    match_binds({}, types_, types_of(next));
    bool changed = false;
    for (size_t i = 0; i < now.size(); ++i) {
      // Read from outside, a value that no turn changes keeps what is known of its contents.
      const bool is_carried = next[i] != now[i] || (!is_first_ && is_carried_[i]);
      changed = changed || is_carried != is_carried_[i];
      is_carried_[i] = is_carried;
      for (int64_t axis = 0; axis < now[i].rank(); ++axis) {
        Dim& dim = types_[i].shape[axis];
        if (dim == next[i].dim(axis) || is_bound_by(binds_, dim)) continue;
        dim = binds_.emplace_back(assembler.fresh_size());
        changed = true;
      }
    }
    is_first_ = false;
    return changed;
  }

 private:
  Values initial_;
  Types types_;
  std::vector<bool> is_carried_;
  Dims binds_;
  bool is_first_ = true;
};

}  // namespace

Builder::Builder() : assembler_(std::make_unique<Assembler>()) {}
Builder::~Builder() = default;

Value Builder::param(std::string name, TensorType type) {
  return assembler_->param(std::move(name), std::move(type));
}

void Builder::set_origin(Origin origin) { assembler_->origin = std::move(origin); }
const Origin& Builder::origin() const { return assembler_->origin; }

Value Builder::call(const Op& op, Values operands) {
  return only(op, call_many(op, std::move(operands)));
}

Values Builder::call_many(const Op& op, Values operands) {
  return assembler_->call(op, std::move(operands));
}

Value Builder::call_dynamic(const Op& op, Values operands, const Values& attributes) {
  const size_t expected = read_attrs(op).size();
  if (attributes.size() != expected) {
    throw invalid("dyn.{} takes {} attribute tensors, got {}", op.name(), expected,
                  attributes.size());
  }
  Dims binds;
  std::vector<Dims> values;
  for (Value attribute : attributes) values.push_back(assembler_->read(attribute, binds));
  operands.insert(operands.end(), attributes.begin(), attributes.end());
  return only(op, assembler_->call(with_read_attrs(op, values), std::move(operands), true, binds));
}

Dims Builder::read_dims(Value integers) {
  Dims binds;
  Dims values = assembler_->read(integers, binds);
  if (!binds.empty()) assembler_->call(ReadDims{values}, {integers}, false, binds);
  return values;
}

Value Builder::constant(Tensor tensor) { return call(Constant{std::move(tensor)}); }

Value Builder::scalar(DType dtype, double value) {
  return constant(Tensor::of_reals(dtype, {}, {&value, 1}));
}

Value Builder::integers(const Dims& values) {
  const std::optional<Ints> ints = to_ints(values);
  if (!ints) return call(FromDims{values});
  return constant(Tensor::of_ints(DType::i64, {std::ssize(values)}, *ints));
}

Value Builder::integer(Dim value) {
  if (!value.is_constant()) return call(Reshape{}, {integers({value})});
  return constant(Tensor::of_ints(DType::i64, {}, Ints{value.value()}));
}

Values Builder::branch(Value condition, const Region& then, const Region& otherwise) {
  Block first = assembler_->region({}, [&](const Values&) { return then(); });
  Block second = assembler_->region({}, [&](const Values&) { return otherwise(); });
  return assembler_->branch(condition, std::move(first), std::move(second));
}

Values Builder::loop(Value condition, Values carried, const Body& body) {
  LoopGuess guess(carried);
  Block region;
  for (bool changed = true; changed;) {
    region = assembler_->region(guess.carried_types(), [&](const Values& params) {
      const Values now = guess.all(params);
      const Values yielded = body(now);
      if (yielded.empty()) throw invalid("a loop's body must yield the next condition");
      const Values next(yielded.begin() + 1, yielded.end());
      changed = guess.update(now, next, *assembler_);
      Values results = guess.carried(next);
      results.insert(results.begin(), yielded[0]);
      return results;
    });
  }
  Values operands = guess.carried(carried);
  operands.insert(operands.begin(), condition);
  return guess.all(assembler_->control(While{}, std::move(operands), {std::move(region)},
                                       guess.carried_types(), guess.binds()));
}

Function Builder::finish(Values results, std::vector<Output> outputs) {
  return assembler_->finish(std::move(results), std::move(outputs));
}

}  // namespace tirc
