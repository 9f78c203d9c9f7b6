// The kernels that are built for each ISA level. This file is linked with each in turn.
#include <algorithm>
#include <catch2/catch.hpp>

#include "ir/interpreter.h"
#include "ir/ops/detection.h"
#include "ir/ops/movement.h"
#include "ir/ops/rnn.h"
#include "tests/kernels/harness.h"

TIRC_DECLARE_KERNEL(concatenate);
TIRC_DECLARE_KERNEL(rnn);
TIRC_DECLARE_KERNEL(roi_align);

namespace tirc::testing {
namespace {

// Quick to make, and with a period that no row shares.
Tensor patterned(DType dtype, const Ints& shape, int64_t start) {
  Tensor x(dtype, shape);
  std::byte* bytes = x.bytes();
  const int64_t size = x.size_bytes();
  constexpr int64_t period = 251;
  for (int64_t i = 0; i < std::min(size, period); ++i) {
    bytes[i] = static_cast<std::byte>((start + i * 7) % period);
  }
  for (int64_t done = period; done < size; done *= 2) {
    std::copy_n(bytes, std::min(done, size - done), bytes + done);
  }
  return x;
}

Tensors pieces(DType dtype, Ints shape, int64_t axis, const Ints& sizes) {
  Tensors result;
  for (const int64_t size : sizes) {
    shape[axis < 0 ? axis + shape.size() : axis] = size;
    result.push_back(patterned(dtype, shape, 31 * std::ssize(result)));
  }
  return result;
}

void check_concatenate(DType dtype, const Ints& shape, int64_t axis, const Ints& sizes) {
  check_kernel(tirc_concatenate, Concatenate{axis}, pieces(dtype, shape, axis, sizes));
}

Tensors rnn_operands(const Rnn& op, DType dtype, int64_t time, const Ints& lengths, int64_t hidden,
                     bool peepholes = false) {
  const int64_t d = op.direction == Rnn::both ? 2 : 1;
  const int64_t batch = std::ssize(lengths);
  const int64_t width = op.gate_count() * hidden;
  const double range = 1 / std::sqrt(hidden + 1);
  Tensors in{random_reals(dtype, {time, batch, d * width}, -2, 2),
             random_reals(dtype, {d, hidden, width}, -range, range),
             Tensor::of_ints(DType::i64, {batch}, lengths),
             random_reals(dtype, {d, batch, hidden})};
  if (op.cell == Rnn::lstm) in.push_back(random_reals(dtype, {d, batch, hidden}));
  if (op.cell == Rnn::gru) in.push_back(random_reals(dtype, {d, hidden}));
  if (peepholes) in.push_back(random_reals(dtype, {d, 3 * hidden}));
  return in;
}

// The reference works in f64; the kernel's rounding builds up over a few steps.
constexpr double f32_tolerance = 1e-5;

TEST_CASE("concatenate copies runs of every length") {
  for (int64_t bytes = 1; bytes <= 600; ++bytes) {
    check_concatenate(DType::u8, {5, 0}, 1, {bytes, 3, bytes});
  }
}

TEST_CASE("concatenate takes any dtype, rank, axis and number of pieces") {
  for (const DType dtype : {DType::u8, DType::f16, DType::f32, DType::i64}) {
    for (int64_t count = 1; count <= 6; ++count) {
      for (const int64_t size : {1, 2, 3})
        check_concatenate(dtype, {1237, 0}, -1, Ints(count, size));
    }
    for (int64_t axis = -5; axis < 5; ++axis) {
      check_concatenate(dtype, {2, 3, 1, 5, 7}, axis, {2, 0, 5, 1});
    }
    check_concatenate(dtype, {0}, 0, Ints(100, 3));
    check_concatenate(dtype, {0, 4}, 1, {2, 3});
    check_concatenate(dtype, {4, 0}, 1, {0, 0});
  }
}

TEST_CASE("concatenate divides and streams large results") {
  for (const int64_t megabytes : {1, 17}) {
    check_concatenate(DType::u8, {0}, 0, {(megabytes << 19) + 3, 0, 5, (megabytes << 19) - 1});
    check_concatenate(DType::u8, {megabytes * 50, 0}, 1, {20011, 7, 1500});
    check_concatenate(DType::f32, {megabytes * 1001, 0}, 1, {3, 200, 67});
  }
}

TEST_CASE("concatenate leaves a piece that is in place untouched") {
  const auto [rows, size] =
      GENERATE(table<int64_t, int64_t>({{9, 1}, {9, 3}, {9000, 5}, {3, 50000}, {20000, 100}}));
  Tensors in = pieces(DType::f32, {rows, 0}, 1, {size, size, size});
  const Tensor want = evaluate(Concatenate{1}, in)[0];
  const Tensor stale = patterned(DType::f32, {rows, size}, 200);
  const Tensors got = evaluate(Concatenate{1}, {stale, in[1], stale});
  in[1] = Tensor(DType::f32, {rows, size}, nullptr);
  REQUIRE(call_kernel(tirc_concatenate, Concatenate{1}, in, got, 2) == nullptr);
  CHECK((got[0] == want));
}

TEST_CASE("rnn follows the reference for every cell, direction and size") {
  const auto cell = GENERATE(Rnn::simple, Rnn::lstm, Rnn::gru, Rnn::gru_reset_first);
  const auto direction = GENERATE(Rnn::forward, Rnn::backward, Rnn::both);
  CAPTURE(cell, direction);
  const Rnn op{cell, direction};
  for (const int64_t hidden : {0, 1, 5, 19, 48, 131}) {
    for (const Ints& lengths : {Ints{}, {5}, {2, 4}, {5, 0, 3}, {1, 5, 2, 4, 5, 3, 0}}) {
      check_kernel(tirc_rnn, op, rnn_operands(op, DType::f32, 5, lengths, hidden), f32_tolerance);
    }
  }
  check_kernel(tirc_rnn, op, rnn_operands(op, DType::f32, 0, {0, 0}, 4));
  check_kernel(tirc_rnn, op, rnn_operands(op, DType::f64, 4, {4, 1, 3, 2, 4}, 37), 1e-13);
}

TEST_CASE("rnn takes peepholes, other activations and either GRU update") {
  const Rnn lstm{Rnn::lstm, Rnn::both, Rnn::tanh, Rnn::relu, Rnn::identity, false, true};
  check_kernel(tirc_rnn, lstm, rnn_operands(lstm, DType::f32, 4, {4, 2}, 20, true), f32_tolerance);
  for (const auto cell : {Rnn::simple, Rnn::gru, Rnn::gru_reset_first}) {
    const Rnn op{.cell = cell, .candidate = Rnn::relu, .update_takes_candidate = true};
    check_kernel(tirc_rnn, op, rnn_operands(op, DType::f32, 4, {4, 2}, 20), f32_tolerance);
  }
}

TEST_CASE("rnn saturates on large inputs") {
  Tensors in = rnn_operands(Rnn{}, DType::f32, 6, {6}, 67);
  for (const double range : {20.0, 200.0, 1e30}) {
    in[0] = random_reals(DType::f32, in[0].shape(), -range, range);
    check_kernel(tirc_rnn, Rnn{}, in, f32_tolerance);
  }
}

TEST_CASE("rnn refuses a length outside the sequence") {
  for (const int64_t length : {-1, 4}) {
    check_fault(tirc_rnn, Rnn{}, rnn_operands(Rnn{}, DType::f32, 3, {3, length}, 4),
                "a sequence length is out of range");
  }
}

TEST_CASE("roi_align samples regions inside, across and outside the image, and reversed ones") {
  for (const DType dtype : {DType::f32, DType::f64}) {
    for (const Ints& shape : {Ints{2, 9, 7, 75}, Ints{2, 1, 1, 3}, Ints{2, 3, 2, 0}}) {
      for (const int64_t samples : {0, 1, 3}) {
        // The reference sums in f64.
        check_kernel(tirc_roi_align, RoiAlign{{3, 2}, samples},
                     {random_reals(dtype, shape), random_reals(dtype, {40, 4}, -4, 12),
                      random_ints(DType::i64, {40}, 0, 1)},
                     1e-5);
      }
    }
  }
}

TEST_CASE("roi_align refuses a missing image and an endless region") {
  const auto operands = [](double width, int64_t image) {
    return Tensors{random_reals(DType::f32, {2, 3, 3, 1}),
                   Tensor::of_reals(DType::f32, {1, 4}, std::vector<double>{0, 0, width, 1}),
                   Tensor::of_ints(DType::i64, {1}, Ints{image})};
  };
  check_fault(tirc_roi_align, RoiAlign{}, operands(1, 2), "a region's image is out of range");
  check_fault(tirc_roi_align, RoiAlign{}, operands(1, -1), "a region's image is out of range");
  check_fault(tirc_roi_align, RoiAlign{}, operands(1e30, 0), "a region is too large");
}

}  // namespace
}  // namespace tirc::testing
