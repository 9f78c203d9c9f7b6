#include "frontend_paddle/complex.h"
#include "frontend_paddle/ops/families.h"
#include "ir/ops/internal/real_fft.h"
#include "ir/ops/numeric.h"

namespace tirc::paddle {
namespace {

Complex move_axis_of(Complex z, int64_t from, int64_t to) {
  return z.each([&](Expr part) { return move_axis(part, from, to); });
}

Complex transform(Complex z, const Ints& axes, bool forward) {
  const auto oriented = [&](Complex w) { return forward ? w : Complex(w.imaginary, w.real); };
  for (const int64_t axis : axes) {
    const Complex lines = oriented(move_axis_of(z, axis, -1));
    const Exprs parts = emit_many(Fft{}, {lines.real, lines.imaginary});
    z = move_axis_of(oriented({parts[0], parts[1]}), -1, axis);
  }
  return z;
}

Complex half_spectrum(Expr x, int64_t axis) {
  const Exprs parts = emit_many(RealFft{}, {move_axis(x, axis, -1)});
  return move_axis_of({parts[0], parts[1]}, -1, axis);
}

// What the three transforms have in common.
struct Request {
  Request(Call& op, int64_t rank)
      : axes(normalize_axes(op.ints("axes"), rank)),
        forward(op.flag("forward", true)),
        normalization(op.choice("normalization", {"backward", "ortho", "forward"})) {
    if (axes.empty()) throw invalid("'axes' is missing");
  }

  Ints other_axes() const { return {axes.begin(), axes.end() - 1}; }

  // `shape` is that of the whole signal.
  Expr scaled(Expr x, const Dims& shape) const {
    enum { backward, ortho, forwards };
    if (normalization == (forward ? backward : forwards)) return x;
    Dim points = 1;
    for (const int64_t axis : axes) points = points * shape[axis];
    const Expr count = dim_value(x, points, x.dtype());
    return x * (1 / (normalization == ortho ? sqrt(count) : count));
  }
  Datum scaled(Complex z, const Dims& shape) const {
    return z.each([&](Expr part) { return scaled(part, shape); }).datum();
  }

