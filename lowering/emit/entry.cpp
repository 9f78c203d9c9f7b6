#include "lowering/emit/entry.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstddef>

#include "kernels/call.h"
#include "lowering/emit/math.h"

namespace tirc::lowering {
namespace {

constexpr int64_t word_bytes = sizeof(int64_t);
constexpr int64_t tensor_words = sizeof(TircAbiTensor) / word_bytes;
// Sizes saturate here: beyond any memory, and far from overflowing when added or scaled.
constexpr int64_t largest_size = int64_t{1} << 46;

constexpr size_t least_long_broadcast = 8;
constexpr int64_t largest_exact = int64_t{1} << 62;

// The C structs that the host takes are all words, written in their fields' order.
static_assert(sizeof(TircLaunch) == 9 * word_bytes && sizeof(TircCall) == 6 * word_bytes);

std::string without_braces(std::string text) {
  std::erase_if(text, [](char letter) { return letter == '{' || letter == '}'; });
  return text;
}

class EntryEmitter {
 public:
  EntryEmitter(Code& code, const Program& program, const KernelCodes& kernels)
      : code_(code), program_(program), kernels_(kernels), addresses_(program.buffers.size()) {}

  void emit() {
    for (int64_t i = 0; i < std::ssize(program_.inputs); ++i) read_input_shape(i);
    emit(program_.steps);
    code_.finish(0);
  }

 private:
  // The values that the code so far has made, and that are still right where it now stands.
  struct Computed {
    std::unordered_map<Dim, Val> dims;
    std::unordered_map<Dim, Val> sizes;  // Aligned, by their exact number of bytes.
  };

  Val word(Val address, int64_t index) {
    return (code_.pointer(address, DType::i64) + index).load();
  }

  Val call_host(size_t field_offset, Vals arguments) {
    const Val host = code_.parameter(0);
    arguments.insert(arguments.begin(), host);
    return code_.call(word(host, static_cast<int64_t>(field_offset) / word_bytes), arguments);
  }

  // Tells the host why, and gives the entry function's result.
  Val fail(std::string_view message, Val values) {
    call_host(offsetof(TircHost, fail), {code_.string_address(message), values});
    return 1;
  }

  void leave_if(Val condition) {
    code_.return_if(condition, [] { return 1; });
  }

  // Writes words to the frame, which is reused from step to step, and returns their address.
  Val record(const Vals& words) {
    const Ptr first = code_.shared_stack(frame_words_ + std::ssize(words) + 1) + frame_words_;
    for (int64_t i = 0; i < std::ssize(words); ++i) (first + i).store(words[i]);
    frame_words_ += std::ssize(words);
    return first.address();
  }

  const Var& variable(Dim symbol) {
    if (!symbols_.contains(symbol)) code_.at_entry([&] { symbols_.try_emplace(symbol, code_, 0); });
    return symbols_.at(symbol);
  }

  const Var& variable(BufferId buffer) {
    if (!variables_.contains(buffer))
      code_.at_entry([&] { variables_.try_emplace(buffer, code_, 0); });
    return variables_.at(buffer);
  }

  Val value(Dim dim) {
    if (dim.is_constant()) return code_.constant(DType::i64, dim.value());
    if (dim.kind() == Dim::Kind::symbol) return symbols_.at(dim).get();
    if (const auto found = computed_.dims.find(dim); found != computed_.dims.end())
      return found->second;
    const Vals operands =
        dim.kind() == Dim::Kind::broadcast ? values(broadcast_parts(dim)) : values(dim.operands());
    if (dim.upper_bound() > largest_exact || dim.lower_bound() < -largest_exact)
      refuse_overflow(dim, operands);
    const Val result = dim_step(dim, operands);
    return depends_on_capacity(dim) ? result : computed_.dims[dim] = result;
  }

  // In a sum of many tensors, each size is the broadcast of an earlier one and one more part. That
  // earlier one then stands for its own parts, which its guards have shown to agree.
  Dims broadcast_parts(Dim dim) {
    const std::span<const Dim> parts = dim.operands();
    if (parts.size() < least_long_broadcast) return {parts.begin(), parts.end()};
    const auto [first, end] = long_broadcasts_.equal_range(parts.size() - 1);
    Dims result(parts.begin(), parts.end());
    for (auto earlier = first; earlier != end; ++earlier) {
      const std::span<const Dim> own = earlier->second.operands();
      const auto [rest, added] = std::ranges::mismatch(own, parts);
      if (computed_.dims.contains(earlier->second) && std::equal(rest, own.end(), added + 1))
        result = {earlier->second, *added};
    }
    long_broadcasts_.emplace(parts.size(), dim);
    return result;
  }

  // Tries a sum or a product in floating point, which does not wrap around.
  void refuse_overflow(Dim dim, const Vals& operands) {
    const bool adds = dim.kind() == Dim::Kind::sum;
    if (!adds && dim.kind() != Dim::Kind::product) return;
    Val real = code_.constant(DType::f64, adds ? static_cast<double>(dim.value()) : 1.0);
    for (size_t i = 0; i < operands.size(); ++i) {
      const Val operand = operands[i].to(DType::f64);
      real = adds ? real + operand * static_cast<double>(dim.coefficients()[i]) : real * operand;
    }
    constexpr auto limit = static_cast<double>(largest_exact);
    code_.return_if(real * real > limit * limit,
                    [&] { return fail("a size is too large for 64 bits", 0); });
  }

