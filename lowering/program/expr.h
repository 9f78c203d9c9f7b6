// How a kernel computes one element. Positions are dims over *local* symbols, which the kernel's
// loops bind; every other symbol is the model's, and reaches the kernel as an argument.
#pragma once

#include <memory>
#include <vector>

#include "ir/ops/elementwise.h"

namespace tirc::lowering {

using BufferId = int;
inline constexpr BufferId scratch_buffer = -1;  // The running thread's.

struct Place {
  DType dtype = DType::f32;
  BufferId buffer = scratch_buffer;
  Dim offset;  // In elements.

  Place at(Dim other_offset) const { return {dtype, buffer, other_offset}; }
  Place operator+(Dim elements) const { return at(offset + elements); }
};

Dim local_symbol(int number);
Dim local_index(int number, Dim extent);
bool is_local(Dim symbol);
bool has_locals(Dim dim);
// The room in an array's block. Unlike other symbols, it may change in the middle of a stage.
Dim capacity_symbol(int number);
bool depends_on_capacity(Dim dim);
// How much `offset` grows with `symbol`, when that does not depend on any local symbol.
std::optional<Dim> stride_of(Dim offset, Dim symbol);

struct ExprNode;
using Expr = std::shared_ptr<const ExprNode>;

enum class Combine { sum, product, max, min, max_of_numbers };

struct ExprNode {
  enum Kind {
    literal,      // `bits`.
    index,        // dims[0], as an i64.
    load,         // From `buffer` at dims[0].
    accumulator,  // The product that the kernel has just computed for the position `dims`.
    unary,
    decay,  // e^x, for x in [-87, 0] or NaN.
    binary,
    select,
    cast,
    bind,     // operands[1], with `symbol` as operands[0].
    checked,  // operands[0] as an index below dims[0]: negative ones wrap, and others fault.
    guarded,  // operands[0] when no dim is negative; else zero, without evaluating it.
    fold,     // Combines operands[0] with operands[1] for each `symbol` in [dims[0], dims[1]).
    keep,     // operands[0], also stored to `buffer` at dims[0].
  };

  Kind kind;
  DType dtype;
  std::vector<Expr> operands;
  Dims dims;
  int operation = 0;       // A Unary::Kind, a Binary::Kind or a Combine.
  bool contracts = false;  // With a neighbour that does too, it may be one fused multiply-add.
  uint64_t bits = 0;
  BufferId buffer = scratch_buffer;
  Dim symbol;
  Dims locals;  // The local symbols that it depends on.

  bool uses(Dim local) const;
  Place place() const { return {dtype, buffer, dims[0]}; }  // Of a load or a keep.
  bool is_slow_unary() const;                               // A root, a polynomial or a call.
  bool divides_integers() const;
};

namespace expr {

Expr literal(const Tensor& scalar);
Expr number(DType dtype, double value);
Expr index(Dim value);
Expr load(Place place);
Expr accumulator(Dims position);
Expr unary(Unary::Kind kind, Expr x);
Expr decay(Expr x);
Expr binary(Binary::Kind kind, Expr a, Expr b);
Expr select(Expr condition, Expr then, Expr otherwise);
Expr cast(DType dtype, Expr x);
Expr bind(Dim symbol, Expr value, Expr body);
Expr checked(Expr index, Dim size);
Expr guarded(const Dims& non_negative, Expr body);
Expr fold(Combine combine, Expr initial, Dim symbol, Dim begin, Dim end, Expr body);
Expr keep(Expr value, Place place);
Expr contracting(const Expr& x);

}  // namespace expr

Expr operator+(Expr a, Expr b);
Expr operator-(Expr a, Expr b);
Expr operator*(Expr a, Expr b);
Expr operator/(Expr a, Expr b);

std::vector<const ExprNode*> nodes_in(const Expr& root);  // Each once.
Expr substitute(const Expr& root, DimMap& known);
// Roughly the instructions that one evaluation takes, counting a fold's body once.
int64_t cost_of(const Expr& root);

}  // namespace tirc::lowering
