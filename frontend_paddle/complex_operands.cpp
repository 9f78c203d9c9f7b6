// Most ops need no complex form of their own. One that is linear runs its ordinary converter on the
// real parts and then on the imaginary ones, and a product runs it on each combination of parts.
#include "frontend_paddle/complex_operands.h"

#include <algorithm>
#include <bit>
#include <unordered_map>
#include <utility>

#include "frontend_paddle/complex.h"
#include "frontend_paddle/ops/complex_functions.h"
#include "frontend_paddle/registry.h"

namespace tirc::paddle {
namespace {

struct Rule {
  enum Kind { linear, product };
  Kind kind;
  std::string_view ops;
  std::string_view arguments;  // Those in which the op is linear.
};

constexpr Rule rules[]{
    {Rule::linear,
     "add_n as_strided broadcast_tensors cast channel_shuffle concat crop cumsum "
     "diag_embed diagonal expand expand_as flatten flip frame gather gather_nd index_sample "
     "masked_select mean meshgrid overlap_add pixel_shuffle pixel_unshuffle reduce_as "
     "repeat_interleave reshape roll round slice split split_with_num squeeze stack strided_slice "
     "sum take_along_axis tensor_unfold tile trace transpose tril triu unbind unfold unsqueeze "
     "unstack view_shape",
     "x"},
    {Rule::linear, "add subtract where fill_diagonal_tensor", "x y"},
    {Rule::linear, "pad pad3d diag", "x pad_value padding_value"},
    {Rule::linear, "scatter scatter_nd_add", "x updates"},
    {Rule::linear, "index_add index_put masked_fill full_like full_batch_size_like", "x value"},
    {Rule::linear, "set_value set_value_with_tensor", "x values"},
    {Rule::linear, "assign_value full full_with_tensor empty empty_like", "x value values"},
    {Rule::linear, "embedding", "weight"},
    {Rule::product, "multiply matmul dot kron cross einsum multi_dot", "x y"},
};

const Rule* rule_for(const Converter* converter) {
  static const auto by_converter = [] {
    std::unordered_map<const Converter*, const Rule*> result;
    for (const Rule& rule : rules)
      for (const auto name : split(rule.ops)) result[find_json_converter(name)] = &rule;
    return result;
  }();
  const auto found = by_converter.find(converter);
  return found == by_converter.end() ? nullptr : found->second;
}

// The name of the parts' dtype, if the argument is a complex dtype. Legacy programs number them.
std::optional<std::string> real_dtype(const Argument& argument) {
  if (argument.name != "dtype") return {};
  if (argument.text == "complex64" || argument.ints == Ints{23}) return "float32";
  if (argument.text == "complex128" || argument.ints == Ints{24}) return "float64";
  return {};
}

bool has_complex_dtype(const Operation& operation) {
  return std::ranges::any_of(operation.arguments,
                             [](auto& each) { return bool(real_dtype(each)); });
}

bool has_complex_operand(Conversion& conversion, const Operation& operation) {
  for (const Argument& argument : operation.arguments)
    for (const Var var : argument.vars)
      if (conversion.state()[var].kind == Datum::complex) return true;
  return false;
}

// How many numbers an attribute holds: the readers give a complex one as two reals.
size_t number_count(const Operation& operation, const Argument& attribute) {
  size_t count = 1;
  for (const Argument& argument : operation.arguments)
    if (attribute.name == "values" && argument.name == "shape")
      for (const int64_t size : argument.ints) count *= size;
  return count;
}

void keep_part(Argument& attribute, size_t count, bool imaginary) {
  if (attribute.reals.size() == 2 * count) {
    for (size_t i = 0; i < count; ++i) attribute.reals[i] = attribute.reals[2 * i + imaginary];
    attribute.reals.resize(count);
  } else if (imaginary && !attribute.empty()) {
    attribute.reals.assign(std::max<size_t>(attribute.reals.size() + attribute.ints.size(), 1), 0);
    attribute.ints.clear();
    attribute.text.clear();
  }
}

// One op, converted several times over parts that it holds in variables of its own.
class Parts {
 public:
  Parts(Conversion& conversion, const Operation& operation, const Rule& rule)
      : conversion_(conversion),
        operation_(operation),
        names_(split(rule.arguments)),
        variable_count_(conversion.state().size()) {}
  ~Parts() { conversion_.state().resize(variable_count_); }
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;

  // The op on the real parts or the imaginary ones.
  Operation linear(bool imaginary) {
    return rewritten(imaginary, [&](const Datum& x) {
      if (!imaginary) return x.value;
      return x.kind == Datum::complex ? x.imaginary : Complex(x.value).imaginary;
    });
  }

