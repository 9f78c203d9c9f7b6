// Ways to look over nodes, whatever their op.
#pragma once

#include <functional>

#include "ir/function.h"

namespace tirc {

// In order, each node before those of its regions.
void for_each_node(const Block& block, const std::function<void(const Node&)>& visit);
// The operands, and whatever the regions read or yield.
void for_each_use(const Node& node, const std::function<void(Value)>& visit);
void for_each_dim(const Op& op, const std::function<void(Dim)>& visit);
bool has_constant_attrs(const Op& op);

Types types_of(const Values& values);

// The attributes that the op's twin, or a `read_dims`, reads from its last operands.
std::vector<Dims> read_attrs(const Op& op);
Op with_read_attrs(const Op& op, const std::vector<Dims>& values);
// Without those from which a twin reads its attributes.
Values own_operands(const Node& node);

bool is_bound_by(const Dims& binds, Dim dim);
// Gives each symbol of `binds` the dim that `actual` has where `declared` first has the symbol.
DimMap match_binds(const Dims& binds, const Types& declared, const Types& actual);
// `declared` with those dims in place of the symbols: what a region must yield.
Types expected_types(const Dims& binds, const Types& declared, const Types& actual);

}  // namespace tirc
