// Depthwise convolution: a tile is some pixels of one row, in one vector of channels. Each input
// vector is loaded once for each row of the filter, and serves every pixel whose window holds it.
#include <map>

#include "lowering/emit/kernels.h"
#include "lowering/emit/tiles.h"

namespace tirc::lowering {
namespace {

constexpr int64_t most_taps_in_registers = 7;

class DepthwiseEmitter {
 public:
  DepthwiseEmitter(Scope& scope, const DepthwiseKernel& kernel)
      : scope_(scope),
        code_(scope.code()),
        kernel_(kernel),
        window_(kernel.window),
        tiling_(kernel.tiling),
        step_(*tiling_.channels.step),
        lanes_(tiling_.channels.lanes),
        zeros_(code_.stack(step_.left, lanes_)),
        row_words_(first_address_word + window_.size[0]),
        rows_(code_.stack(DType::i64, tiling_.strip_rows * row_words_)) {}

  void emit(const Units& units, const Units& columns) {
    zeros_.store(code_.constant(step_.left, 0, lanes_));
    const Val width = scope_.dim(window_.result_shape[2]);
    code_.loop(units.first, units.end, tiling_.strip_rows, [&](Val first) {
      const Val count = min(units.end - first, tiling_.strip_rows);
      code_.loop(0, count, 1,
                 [&](Val row) { describe_row(first + row, rows_ + row * row_words_); });
      const Var x(code_, columns.first);
      code_.loop_while([&] { return x.get() < columns.end; },
                       [&] { emit_widest_tile(tiling_.widths, x, width, count); });
    });
  }

 private:
  // What is worked out once for each row of a strip. Rows of the filter that meet padding are
  // skipped.
  enum RowWord { image_word, y_word, first_tap_word, end_tap_word, first_address_word };

  void describe_row(Val unit, Ptr words) {
    const Scope::Level level(scope_);
    const Val height = scope_.dim(window_.result_shape[1]);
    const Val image = unsigned_quotient(unit, height);
    const Val y = unit - image * height;
    scope_.bind(kernel_.position[0], image);
    scope_.bind(kernel_.position[1], y);
    const Dim top = kernel_.position[1] * window_.strides[0] - window_.before[0];
    const int64_t dilation = window_.dilations[0];
    (words + image_word).store(image);
    (words + y_word).store(y);
    (words + first_tap_word).store(scope_.dim(max(ceil_div(-top, dilation), 0)));
    (words + end_tap_word)
        .store(scope_.dim(min(ceil_div(window_.image_shape[1] - top, dilation), window_.size[0])));
    const Dim tap = Dim::index("$#tap", window_.size[0]);
    code_.loop(0, window_.size[0], 1, [&](Val ky) {
      const Scope::Level inner(scope_);
      scope_.bind(tap, ky);
      const Place row = kernel_.image.at({kernel_.position[0], top + tap * dilation, 0, 0});
      (words + first_address_word + ky).store(scope_.pointer(row).address());
    });
  }

  // The last tile of a row moves back to end with it.
  void emit_widest_tile(std::span<const int> widths, const Var& x, Val width, Val rows) {
    const auto emit_first = [&] {
      const Val first = min(x.get(), width - widths[0]);
      code_.loop(0, tiling_.strip_rows == 1 ? Val(1) : rows, 1,
                 [&](Val row) { emit_tile(rows_ + row * row_words_, first, widths[0]); });
      x.set(x.get() + widths[0]);
    };
    if (widths.size() == 1) return emit_first();
    code_.branch((width >= widths[0]) & (width - x.get() > widths[1]), emit_first,
                 [&] { emit_widest_tile(widths.subspan(1), x, width, rows); });
  }

  void emit_tile(Ptr words, Val x, int pixels) {
    const Scope::Level level(scope_);
    scope_.bind(kernel_.position[0], (words + image_word).load());
    scope_.bind(kernel_.position[1], (words + y_word).load());
    const Val first_tap = (words + first_tap_word).load();
    const Val end_tap = (words + end_tap_word).load();
    const int64_t channels = window_.result_shape[3].value();
    const int64_t taps = window_.size[1];
    const int64_t taps_at_once = taps <= most_taps_in_registers ? taps : 1;
    const Val left = x * window_.strides[1] - scope_.dim(window_.before[1]);

    code_.loop(0, channels, lanes_, [&](Val nominal) {
      const Val channel = channels % lanes_ == 0 ? nominal : min(nominal, channels - lanes_);
      const Ptr filter = scope_.pointer(kernel_.filter) + nominal * (window_.size[0] * taps);
      if (tiling_.looks_ahead) look_ahead(x, pixels, nominal);
      vacate_registers(scope_);
      std::vector<Var> sums;
      for (int i = 0; i < pixels; ++i)
        sums.emplace_back(code_, code_.constant(step_.sum, 0, lanes_));
      code_.loop(first_tap, end_tap, 1, [&](Val ky) {
        const Ptr row = code_.pointer((words + first_address_word + ky).load(), step_.left);
        code_.loop(0, taps, taps_at_once, [&](Val kx) {
          add_taps(sums, filter + (ky * taps + kx) * lanes_, taps_at_once, row + channel,
                   left + kx * window_.dilations[1]);
        });
      });
      finish(sums, x, channel);
    });
  }

