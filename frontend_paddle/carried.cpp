#include "frontend_paddle/carried.h"

#include <algorithm>
#include <unordered_set>

#include "frontend_paddle/registry.h"
#include "frontend_paddle/tensor_array.h"
#include "frontend_paddle/variable_use.h"

namespace tirc::paddle {
namespace {

bool same_kind(const TensorType& a, const TensorType& b) {
  return a.dtype == b.dtype && a.rank() == b.rank();
}

// Paddle's exporters mix [] and [1] freely.
bool both_single(const TensorType& a, const TensorType& b) {
  return a.dtype == b.dtype && a.element_count() == 1 && b.element_count() == 1;
}

bool fits(const TensorType& a, const TensorType& b) { return same_kind(a, b) || both_single(a, b); }

bool is_stand_in(const Datum& datum) {
  return datum.kind == Datum::tensor && (datum.is_constant || datum.value.constant() != nullptr);
}

}  // namespace

bool draws_random(const Operation& operation) {
  for (const Operations& block : operation.blocks)
    if (std::any_of(block.begin(), block.end(), draws_random)) return true;
  return operation.converter != nullptr && operation.converter->random;
}

Carried::Carried(Call& op) : conversion_(op.conversion()), operation_(op.operation()) {
  Ints reads_inside(conversion_.state().size());
  count_reads(op.operation(), reads_inside);
  for (const Var var : written_by(op.operation())) {
    const bool is_set = conversion_.read(var).kind != Datum::unset;
    if (is_set || conversion_.read_counts()[var] > reads_inside[var]) vars_.push_back(var);
  }
  if (op.type() == "while" && draws_random(op.operation())) {
    Datum& counter = conversion_.state()[vars_.emplace_back(conversion_.turn_counter())];
    if (!counter.value) counter = Expr(op.builder(), op.builder().integer(0));
  }
  forms_.resize(vars_.size());
  before_ = conversion_.state();
}

// A size that depends on a symbol bound inside the blocks becomes 0.
Dims Carried::visible(Dims shape) const {
  if (to_ints(shape)) return shape;
  std::unordered_set<Dim> outside;
  for (const Datum& datum : before_)
    if (datum.value)
      for (const Dim& dim : datum.value.shape())
        for (const Dim symbol : symbols_in(dim)) outside.insert(symbol);
  for (Dim& dim : shape) {
    const auto symbols = symbols_in(dim);
    const bool is_visible = std::all_of(symbols.begin(), symbols.end(),
                                        [&](Dim symbol) { return outside.contains(symbol); });
    dim = is_visible ? dim : 0;
  }
  return shape;
}

// Returns whether the form changed.
bool Carried::widen(Form& form, const Datum& datum) const {
  if (datum.kind == Datum::unset || form.kind == Datum::mixed) return false;
  const bool was_constant = form.is_constant;
  form.is_constant = form.is_constant && is_stand_in(datum);
  const bool agrees = form.kind == datum.kind &&
                      (!datum.value || (form.type && fits(*form.type, datum.value.type())));
  if (!agrees) {
    if (form.kind != Datum::unset && is_stand_in(datum) && (!was_constant || form.is_settled))
      return false;
    if (form.type && !was_constant) {
      form = {Datum::mixed};
      return true;
    }
    form = {datum.kind,       {}, bool(datum.lod), is_stand_in(datum), form.kind != Datum::unset,
            datum.ragged_axes};
    if (datum.value) form.type = {datum.value.dtype(), visible(datum.value.shape())};
    return true;
  }
  const size_t ragged_count = form.ragged_axes.size();
  for (const int64_t axis : datum.ragged_axes)
    if (!contains(form.ragged_axes, axis)) form.ragged_axes.push_back(axis);
  std::sort(form.ragged_axes.begin(), form.ragged_axes.end());
  const bool loses_lod = form.has_lod && !datum.lod;
  form.has_lod = form.has_lod && !loses_lod;
  return loses_lod || form.ragged_axes.size() != ragged_count;
}

Datum Carried::fitted(const Form& form, Datum datum) const {
  if (!form.type) return form.kind;
  if (datum.kind != form.kind || !datum.value || !fits(*form.type, datum.value.type())) {
    Builder& builder = conversion_.builder();
    Dims shape = form.type->shape;
    if (form.kind == Datum::array) shape[0] = 0;
    datum = form.kind;
    datum.value = full({builder, builder.scalar(form.type->dtype, 0)}, shape);
    if (form.kind == Datum::complex) datum.imaginary = datum.value;
    if (form.has_lod) datum.lod = integers(datum.value, {0});
  }
  if (datum.value.rank() != form.type->rank()) datum.value = reshape(datum.value, form.type->shape);
  if (!form.has_lod) datum.lod = {};
  return with_ragged_axes(datum, form.ragged_axes);
}

Values Carried::gather() {
  bool changed = false;
  for (size_t i = 0; i < vars_.size(); ++i)
    changed = widen(forms_[i], conversion_.read(vars_[i])) || changed;
  if (changed && has_gathered_) throw FormChanged{};
  has_gathered_ = true;
  Values values;
  for (size_t i = 0; i < vars_.size(); ++i) {
    const Datum datum = fitted(forms_[i], conversion_.read(vars_[i]));
    for (const Expr& part : {datum.value, datum.lod, datum.imaginary, datum.sizes})
      if (part) values.push_back(part);
  }
  return values;
}

void Carried::scatter(const Values& values) {
  auto next = values.begin();
  const auto take_if = [&](bool present) {
    return present ? Expr(conversion_.builder(), *next++) : Expr();
  };
  for (size_t i = 0; i < vars_.size(); ++i) {
    const Form& form = forms_[i];
    Datum datum = form.kind;
    datum.value = take_if(form.type.has_value());
    datum.lod = take_if(form.has_lod);
    datum.imaginary = take_if(form.kind == Datum::complex);
    datum.sizes = take_if(!form.ragged_axes.empty());
    datum.ragged_axes = form.ragged_axes;
    datum.is_constant = form.is_constant;
    if (form.kind == Datum::mixed) datum.left_unset_by = &operation_;
    conversion_.state()[vars_[i]] = datum;
  }
}

}  // namespace tirc::paddle
