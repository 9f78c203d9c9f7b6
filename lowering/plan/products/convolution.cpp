// Dense and grouped convolutions as matrix products, with the result's pixels as the rows.
#include <fmt/core.h>

#include <algorithm>

#include "ir/ops/product.h"
#include "lowering/plan/nests.h"
#include "lowering/plan/products/product.h"

namespace tirc::lowering {
namespace {

// From this width on, one row of the result repays the pass over the weights.
constexpr int64_t wide_row = 48;
constexpr int64_t wide_row_for_few_channels = 12;
constexpr int64_t wide_row_for_few_weights = 16;
constexpr int64_t few_weights = 32 << 10;

class Convolution {
 public:
  explicit Convolution(ProductDraft& product)
      : product_(product),
        draft_(product.draft),
        window_(window_of(product.anchor)),
        groups_(product.anchor.op.as<Conv2d>()->groups),
        ins_(product.right.dim(1).value()),
        outs_(product.right.dim(0).value() / groups_),
        taps_(window_.size[0] * window_.size[1]) {}

  ProductKernel plan(bool must_go_by_rows) {
    const Dims& shape = product_.shape;
    const Dims pixels{shape[0], shape[1], shape[2]};
    const bool by_rows = must_go_by_rows || prefers_rows(pixels);
    kernel_.batch = draft_.new_loop(by_rows ? shape[0] * shape[1] : groups_);
    kernel_.first_row = draft_.new_symbol();
    kernel_.end_row = draft_.new_symbol();
    kernel_.row = draft_.new_loop(by_rows ? shape[2] : product(pixels));
    kernel_.column = draft_.new_loop(outs_);
    const Dim group = groups_ == 1 ? 0 : kernel_.batch.symbol;
    kernel_.blocking = product_.blocking(sizes(by_rows));
    kernel_.right = filter_panels(group);
    if (must_go_by_rows) kernel_.blocking.split_panels = 0;
    const auto pixel_of = [&](Dim row) {
      if (!by_rows) return unravel(row, pixels);
      Dims pixel = unravel(kernel_.batch.symbol, std::span(pixels).first(2));
      pixel.push_back(row);
      return pixel;
    };
    Dims position = pixel_of(kernel_.row.symbol);
    if (has_one_tap(product_.anchor) && groups_ == 1) {
      product_.read_rows(kernel_, ins_, [&](Dim row) { return source_pixel(pixel_of(row)); });
    } else if (by_rows && !is_integer()) {
      read_band(position[0], position[1], has_planar_band());
    } else {
      read_patches(pixel_of, group);
    }
    position.push_back(group * outs_ + kernel_.column.symbol);
    kernel_.store = product_.epilogue(position, {kernel_.row.symbol, kernel_.column.symbol});
    product_.look_ahead_of_store(kernel_);
    product_.add_partial_sums(kernel_);
    product_.set_name(fmt::format("conv2d_{}x{}_{}to{}", window_.size[0], window_.size[1],
                                  ins_ * groups_, outs_ * groups_));
    return std::move(kernel_);
  }

 private:
  // Each window then has a scale of its own, so windows cannot share a band.
  bool is_integer() const { return product_.choice.step->is_integer(); }

  bool has_few_channels() const {
    return ins_ < product_.planner.target().registers.lanes(product_.left.dtype());
  }

  bool has_planar_band() const { return has_few_channels() && image_is_planar(); }

  ProductShape sizes(bool by_rows) const {
    const View* image = is_integer() ? nullptr : product_.planner.memory().find(product_.left);
    const bool one_tap = has_one_tap(product_.anchor);
    const bool is_constant = product_.right.constant() != nullptr;
    const bool is_strided = one_tap && groups_ == 1 ? image != nullptr && image->strides[3] != 1
                                                    : by_rows && has_planar_band();
    return {.batches = kernel_.batch.end,
            .rows = kernel_.row.end,
            .depth = product_.padded_depth(taps_ * ins_),
            .columns = outs_,
            .trimmed = is_constant,
            .most_rows = most_tile_rows(image != nullptr && taps_ == 1 ? image->strides[2] : 1),
            .contiguous_run = is_strided || !is_constant ? 1 : ins_,
            .sliceable = !by_rows || one_tap || is_integer()};
  }

