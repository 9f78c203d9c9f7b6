#pragma once

#include <functional>
#include <memory>

#include "ir/function.h"

namespace tirc {

class Assembler;

// Builds a function, inferring types as it goes. It also tracks the contents of small tensors, so
// a `dyn.` op whose operand is an expression of dims has an exact type from the start. Ill-typed
// calls throw Error, and leave the builder usable.
class Builder {
 public:
  Builder();
  ~Builder();
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  Value param(std::string name, TensorType type);
  void set_origin(Origin origin);  // Of the nodes that follow.
  const Origin& origin() const;

  Value call(const Op& op, Values operands = {});
  Values call_many(const Op& op, Values operands);
  // The twin. `attributes` has an i32 or i64 tensor for each dynamic attribute, in order: of one
  // element for a Dim, and of a constant number of elements for a Dims.
  Value call_dynamic(const Op& op, Values operands, const Values& attributes);
  // The elements of such a tensor as dims; a `read_dims` binds those that are not known.
  Dims read_dims(Value integers);

  Value constant(Tensor tensor);
  Value scalar(DType dtype, double value);  // Of rank 0.
  Value integers(const Dims& values);       // i64[n].
  Value integer(Dim value);                 // i64[].

  // Both regions yield the same dtypes and ranks. A dim on which they differ gets a fresh symbol.
  using Region = std::function<Values()>;
  Values branch(Value condition, const Region& then, const Region& otherwise);
  // While the condition holds, `body` maps the carried values to the next condition followed by
  // their next values. It is built again, with fresh symbols, for as long as a dim turns out to
  // change between turns, so it must be repeatable.
  using Body = std::function<Values(const Values& carried)>;
  Values loop(Value condition, Values carried, const Body& body);

  Function finish(Values results, std::vector<Output> outputs);

 private:
  friend class Assembler;
  std::unique_ptr<Assembler> assembler_;
};

}  // namespace tirc