  Vals values(std::span<const Dim> dims) {
    Vals result;
    for (const Dim& dim : dims) result.push_back(value(dim));
    return result;
  }

  // In floating point, where an absurd size cannot wrap around to a small one.
  Val aligned_bytes(const TensorType& type) {
    const Dim bytes = type.element_count() * tirc::size_bytes(type.dtype);
    auto [known, is_new] = computed_.sizes.try_emplace(bytes);
    if (!is_new) return known->second;
    Val size = code_.constant(DType::f64, static_cast<double>(tirc::size_bytes(type.dtype)));
    for (const Dim& dim : type.shape) size = size * value(dim).to(DType::f64);
    size = min(max(size, 0.0), static_cast<double>(largest_size)).to(DType::i64);
    return known->second = (size + (TIRC_ABI_ALIGNMENT - 1)) & -TIRC_ABI_ALIGNMENT;
  }

  Val address(BufferId id) {
    const Buffer& buffer = program_.buffers[id];
    if (const auto slice = slices_.find(id); slice != slices_.end()) return slice->second;
    if (buffer.kind == Buffer::input)
      return word(code_.parameter(1), buffer.position * tensor_words);
    if (buffer.kind == Buffer::weight) return code_.parameter(2) + buffer.position;
    return buffer.kind == Buffer::variable ? variable(id).get() : addresses_[id];
  }

  Val address(Place place) {
    return address(place.buffer) + value(place.offset * tirc::size_bytes(place.dtype));
  }

  void require(Val holds, const std::string& message, const Vals& values) {
    code_.return_if(~holds, [&] {
      frame_words_ = 0;
      return fail(message, record(values));
    });
  }

  void read_input_shape(int64_t index) {
    const Value input = program_.inputs[index];
    const Val shape = word(code_.parameter(1), index * tensor_words + 1);
    for (int64_t axis = 0; axis < input.rank(); ++axis) {
      const Dim dim = input.dim(axis);
      if (dim.is_constant()) continue;
      const Val size = word(shape, axis);
      if (!symbols_.contains(dim)) {
        variable(dim).set(size);
        continue;
      }
      require(size == value(dim),
              fmt::format("input '{}' has size {{}} on axis {}, but {} is already {{}}",
                          without_braces(input.name()), axis, without_braces(dim.name())),
              {size, value(dim)});
    }
  }

  // Values computed in a region do not exist after it.
  void emit(const Steps& steps) {
    const Computed outer = computed_;
    for (const Step& step : steps) {
      frame_words_ = 0;
      std::visit([&](const auto& action) { emit(action); }, step.action);
    }
    computed_ = outer;
  }

  Val allocate(Val bytes) {
    const Val block = call_host(offsetof(TircHost, allocate), {bytes});
    leave_if(block == 0);
    return block;
  }

  void emit(const Stage& stage) {
    for (const auto& [guard, node] : stage.checks) {
      require(value(guard.non_negative) >= 0,
              without_braces(origins_of({.nodes = {node}})) + ": " + guard.message,
              values(guard.values));
    }
    if (stage.slots.empty()) return;
    std::unordered_map<BufferId, Val> ends;
    Val total = code_.constant(DType::i64, 0);
    for (const Stage::Slot& slot : stage.slots) {
      Val offset = code_.constant(DType::i64, 0);
      for (const BufferId below : slot.below)
        offset = offset.constant() == 0 ? ends[below] : max(offset, ends[below]);
      addresses_[slot.buffer] = offset;
      ends[slot.buffer] = offset + aligned_bytes(program_.buffers[slot.buffer].type);
      total = max(total, ends[slot.buffer]);
    }
    const Val block = addresses_[stage.block] = allocate(total);
    for (const Stage::Slot& slot : stage.slots)
      addresses_[slot.buffer] = block + addresses_[slot.buffer];
  }

  void launch(const Label& label, std::string_view symbol, const Vals& arguments, const Work& work,
              Dim scratch_bytes) {
    const Val launch = record(
        {code_.string_address(label.name), code_.string_address(origins_of(label)),
         code_.function_address(symbol), record(arguments), value(work.units), value(scratch_bytes),
         value(label.flops), value(label.bytes), value(work.costly_start)});
    leave_if(call_host(offsetof(TircHost, launch), {launch}).to(DType::i32) != 0);
  }

  void emit(const Launch& step) {
    const KernelCode& kernel = kernels_.at(&step);
    Vals arguments;
    for (const Argument& argument : kernel.arguments) {
      const auto* dim = std::get_if<Dim>(&argument);
      arguments.push_back(dim != nullptr ? value(*dim) : address(std::get<BufferId>(argument)));
    }
    launch(step.label, kernel.symbol, arguments, step.kernel.work, step.kernel.scratch.bytes());
  }

