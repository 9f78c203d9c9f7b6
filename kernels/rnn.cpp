// ir/ops/rnn.h gives the operands and the formulas. A unit of work is one direction of a few
// sequences, which share each pass over the weights.
#include <algorithm>

#include "kernels/support.h"
#include "kernels/thin_product.h"

namespace tirc::kernels {
namespace {

enum Cell { simple, lstm, gru, gru_reset_first };
enum Direction { forward, backward, both };
enum Activation { identity, sigmoid, tanh, relu };

template <class T>
using Span = Eigen::Map<Eigen::Array<T, Eigen::Dynamic, 1>>;

template <class T>
[[gnu::flatten, gnu::noinline]] void activate(int64_t activation, T* values, int64_t count) {
  Span<T> x(values, count);
  if (activation == sigmoid) x = x.logistic();
  if (activation == tanh) x = x.tanh();
  if (activation == relu) x = (x < 0).select(0, x);
}

struct Layer {
  explicit Layer(const TircCall& call)
      : in(call.operands),
        out(call.results),
        cell(call.attrs[0].integer),
        direction(call.attrs[1].integer),
        gate(call.attrs[2].integer),
        candidate(call.attrs[3].integer),
        output(call.attrs[4].integer),
        update_takes_candidate(call.attrs[5].integer != 0),
        all_cells(call.attrs[6].integer != 0),
        extra(cell == gru || call.operand_count == 6 ? &in[call.operand_count - 1] : nullptr) {}

  const Tensor* in;
  const Tensor* out;
  int64_t cell;
  int64_t direction;
  int64_t gate;
  int64_t candidate;
  int64_t output;
  bool update_takes_candidate;
  bool all_cells;
  const Tensor* extra;  // The peepholes or the bias.
  int64_t time = in[0].shape[0];
  int64_t batch = in[0].shape[1];
  int64_t directions = in[1].shape[0];
  int64_t hidden = in[1].shape[1];
  int64_t width = in[1].shape[2];
  const int64_t* lengths = data<int64_t>(in[2]);
  // A sequence's scratch holds h, c and the gates, each starting on a cache line.
  int64_t padded_hidden = ceil_div(hidden, 16) * 16;
  int64_t scratch_stride = 6 * padded_hidden;
};

template <class T>
class Sequences : Layer {
 public:
  Sequences(const Layer& layer, int64_t side, int64_t first, int64_t count, T* scratch)
      : Layer(layer), side_(side), first_(first), count_(count), scratch_(scratch) {}

  void run() const {
    for (int64_t row = 0; row < count_; ++row) begin(row);
    const int64_t steps = *std::max_element(lengths + first_, lengths + first_ + count_);
    for (int64_t step = 0; step < steps; ++step) {
      multiply(h(0), 0, cell == gru_reset_first ? 2 * hidden : width, step);
      if (cell == gru_reset_first) {
        each_running(step, [&](int64_t row, int64_t at) { reset_state(row, input(at)); });
        multiply(c(0), 2 * hidden, hidden, step);
      }
      each_running(step, [&](int64_t row, int64_t at) { advance(row, at); });
    }
    for (int64_t row = 0; row < count_; ++row) finish(row);
  }

 private:
  T* h(int64_t row) const { return scratch_ + row * scratch_stride; }
  T* c(int64_t row) const { return h(row) + padded_hidden; }
  T* gates(int64_t row) const { return c(row) + padded_hidden; }
  // The nth group of `hidden` elements.
  Span<T> part(T* values, int64_t n = 0) const { return {values + n * hidden, hidden}; }
  Span<T> state(const Tensor& all, int64_t row) const {
    return part(data<T>(all), side_ * batch + first_ + row);
  }
  T* extras() const { return data<T>(*extra) + side_ * extra->shape[1]; }
  int64_t slot(int64_t row, int64_t t) const {
    return (t * batch + first_ + row) * directions + side_;
  }
  T* input(int64_t at) const { return data<T>(in[0]) + at * width; }

  template <class F>
  void each_running(int64_t step, F f) const {
    for (int64_t row = 0; row < count_; ++row) {
      const int64_t length = lengths[first_ + row];
      const bool reversed = direction == backward || side_ == 1;
      if (step < length) f(row, slot(row, reversed ? length - 1 - step : step));
    }
  }

  void begin(int64_t row) const {
    part(h(row)) = state(in[3], row);
    if (cell == lstm) {
      part(c(row)) = state(in[4], row);
    } else {
      part(c(row)).setZero();
    }
  }

