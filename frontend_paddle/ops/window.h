// What convolution, pooling and their kin share, for any number of spatial axes.
#pragma once

#include "frontend_paddle/call.h"

namespace tirc::paddle {

// Whether "data_format" puts the channels last.
bool is_channels_last(Call& op);
// From the op's own layout to the IR's, and back.
Expr to_channels_last(Call& op, Expr x);
Expr from_channels_last(Call& op, Expr x);

// An argument with a positive value for each of `count` axes; all 1 when it is absent.
Ints per_axis(Call& op, std::string_view name, size_t count);

struct Window {
  Ints strides;
  Ints dilations;
  Dims before;
  Dims after;
};

// From "strides", "dilations", "paddings" and "padding_algorithm", for a window of `extents` over
// an image of `sizes`.
Window read_window(Call& op, const Dims& sizes, const Dims& extents);

// What a convolution over `count` axes reads, transposed or not.
struct Convolution {
  Convolution(Call& op, int64_t count);

  Expr x;  // Channels last.
  Expr filter;
  Dims sizes;
  Dims extents;
  Window window;
  int64_t groups;
};

// How many places a convolution's window takes along one axis, and where each starts, as
// i64[count].
Dim window_count(const Window& window, size_t axis, Dim size, Dim extent);
Expr window_starts(Expr any, const Window& window, size_t axis, Dim count);

// Mends `averages`, channels last, of windows of `extents` over an image of `sizes`. One that lies
// outside the image is NaN in the IR; in Paddle it is 0 unless it touches the edge.
Expr with_far_windows(Expr averages, const Dims& sizes, const Ints& extents, const Window& window,
                      bool ceil_mode, bool count_padding);

// The result's sizes for a transposed convolution, as a tensor: "output_size" if there is one, and
// otherwise what the window and "output_padding" give.
Expr transposed_size(Call& op, const Dims& sizes, const Dims& extents, const Window& window);

}  // namespace tirc::paddle