  // Whether to take the result row by row, rather than all its pixels as one list.
  bool prefers_rows(const Dims& pixels) const {
    const int64_t width = product_.estimate(pixels[2]);
    if (groups_ != 1) return false;
    if (!has_one_tap(product_.anchor)) {
      // A band cannot be summed in slices.
      if (taps_ * ins_ > 4 * longest_sum || is_integer()) return false;
      return width >= (has_few_channels() ? wide_row_for_few_channels : wide_row);
    }
    // In one list, an operand that is not dense would cost divisions for each pixel.
    const Dim number = Dim::index("$#pixel", product(pixels));
    Dims position = unravel(number, pixels);
    const View* image = product_.planner.memory().find(product_.left);
    const bool linear =
        image == nullptr || stride_of(image->at(source_pixel(position)).offset, number);
    position.emplace_back(0);
    return width >= wide_row_for_few_weights && ins_ * outs_ <= few_weights &&
           !(linear && product_.epilogue_is_linear(position, number));
  }

  Dims source_pixel(const Dims& pixel) const {
    return {pixel[0], source(0, pixel[1], 0), source(1, pixel[2], 0)};
  }

  Dim source(int axis, Dim position, Dim tap) const {
    return position * window_.strides[axis] + tap * window_.dilations[axis] - window_.before[axis];
  }

  // The depth runs over the window's rows, its columns, then the channels.
  Place filter_panels(Dim group) {
    const Panels& panels = kernel_.blocking.panels;
    if (product_.right.constant() == nullptr) {
      const auto position = [&](const Dims& batch, Dim k, Dim column) {
        const Dims digits = unravel(k, Dims{window_.size[0], window_.size[1], ins_});
        return Dims{batch[0] * outs_ + column, digits[2], digits[0], digits[1]};
      };
      return product_.pack_at_run_time({groups_}, taps_ * ins_, panels, position).at({group});
    }
    MatrixSource matrix{
        *product_.right.constant(), {}, ins_ * taps_, groups_, outs_ * ins_ * taps_};
    for (int64_t tap = 0; tap < taps_; ++tap) {
      for (int64_t c = 0; c < ins_; ++c) matrix.depth_offsets.push_back(c * taps_ + tap);
    }
    const auto [first, distance] = product_.add_matrices(matrix, panels);
    return first + group * distance;
  }

  // Whether the image comes from channels-first memory, as a model's input does, or from bytes,
  // which are converted one channel at a time.
  bool image_is_planar() const {
    Draft probe = product_.planner.new_draft();
    const Dim x = probe.new_symbol();
    bool planar = false;
    int boxes = 0;
    probe.for_each_box(product_.left, [&](const Dims& origin, const Dims&) {
      ++boxes;
      const Expr element = probe.element(product_.left, {0, 0, x, origin[3]});
      for (const ExprNode* node : nodes_in(element)) {
        planar |= node->kind == ExprNode::load &&
                  (node->dtype == DType::u8 || stride_of(node->dims[0], x) == Dim(1));
      }
    });
    return planar && boxes == 1;
  }

