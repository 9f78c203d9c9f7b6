// Quantisation as Paddle simulates it: whole numbers held in floats. A scale is the range, not the
// step. Operations come in Paddle's order, as a last bit can decide which way a value rounds.
#include <cmath>

#include "frontend_paddle/conversion.h"
#include "frontend_paddle/ops/families.h"

namespace tirc::paddle {
namespace {

double levels_of(int64_t bits) {
  if (bits < 1 || bits > 32) throw invalid("expected 1 to 32 bits, got {}", bits);
  return std::ldexp(1, static_cast<int>(bits) - 1) - 1;
}

// The greatest whole number.
double read_levels(Call& op) {
  if (!op.has("qmax")) return levels_of(op.integer("bit_length", 8));
  const double levels = op.real("qmax");
  if (levels == 448 || levels == 57344) throw unsupported("8-bit floats");
  return levels;
}

// The scales, to broadcast against x: one for each position on `axis`, or one for all.
Expr spread_scales(Expr scales, Expr x, std::optional<int64_t> axis) {
  if (!axis) return element(flatten(scales), 0, 0);
  return along_axis(reshape(scales, {x.dim(*axis)}), *axis, x.rank());
}

Expr largest_magnitudes(Expr x, std::optional<int64_t> axis) {
  Ints others = axis_range(0, x.rank());
  if (axis) std::erase(others, *axis);
  return flatten(reduce(Reduce::max, abs(x), others));
}

Expr quantized(Call& op, Expr x, Expr scale, int64_t usual_round_type) {
  const double levels = read_levels(op);
  const Expr factor = 1 / select(scale <= 1e-30, scale + 1e-6, scale) * levels;
  if (op.integer("round_type", usual_round_type) == 0)
    return clamp(unary(Unary::round_even, x * factor), -levels - 1, levels);
  return unary(Unary::round_away, clamp(x, -scale, scale) * factor);
}

enum class Range { given, measured, measured_by_channel };
enum class Result { whole, restored };

Expr fake_scales(Call& op, Range range, Result result, std::optional<int64_t> axis) {
  if (range == Range::given) {
    if (!op.flag("is_test")) throw unsupported("training mode");
    return op.input("in_scale");
  }
  // In test mode, this one op reads its scales from where it would write them.
  if (axis && result == Result::whole && op.flag("is_test")) {
    const Expr stored = op.conversion().read(op.operation().results.at(1).at(0)).value;
    if (!stored) throw invalid("its scales are not stored");
    return stored;
  }
  return largest_magnitudes(op.input(), axis);
}

Convert fake_quantize(Range range, Result result) {
  return [=](Call& op) {
    const Expr x = op.input();
    std::optional<int64_t> axis;
    if (range == Range::measured_by_channel) axis = op.axis("quant_axis", x.rank(), 0);
    const Expr scales = fake_scales(op, range, result, axis);
    const Expr scale = spread_scales(scales, x, axis), whole = quantized(op, x, scale, 1);
    op.bind(0, result == Result::whole ? whole : whole * scale / read_levels(op));
    if (range != Range::given) op.bind(1, scales);
  };
}

Expr convert_dequantize_max_abs(Call& op) {
  const Expr x = cast(op.input(), op.input("scale").dtype());
  return x * spread_scales(op.input("scale"), x, {}) / op.real("max_range");
}

// A byte's low bits pick a magnitude, and its top bit is the sign.
Expr convert_dequantize_log(Call& op) {
  const Expr codes = cast(op.input(), DType::i64),
             size = take(flatten(op.input("dict")), codes & 127, 0);
  return select(codes < 0, -size, size);
}

// One scale for each channel of a weight; or those, and an activation's, for their product.
Expr convert_channel_wise_dequantize(Call& op) {
  const Expr x = op.input();
  const Exprs scales = op.inputs("scales");
  const Ints bits = op.ints("quant_bits", {8});
  if (scales.size() == 1) {
    const int64_t axis = op.axis("quant_axis", x.rank(), 0);
    return x * spread_scales(scales[0], x, axis) / levels_of(bits.at(0));
  }
  if (scales.size() != 2) throw invalid("expected one or two scales, got {}", scales.size());
  const int64_t axis = op.axis("x_num_col_dims", x.rank(), 1);
  return x * spread_scales(scales[0], x, axis) * spread_scales(scales[1], x, {}) /
         (levels_of(bits.at(0)) * levels_of(bits.at(1)));
}

std::optional<int64_t> linear_axis(Call& op, Expr x) {
  if (op.integer("quant_axis", 0) < 0) return {};
  return op.axis("quant_axis", x.rank(), 0);
}

Expr convert_quantize_linear(Call& op) {
  const Expr x = op.input();
  if (op.flag("only_observer")) return x;
  const auto axis = linear_axis(op, x);
  const bool is_test = op.flag("is_test", true);
  if (!is_test && !axis) throw unsupported("training mode");
  const Expr scales = is_test ? op.input("scale") : largest_magnitudes(x, axis);
  if (!is_test) op.bind(3, scales);
  return quantized(op, x, spread_scales(scales, x, axis), 0);
}

Expr convert_dequantize_linear(Call& op) {
  if (op.flag("only_observer")) return op.input();
  const Expr scales = op.input("scale"), x = cast(op.input(), scales.dtype());
  return x * spread_scales(scales, x, linear_axis(op, x)) / read_levels(op);
}

Expr convert_observer(Call& op) {
  if (!op.flag("is_test")) throw unsupported("training mode");
  return op.input();
}

}  // namespace

Converters quantization_converters() {
  const auto measuring = [](std::string_view name, Range range, Result result) {
    return Converter{name, name, "X -> Out OutScale", fake_quantize(range, result)};
  };
  constexpr auto averaging = "X in_scale:InScale in_accum:InAccum in_state:InState -> Out";
  constexpr auto for_training = "in_accum in_state iter moving_rate window_size";
  constexpr auto linear =
      "X Scale zero_point:ZeroPoint in_accum:InAccum in_state:InState "
      "-> Y OutState OutAccum OutScale";
  // Paddle's kernels read neither the zero point nor qmin; an observer reads nothing.
  constexpr auto unread =
      "zero_point qmin qmax scale quant_axis round_type in_accum in_state moving_rate";
  constexpr auto test_mode = "In test mode.";
  return {
      {"dequantize_linear", "dequantize_linear", linear, convert_dequantize_linear, unread,
       "No 8-bit floats."},
      {"quantize_linear", "quantize_linear", linear, convert_quantize_linear, unread,
       "No 8-bit floats. With one scale for all, in test mode."},
      {"fake_channel_wise_dequantize_max_abs", "fake_channel_wise_dequantize_max_abs",
       "X Scales -> Out", convert_channel_wise_dequantize, "quant_axis x_num_col_dims"},
      {"fake_dequantize_max_abs dequantize_abs_max", "fake_dequantize_max_abs dequantize_abs_max",
       "X Scale -> Out", convert_dequantize_max_abs},
      {"dequantize_log", "dequantize_log", "X Dict -> Out", convert_dequantize_log},
      measuring("fake_channel_wise_quantize_abs_max", Range::measured_by_channel, Result::whole),
      measuring("fake_channel_wise_quantize_dequantize_abs_max", Range::measured_by_channel,
                Result::restored),
      measuring("fake_quantize_abs_max", Range::measured, Result::whole),
      measuring("fake_quantize_dequantize_abs_max", Range::measured, Result::restored),
      {"fake_quantize_moving_average_abs_max", "fake_quantize_moving_average_abs_max", averaging,
       fake_quantize(Range::given, Result::whole), for_training, test_mode},
      {"fake_quantize_dequantize_moving_average_abs_max",
       "fake_quantize_dequantize_moving_average_abs_max", averaging,
       fake_quantize(Range::given, Result::restored), for_training, test_mode},
      {"fake_quantize_range_abs_max", "fake_quantize_range_abs_max",
       "X in_scale:InScale Iter -> Out", fake_quantize(Range::given, Result::whole), for_training,
       test_mode},
      {"moving_average_abs_max_scale", "moving_average_abs_max_scale",
       "X in_accum:InAccum in_state:InState -> Out", convert_observer, for_training, test_mode},
  };
}

}  // namespace tirc::paddle