  Ints axes;
  bool forward;
  size_t normalization;
};

Datum convert_c2c(Call& op) {
  const Complex z = complex_input(op);
  const Request request(op, z.real.rank());
  return request.scaled(transform(z, request.axes, request.forward), z.real.shape());
}

// Puts the mirror image of a half spectrum behind it.
Complex whole_spectrum(Complex half, int64_t axis, Dim size) {
  const Expr mirrored =
      dim_value(half.real, floor_div(size - 1, 2)) - iota(half.real, floor_div(size - 1, 2));
  const Complex rest = half.each([&](Expr part) { return take(part, mirrored, axis); }).conjugate();
  return {concatenate({half.real, rest.real}, axis),
          concatenate({half.imaginary, rest.imaginary}, axis)};
}

Datum convert_r2c(Call& op) {
  const Expr x = op.input();
  const Request request(op, x.rank());
  const int64_t last = request.axes.back();
  Complex z = half_spectrum(x, last);
  if (!request.forward) z.imaginary = 0 - z.imaginary;  // Leaves a zero positive, for `angle`.
  if (!op.flag("onesided")) z = whole_spectrum(z, last, x.dim(last));
  return request.scaled(transform(z, request.other_axes(), request.forward), x.shape());
}

Expr convert_c2r(Call& op) {
  Complex z = complex_input(op);
  const Request request(op, z.real.rank());
  const int64_t last = request.axes.back(), asked = op.integer("last_dim_size", 0);
  const Dim size = asked > 0 ? Dim(asked) : (z.real.dim(last) - 1) * 2;
  z = z.each([&](Expr part) { return slice(part, last, 0, floor_div(size, 2) + 1); });
  z = move_axis_of(transform(z, request.other_axes(), request.forward), last, -1);
  if (request.forward) z = z.conjugate();
  const Expr x = move_axis(emit(InverseRealFft{size}, {z.real, z.imaginary}), -1, last);
  return request.scaled(x, x.shape());
}

int64_t positive(Call& op, Call::Name name) {
  const int64_t value = op.integer(name);
  if (value < 1 || value > Dim::max_size) throw invalid("expected {} above 0, got {}", name, value);
  return value;
}

bool time_comes_first(Call& op) {
  const int64_t axis = op.integer("axis", -1);
  if (axis != 0 && axis != -1) throw invalid("expected the axis 0 or -1, got {}", axis);
  return axis == 0;
}

// Puts [frames, length] in the axis's place. A signal shorter than a frame is an index out of
// range.
Expr frames_of(Expr x, int64_t axis, int64_t length, int64_t hop) {
  const Dim count = max(floor_div(x.dim(axis) - length, hop), 0) + 1;
  return take(x, unsqueeze(iota(x, count) * dim_value(x, hop), 1) + iota(x, length), axis);
}

Expr convert_frame(Call& op) {
  const Expr x = op.input();
  const int64_t length = positive(op, "frame_length"), hop = positive(op, "hop_length");
  if (time_comes_first(op)) return frames_of(x, normalize_axis(0, x.rank()), length, hop);
  return move_axis(frames_of(x, normalize_axis(-1, x.rank()), length, hop), -1, -2);
}

// [..., frames, length] to [..., samples]. The frames are cut into hops, and each frame's nth hop
// is moved n places on: rows that are read one place shorter than they were written do that.
Expr overlap_add(Expr x, int64_t hop) {
  const int64_t rank = x.rank();
  const Dims batch = dims_between(x.shape(), 0, rank - 2);
  const Dim frames = x.dim(-2), length = x.dim(-1), pieces = floor_div(length + (hop - 1), hop);
  const Dim lines = product(batch), hops = frames + pieces - 1;
  x = pad(reshape(x, {lines, frames, length}), {0, 0, 0}, {0, pieces, pieces * hop - length});
  x = transpose(reshape(x, {lines, hops + 1, pieces, hop}), {0, 2, 1, 3});
  x = slice(reshape(x, {lines, pieces * (hops + 1), hop}), 1, 0, pieces * hops);
  x = reduce(Reduce::sum, reshape(x, {lines, pieces, hops, hop}), {1});
  return slice(reshape(x, joined(batch, {hops * hop})), rank - 2, 0, (frames - 1) * hop + length);
}

Expr convert_overlap_add(Call& op) {
  const Expr x = op.input();
  const int64_t hop = positive(op, "hop_length");
  if (!time_comes_first(op)) return overlap_add(move_axis(x, -1, -2), hop);
  return move_axis(overlap_add(move_axis(move_axis(x, 0, -1), 0, -1), hop), -1, 0);
}

Datum convert_stft(Call& op) {
  const Expr x = op.input();
  expect_rank(x, 2, "the signal");
  const int64_t length = positive(op, "n_fft");
  Expr frames = frames_of(x, 1, length, positive(op, "hop_length")) * op.input("window");
  if (op.flag("normalized")) frames = frames / sqrt(dim_value(x, length, x.dtype()));
  const Complex half = half_spectrum(frames, 2);
  return move_axis_of(op.flag("onesided") ? half : whole_spectrum(half, 2, length), 2, 1).datum();
}

}  // namespace

Converters spectral_converters() {
  constexpr auto plain = "X -> Out";
  return {
      {"fft_c2c", "fft_c2c", plain, convert_c2c},
      {"fft_c2r", "fft_c2r", plain, convert_c2r},
      {"fft_r2c", "fft_r2c", plain, convert_r2c},
      {"frame", "frame", plain, convert_frame},
      {"overlap_add", "overlap_add", plain, convert_overlap_add},
      {"stft", "stft", "X Window -> Out", convert_stft},
  };
}

}  // namespace tirc::paddle
