// Losses and metrics, which some models keep among their outputs.
#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/ops/formula.h"
#include "ir/ops/internal/expect.h"

namespace tirc::paddle {
namespace {

Expr convert_bce_loss(Call& op) {
  const Expr given = op.input(), label = op.input("label");
  const Expr x = emit(Expect{Expect::probabilities}, {given, (given >= 0) & (given <= 1)});
  return (label - 1) * maximum(-100, log(1 - x)) - label * maximum(-100, log(x));
}

// Paddle 2 weighs only a part of the positive term.
Expr convert_sigmoid_cross_entropy(Call& op) {
  const Expr x = op.input(), label = op.input("label");
  const Expr tail = log(1 + exp(-abs(x))), weight = op.optional_input("pos_weight");
  const Expr loss = !weight          ? maximum(0, x) - x * label + tail
                    : op.is_legacy() ? maximum(0, x) - x * label + tail * weight
                                     : (1 - label) * x + softplus_of(-x) * weight;
  const Expr counts =
      not_equal(cast(label, DType::i32), op.scalar("ignore_index", DType::i32, -100));
  const Expr kept = select(counts, loss, 0);
  if (!op.flag("normalize")) return kept;
  return kept / maximum(reduce_all(Reduce::sum, cast(counts, x.dtype())), 1e-5);
}

void convert_nll_loss(Call& op) {
  enum Reduction { mean, sum, none };
  const size_t reduction = op.choice("reduction", {"mean", "sum", "none"});
  const Expr x = op.input(), given = cast(op.input("label"), DType::i64);
  const Dims shape = joined({x.dim(0)}, dims_between(x.shape(), 2, x.rank()));
  const Expr counts = not_equal(reshape(given, shape), op.scalar("ignore_index", DType::i64, -100));
  const Expr label = select(counts, reshape(given, shape), 0);
  const Expr weights = op.has("weight")
                           ? select(counts, take_strictly(op.input("weight"), label, 0), 0)
                           : cast(counts, x.dtype());
  const Expr losses = select(counts, -squeeze(pick(x, unsqueeze(label, 1), 1), {1}) * weights, 0);
  const Expr total = reduce_all(Reduce::sum, losses), mass = reduce_all(Reduce::sum, weights);
  op.bind(0, reduction == none  ? losses
             : reduction == sum ? total
                                : select(equal(mass, 0), total, total / mass));
  op.bind(1, reduction == none ? scalar_like(x, 0) : mass);
}

Expr convert_kldiv_loss(Call& op) {
  enum Reduction { mean, sum, batchmean, none };
  const size_t reduction = op.choice("reduction", {"mean", "sum", "batchmean", "none"});
  const Expr x = op.input(), target = op.input("label");
  const Expr losses = op.flag("log_target") ? exp(target) * (target - x)
                                            : select(target <= 0, 0, target * (log(target) - x));
  if (reduction == none) return losses;
  const Expr total = reduce_all(reduction == mean ? Reduce::mean : Reduce::sum, losses);
  return reduction == batchmean ? total / dim_value(x, max(x.dim(0), 1), x.dtype()) : total;
}

void convert_huber_loss(Call& op) {
  const Expr residual = op.input("label") - op.input(), size = abs(residual);
  const double delta = op.real("delta");
  op.bind(0, select(size <= delta, residual * residual * 0.5, (size - 0.5 * delta) * delta));
  op.bind(1, residual);
}

// How far x is on the side of its label, which is 0 or 1.
Expr margin(Call& op) { return op.input() * (op.input("label") * 2 - 1); }

void convert_modified_huber_loss(Call& op) {
  const Expr agreement = margin(op), lack = maximum(0, 1 - agreement);
  op.bind(0, select(agreement < -1, agreement * -4, lack * lack));
  op.bind(1, agreement);
}

Expr convert_log_loss(Call& op) {
  const Expr x = op.input(), label = op.input("label");
  const double epsilon = op.real("epsilon");
  return -label * log(x + epsilon) - (1 - label) * log(1 - x + epsilon);
}

Expr convert_rank_loss(Call& op) {
  const Expr lead = op.input("left") - op.input("right");
  return log(1 + exp(lead)) - op.input("label") * lead;
}

// With x's shape, but for one element on the last axis.
Expr label_column(Call& op, Expr x) {
  const Dims shape = joined(dims_between(x.shape(), 0, x.rank() - 1), {1});
  return reshape(cast(op.input("label"), DType::i64), shape);
}

Expr convert_cross_entropy(Call& op) {
  const Expr x = op.input(), ignored = op.scalar("ignore_index", DType::i64, -100);
  const auto surprise = [](Expr p) { return minimum(1e20, -log(p)); };
  const int64_t last = x.rank() - 1;
  if (op.flag("soft_label")) return reduce(Reduce::sum, op.input("label") * surprise(x), {last});
  const Expr label = label_column(op, x), counts = not_equal(label, ignored);
  return reshape(select(counts, surprise(pick(x, select(counts, label, 0), last)), 0),
                 op.input("label").shape());
}

Expr convert_bpr_loss(Call& op) {
  const Expr x = op.input(), label = label_column(op, x);
  const int64_t last = x.rank() - 1;
  const Expr terms =
      select(equal(iota(x, x.dim(last)), label), 0, softplus_of(x - pick(x, label, last)));
  return reduce(Reduce::sum, terms, {last}) / dim_value(x, x.dim(last) - 1, x.dtype());
}

// For each sample, the nodes on the way to its class, -1 past the end, and the turn taken at each.
std::pair<Expr, Expr> tree_paths(Call& op) {
  if (op.has("path")) {
    const Expr path = cast(op.input("path"), DType::i64);
    return {path, cast(op.input("code"), DType::boolean)};
  }
  const int64_t classes = op.integer("num_classes", 2);
  if (classes < 2 || classes > Dim::max_size) throw invalid("it has {} classes", classes);
  Dims powers;
  for (int64_t unit = 1; unit < classes; unit *= 2) powers.emplace_back(unit);
  const Expr label = unsqueeze(flatten(cast(op.input("label"), DType::i64)), 1);
  const Expr nodes = (label + dim_value(label, classes)) / integers(label, powers);
  return {nodes / 2 - 1, equal(nodes & 1, 1)};
}

// Paddle adds log 2 for each step by which a path is shorter than the longest.
Expr convert_hsigmoid_loss(Call& op) {
  const auto [nodes, turns] = tree_paths(op);
  const Expr rows = maximum(nodes, 0);
  Expr scores =
      reduce_away(Reduce::sum, take(op.input("w"), rows, 0) * unsqueeze(op.input(), 1), {2});
  if (op.has("bias")) scores = scores + take(flatten(op.input("bias")), rows, 0);
  scores = select(nodes < 0, 0, clamp(scores, -40, 40));
  return reduce(Reduce::sum, softplus_of(scores) - select(turns, scores, 0), {1});
}

Expr convert_identity_loss(Call& op) {
  enum Reduction { sum, mean, none };
  const int64_t reduction = op.integer("reduction", mean);
  if (reduction < sum || reduction > none) throw unsupported("reduction={}", reduction);
  if (reduction == none) return op.input();
  return reduce_all(reduction == sum ? Reduce::sum : Reduce::mean, op.input());
}

Expr convert_label_smooth(Call& op) {
  const Expr x = op.input();
  const double epsilon = op.real("epsilon", 0);
  const Expr prior = op.has("prior_dist") ? flatten(op.input("prior_dist"))
                                          : 1 / dim_value(x, x.dim(-1), x.dtype());
  return x * (1 - epsilon) + prior * epsilon;
}

void convert_accuracy(Call& op) {
  const Expr guesses = op.input("indices"), label = label_column(op, guesses);
  const Expr hits = reduce(Reduce::max, equal(cast(guesses, DType::i64), label), {1});
  const Expr correct = reduce_all(Reduce::sum, cast(hits, DType::i32));
  const Expr total = dim_value(guesses, guesses.dim(0), DType::i32);
  const DType dtype = op.input().dtype();
  op.bind(0, cast(correct, dtype) / cast(maximum(total, 1), dtype));
  op.bind(1, correct);
  op.bind(2, total);
}

Expr sum_of_squares(Expr x) { return reduce_all(Reduce::sum, x * x); }

Expr convert_clip_by_norm(Call& op) {
  const Expr x = op.input(), norm = sqrt(sum_of_squares(x));
  const double most = op.real("max_norm");
  return x * select(norm <= most, 1, most / norm);
}

// The mean over the pixels of each product of a channel of x with one of y.
Expr convert_fsp(Call& op) {
  const auto planes = [&](Call::Name name) {
    const Expr image = op.input(name);
    return reshape(image, {image.dim(0), image.dim(1), size_between(image, 2, 4)});
  };
  const Expr x = planes("x");
  return matmul(x, transpose(planes("y"), {0, 2, 1})) / dim_value(x, x.dim(2), x.dtype());
}

}  // namespace

Converters loss_converters() {
  return {
      {"accuracy", "accuracy", "x:Out Indices Label -> Accuracy Correct Total", convert_accuracy},
      {"bce_loss", "bce_loss", "X Label -> Out", convert_bce_loss},
      {"", "bpr_loss", "X Label -> Y", convert_bpr_loss},
      {"clip_by_norm", "clip_by_norm", "X -> Out", convert_clip_by_norm},
      {"", "cross_entropy cross_entropy2", "X Label -> Y", convert_cross_entropy},
      {"", "fsp", "X Y -> Out", convert_fsp},
      {"hinge_loss", "hinge_loss", "x:Logits label:Labels -> Loss",
       [](Call& op) { return maximum(0, 1 - margin(op)); }},
      {"hsigmoid_loss", "hierarchical_sigmoid",
       "X Label W Bias path:PathTable code:PathCode -> Out", convert_hsigmoid_loss,
       "label num_classes is_sparse remote_prefetch"},
      {"huber_loss", "huber_loss", "X label:Y -> Out Residual", convert_huber_loss},
      {"identity_loss", "identity_loss", "X -> Out", convert_identity_loss},
      {"kldiv_loss", "kldiv_loss", "X label:Target -> Loss", convert_kldiv_loss},
      {"l1_norm", "l1_norm", "X -> Out",
       [](Call& op) { return reduce_all(Reduce::sum, abs(op.input())); }},
      {"label_smooth", "label_smooth", "X prior_dist:PriorDist -> Out", convert_label_smooth},
      {"log_loss", "log_loss", "x:Predicted label:Labels -> Loss", convert_log_loss},
      {"", "modified_huber_loss", "X label:Y -> Out IntermediateVal", convert_modified_huber_loss},
      {"nll_loss", "nll_loss", "X Label Weight -> Out Total_weight", convert_nll_loss},
      {"", "rank_loss", "Label Left Right -> Out", convert_rank_loss},
      {"sigmoid_cross_entropy_with_logits", "sigmoid_cross_entropy_with_logits",
       "X Label pos_weight -> Out", convert_sigmoid_cross_entropy},
      {"squared_l2_norm", "squared_l2_norm", "X -> Out",
       [](Call& op) { return reshape(sum_of_squares(op.input()), {1}); }},
  };
}

}  // namespace tirc::paddle
