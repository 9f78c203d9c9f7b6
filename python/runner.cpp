#include "python/runner.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>

#include "python/unlocked.h"
#include "runtime/abi.h"
#include "runtime/memory.h"
#include "runtime/signature.h"
#include "runtime/system/linux_calls.h"

namespace tirc::python {
namespace {

namespace nb = nanobind;

// Python acts on Ctrl-C only between its own steps, so on the main thread it must end the run.
class CancelOnInterrupt {
 public:
  explicit CancelOnInterrupt(TircSession* session) {
    if (!runtime::is_main_thread()) return;
    sigaction(SIGINT, nullptr, &previous_);
    if (previous_.sa_handler == SIG_DFL || previous_.sa_handler == SIG_IGN) return;
    session_ = session;
    struct sigaction ours = previous_;
    ours.sa_flags |= SA_SIGINFO;
    ours.sa_sigaction = handle;
    installed_ = sigaction(SIGINT, &ours, nullptr) == 0;
  }
  ~CancelOnInterrupt() {
    if (!installed_) return;
    sigaction(SIGINT, &previous_, nullptr);
    session_ = nullptr;
  }

 private:
  static void handle(int number, siginfo_t* details, void* context) {
    if ((previous_.sa_flags & SA_SIGINFO) != 0)
      previous_.sa_sigaction(number, details, context);
    else
      previous_.sa_handler(number);
    if (TircSession* session = session_) tirc_session_cancel(session);
  }

  static inline struct sigaction previous_;
  static inline std::atomic<TircSession*> session_;
  bool installed_ = false;
};

using Block = std::unique_ptr<void, decltype([](void* data) { std::free(data); })>;

// As NumPy does for its own arrays. Otherwise writing a fresh output takes a fault for each 4 KiB.
void advise_huge_pages(char* data, size_t bytes) {
  constexpr size_t least_bytes = size_t{4} << 20, page_bytes = 4096;
  if (data == nullptr || bytes < least_bytes) return;
  const size_t lead = -reinterpret_cast<uintptr_t>(data) % page_bytes;
  madvise(data + lead, (bytes - lead) / page_bytes * page_bytes, MADV_HUGEPAGE);
}

void* allocate_output(void* blocks, size_t index, size_t bytes) {
  Block& block = static_cast<Block*>(blocks)[index];
  block.reset(
      std::aligned_alloc(TIRC_ABI_ALIGNMENT, runtime::round_up(bytes + 1, TIRC_ABI_ALIGNMENT)));
  advise_huge_pages(static_cast<char*>(block.get()), bytes);
  return block.get();
}

// As in Paddle, NumPy's uint16 stands for bf16.
nb::dlpack::dtype numpy_dtype(TircDType dtype) {
  using Code = nb::dlpack::dtype_code;
  Code code = Code::Int;
  if (dtype == TIRC_BOOL) code = Code::Bool;
  if (dtype == TIRC_U8 || dtype == TIRC_BF16) code = Code::UInt;
  if (dtype == TIRC_F16 || dtype == TIRC_F32 || dtype == TIRC_F64) code = Code::Float;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * runtime::element_bytes(dtype)), 1};
}

nb::object to_numpy(const TircTensor& tensor, Block block) {
  void* data = block.release();
  const nb::capsule owner(data, [](void* freed) noexcept { std::free(freed); });
  const std::vector<size_t> shape(tensor.shape, tensor.shape + tensor.rank);
  return nb::ndarray<nb::numpy>(data, shape.size(), shape.data(), owner, nullptr,
                                numpy_dtype(tensor.dtype))
      .cast();
}

// A run that a signal cancelled starts again if Python's handler raises nothing.
TircStatus run_without_gil(TircSession* session, const std::vector<TircTensor>& inputs) {
  while (true) {
    TircStatus status;
    {
      const CancelOnInterrupt interruptible(session);
      const Unlocked unlocked;
      status = tirc_session_run(session, inputs.data(), inputs.size());
    }
    if (status != TIRC_CANCELLED) return status;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
}

}  // namespace

Runner::Runner(runtime::Model model, Threads threads)
    : model_(std::move(model)), threads_(std::move(threads)) {
  idle_.push_back(take_session());
}

void Runner::release_memory() {
  for (runtime::Session& session : idle_) session.release_memory();
}

// The session that was returned last is the one whose memory is warm.
runtime::Session Runner::take_session() {
  if (idle_.empty())
    return std::visit([&](const auto& threads) { return runtime::Session(model_, threads); },
                      threads_);
  runtime::Session session = std::move(idle_.back());
  idle_.pop_back();
  return session;
}

nb::list Runner::run(const std::vector<InputArray>& inputs) {
  std::vector<TircTensor> views;
  for (const InputArray& array : inputs) {
    const TircTensorInfo* info = tirc_model_input(model_.get(), views.size());
    if (info == nullptr || array.dtype() != numpy_dtype(info->dtype))
      throw runtime::Error(TIRC_INVALID_ARGUMENT, "the arrays do not match the model's inputs.");
    views.push_back(
        {info->dtype, static_cast<int32_t>(array.ndim()), array.shape_ptr(), array.data()});
  }
  std::vector<Block> blocks(tirc_model_output_count(model_.get()));
  runtime::Session session = take_session();
  tirc_session_set_output_allocator(session.get(), allocate_output, blocks.data());
  const TircStatus status = run_without_gil(session.get(), views);

  nb::list outputs;
  for (size_t i = 0; status == TIRC_OK && i < blocks.size(); ++i)
    outputs.append(to_numpy(*tirc_session_output(session.get(), i), std::move(blocks[i])));
  idle_.push_back(std::move(session));
  runtime::check(status);
  return outputs;
}

}  // namespace tirc::python