  Val record_tensors(const std::vector<ExternCall::Argument>& tensors) {
    Vals words;
    for (const auto& [type, place] : tensors) {
      words.insert(words.end(), {place ? address(*place) : 0, record(values(type.shape)),
                                 type.rank(), static_cast<int64_t>(type.dtype)});
    }
    return record(words);
  }

  // A TircAttr.
  template <class T>
  Val attribute(const T& field) {
    if constexpr (std::is_same_v<T, Attr::Enum>) {
      return *field.value;
    } else if constexpr (std::is_pointer_v<T>) {
      return attribute(*field);
    } else if constexpr (std::is_same_v<T, Dim>) {
      return value(field);
    } else if constexpr (std::is_same_v<T, double>) {
      return std::bit_cast<int64_t>(field);
    } else if constexpr (std::is_same_v<T, Tensor>) {
      throw std::logic_error("an extern op takes tensors as operands only");
    } else if constexpr (requires { field.begin(); }) {
      Vals words{attribute(static_cast<typename T::value_type>(std::ssize(field)))};
      for (const auto& element : field) words.push_back(attribute(element));
      return record(words);
    } else {
      return static_cast<int64_t>(field);
    }
  }

  void emit(const ExternCall& call) {
    Vals attrs;
    for (const Attr& attr : call.op.attrs())
      attrs.push_back(std::visit([&](const auto& field) { return attribute(field); }, attr.field));
    launch(call.label, "tirc_" + std::string(call.op.name()),
           {code_.parameter(0), record_tensors(call.operands), std::ssize(call.operands),
            record_tensors(call.results), std::ssize(call.results), record(attrs)},
           {1}, 0);
  }

  void emit(const ReadSymbol& read) {
    const Val number = code_.pointer(address(read.place), read.place.dtype).load();
    variable(read.symbol).set(min(max(number.to(DType::i64), -largest_size), largest_size));
  }

  void emit(const Acquire& acquire) {
    const Buffer& buffer = program_.buffers[acquire.buffer];
    Val& block = addresses_[acquire.buffer];
    if (buffer.kind != Buffer::output) {
      block = allocate(aligned_bytes(buffer.type));
      return;
    }
    block =
        call_host(offsetof(TircHost, output), {buffer.position, record(values(buffer.type.shape))});
    leave_if(block == 0);
  }

  void emit(const Release& release) {
    call_host(offsetof(TircHost, release), {address(release.buffer)});
  }

  void emit(const Assign& assign) {
    Vals sizes;
    for (const auto& [symbol, size] : assign.symbols) sizes.push_back(value(size));
    for (size_t i = 0; i < sizes.size(); ++i) variable(assign.symbols[i].first).set(sizes[i]);
    for (const auto& [target, heap] : assign.variables) {
      if (assign.replaces) emit(Release{target});
      variable(target).set(addresses_[heap]);
    }
  }

  void emit(const Branch& branch) {
    code_.branch(
        value(branch.condition) != 0, [&] { emit(branch.then); }, [&] { emit(branch.otherwise); });
  }

  void emit(const Repeat& repeat) {
    code_.loop_while([&] { return value(repeat.condition) != 0; },
                     [&] {
                       leave_if(call_host(offsetof(TircHost, cancelled), {}).to(DType::i32) != 0);
                       emit(repeat.body);
                     });
  }

  // The first runtimes do not tell.
  Val thread_count() {
    const Val host = code_.parameter(0);
    constexpr int64_t offset = offsetof(TircHost, threads);
    const Var count(code_, code_.constant(DType::i64, 1));
    code_.branch(word(host, 0) > offset, [&] { count.set(word(host, offset / word_bytes)); });
    return count.get();
  }

  void emit(const ForSamples& run) {
    const Val count = value(run.batch);
    const Val turn =
        max(unsigned_quotient(thread_count() * run.cache_bytes, value(run.peak_bytes)), 1);
    const Computed outer = computed_;
    code_.loop(0, count, turn, [&](Val first) {
      for (const auto& [buffer, bytes] : run.sliced) {
        const Val start = address(buffer) + first * value(bytes);
        slices_[buffer] = start;
      }
      variable(run.batch).set(min(count - first, turn));
      computed_ = {};
      emit(run.body);
    });
    variable(run.batch).set(count);
    slices_.clear();
    computed_ = outer;
  }

  Code& code_;
  const Program& program_;
  const KernelCodes& kernels_;
  Vals addresses_;
  std::unordered_map<BufferId, Val> slices_;  // Of the turn's samples.
  std::unordered_map<Dim, Var> symbols_;
  std::unordered_map<BufferId, Var> variables_;
  Computed computed_;
  std::unordered_multimap<size_t, Dim> long_broadcasts_;  // By their number of parts.
  int64_t frame_words_ = 0;
};

}  // namespace

void emit_entry(Code& code, const Program& program, const KernelCodes& kernels) {
  EntryEmitter(code, program, kernels).emit();
}

}  // namespace tirc::lowering
