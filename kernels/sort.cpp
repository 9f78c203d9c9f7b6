// top_k and unique. Elements of every dtype become unsigned keys of the same order, and ties go to
// the lower position, so one unstable sort serves all.
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/support.h"

namespace tirc::kernels {
namespace {

template <class T>
uint64_t key_of(T x) {
  constexpr int top = 8 * sizeof(T) - 1;
  if constexpr (std::is_integral_v<T>) {
    return static_cast<uint64_t>(x) - static_cast<uint64_t>(std::numeric_limits<T>::min());
  } else {
    using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
    const auto bits = std::bit_cast<Bits>(x + T{0});  // Adding 0 turns -0 into 0.
    return std::isnan(x) ? ~Bits{0} : bits ^ (-(bits >> top) | Bits{1} << top);
  }
}

struct Entry {
  uint64_t key;
  int64_t position;
  bool operator<(const Entry& b) const {
    return key != b.key ? key < b.key : position < b.position;
  }
};

// Sorts by one byte of the keys after another, passing over those in which all agree. `entries` has
// room for twice the count, and either half may be returned.
Entry* radix_sort(Entry* entries, int64_t count) {
  uint64_t differing = 0;
  for (int64_t i = 0; i < count; ++i) differing |= entries[i].key ^ entries[0].key;
  Entry* spare = entries + count;
  for (int shift = 0; shift < 64; shift += 8) {
    if ((differing >> shift & 255) == 0) continue;
    int64_t starts[256]{};
    for (int64_t i = 0; i < count; ++i) ++starts[entries[i].key >> shift & 255];
    std::exclusive_scan(starts, starts + 256, starts, int64_t{0});
    for (int64_t i = 0; i < count; ++i) spare[starts[entries[i].key >> shift & 255]++] = entries[i];
    std::swap(entries, spare);
  }
  return entries;
}

template <class T>
Entry* sort_line(const T* x, const Around& around, bool descending, Entry* entries) {
  for (int64_t i = 0; i < around.size; ++i)
    entries[i] = {descending ? ~key_of(x[i * around.inner]) : key_of(x[i * around.inner]), i};
  return radix_sort(entries, around.size);
}

// Leaves the first k in `entries`, sorted. Whenever `room` of them have gathered, the kth becomes a
// bar that most later elements fail at once.
template <class T>
void select(const T* x, const Around& around, bool descending, int64_t k, Entry* entries,
            int64_t room) {
  int64_t count = 0;
  bool barred = false;
  T bar{};
  for (int64_t i = 0; i < around.size; ++i) {
    const T value = x[i * around.inner];
    if (barred && (descending ? value <= bar : value >= bar)) continue;
    entries[count++] = {descending ? ~key_of(value) : key_of(value), i};
    if (count < room) continue;
    std::nth_element(entries, entries + k - 1, entries + count);
    count = k;
    barred = true;
    bar = x[entries[k - 1].position * around.inner];
  }
  if (count > k) std::nth_element(entries, entries + k, entries + count);
  std::sort(entries, entries + k);
}

Fault top_k(const TircCall& call) {
  const Tensor& x = call.operands[0];
  const int64_t k = call.attrs[0].integer;
  if (k == 0) return nullptr;
  const Around around(x, call.attrs[1].integer);
  const bool descending = call.attrs[2].integer != 0;
  const bool sorts_all = k >= 32 && 16 * k >= around.size;
  const int64_t room = sorts_all ? 2 * around.size : std::min(2 * k + 16, around.size + 1);
  const int64_t lines = around.outer * around.inner;
  const Work work{lines, room * int64_t{sizeof(Entry)}, lines * (16 * around.size + 1000 * k),
                  size_bytes(x)};
  return parallel(call, work, [&](int64_t begin, int64_t end, void* scratch) {
    visit_number(x, [&]<class T>(T) {
      for (int64_t line = begin; line < end; ++line) {
        const int64_t outer = line / around.inner;
        const int64_t inner = line % around.inner;
        const T* from = data<T>(x) + outer * around.size * around.inner + inner;
        auto* entries = static_cast<Entry*>(scratch);
        if (sorts_all)
          entries = sort_line(from, around, descending, entries);
        else
          select(from, around, descending, k, entries, room);
        for (int64_t i = 0; i < k; ++i) {
          const int64_t to = (outer * k + i) * around.inner + inner;
          data<T>(call.results[0])[to] = from[entries[i].position * around.inner];
          data<int64_t>(call.results[1])[to] = entries[i].position;
        }
      }
    });
  });
}

// Sorts the rows into `order`, and gives each row the first row that equals it.
void find_leaders(const uint64_t* keys, int64_t rows, int64_t width, int64_t* order,
                  int64_t* leaders) {
  const auto compare = [&](int64_t a, int64_t b) {
    return std::lexicographical_compare_three_way(keys + a * width, keys + (a + 1) * width,
                                                  keys + b * width, keys + (b + 1) * width);
  };
  std::iota(order, order + rows, 0);
  std::sort(order, order + rows, [&](int64_t a, int64_t b) {
    const auto sign = compare(a, b);
    return sign != 0 ? sign < 0 : a < b;
  });
  for (int64_t i = 0; i < rows; ++i) {
    const bool repeats = i > 0 && compare(order[i - 1], order[i]) == 0;
    leaders[order[i]] = repeats ? leaders[order[i - 1]] : order[i];
  }
}

Fault unique(const TircCall& call) {
  const Tensor& x = call.operands[0];
  const int64_t rows = x.shape[0];
  const Buffer<uint64_t> keys(call, element_count(x));
  const Buffer<int64_t> order(call, rows);
  if (keys.get() == nullptr || order.get() == nullptr) return out_of_memory;
  visit_number(x, [&]<class T>(T) {
    std::transform(data<T>(x), data<T>(x) + element_count(x), keys.get(), key_of<T>);
  });
  int64_t* firsts = data<int64_t>(call.results[0]);
  int64_t* groups = data<int64_t>(call.results[1]);
  int64_t* sizes = data<int64_t>(call.results[2]);
  find_leaders(keys.get(), rows, x.shape[1], order.get(), groups);
  std::fill_n(firsts, rows, 0);
  std::fill_n(sizes, rows, 0);
  // In either order a leader comes before its followers, and has its group's number by then.
  const bool sorted = call.attrs[0].integer != 0;
  int64_t count = 0;
  for (int64_t i = 0; i < rows; ++i) {
    const int64_t row = sorted ? order.get()[i] : i;
    const int64_t leader = groups[row];
    if (leader == row) firsts[count] = row;
    groups[row] = leader == row ? count++ : groups[leader];
    ++sizes[groups[row]];
  }
  *data<int64_t>(call.results[3]) = count;
  return nullptr;
}

}  // namespace
}  // namespace tirc::kernels

TIRC_KERNEL(top_k, tirc::kernels::top_k)
TIRC_KERNEL(unique, tirc::kernels::unique)
