#include <algorithm>

#include "frontend_paddle/ops/families.h"
#include "ir/ops/gather.h"

namespace tirc::paddle {
namespace {

// A tensor with a letter for each axis.
struct Labelled {
  Expr tensor;
  std::string labels;

  bool has(char label) const { return labels.find(label) != std::string::npos; }
  int64_t axis(char label) const { return static_cast<int64_t>(labels.find(label)); }
};

constexpr std::string_view ellipsis = "...";
constexpr std::string_view ellipsis_labels = "0123456789:;<=?@";

// An ellipsis of `count` axes takes the last labels, so that those of several operands broadcast.
std::string expand_ellipsis(std::string labels, int64_t count) {
  const size_t place = labels.find(ellipsis);
  if (place == std::string::npos) return labels;
  if (count < 0 || count > std::ssize(ellipsis_labels))
    throw invalid("'{}' does not fit its operand", labels);
  return labels.replace(place, ellipsis.size(),
                        ellipsis_labels.substr(ellipsis_labels.size() - count));
}

Expr arranged(const Labelled& x, std::string_view order) {
  Ints axes;
  for (const char label : order) axes.push_back(x.axis(label));
  return transpose(x.tensor, axes);
}

// A repeated label picks the diagonal.
Labelled take_diagonals(Labelled x) {
  for (int64_t axis = x.tensor.rank() - 1; axis > 0; --axis) {
    const int64_t first = x.axis(x.labels[axis]);
    if (first == axis) continue;
    Dims shape = x.tensor.shape();
    shape[axis] = 1;
    const Expr positions = along_axis(iota(x.tensor, shape[first]), first, x.tensor.rank());
    x.tensor =
        squeeze(emit(TakeAlongAxis{axis}, {x.tensor, broadcast_to(positions, shape)}), {axis});
    x.labels.erase(axis, 1);
  }
  return x;
}

Labelled sum_all_but(const Labelled& x, std::string_view kept) {
  Ints axes;
  std::string labels;
  for (const char label : x.labels) {
    if (kept.find(label) == std::string_view::npos)
      axes.push_back(x.axis(label));
    else
      labels += label;
  }
  return {squeeze(reduce(Reduce::sum, x.tensor, axes), axes), labels};
}

Dims sizes_of(const Labelled& x, std::string_view labels) {
  Dims sizes;
  for (const char label : labels) sizes.push_back(x.tensor.dim(x.axis(label)));
  return sizes;
}

// One matrix product, which sums the shared labels that are not `needed` later.
Labelled contract(Labelled a, Labelled b, const std::string& needed) {
  a = sum_all_but(a, needed + b.labels);
  b = sum_all_but(b, needed + a.labels);
  std::string batch, inner, rows, columns;
  for (const char label : a.labels)
    (!b.has(label) ? rows : needed.find(label) == std::string::npos ? inner : batch) += label;
  for (const char label : b.labels)
    if (!a.has(label)) columns += label;
  Dims common = sizes_of(a, inner);
  for (size_t i = 0; i < inner.size(); ++i)
    if (common[i] == 1) common[i] = sizes_of(b, inner)[i];
  const auto as_matrices = [&](const Labelled& x, const std::string& own, bool is_left) {
    const Dims outer = sizes_of(x, batch), sizes = sizes_of(x, own);
    const Expr whole =
        broadcast_to(arranged(x, batch + (is_left ? own + inner : inner + own)),
                     joined(outer, is_left ? joined(sizes, common) : joined(common, sizes)));
    const Dim free = product(sizes), summed = product(common);
    return reshape(whole, joined(outer, is_left ? Dims{free, summed} : Dims{summed, free}));
  };
  const Expr left = as_matrices(a, rows, true), right = as_matrices(b, columns, false);
  const Expr result = inner.empty() ? left * right : matmul(left, right);
  const Dims outer = dims_between(result.shape(), 0, std::ssize(batch));
  return {reshape(result, joined(joined(outer, sizes_of(a, rows)), sizes_of(b, columns))),
          batch + rows + columns};
}

Expr convert_einsum(Call& op) {
  std::string equation = op.text("equation");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  if (arrow == std::string::npos) throw unsupported("an equation without '->'");
  std::vector<Labelled> operands;
  int64_t widest_ellipsis = 0;
  size_t start = 0;
  for (const Expr& x : op.inputs()) {
    if (start > arrow) throw invalid("'{}' has too few operands", equation);
    const size_t end = std::min(equation.find(',', start), arrow);
    const std::string written = equation.substr(start, end - start);
    const int64_t hidden = x.rank() - std::ssize(written) + std::ssize(ellipsis);
    if (written.find(ellipsis) != std::string::npos)
      widest_ellipsis = std::max(widest_ellipsis, hidden);
    const std::string labels = expand_ellipsis(written, hidden);
    expect_rank(x, std::ssize(labels), "an operand");
    operands.push_back(take_diagonals({x, labels}));
    start = end + 1;
  }
  const std::string wanted = expand_ellipsis(equation.substr(arrow + 2), widest_ellipsis);
  Labelled result = operands[0];
  for (size_t i = 1; i < operands.size(); ++i) {
    std::string needed = wanted;
    for (size_t later = i + 1; later < operands.size(); ++later) needed += operands[later].labels;
    result = contract(result, operands[i], needed);
  }
  return arranged(sum_all_but(result, wanted), wanted);
}

}  // namespace

Converters einsum_converters() {
  return {{"einsum", "einsum", "x:Operands -> Out", convert_einsum, "",
           "The equation has a `->`, as Paddle's exporter always writes."}};
}

}  // namespace tirc::paddle
