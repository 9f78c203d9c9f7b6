#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/ops/formula.h"
#include "frontend_paddle/ops/search.h"
#include "frontend_paddle/rank.h"
#include "ir/ops/gather.h"
#include "ir/ops/scatter.h"

namespace tirc::paddle {
namespace {

// A column of indices stands for a list of them.
Expr index_list(Expr index) { return index.rank() == 2 ? squeeze(index, {1}) : index; }

Expr convert_gather(Call& op) {
  const Expr x = op.input();
  return take(x, index_list(op.input("index")), op.axis("axis", x.rank(), 0));
}

Expr convert_take_along_axis(Call& op) {
  const Expr x = op.input();
  return emit(TakeAlongAxis{op.axis("axis", x.rank(), 1)}, {x, op.input("index")});
}

// The indices' last size decides the result's rank. An open one is taken to be the largest it can.
Expr convert_gather_nd(Call& op) {
  const Expr x = op.input();
  Expr index = op.input("index");
  if (const Dim depth = index.dim(-1); !depth.is_constant())
    index = assume_size(op, index, index.rank() - 1, std::min(depth.upper_bound(), x.rank()));
  return emit(GatherNd{}, {x, index});
}

Expr embedding(Call& op, Expr ids) {
  const Expr table = op.input("weight");
  const Expr rows = take(table, without_wrapping(ids, table.dim(0)), 0);
  const int64_t padding = op.integer("padding_idx", -1);
  if (padding == -1) return rows;
  return select(equal(unsqueeze(ids, -1), dim_value(ids, padding, ids.dtype())), 0, rows);
}

Expr scatter(ScatterNd::Combine combine, Expr x, Expr coordinates, Expr updates) {
  return emit(ScatterNd{combine}, {x, coordinates, updates});
}

// Without `overwrite`, the named rows become the sums of their updates.
Expr convert_scatter(Call& op) {
  const Expr x = op.input(), rows = unsqueeze(flatten(op.input("index")), 1);
  const Dims shape = joined({rows.dim(0)}, dims_between(x.shape(), 1, x.rank()));
  const Expr given = to_rank(op.input("updates"), x.rank());
  const Expr updates = reshape(slice(given, 0, 0, rows.dim(0)), shape);
  if (op.flag("overwrite", true)) return scatter(ScatterNd::assign, x, rows, updates);
  const Expr cleared = scatter(ScatterNd::assign, x, rows, full(scalar_like(x, 0), shape));
  return scatter(ScatterNd::add, cleared, rows, updates);
}

// The ranks tell the indices' last size, even where it is open.
Expr convert_scatter_nd_add(Call& op) {
  const Expr x = op.input(), index = op.input("index"), updates = op.input("updates");
  Dims shape = index.shape();
  if (!index.dim(-1).is_constant()) shape.back() = x.rank() + index.rank() - 1 - updates.rank();
  return scatter(ScatterNd::add, x, reshape(index, shape), updates);
}

Expr convert_index_add(Call& op) {
  const int64_t axis = op.axis("axis", op.input().rank(), 0);
  const Expr sums = scatter(ScatterNd::add, move_axis(op.input(), axis, 0),
                            unsqueeze(op.input("index"), 1), move_axis(op.input("value"), axis, 0));
  return move_axis(sums, 0, axis);
}

// Broadcasts the indices of each axis against each other, and stacks them on a last axis.
Expr coordinates_of(Exprs indices) {
  for (Expr& index : indices) index = cast(index, DType::i64);
  indices = broadcast_together(indices);
  return stack(indices, indices.at(0).rank());
}

Expr convert_put_along_axis(Call& op) {
  enum Reduction { assign, add, mul, multiply, amin, amax, mean };
  constexpr ScatterNd::Combine combines[]{
      ScatterNd::assign,  ScatterNd::add,     ScatterNd::multiply, ScatterNd::multiply,
      ScatterNd::minimum, ScatterNd::maximum, ScatterNd::add};
  const size_t reduction =
      op.choice("reduce", {"assign", "add", "mul", "multiply", "amin", "amax", "mean"});
  const Expr index = op.input("index");
  Expr x = op.input(), values = to_rank(cast(op.input("values"), x.dtype()), index.rank());
  Exprs indices;
  for (int64_t axis = 0; axis < index.rank(); ++axis) {
    indices.push_back(along_axis(iota(x, index.dim(axis)), axis, index.rank()));
    values = slice(values, axis, 0, index.dim(axis));
  }
  indices.at(op.axis("axis", x.rank())) = index;
  const Expr places = coordinates_of(indices);
  const auto put = [&](ScatterNd::Combine combine, Expr into, Term what) {
    return scatter(combine, into, places, broadcast_to(what.beside(into), index.shape()));
  };
  // To leave x's own element out, start from one that changes nothing.
  const bool include_self = op.flag("include_self", true) || reduction == assign;
  const ScatterNd::Combine combine = combines[reduction];
  const Term neutral = combine == ScatterNd::add        ? 0.0
                       : combine == ScatterNd::multiply ? 1.0
                                                        : Term(values);
  const Expr result = put(combine, include_self ? x : put(ScatterNd::assign, x, neutral), values);
  if (reduction != mean) return result;
  const Expr ones = full(scalar_like(x, 1), x.shape());
  const Expr counts =
      put(ScatterNd::add, include_self ? ones : put(ScatterNd::assign, ones, 0.0), 1.0);
  return binary(is_float(x.dtype()) ? Binary::divide : Binary::floor_divide, result, counts);
}

Expr convert_index_put(Call& op) {
  const Expr x = op.input(), value = cast(op.input("value"), x.dtype());
  const Exprs given = op.inputs("indices");
  const bool accumulate = op.flag("accumulate");
  if (given.size() == 1 && given[0].dtype() == DType::boolean && value.element_count() == 1) {
    const Expr mask = reshape(given[0], joined(dims_between(x.shape(), 0, given[0].rank()),
                                               Dims(x.rank() - given[0].rank(), 1)));
    const Expr scalar = reshape(value, {});
    return select(mask, accumulate ? x + scalar : scalar, x);
  }
  Exprs indices;
  for (const Expr& index : given) {
    if (index.dtype() != DType::boolean) {
      indices.push_back(index);
      continue;
    }
    const Expr found = nonzero(index);
    for (int64_t axis = 0; axis < index.rank(); ++axis) indices.push_back(element(found, 1, axis));
  }
  const Expr places = coordinates_of(indices);
  const Dims shape = joined(dims_between(places.shape(), 0, places.rank() - 1),
                            dims_between(x.shape(), std::ssize(indices), x.rank()));
  const Expr fitted = squeeze(value, axis_range(0, value.rank() - std::ssize(shape)));
  return scatter(accumulate ? ScatterNd::add : ScatterNd::assign, x, places,
                 broadcast_to(fitted, shape));
}

// Row i comes from the operand that index i names.
Expr convert_multiplex(Call& op) {
  const Expr all = stack(op.inputs(), 0), index = flatten(cast(op.input("index"), DType::i64));
  return emit(GatherNd{},
              {all, stack({without_wrapping(index, all.dim(0)), iota(all, index.dim(0))}, 1)});
}

Expr convert_shard_index(Call& op) {
  const Expr given = op.input();
  const int64_t count = op.integer("index_num"), shards = op.integer("nshards");
  if (count < 1 || shards < 1) throw invalid("it cuts {} indices into {} shards", count, shards);
  // Looking an index up in range makes one that is not a fault.
  const Expr is_outside = (given < 0) | (given >= dim_value(given, count, given.dtype()));
  const Expr x = given + take(zeros_like(given, {1}), cast(is_outside, DType::i64), 0);
  const Expr size = dim_value(x, ceil_div(count, shards), x.dtype());
  const Expr own = x - size * op.scalar("shard_id", x.dtype());
  return select((own >= 0) & (own < size), own, op.scalar("ignore_value", x.dtype(), -1));
}

}  // namespace

Converters indexing_converters() {
  // Settings of training on parameter servers.
  constexpr auto training =
      "sparse is_sparse remote_prefetch entry entry_config epmap grad_inplace height_sections slot "
      "table_class table_names trainer_id";
  return {
      {"embedding embedding_with_scaled_gradient", "lookup_table_v2", "x:Ids weight:W -> Out",
       [](Call& op) { return embedding(op, op.input()); }, training},
      {"lookup_table", "lookup_table", "weight:W x:Ids -> Out",
       [](Call& op) { return embedding(op, squeeze(op.input(), {op.input().rank() - 1})); },
       training},
      {"gather index_select", "gather index_select", "X Index axis:Axis|axis|dim -> Out",
       convert_gather, "overwrite", "The axis is constant."},
      {"gather_nd", "gather_nd", "X Index -> Out", convert_gather_nd},
      {"index_add", "index_add", "X Index value:AddValue -> Out", convert_index_add},
      {"index_put", "index_put", "x indices value -> out", convert_index_put},
      {"index_sample", "index_sample", "X Index -> Out", convert_take_along_axis},
      {"multiplex", "multiplex", "X index:Ids -> Out", convert_multiplex},
      {"put_along_axis", "put_along_axis",
       "x:Input Index values:Value Axis Reduce Include_self -> Result", convert_put_along_axis},
      {"scatter", "scatter", "X index:Ids Updates -> Out", convert_scatter},
      {"scatter_nd_add", "scatter_nd_add", "X Index Updates -> Out", convert_scatter_nd_add},
      {"shard_index", "shard_index", "X -> Out", convert_shard_index},
      {"take_along_axis", "take_along_axis", "x:Input Index Axis -> Result",
       convert_take_along_axis},
  };
}

}  // namespace tirc::paddle
