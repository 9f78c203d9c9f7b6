#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/ops/window.h"
#include "ir/ops/product.h"

namespace tirc::paddle {
namespace {

Expr convert_conv2d(Call& op) {
  const Convolution in(op, 2);
  const auto& [strides, dilations, before, after] = in.window;
  return from_channels_last(
      op, emit(Conv2d{strides, dilations, before, after, in.groups}, {in.x, in.filter}));
}

Expr convert_conv2d_bias(Call& op) {
  const Expr y = convert_conv2d(op);
  return op.has("bias") ? y + along_axis(op.input("bias"), is_channels_last(op) ? 3 : 1, 4) : y;
}

Expr convert_conv2d_transpose(Call& op) {
  const Convolution in(op, 2);
  const Conv2dTranspose spread{
      in.window.strides, in.window.dilations, in.window.before, {}, in.groups};
  const Expr size = transposed_size(op, in.sizes, in.extents, in.window);
  return from_channels_last(op, emit_dynamic(spread, {in.x, in.filter}, {size}));
}

}  // namespace

Converters convolution_converters() {
  constexpr auto signature = "x:Input Filter output_size:output_size -> Output";
  return {
      {"conv2d depthwise_conv2d", "conv2d depthwise_conv2d", signature, convert_conv2d},
      {"depthwise_conv2d_bias", "", "X Filter Bias -> Out", convert_conv2d_bias},
      {"conv2d_transpose depthwise_conv2d_transpose", "conv2d_transpose depthwise_conv2d_transpose",
       signature, convert_conv2d_transpose},
  };
}

}  // namespace tirc::paddle
