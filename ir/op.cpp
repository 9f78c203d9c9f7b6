#include "ir/op.h"

#include <algorithm>
#include <bit>

#include "ir/error.h"
#include "ir/ops/checks.h"

namespace tirc {
namespace {

std::string filled_in(std::string message, const Dims& values) {
  for (const Dim value : values) {
    const size_t at = message.find("{}");
    if (at != std::string::npos) message.replace(at, 2, to_string(value));
  }
  return message;
}

size_t complexity(Dim dim) {
  if (dim.is_constant()) return 0;
  return (is_data_dependent(dim) ? 1000 : 0) + symbols_in(dim).size() + dim.operands().size();
}

// By their bits, so that an op equals itself even with a NaN, and 0 differs from -0.
bool same(double a, double b) { return std::bit_cast<uint64_t>(a) == std::bit_cast<uint64_t>(b); }
bool same(const double* a, const double* b) { return same(*a, *b); }
bool same(const std::vector<double>* a, const std::vector<double>* b) {
  return std::ranges::equal(*a, *b, [](double x, double y) { return same(x, y); });
}
bool same(Attr::Enum a, Attr::Enum b) { return *a.value == *b.value; }
template <class T>
bool same(const T* a, const T* b) {
  return *a == *b;
}

}  // namespace

const TensorType& Inference::operator[](size_t index) const {
  if (index >= operands_.size()) {
    throw invalid("expected at least {} operands, got {}", index + 1, operands_.size());
  }
  return operands_[index];
}

void Inference::expect_operands(size_t count) const {
  if (operands_.size() != count) {
    throw invalid("expected {} operand{}, got {}", count, count == 1 ? "" : "s", operands_.size());
  }
}

void Inference::require(Dim non_negative, std::string message, Dims values) {
  if (provably_less_equal(0, non_negative)) return;
  if (provably_less_equal(non_negative, -1)) {
    throw invalid("{}", filled_in(std::move(message), values));
  }
  if (std::ranges::find(guards_, non_negative, &Guard::non_negative) != guards_.end()) return;
  guards_.push_back({non_negative, std::move(message), std::move(values)});
}

Dim Inference::equal(Dim a, Dim b, std::string_view what) {
  if (a == b) return a;
  require(min(a - b, b - a), std::string(what) + " must be equal, but are {} and {}", {a, b});
  return complexity(b) < complexity(a) ? b : a;
}

Dims Inference::broadcast(const Dims& a, const Dims& b) {
  Dims result(std::max(a.size(), b.size()));
  for (size_t back = 1; back <= result.size(); ++back) {
    const Dim x = back <= a.size() ? a[a.size() - back] : 1;
    const Dim y = back <= b.size() ? b[b.size() - back] : 1;
    Dim& size = result[result.size() - back];
    if (x == y || x == 1 || y == 1) {
      size = x == 1 ? y : x;
      continue;
    }
    require(if_equal(x, 1, 0, if_equal(y, 1, 0, if_equal(x, y, 0, -1))),
            "sizes {} and {} on axis {} do not broadcast: they must be equal, or one must be 1",
            {x, y, static_cast<int64_t>(result.size() - back)});
    size = x.is_constant() ? x : y.is_constant() ? y : tirc::broadcast(x, y);
  }
  return result;
}

Op Op::edited(const std::function<void(const Attrs&)>& edit) const {
  Op copy = *this;
  copy.self_ = self_->clone();
  edit(copy.attrs());
  return copy;
}

Op Op::with_dims(const std::function<Dim(Dim)>& replace) const {
  return edited([&](const Attrs& fields) {
    for (const Attr& attribute : fields) {
      if (Dim* const* dim = std::get_if<Dim*>(&attribute.field)) **dim = replace(**dim);
      if (Dims* const* dims = std::get_if<Dims*>(&attribute.field)) {
        for (Dim& dim : **dims) dim = replace(dim);
      }
    }
  });
}

bool Op::operator==(const Op& other) const {
  if (self_ == other.self_) return true;
  if (&info() != &other.info() || name() != other.name()) return false;
  return std::ranges::equal(attrs(), other.attrs(), [](const Attr& a, const Attr& b) {
    return std::visit([&]<class T>(T field) { return same(field, std::get<T>(b.field)); }, a.field);
  });
}

}  // namespace tirc
