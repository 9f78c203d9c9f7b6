// Programs in typed SSA form. All of it is immutable: a Builder makes it, and a pass makes anew.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ir/op.h"

namespace tirc {

struct Node;

// Where a node came from, for errors and profiles.
struct Origin {
  std::string op;  // The source op's type; empty for IR built by hand.
  int64_t index = -1;
  std::string output;
};

std::string to_string(const Origin& origin);  // As "op 12 (conv2d, making 'conv2d_3.tmp_0')".

// What is known of a small tensor's elements while compiling, one entry for each.
using Contents = std::vector<std::optional<Dim>>;

struct ValueData {
  TensorType type;
  const Node* node = nullptr;  // Null for a block's parameter.
  int64_t id = 0;              // Unique in the function, and below its `value_count`.
  std::string name;            // Of a function's parameter.
  std::optional<Contents> contents;
  std::optional<Tensor> constant;  // Of a constant, and of any small value made from constants.
};

// A handle, valid while its function or builder lives.
class Value {
 public:
  Value() = default;
  explicit Value(const ValueData* data) : data_(data) {}

  const TensorType& type() const { return data_->type; }
  DType dtype() const { return data_->type.dtype; }
  const Dims& shape() const { return data_->type.shape; }
  int64_t rank() const { return data_->type.rank(); }
  Dim dim(int64_t axis) const { return shape().at(axis < 0 ? axis + rank() : axis); }
  const Node* node() const { return data_->node; }
  int64_t id() const { return data_->id; }
  const std::string& name() const { return data_->name; }

  const Tensor* constant() const { return data_->constant ? &*data_->constant : nullptr; }
  const Contents* contents() const { return data_->contents ? &*data_->contents : nullptr; }
  std::optional<Dims> known_dims() const;  // The contents, when all are known.
  std::optional<Ints> known_ints() const;  // The contents, when all are constants.

  template <class T>
  const T* made_by() const;  // The static op that defines this value, if it is a T.

  explicit operator bool() const { return data_ != nullptr; }
  bool operator==(const Value&) const = default;

 private:
  const ValueData* data_ = nullptr;
};

using Values = std::vector<Value>;

// A region sees the values and symbols of the blocks around it.
struct Block {
  Values params;
  std::vector<const Node*> nodes;  // Definitions come before uses.
  Values results;
};

struct Node {
  Op op;
  // The `dyn.` twin: after the op's own operands comes an integer tensor for each dynamic
  // attribute. Those attributes hold what is known of it, and symbols from `binds` for the rest.
  bool dynamic = false;
  Values operands;
  Values results;
  std::vector<Block> regions;
  Dims binds;  // The symbols that get their values when this node runs.
  std::vector<Guard> guards;
  Origin origin;

  Value result() const { return results.at(0); }
  template <class T>
  const T* as() const {
    return dynamic ? nullptr : op.as<T>();
  }
};

template <class T>
const T* Value::made_by() const {
  return node() != nullptr ? node()->as<T>() : nullptr;
}

struct Output {
  std::string name;
  bool auxiliary = false;  // Given only when asked for by name.
};

// Each dim of a parameter is a constant or a symbol, which the input binds.
struct Function {
  Block body;
  std::vector<Output> outputs;  // One for each of the body's results.
  int64_t value_count = 0;
  int64_t symbol_count = 0;             // Fresh symbols are numbered from here.
  std::shared_ptr<const void> storage;  // Owns the nodes and values.
};

}  // namespace tirc

template <>
struct std::hash<tirc::Value> {
  size_t operator()(const tirc::Value& value) const { return static_cast<size_t>(value.id()); }
};