  // Fetches this vector's share of what the tile below will be the first to touch. The tile itself
  // strides through memory in a way that the processor does not foresee.
  void look_ahead(Val x, int pixels, Val channel) {
    const Scope::Level level(scope_);
    const Dims& position = kernel_.position;
    scope_.bind(position[2], x);
    scope_.bind(position[3], 0);
    const Dim channels = window_.result_shape[3];
    const auto fetch = [&](Place place, int64_t count) {
      if (place.buffer != scratch_buffer)
        prefetch(code_, scope_.pointer(place) + channel * count, count * lanes_);
    };
    const Dim bottom = (position[1] + 1) * window_.strides[0] - window_.before[0] +
                       (window_.size[0] - 1) * window_.dilations[0];
    const Dim left = position[2] * window_.strides[1] - window_.before[1];
    if (provably_less_equal(kernel_.image.strides[2], spread_pitch(channels, step_.left))) {
      for (int64_t row = 0; row < std::min(window_.strides[0], window_.size[0]); ++row)
        fetch(kernel_.image.at({position[0], bottom - row, left, 0}), pixels * window_.strides[1]);
    }
    const Place& result = kernel_.store.place;
    DimMap below{{position[1], position[1] + 1}};
    if (kernel_.store.value->dtype == DType::f32 &&
        stride_of(result.offset, position[2]) == channels)
      fetch(result.at(substitute(result.offset, below)), pixels);
  }

  void add_taps(const std::vector<Var>& sums, Ptr filter, int64_t taps, Ptr row, Val left) {
    const int64_t pixels = std::ssize(sums);
    const int64_t stride = window_.strides[1];
    const int64_t dilation = window_.dilations[1];
    const Val pixel_step = scope_.dim(kernel_.image.strides[2]);
    const Ptr first = row + left * pixel_step;
    Vals weights;
    for (int64_t tap = 0; tap < taps; ++tap)
      weights.push_back((filter + tap * lanes_).load(lanes_));
    std::map<int64_t, std::vector<std::pair<int64_t, int64_t>>> readers;
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      for (int64_t tap = 0; tap < taps; ++tap)
        readers[pixel * stride + tap * dilation].emplace_back(pixel, tap);
    }
    const int64_t last = readers.rbegin()->first;
    for (const auto& [column, uses] : readers) {
      Ptr source = first + pixel_step * column;
      // Only the outermost columns can be padding, but a lone window may overhang it.
      if (pixels == 1 || column < window_.before[1].upper_bound() ||
          last - column < window_.after[1].upper_bound()) {
        const Val x = left + column;
        const Val inside = (x >= 0) & (x < scope_.dim(window_.image_shape[2]));
        source = code_.pointer(select(inside, source.address(), zeros_.address()), step_.left);
      }
      const Val input = source.load(lanes_);
      for (const auto& [pixel, tap] : uses)
        sums[pixel].set(pinned(scope_, dot(step_, input, weights[tap], sums[pixel].get())));
    }
  }

  void finish(const std::vector<Var>& sums, Val x, Val channel) {
    const auto store = [&](Val pixel, Val sum) {
      const Scope::Level level(scope_);
      scope_.bind(kernel_.position[2], x + pixel);
      scope_.bind_lanes(kernel_.position[3], channel, lanes_);
      scope_.accumulator = [&](int) { return sum; };
      scope_.store(kernel_.store);
    };
    const int64_t pixels = std::ssize(sums);
    if (cost_of(kernel_.store.value) <= most_unrolled_cost) {
      for (int64_t i = 0; i < pixels; ++i) store(i, sums[i].get());
      return;
    }
    const Ptr parked = code_.stack(step_.sum, pixels * lanes_);
    for (int64_t i = 0; i < pixels; ++i) (parked + i * lanes_).store(sums[i].get());
    code_.loop(0, pixels, 1, [&](Val i) { store(i, (parked + i * lanes_).load(lanes_)); });
  }

  Scope& scope_;
  Code& code_;
  const DepthwiseKernel& kernel_;
  const Window& window_;
  const DepthwiseTiling& tiling_;
  const DotStep& step_;
  int lanes_;
  Ptr zeros_;
  int64_t row_words_;
  Ptr rows_;
};

}  // namespace

void emit(Scope& scope, const DepthwiseKernel& kernel, const Units& units) {
  emit(scope, kernel, units, {0, scope.dim(kernel.window.result_shape[2])});
}

void emit(Scope& scope, const DepthwiseKernel& kernel, const Units& units, const Units& columns) {
  DepthwiseEmitter(scope, kernel).emit(units, columns);
}

}  // namespace tirc::lowering
