#include "runtime/executor.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "runtime/system/calls.h"
#include "runtime/system/cpu.h"

namespace tirc::runtime {
namespace {

// Stands in for the data of an empty tensor, which the code may not get as null.
alignas(TIRC_ABI_ALIGNMENT) char no_elements[TIRC_ABI_ALIGNMENT];

std::string substitute(std::string_view message, const int64_t* values) {
  std::string text;
  for (size_t at; (at = message.find("{}")) != message.npos; message.remove_prefix(at + 2))
    text.append(message.substr(0, at)).append(std::to_string(*values++));
  return text.append(message);
}

const char* place_of(const TircLaunch& kernel) {
  if (kernel.origin != nullptr && *kernel.origin != '\0') return kernel.origin;
  return kernel.name != nullptr ? kernel.name : "a kernel";
}

}  // namespace

// The code has no unwind tables, so a failure waits here until the code has returned.
template <auto method, auto failed, class... Args>
auto Executor::answer(TircHost* host, Args... args) -> decltype(failed) {
  auto& self = *static_cast<Executor*>(host);
  try {
    return (self.*method)(args...);
  } catch (...) {
    if (!self.failure_) self.failure_ = std::current_exception();
    return failed;
  }
}

Executor::Executor(std::shared_ptr<const LoadedModel> model, const std::shared_ptr<Pool>& pool)
    : model_(std::move(model)),
      launcher_(pool, cancelled_),
      outputs_(model_->signature().outputs.size()) {
  constexpr void* null = nullptr;
  size = sizeof(TircHost);
  threads = pool->threads();
  launch = for_artifact<decltype(launch), answer<&Executor::launch_kernel, 1>>();
  parallel = for_artifact<decltype(parallel), launch_inner>();
  allocate = for_artifact<decltype(allocate), answer<&Executor::allocate_block, null>>();
  release = for_artifact<decltype(release), heed<&Executor::release_block>>();
  output = for_artifact<decltype(output), answer<&Executor::declare_output, null>>();
  fail = for_artifact<decltype(fail), heed<&Executor::reject_sizes>>();
  cancelled = for_artifact<decltype(cancelled), answer<&Executor::check_cancelled, 1>>();
}

const char* Executor::launch_inner(TircHost* host, const TircLaunch* kernel) {
  try {
    return static_cast<Executor*>(host)->launcher_.launch(*kernel);
  } catch (...) {
    return "there is not enough memory";
  }
}

void Executor::run(std::span<const TircTensor> inputs) {
  cancelled_.store(false, std::memory_order_relaxed);
  has_results_ = false;
  take_inputs(inputs);
  for (Output& slot : outputs_) {
    const auto reads_it = [&](const TircAbiTensor& in) { return slot.buffer.contains(in.data); };
    if (std::ranges::any_of(inputs_, reads_it)) std::swap(slot.buffer, slot.spare);
    slot.tensor.data = nullptr;
  }
  arena_.release_all();

  const Launcher::Run running(launcher_);
  const FloatMode mode;
  const int32_t status = model_->run(this, inputs_.data());
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  const auto is_missing = [](const Output& slot) { return slot.tensor.data == nullptr; };
  if (status != 0 || std::ranges::any_of(outputs_, is_missing))
    throw failure(TIRC_FAULT,
                  "the model's code stopped without its results. This is a bug in tirc.");
  has_results_ = true;
}

void Executor::take_inputs(std::span<const TircTensor> inputs) {
  const std::vector<TensorSpec>& specs = model_->signature().inputs;
  if (inputs.size() != specs.size())
    throw failure(TIRC_INVALID_ARGUMENT, "got ", inputs.size(), " inputs, but the model takes ",
                  specs.size(), ": ", names_of(specs), ".");
  input_sizes_.clear();
  for (size_t i = 0; i < specs.size(); ++i) {
    check_input(specs[i], inputs[i]);
    input_sizes_.insert(input_sizes_.end(), inputs[i].shape, inputs[i].shape + inputs[i].rank);
  }
  inputs_.clear();
  const int64_t* shape = input_sizes_.data();
  for (const TircTensor& input : inputs) {
    void* data = input.data != nullptr ? const_cast<void*>(input.data) : no_elements;
    inputs_.push_back({data, shape, input.rank, input.dtype});
    shape += input.rank;
  }
}

const TircTensor* Executor::result(size_t index) const {
  return has_results_ && index < outputs_.size() ? &outputs_[index].tensor : nullptr;
}

void Executor::bind_output(size_t index, void* buffer, size_t bytes) {
  if (index >= outputs_.size())
    throw failure(TIRC_INVALID_ARGUMENT, "there is no output ", index, ": the model has ",
                  outputs_.size(), ".");
  const TensorSpec& spec = model_->signature().outputs[index];
  if (reinterpret_cast<uintptr_t>(buffer) % element_bytes(spec.dtype) != 0)
    throw failure(TIRC_INVALID_ARGUMENT, "the buffer for output '", spec.name,
                  "' is not aligned to its ", element_bytes(spec.dtype), "-byte elements.");
  outputs_[index].bound = buffer;
  outputs_[index].bound_bytes = bytes;
}

void Executor::release_memory() {
  has_results_ = false;
  for (Output& slot : outputs_) {
    slot.buffer = {};
    slot.spare = {};
  }
  arena_ = {};
  launcher_.release_memory();
}

int32_t Executor::launch_kernel(const TircLaunch* kernel) {
  check_cancelled();
  const char* fault =
      profiler.function != nullptr ? run_profiled(*kernel) : launcher_.launch(*kernel);
  if (fault == nullptr) return 0;
  check_cancelled();
  throw failure(TIRC_FAULT, place_of(*kernel), ": ", fault);
}

const char* Executor::run_profiled(const TircLaunch& kernel) {
  const auto start = std::chrono::steady_clock::now();
  const char* fault = launcher_.launch(kernel);
  const std::chrono::nanoseconds time = std::chrono::steady_clock::now() - start;
  const TircKernelCall call{kernel.name, kernel.origin != nullptr ? kernel.origin : "",
                            time.count(), kernel.flops, kernel.bytes};
  profiler.function(profiler.user, &call);
  return fault;
}

void* Executor::allocate_block(int64_t bytes) {
  if (bytes < 0)
    throw failure(TIRC_OUT_OF_MEMORY, "a tensor is too large for any memory. Use a smaller input.");
  return arena_.allocate(bytes);
}

int32_t Executor::release_block(void* block) {
  arena_.release(block);
  return 0;
}

void* Executor::declare_output(int64_t index, const int64_t* shape) {
  const TensorSpec& spec = model_->signature().outputs.at(index);
  Output& slot = outputs_[index];
  slot.shape.assign(shape, shape + spec.shape.size());
  void* data = place_output(index, tensor_bytes(spec.dtype, slot.shape));
  slot.tensor = {spec.dtype, static_cast<int32_t>(slot.shape.size()), slot.shape.data(), data};
  return data;
}

void* Executor::place_output(size_t index, size_t bytes) {
  const TensorSpec& spec = model_->signature().outputs[index];
  Output& slot = outputs_[index];
  if (slot.bound != nullptr) {
    if (bytes <= slot.bound_bytes) return slot.bound;
    throw failure(TIRC_INVALID_ARGUMENT, "output '", spec.name, "' is ",
                  describe(spec.dtype, slot.shape), ", but its buffer has ", slot.bound_bytes,
                  " bytes. Bind one of ", bytes, " bytes.");
  }
  if (output_allocator.function == nullptr) return slot.buffer.reserve(bytes);
  if (void* data = output_allocator.function(output_allocator.user, index, bytes)) return data;
  if (bytes == 0) return no_elements;
  throw failure(TIRC_OUT_OF_MEMORY, "cannot allocate ", bytes, " bytes for output '", spec.name,
                "'.");
}

int32_t Executor::reject_sizes(const char* message, const int64_t* values) {
  std::string text = substitute(message, values);
  if (!text.ends_with('.')) text += '.';
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const TensorSpec& spec = model_->signature().inputs[i];
    const Sizes shape(inputs_[i].shape, inputs_[i].rank);
    text += " Input '" + spec.name + "' is " + describe(spec.dtype, shape) + ".";
  }
  throw failure(TIRC_INVALID_ARGUMENT, "the inputs do not suit the model: ", text);
}

int32_t Executor::check_cancelled() {
  if (cancelled_.load(std::memory_order_relaxed))
    throw failure(TIRC_CANCELLED, "the run was cancelled.");
  return 0;
}

}  // namespace tirc::runtime