  void finish(int64_t row) const {
    state(out[1], row) = part(h(row));
    if (cell == lstm) state(out[2], row) = part(c(row));
    for (int64_t t = lengths[first_ + row]; t < time; ++t) {
      part(data<T>(out[0]), slot(row, t)).setZero();
      if (all_cells) part(data<T>(out[3]), slot(row, t)).setZero();
    }
  }

  void multiply(const T* states, int64_t column, int64_t columns, int64_t step) const {
    const T* weights = data<T>(in[1]) + side_ * hidden * width + column;
    ThinProduct<T>{states, gates(0) + column, scratch_stride, weights, width, hidden, columns}.run(
        count_, step % 2 != 0);
  }

  void add_input(T* p, T* x, int64_t count) const { Span<T>(p, count) += Span<T>(x, count); }

  void open_gru_gates(int64_t row, T* x) const {
    add_input(gates(row), x, 2 * hidden);
    activate(gate, gates(row), 2 * hidden);
  }

  // A GRU has no cells, so r * h borrows their place.
  void reset_state(int64_t row, T* x) const {
    open_gru_gates(row, x);
    part(c(row)) = part(gates(row)) * part(h(row));
  }

  void advance_gru(int64_t row, T* x) const {
    T* p = gates(row);
    Span<T> n = part(p, 2);
    if (cell == gru) {
      open_gru_gates(row, x);
      n = part(p) * (n + part(extras()));
    }
    n += part(x, 2);
    activate(candidate, n.data(), hidden);
    const Span<T> z = part(p, 1);
    const Span<T> taken = update_takes_candidate ? n : part(h(row));
    const Span<T> other = update_takes_candidate ? part(h(row)) : n;
    part(h(row)) = z * taken + (1 - z) * other;
  }

  void advance_lstm(int64_t row, T* x) const {
    T* p = gates(row);
    Span<T> cells = part(c(row));
    const auto peep = [&](int64_t gate_index, int64_t peephole) {
      if (extra != nullptr) part(p, gate_index) += part(extras(), peephole) * cells;
    };
    add_input(p, x, width);
    peep(0, 0);
    peep(1, 1);
    activate(gate, p, 2 * hidden);
    activate(candidate, p + 2 * hidden, hidden);
    cells = part(p, 1) * cells + part(p, 0) * part(p, 2);
    peep(3, 2);
    activate(gate, p + 3 * hidden, hidden);
    part(h(row)) = cells;
    activate(output, h(row), hidden);
    part(h(row)) *= part(p, 3);
  }

  [[gnu::flatten]] void advance(int64_t row, int64_t at) const {
    if (cell == simple) {
      part(h(row)) = part(gates(row)) + part(input(at));
      activate(candidate, h(row), hidden);
    } else if (cell == lstm) {
      advance_lstm(row, input(at));
    } else {
      advance_gru(row, input(at));
    }
    part(data<T>(out[0]), at) = part(h(row));
    if (all_cells) part(data<T>(out[3]), at) = part(c(row));
  }

  int64_t side_;  // Which direction.
  int64_t first_;
  int64_t count_;
  T* scratch_;
};

Fault rnn(const TircCall& call) {
  const Layer layer(call);
  int64_t steps = 0;
  for (int64_t b = 0; b < layer.batch; ++b) {
    if (layer.lengths[b] < 0 || layer.lengths[b] > layer.time) {
      return "a sequence length is out of range";
    }
    steps += layer.lengths[b];
  }
  return visit_float(layer.in[0], [&]<class T>(T) {
    constexpr int64_t most = ThinProduct<T>::max_rows;
    const int64_t groups = ceil_div(layer.batch, most);
    const Work work{.units = layer.directions * groups,
                    .scratch_bytes = most * layer.scratch_stride * int64_t{sizeof(T)},
                    // An activation costs about as much as 16 terms of a product.
                    .flops = 2 * steps * layer.directions * layer.width * (layer.hidden + 16),
                    .bytes = size_bytes(layer.in[0]) + size_bytes(layer.in[1])};
    return parallel(call, work, [&](int64_t begin, int64_t end, void* scratch) {
      for (int64_t unit = begin; unit < end; ++unit) {
        const int64_t first = unit % groups * layer.batch / groups;
        const int64_t last = (unit % groups + 1) * layer.batch / groups;
        Sequences<T>(layer, unit / groups, first, last - first, static_cast<T*>(scratch)).run();
      }
    });
  });
}

}  // namespace
}  // namespace tirc::kernels

TIRC_KERNEL(rnn, tirc::kernels::rnn)
