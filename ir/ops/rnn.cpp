#include "ir/ops/rnn.h"

#include <algorithm>
#include <cmath>

#include "ir/ops/checks.h"
#include "ir/ops/loops.h"

namespace tirc {
namespace {

using Vector = std::vector<double>;

double activate(Rnn::Activation activation, double x) {
  if (activation == Rnn::sigmoid) return 1 / (1 + std::exp(-x));
  if (activation == Rnn::tanh) return std::tanh(x);
  return activation == Rnn::relu && x < 0 ? 0 : x;
}

// One sequence in one direction, in f64.
struct Recurrence {
  const Rnn& op;
  int64_t hidden;
  const double* weights;
  const double* extra;  // The peepholes or the bias; null when there are none.
  double* h;
  double* c;

  Vector times_weights(const double* state) const {
    Vector products(op.gate_count() * hidden, 0);
    const double* w = weights;
    for (int64_t i = 0; i < hidden; ++i) {
      for (double& product : products) product += state[i] * *w++;
    }
    return products;
  }

  void step_lstm(const double* x, const Vector& p) const {
    for (int64_t j = 0; j < hidden; ++j) {
      const auto sum = [&](int gate) { return x[gate * hidden + j] + p[gate * hidden + j]; };
      const auto peep = [&](int n) { return extra != nullptr ? extra[n * hidden + j] * c[j] : 0; };
      const double i = activate(op.gate, sum(0) + peep(0));
      const double f = activate(op.gate, sum(1) + peep(1));
      c[j] = f * c[j] + i * activate(op.candidate, sum(2));
      h[j] = activate(op.gate, sum(3) + peep(2)) * activate(op.output, c[j]);
    }
  }

  void step_gru(const double* x, Vector p) const {
    Vector gates(2 * hidden);
    for (int64_t j = 0; j < 2 * hidden; ++j) gates[j] = activate(op.gate, x[j] + p[j]);
    if (op.cell == Rnn::gru_reset_first) {
      for (int64_t j = 0; j < hidden; ++j) gates[j] *= h[j];
      p = times_weights(gates.data());
    }
    for (int64_t j = 0; j < hidden; ++j) {
      double recurrent = p[2 * hidden + j];
      if (op.cell == Rnn::gru) recurrent = gates[j] * (recurrent + extra[j]);
      const double n = activate(op.candidate, x[2 * hidden + j] + recurrent);
      const double z = gates[hidden + j];
      h[j] = op.update_takes_candidate ? z * n + (1 - z) * h[j] : z * h[j] + (1 - z) * n;
    }
  }

  void step(const double* x) const {
    const Vector p = times_weights(h);
    if (op.cell == Rnn::lstm) return step_lstm(x, p);
    if (op.cell != Rnn::simple) return step_gru(x, p);
    for (int64_t j = 0; j < hidden; ++j) h[j] = activate(op.candidate, x[j] + p[j]);
  }
};

void run_sequence(const Rnn& op, const Tensors& in, const Tensors& out, int64_t d, int64_t b) {
  const int64_t time = in[0].shape()[0];
  const int64_t batch = in[0].shape()[1];
  const int64_t directions = in[1].shape()[0];
  const int64_t hidden = in[1].shape()[1];
  const int64_t width = in[1].shape()[2];
  const int64_t length = in[2].data<int64_t>()[b];
  if (length < 0 || length > time) {
    throw invalid("a sequence length is out of range: {} for {} steps", length, time);
  }
  const auto state = [&](const Tensor& all) {
    return all.data<double>() + (d * batch + b) * hidden;
  };
  const bool has_extra = op.cell == Rnn::gru || in.size() == 6;
  const Recurrence recurrence{
      op,
      hidden,
      in[1].data<double>() + d * hidden * width,
      has_extra ? in.back().data<double>() + d * in.back().shape()[1] : nullptr,
      state(out[1]),
      op.cell == Rnn::lstm ? state(out[2]) : nullptr};
  std::copy_n(state(in[3]), hidden, recurrence.h);
  if (op.cell == Rnn::lstm) std::copy_n(state(in[4]), hidden, recurrence.c);
  for (int64_t step = 0; step < length; ++step) {
    const int64_t t = op.direction == Rnn::backward || d == 1 ? length - 1 - step : step;
    const int64_t slot = (t * batch + b) * directions + d;
    recurrence.step(in[0].data<double>() + slot * width);
    std::copy_n(recurrence.h, hidden, out[0].data<double>() + slot * hidden);
    if (op.all_cells) std::copy_n(recurrence.c, hidden, out[3].data<double>() + slot * hidden);
  }
}

}  // namespace

Types Rnn::infer(Inference& in) const {
  const bool peepholes = cell == lstm && in.operands().size() == 6;
  in.expect_operands(peepholes ? 6 : cell == lstm || cell == gru ? 5 : 4);
  if (all_cells && cell != lstm) throw invalid("only an lstm has cells to give");
  const DType dtype = in[0].dtype;
  expect_dtype(dtype, Accept::floats, "the input");
  expect_rank(in[0], 3, "the input");
  expect_rank(in[1], 3, "the weights");
  const Dim time = in[0].shape[0];
  const Dim batch = in[0].shape[1];
  const Dim directions = direction == both ? 2 : 1;
  const Dim hidden = in[1].shape[1];
  const Dim width = hidden * gate_count();
  const TensorType state{dtype, {directions, batch, hidden}};
  const TensorType steps{dtype, {time, batch, directions * hidden}};
  require_type(in, in[0], {dtype, {time, batch, directions * width}}, "the input");
  require_type(in, in[1], {dtype, {directions, hidden, width}}, "the weights");
  require_type(in, in[2], {DType::i64, {batch}}, "the lengths");
  require_type(in, in[3], state, "the initial state");
  if (cell == gru) require_type(in, in[4], {dtype, {directions, hidden}}, "the bias");
  if (cell != lstm) return {steps, state};
  require_type(in, in[4], state, "the initial cells");
  if (peepholes) require_type(in, in[5], {dtype, {directions, 3 * hidden}}, "the peepholes");
  return all_cells ? Types{steps, state, state, steps} : Types{steps, state, state};
}

void Rnn::evaluate(const Tensors& in, Tensors& out) const {
  Tensors operands;
  for (const Tensor& x : in) operands.push_back(is_float(x.dtype()) ? converted(x, DType::f64) : x);
  Tensors results;
  for (const Tensor& y : out) fill_zeros(results.emplace_back(DType::f64, y.shape()));
  for (int64_t d = 0; d < in[1].shape()[0]; ++d) {
    for (int64_t b = 0; b < in[0].shape()[1]; ++b) run_sequence(*this, operands, results, d, b);
  }
  for (size_t i = 0; i < out.size(); ++i) out[i] = converted(results[i], out[i].dtype());
}

}  // namespace tirc
