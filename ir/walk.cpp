#include "ir/walk.h"

#include <algorithm>

#include "ir/error.h"
#include "ir/ops/control.h"

namespace tirc {
namespace {

bool is_read(const Op& op, const Attr& attr) { return attr.dynamic || op.as<ReadDims>(); }

std::span<Dim> dims_of(const Attr& attr) {
  if (Dim* const* dim = std::get_if<Dim*>(&attr.field)) return {*dim, 1};
  if (Dims* const* dims = std::get_if<Dims*>(&attr.field)) return **dims;
  return {};
}

}  // namespace

void for_each_node(const Block& block, const std::function<void(const Node&)>& visit) {
  for (const Node* node : block.nodes) {
    visit(*node);
    for (const Block& region : node->regions) for_each_node(region, visit);
  }
}

void for_each_use(const Node& node, const std::function<void(Value)>& visit) {
  for (Value operand : node.operands) visit(operand);
  for (const Block& region : node.regions) {
    for (const Node* inner : region.nodes) for_each_use(*inner, visit);
    for (Value result : region.results) visit(result);
  }
}

void for_each_dim(const Op& op, const std::function<void(Dim)>& visit) {
  for (const Attr& attr : op.attrs()) {
    for (Dim dim : dims_of(attr)) visit(dim);
  }
}

bool has_constant_attrs(const Op& op) {
  bool constant = true;
  for_each_dim(op, [&](Dim dim) { constant = constant && dim.is_constant(); });
  return constant;
}

Types types_of(const Values& values) {
  Types types;
  types.reserve(values.size());
  for (Value value : values) types.push_back(value.type());
  return types;
}

std::vector<Dims> read_attrs(const Op& op) {
  std::vector<Dims> values;
  for (const Attr& attr : op.attrs()) {
    const std::span<Dim> dims = dims_of(attr);
    if (is_read(op, attr)) values.emplace_back(dims.begin(), dims.end());
  }
  return values;
}

Op with_read_attrs(const Op& op, const std::vector<Dims>& values) {
  return op.edited([&](const Attrs& attrs) {
    size_t next = 0;
    for (const Attr& attr : attrs) {
      if (!is_read(op, attr)) continue;
      const Dims& value = values.at(next++);
      if (Dims* const* dims = std::get_if<Dims*>(&attr.field)) {
        **dims = value;
      } else if (value.size() == 1) {
        *std::get<Dim*>(attr.field) = value[0];
      } else {
        throw invalid("expected one element for '{}' of {}, got {}", attr.name, op.name(),
                      value.size());
      }
    }
  });
}

Values own_operands(const Node& node) {
  Values operands = node.operands;
  if (node.dynamic) operands.resize(operands.size() - read_attrs(node.op).size());
  return operands;
}

bool is_bound_by(const Dims& binds, Dim dim) {
  return std::find(binds.begin(), binds.end(), dim) != binds.end();
}

DimMap match_binds(const Dims& binds, const Types& declared, const Types& actual) {
  if (declared.size() != actual.size()) {
    throw invalid("expected {} values, got {}", declared.size(), actual.size());
  }
  DimMap matched;
  for (size_t i = 0; i < declared.size(); ++i) {
    if (declared[i].dtype != actual[i].dtype || declared[i].rank() != actual[i].rank()) {
      throw invalid("value {} is {} on one path and {} on another: dtypes and ranks must agree", i,
                    to_string(declared[i]), to_string(actual[i]));
    }
    for (int64_t axis = 0; axis < declared[i].rank(); ++axis) {
      const Dim dim = declared[i].shape[axis];
      if (is_bound_by(binds, dim)) matched.emplace(dim, actual[i].shape[axis]);
    }
  }
  return matched;
}

Types expected_types(const Dims& binds, const Types& declared, const Types& actual) {
  const DimMap matched = match_binds(binds, declared, actual);
  Types expected = declared;
  for (TensorType& type : expected) {
    for (Dim& dim : type.shape) {
      if (const auto found = matched.find(dim); found != matched.end()) dim = found->second;
    }
  }
  return expected;
}

}  // namespace tirc
