// Graph networks: pooling the rows of each segment, and passing messages along edges.
#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/ops/formula.h"
#include "frontend_paddle/ops/ragged.h"
#include "ir/ops/internal/expect.h"
#include "ir/ops/scatter.h"
#include "ir/ops/search.h"

namespace tirc::paddle {
namespace {

Expr index_list(Call& op, Call::Name name) { return flatten(cast(op.input(name), DType::i64)); }

// Binds `count` rows, each combining the rows of x that name it as their target, or else zero.
void bind_combined(Call& op, Call::Name how, Expr x, Expr targets, Dim count) {
  enum Kind { sum, mean, min, max };
  const size_t kind = op.choice(how, {"SUM", "MEAN", "MIN", "MAX"});
  const Expr places = unsqueeze(without_wrapping(with_rows(targets, x.dim(0)), count), 1);
  const auto scatter = [&](ScatterNd::Combine combine, Expr into, Expr rows) {
    return emit(ScatterNd{combine}, {into, places, rows});
  };
  const Expr zeros = zeros_like(x, joined({count}, dims_between(x.shape(), 1, x.rank())));
  if (kind == min || kind == max)
    return op.bind(0, scatter(kind == min ? ScatterNd::minimum : ScatterNd::maximum,
                              scatter(ScatterNd::assign, zeros, x), x));
  const Expr sums = scatter(ScatterNd::add, zeros, x);
  if (kind == sum) return op.bind(0, sums);
  const Expr counts = scatter(ScatterNd::add, zeros_like(places, {count}),
                              full(scalar_like(places, 1), {x.dim(0)}));
  op.bind(0, sums / along_axis(cast(maximum(counts, 1), x.dtype()), 0, x.rank()));
}

void convert_segment_pool(Call& op) {
  const Expr given = index_list(op, "segment_ids");
  const Expr rises = slice(given, 0, 0, -1) <= slice(given, 0, 1, far_end);
  const Expr ids = emit(Expect{Expect::sorted_segments}, {given, rises});
  bind_combined(op, "pooltype", op.input(), ids, longest_of(ids + 1));
}

Expr at_ends(Call& op, Call::Name nodes, Call::Name ends) {
  return take_strictly(op.input(nodes), index_list(op, ends), 0);
}

// The axes after the first broadcast against each other.
Expr message(Call& op, Expr x, Expr y) {
  while (x.rank() < y.rank()) x = unsqueeze(x, 1);
  while (y.rank() < x.rank()) y = unsqueeze(y, 1);
  y = with_rows(y, x.dim(0));
  return op.choice("message_op", {"ADD", "MUL"}) == 0 ? x + y : x * y;
}

// Without a positive `out_size`, there is a row for each node.
void deliver(Call& op, Expr messages) {
  const Dim given = op.has("out_size") ? op.dim("out_size") : 0;
  bind_combined(op, "reduce_op", messages, index_list(op, "dst_index"),
                if_negative(given - 1, op.input().dim(0), given));
}

// Numbers the nodes in the order in which they first appear.
void convert_reindex_graph(Call& op) {
  const Expr x = flatten(op.input()), neighbors = flatten(op.input("neighbors"));
  const Expr all = concatenate({x, neighbors}, 0);
  const Exprs groups = emit_many(Unique{false}, {unsqueeze(all, 1)});
  const Ragged edges(offsets_of(op.input("count")), neighbors.dim(0));
  // Each type of edge has a count for each node.
  const Expr centres = binary(Binary::modulo, edges.owners, dim_value(x, x.dim(0)));
  op.bind(0, cast(slice(groups[1], 0, x.dim(0), far_end), x.dtype()));
  op.bind(1, cast(take(groups[1], centres, 0), x.dtype()));
  op.bind(2, take(all, leading_rows(groups[0], groups[3]), 0));
}

}  // namespace

Converters graph_converters() {
  return {
      {"reindex_graph", "graph_reindex",
       "X Neighbors Count values:HashTable_Value indices:HashTable_Index "
       "-> Reindex_Src Reindex_Dst Out_Nodes",
       convert_reindex_graph, "values indices"},
      {"segment_pool", "segment_pool", "X segment_ids:SegmentIds -> Out", convert_segment_pool},
      {"send_u_recv", "graph_send_recv",
       "X Src_index Dst_index out_size:Out_size|out_size reduce_op:reduce_op|pool_type -> Out",
       [](Call& op) { deliver(op, at_ends(op, "x", "src_index")); }},
      {"send_ue_recv", "graph_send_ue_recv",
       "X Y Src_index Dst_index out_size:Out_size|out_size -> Out",
       [](Call& op) { deliver(op, message(op, at_ends(op, "x", "src_index"), op.input("y"))); }},
      {"send_uv", "graph_send_uv", "x y src_index dst_index -> out",
       [](Call& op) {
         return message(op, at_ends(op, "x", "src_index"), at_ends(op, "y", "dst_index"));
       }},
  };
}

}  // namespace tirc::paddle
