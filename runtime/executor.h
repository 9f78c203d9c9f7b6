#pragma once

#include <atomic>
#include <exception>
#include <memory>

#include "runtime/arena.h"
#include "runtime/launcher.h"
#include "runtime/loaded_model.h"

namespace tirc::runtime {

// What stands behind a session: it checks the inputs, calls the model's code, and answers that
// code's calls. Its functions throw Error.
class Executor : private TircHost {
 public:
  template <class Function>
  struct Callback {
    Function function = nullptr;
    void* user = nullptr;
  };

  Executor(std::shared_ptr<const LoadedModel> model, const std::shared_ptr<Pool>& pool);

  void run(std::span<const TircTensor> inputs);
  const TircTensor* result(size_t index) const;
  void bind_output(size_t index, void* buffer, size_t bytes);
  void release_memory();
  void cancel() { cancelled_.store(true, std::memory_order_relaxed); }

  Callback<TircOutputAllocator> output_allocator;
  Callback<TircProfiler> profiler;

 private:
  struct Output {
    std::vector<int64_t> shape;
    TircTensor tensor{};  // Its data is null until the code declares it.
    Buffer buffer;
    Buffer spare;  // Takes turns with `buffer` when the output is fed back as an input.
    void* bound = nullptr;
    size_t bound_bytes = 0;
  };

  template <auto method, auto failed, class... Args>
  static auto answer(TircHost* host, Args... args) -> decltype(failed);
  template <auto method, class... Args>
  static void heed(TircHost* host, Args... args) {
    answer<method, 1>(host, args...);
  }
  static const char* launch_inner(TircHost* host, const TircLaunch* kernel);

  void take_inputs(std::span<const TircTensor> inputs);
  int32_t launch_kernel(const TircLaunch* kernel);
  const char* run_profiled(const TircLaunch& kernel);
  void* allocate_block(int64_t bytes);
  int32_t release_block(void* block);
  void* declare_output(int64_t index, const int64_t* shape);
  void* place_output(size_t index, size_t bytes);
  int32_t reject_sizes(const char* message, const int64_t* values);
  int32_t check_cancelled();

  std::shared_ptr<const LoadedModel> model_;
  std::atomic<bool> cancelled_ = false;
  Launcher launcher_;
  Arena arena_;
  std::vector<TircAbiTensor> inputs_;
  std::vector<int64_t> input_sizes_;  // A copy, as a fed-back output's shape changes in the run.
  std::vector<Output> outputs_;
  std::exception_ptr failure_;
  bool has_results_ = false;
};

}  // namespace tirc::runtime