  // The op on the imaginary parts of the complex operands whose bits are set.
  Operation product(unsigned bits) {
    return rewritten(false, [&](const Datum& x) {
      if (x.kind != Datum::complex) return x.value;
      return std::exchange(bits, bits / 2) % 2 != 0 ? x.imaginary : x.value;
    });
  }

  int complex_operand_count() {
    int count = 0;
    rewritten(false, [&](const Datum& x) { return count += x.kind == Datum::complex, x.value; });
    return count;
  }

  // Gives each result of the op, in order. One that the converter leaves unset is null.
  Exprs convert(const Operation& part) {
    for (const Var var : results()) conversion_.state()[var] = {};
    Call call(conversion_, part);
    part.converter->convert(call);
    call.finish();
    Exprs values;
    for (const Var var : results()) {
      conversion_.state()[var].left_unset_by = &operation_;
      values.push_back(conversion_.state()[var].value);
    }
    return values;
  }

  void bind(const Exprs& reals, const Exprs& imaginaries) {
    const Vars vars = results();
    for (size_t i = 0; i < vars.size(); ++i) {
      if (!reals[i]) continue;
      const bool is_complex = is_float(reals[i].dtype());
      conversion_.state()[vars[i]] =
          is_complex ? Complex(reals[i], imaginaries[i]).datum() : reals[i];
    }
  }

 private:
  Vars results() const {
    Vars all;
    for (const Vars& slot : operation_.results) all.insert(all.end(), slot.begin(), slot.end());
    return all;
  }

  template <class F>
  Operation rewritten(bool imaginary_attributes, F part_of) {
    Operation part = operation_;
    for (Argument& argument : part.arguments) {
      if (const auto dtype = real_dtype(argument))
        argument = {.name = argument.name, .spelling = argument.spelling, .text = *dtype};
      if (std::ranges::find(names_, argument.name) == names_.end()) continue;
      if (argument.vars.empty())
        keep_part(argument, number_count(operation_, argument), imaginary_attributes);
      for (Var& var : argument.vars) {
        const Datum x = conversion_.read(var);
        if (x.kind != Datum::tensor && x.kind != Datum::complex) continue;
        var = conversion_.state().size();
        conversion_.state().emplace_back(part_of(x));
      }
    }
    return part;
  }

  Conversion& conversion_;
  const Operation& operation_;
  std::vector<std::string_view> names_;
  size_t variable_count_;
};

// Every part is taken before any is converted, since an op may overwrite its operand.
void convert_linear(Parts& parts) {
  const Operation real = parts.linear(false), imaginary = parts.linear(true);
  const Exprs reals = parts.convert(real);
  parts.bind(reals, parts.convert(imaginary));
}

void convert_product(Parts& parts) {
  constexpr int most_operands = 6;
  const int count = parts.complex_operand_count();
  if (count == 0 || count > most_operands) throw unsupported("{} complex operands", count);
  Operations terms;
  for (unsigned bits = 0; bits < 1U << count; ++bits) terms.push_back(parts.product(bits));
  Exprs sums[2];
  for (unsigned bits = 0; bits < terms.size(); ++bits) {
    const int power_of_i = std::popcount(bits) % 4;
    const Exprs term = parts.convert(terms[bits]);
    Exprs& sum = sums[power_of_i % 2];
    if (sum.empty())
      sum = term;
    else if (!term.empty() && term[0])
      sum[0] = power_of_i < 2 ? sum[0] + term[0] : sum[0] - term[0];
  }
  parts.bind(sums[0], sums[1]);
}

// A cast to a real dtype keeps the real part, or tells whether either is not zero.
bool is_cast_to_real(const Operation& operation) {
  return operation.converter == find_json_converter("cast") && !has_complex_dtype(operation);
}

void convert_cast_to_real(Call& op) {
  const Complex z = complex_input(op);
  const DType dtype = op.dtype().value_or(z.real.dtype());
  const Expr real = cast(z.real, dtype);
  op.bind(0, dtype == DType::boolean ? real | cast(z.imaginary, dtype) : real);
}

}  // namespace

bool convert_on_complex_operands(Conversion& conversion, const Operation& operation) {
  if (!has_complex_dtype(operation) && !has_complex_operand(conversion, operation)) return false;
  static const Convert cast_to_real = convert_cast_to_real;
  if (const Convert* convert =
          is_cast_to_real(operation) ? &cast_to_real : complex_function(operation.converter)) {
    Call call(conversion, operation);
    (*convert)(call);
    call.finish();
    return true;
  }
  const Rule* rule = rule_for(operation.converter);
  if (rule == nullptr) return false;
  Parts parts(conversion, operation, *rule);
  rule->kind == Rule::linear ? convert_linear(parts) : convert_product(parts);
  return true;
}

}  // namespace tirc::paddle
