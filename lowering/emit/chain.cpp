// A chain of convolutions. Each link makes one row at a time, after asking the link before it for
// whichever rows of its window are still missing.
#include "lowering/emit/kernels.h"

namespace tirc::lowering {
namespace {

void emit_row(Scope& scope, const ChainKernel& kernel, size_t index, Val image, Val y,
              const std::vector<Var>& next_rows) {
  Code& code = scope.code();
  const ChainKernel::Link& link = kernel.links[index];
  const Window& window = link.window;
  if (index > 0) {
    const Var& next = next_rows[index - 1];
    const Val top = y * window.strides[0] - scope.dim(window.before[0]);
    const Val end = min(top + window.span(0), scope.dim(window.image_shape[1]));
    code.loop(max(next.get(), top), end, 1,
              [&](Val row) { emit_row(scope, kernel, index - 1, image, row, next_rows); });
    next.set(max(next.get(), end));
  }
  const Scope::Level level(scope);
  const Val units = scope.dim(link.row_units);
  const Val first = (image * scope.dim(window.result_shape[1]) + y) * units;
  std::visit([&](const auto& body) { emit(scope, body, {first, first + units}); }, link.body);
}

}  // namespace

void emit(Scope& scope, const ChainKernel& kernel, const Units& units) {
  Code& code = scope.code();
  scope.bind(kernel.rings, scope.dim(kernel.rings_offset));
  std::vector<Var> next_rows;
  for (size_t i = 1; i < kernel.links.size(); ++i) next_rows.emplace_back(code, 0);
  const Val height = scope.dim(kernel.links.back().window.result_shape[1]);
  code.loop(units.first, units.end, 1, [&](Val unit) {
    const Val image = unsigned_quotient(unit, height);
    const Val y = unit - image * height;
    for (const Var& next : next_rows) next.set(select(y == 0, 0, next.get()));
    emit_row(scope, kernel, kernel.links.size() - 1, image, y, next_rows);
  });
}

}  // namespace tirc::lowering