  // Copies each pixel's whole window: the way for narrow images, whose rows share a block.
  void read_patches(const std::function<Dims(Dim row)>& pixel_of, Dim group) {
    kernel_.depth = {draft_.new_loop(product_.padded_depth(taps_ * ins_))};
    const auto copy = [&](std::vector<Loop> outer, Dim row, Place first) {
      const Dim ky = outer.emplace_back(draft_.new_loop(window_.size[0])).symbol;
      const Dim kx = outer.emplace_back(draft_.new_loop(window_.size[1])).symbol;
      const Dims pixel = pixel_of(row);
      const Dim y = source(0, pixel[1], ky);
      const Dim x = source(1, pixel[2], kx);
      const Dims inside{y, window_.image_shape[1] - 1 - y, x, window_.image_shape[2] - 1 - x};
      const Place start = first + (ky * window_.size[1] + kx - group) * ins_;
      return product_.stage(outer, group * ins_, ins_, [&](Dim c) {
        return Store{start + c,
                     expr::guarded(inside, draft_.element(product_.left, {pixel[0], y, x, c}))};
      });
    };
    product_.stage_rows(kernel_, "patches", taps_ * ins_, copy);
  }

  // Copies the padded band of the image that a block of one row's pixels reads.
  void read_band(Dim image, Dim result_row, bool planar) {
    const auto span_of = [&](Dim pixels) {
      return (pixels - 1) * window_.strides[1] + window_.span(1);
    };
    const Dim pitch = span_of(kernel_.blocking.block_rows());
    const Dim pixel_pitch = planar ? 1 : product_.staging_pitch(ins_);
    const Dim row_pitch = pitch * (planar ? ins_ : pixel_pitch);
    const Place band = product_.add_staging("band", window_.size[0] * row_pitch);
    const auto place = [&](Dim ky, Dim column, Dim c) {
      return band + (ky * row_pitch + column * pixel_pitch + (planar ? c * pitch : c));
    };
    const Dim left = source(1, kernel_.first_row, 0);
    const Dim width = span_of(kernel_.end_row - kernel_.first_row);
    const Dim begin = min(max(-left, 0), width);
    const Dim end = max(min(window_.image_shape[2] - left, width), begin);

    const Loop ky = draft_.new_loop(window_.size[0]);
    const Dim y = source(0, result_row, ky.symbol);
    const Dim column = draft_.new_symbol();
    const auto copy = [&](Dim c) {
      return Store{place(ky.symbol, column, c),
                   expr::guarded({y, window_.image_shape[1] - 1 - y},
                                 draft_.element(product_.left, {image, y, left + column, c}))};
    };
    const Loop c = draft_.new_loop(ins_);
    if (planar) {
      kernel_.staging = {{{ky, c, {column, begin, end}}, copy(c.symbol)}};
    } else {
      kernel_.staging = product_.stage({ky, {column, begin, end}}, 0, ins_, copy);
    }
    for (const Loop& padding : {Loop{column, 0, begin}, Loop{column, end, width}}) {
      kernel_.staging.push_back(
          {{padding, ky, c}, {place(ky.symbol, column, c.symbol), expr::number(band.dtype, 0)}});
    }

    const Loop kx = draft_.new_loop(window_.size[1]);
    kernel_.depth = {ky, kx, c};
    for (int64_t row = 0; row < std::min(window_.strides[0], window_.size[0]); ++row) {
      const Dim next_y = source(0, result_row + 1, window_.size[0] - 1 - row);
      const Dim x = source(1, kernel_.row.symbol, 0);
      for (int64_t plane = 0; plane < (planar ? ins_ : 1); ++plane)
        product_.look_ahead(kernel_, {image, next_y, x, plane}, planar ? 2 : 3,
                            window_.strides[1] * (planar ? 1 : ins_));
    }
    kernel_.left = place(ky.symbol, source(1, kernel_.row.symbol, kx.symbol) - left, c.symbol);
  }

  ProductDraft& product_;
  Draft& draft_;
  Window window_;
  int64_t groups_;
  int64_t ins_;  // Channels of one group.
  int64_t outs_;
  int64_t taps_;
  ProductKernel kernel_;
};

}  // namespace

ProductKernel plan_convolution(ProductDraft& product, bool by_rows) {
  return Convolution(product).plan(by_rows);
}

}  // namespace tirc::lowering
