// The result is rows, one for each position on the axes before the joined one, and each piece gives
// every row one run of bytes. A piece with null data is in place already.
#include "kernels/copy.h"
#include "kernels/support.h"

namespace tirc::kernels {
namespace {

// A unit of work. It stays in the first-level cache while the pieces take turns at it.
constexpr int64_t block_bytes = 8 << 10;
// Up to here, the result and its pieces fit in that cache together.
constexpr int64_t cached_bytes = 20 << 10;
// Below this, asking the host for threads costs more than it can gain.
constexpr int64_t threaded_bytes = 128 << 10;
// From here on, the result and its pieces overflow the last-level cache.
constexpr int64_t streamed_bytes = 8 << 20;

template <class Run, int count>
void interleave(char* __restrict to, const Tensor* pieces, int64_t first, int64_t rows) {
  const char* from[count];
  for (int p = 0; p < count; ++p) from[p] = data<char>(pieces[p]) + first * sizeof(Run);
  for (int64_t row = 0; row < rows; ++row) {
    for (int p = 0; p < count; ++p) {
      Run run;
      std::memcpy(&run, from[p] + row * sizeof run, sizeof run);
      std::memcpy(to + (row * count + p) * sizeof run, &run, sizeof run);
    }
  }
}

using Interleave = void (*)(char*, const Tensor*, int64_t, int64_t);

template <class Run>
Interleave interleave_for(int64_t count) {
  return count == 2 ? interleave<Run, 2> : count == 3 ? interleave<Run, 3> : interleave<Run, 4>;
}

class Concatenation {
 public:
  explicit Concatenation(const TircCall& call)
      : pieces_(call.operands), count_(call.operand_count), result_(data<char>(call.results[0])) {
    const Tensor& result = call.results[0];
    axis_ = call.attrs[0].integer + (call.attrs[0].integer < 0 ? result.rank : 0);
    const Around around(result, axis_);
    rows_ = around.outer;
    slice_bytes_ = around.inner * element_bytes(result);
    row_bytes_ = around.size * slice_bytes_;
  }

  Fault run(const TircCall& call) const {
    const int64_t total = rows_ * row_bytes_;
    if (total > (has_long_runs() ? threaded_bytes : block_bytes)) return run_in_blocks(call, total);
    if (total > 0) copy_rows(result_, 0, rows_);
    return nullptr;
  }

 private:
  int64_t run_bytes(int64_t piece) const { return pieces_[piece].shape[axis_] * slice_bytes_; }

  bool has_long_runs() const { return row_bytes_ >= count_ * turn_bytes; }

  bool all_present() const {
    return std::all_of(pieces_, pieces_ + count_,
                       [](const Tensor& x) { return x.data != nullptr; });
  }

  // A few pieces with equal runs of one word become vector shuffles.
  Interleave find_interleave() const {
    if (row_bytes_ > 32 || count_ < 2 || count_ > 4 || !all_present()) return nullptr;
    for (int64_t p = 1; p < count_; ++p) {
      if (run_bytes(p) != run_bytes(0)) return nullptr;
    }
    // clang-format off
    switch (run_bytes(0)) {
      case 1: return interleave_for<uint8_t>(count_);
      case 2: return interleave_for<uint16_t>(count_);
      case 4: return interleave_for<uint32_t>(count_);
      case 8: return interleave_for<uint64_t>(count_);
      default: return nullptr;
    }
    // clang-format on
  }

  void copy_rows(char* to, int64_t first, int64_t rows) const {
    // A loop over one piece is the tighter, if it has some rows to run over and they are all
    // cached.
    const bool tight = !has_long_runs() || (rows > 4 && rows_ * row_bytes_ <= cached_bytes);
    tight ? copy_piece_by_piece(to, first, rows) : copy_row_by_row(to, first, rows);
  }

  // The result is written in order, which suits the prefetcher.
  void copy_row_by_row(char* to, int64_t first, int64_t rows) const {
    const Concatenation local = *this;  // Stores through `to` could be changing the members.
    for (int64_t row = first; row < first + rows; ++row) {
      for (int64_t p = 0; p < local.count_; ++p) {
        const int64_t bytes = local.run_bytes(p);
        const char* from = data<char>(local.pieces_[p]);
        if (from != nullptr) copy_run(to, from + row * bytes, bytes);
        to += bytes;
      }
    }
  }

  // Each piece gets a loop made for the length of its runs.
  [[gnu::noinline]] void copy_piece_by_piece(char* to, int64_t first, int64_t rows) const {
    if (const Interleave shuffle = find_interleave()) return shuffle(to, pieces_, first, rows);
    for (int64_t p = 0; p < count_; ++p) {
      const int64_t bytes = run_bytes(p);
      const char* from = data<char>(pieces_[p]);
      if (from != nullptr) spread(to, row_bytes_, from + first * bytes, bytes, rows);
      to += bytes;
    }
  }

  // Rows that fit in a block. A streamed block is put together in the cache first.
  void copy_short_rows(int64_t begin, int64_t end, int64_t block_rows, bool streamed) const {
    alignas(line_bytes) char stage[block_bytes];
    for (int64_t first = begin; first < end; first += block_rows) {
      const int64_t rows = std::min(block_rows, end - first);
      char* to = result_ + first * row_bytes_;
      copy_rows(streamed ? stage : to, first, rows);
      if (streamed) copy_streaming(to, stage, rows * row_bytes_);
    }
  }

  // Bytes [begin, end) of the result.
  void copy_long_rows(int64_t begin, int64_t end, bool streamed) const {
    for (int64_t row = begin / row_bytes_, start = row * row_bytes_; start < end; ++row) {
      for (int64_t p = 0; p < count_; start += run_bytes(p++)) {
        const int64_t low = std::max(start, begin);
        const int64_t bytes = std::min(start + run_bytes(p), end) - low;
        if (bytes <= 0 || pieces_[p].data == nullptr) continue;
        const char* from = data<char>(pieces_[p]) + row * run_bytes(p) + (low - start);
        if (streamed) {
          copy_streaming(result_ + low, from, bytes);
        } else {
          copy_run(result_ + low, from, bytes);
        }
      }
    }
  }

  [[gnu::noinline]] Fault run_in_blocks(const TircCall& call, int64_t total) const {
    const bool streamed = total >= streamed_bytes && all_present();
    const int64_t block_rows = block_bytes / row_bytes_;
    const int64_t units =
        block_rows > 0 ? ceil_div(rows_, block_rows) : ceil_div(total, block_bytes);
    const auto task = [&](int64_t begin, int64_t end, void*) {
      if (block_rows > 0) {
        copy_short_rows(begin * block_rows, std::min(end * block_rows, rows_), block_rows,
                        streamed);
      } else {
        copy_long_rows(begin * block_bytes, std::min(end * block_bytes, total), streamed);
      }
      if (streamed) finish_streaming();
    };
    if (total >= threaded_bytes) return parallel(call, {.units = units, .bytes = 2 * total}, task);
    task(0, units, nullptr);
    return nullptr;
  }

  const Tensor* pieces_;
  int64_t count_;
  char* result_;
  int64_t axis_;
  int64_t rows_;
  int64_t slice_bytes_;  // Of one position on the joined axis.
  int64_t row_bytes_;
};

Fault concatenate(const TircCall& call) { return Concatenation(call).run(call); }

}  // namespace
}  // namespace tirc::kernels

TIRC_KERNEL(concatenate, tirc::kernels::concatenate)
