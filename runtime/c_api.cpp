#include <new>

#include "runtime/cpu_limit.h"
#include "runtime/handles.h"
#include "runtime/printable.h"
#include "runtime/system/process.h"
#include "tirc/runtime.h"

using namespace tirc::runtime;

namespace {

constexpr int32_t max_threads = 1024;

TircStatus report(TircStatus status, const char* message) noexcept {
  try {
    std::string& text = last_error();
    text.clear();
    text = printable(message);
  } catch (const std::bad_alloc&) {
    return status;  // Without its message.
  }
  return status;
}

template <class Body>
TircStatus guarded(Body body) noexcept {
  try {
    body();
    return TIRC_OK;
  } catch (const Error& error) {
    return report(error.status(), error.what());
  } catch (const std::bad_alloc&) {
    return report(TIRC_OUT_OF_MEMORY, "out of memory.");
  } catch (const std::exception& error) {
    return report(TIRC_FAULT, error.what());
  }
}

template <class T>
T* required(T* pointer, std::string_view name) {
  if (pointer == nullptr)
    throw failure(TIRC_INVALID_ARGUMENT, "the argument '", name, "' is null.");
  return pointer;
}

std::vector<TircTensorInfo> infos_of(const std::vector<TensorSpec>& specs) {
  std::vector<TircTensorInfo> infos;
  for (const TensorSpec& spec : specs)
    infos.push_back({spec.name.c_str(), spec.dtype, static_cast<int32_t>(spec.shape.size()),
                     spec.shape.data(), spec.auxiliary});
  return infos;
}

std::shared_ptr<Pool> make_pool(int32_t threads) {
  if (threads < 0 || threads > max_threads)
    throw failure(TIRC_INVALID_ARGUMENT, "cannot use ", threads, " threads. Ask for 1 to ",
                  max_threads, ", or 0 for the default.");
  return std::make_shared<Pool>(threads != 0 ? threads
                                             : std::min(default_thread_count(), max_threads));
}

}  // namespace

TircModel::TircModel(std::shared_ptr<const void> owner, std::string_view artifact)
    : loaded(std::make_shared<LoadedModel>(std::move(owner), artifact)),
      inputs(infos_of(loaded->signature().inputs)),
      outputs(infos_of(loaded->signature().outputs)) {}

const char* tirc_version(void) { return TIRC_VERSION; }

const char* tirc_last_error(void) {
  try {
    return last_error().c_str();
  } catch (const std::bad_alloc&) {
    return "";
  }
}

TircStatus tirc_model_load(const char* path, TircModel** model) {
  return guarded([&] {
    *required(model, "model") = nullptr;
    required(path, "path");
    try {
      const auto file = std::make_shared<Mapping>(Mapping::of_file(path));
      *model = new TircModel(file, file->bytes());
    } catch (const Error& error) {
      throw failure(error.status(), path, ": ", error.what());
    }
  });
}

TircStatus tirc_model_load_memory(const void* artifact, size_t bytes, TircModel** model) {
  return guarded([&] {
    *required(model, "model") = nullptr;
    const auto copy = std::make_shared<Mapping>(Mapping::anonymous(bytes));
    if (bytes != 0) std::memcpy(copy->data(), required(artifact, "artifact"), bytes);
    *model = new TircModel(copy, {copy->data(), bytes});
  });
}

void tirc_model_free(TircModel* model) { delete model; }

size_t tirc_model_input_count(const TircModel* model) { return model->inputs.size(); }

size_t tirc_model_output_count(const TircModel* model) { return model->outputs.size(); }

const TircTensorInfo* tirc_model_input(const TircModel* model, size_t index) {
  return index < model->inputs.size() ? &model->inputs[index] : nullptr;
}

const TircTensorInfo* tirc_model_output(const TircModel* model, size_t index) {
  return index < model->outputs.size() ? &model->outputs[index] : nullptr;
}

const char* tirc_model_target(const TircModel* model) { return model->loaded->target().c_str(); }

TircStatus tirc_thread_pool_create(int32_t threads, TircThreadPool** pool) {
  return guarded([&] {
    *required(pool, "pool") = nullptr;
    *pool = new TircThreadPool{make_pool(threads)};
  });
}

void tirc_thread_pool_free(TircThreadPool* pool) { delete pool; }

TircStatus tirc_session_create(const TircModel* model, int32_t threads, TircSession** session) {
  return guarded([&] {
    *required(session, "session") = nullptr;
    *session = new TircSession{{required(model, "model")->loaded, make_pool(threads)}};
  });
}

TircStatus tirc_session_create_in_pool(const TircModel* model, const TircThreadPool* pool,
                                       TircSession** session) {
  return guarded([&] {
    *required(session, "session") = nullptr;
    *session = new TircSession{{required(model, "model")->loaded, required(pool, "pool")->pool}};
  });
}

void tirc_session_free(TircSession* session) { delete session; }

TircStatus tirc_session_run(TircSession* session, const TircTensor* inputs, size_t count) {
  return guarded([&] {
    if (count != 0) required(inputs, "inputs");
    required(session, "session")->executor.run({inputs, count});
  });
}

const TircTensor* tirc_session_output(const TircSession* session, size_t index) {
  return session->executor.result(index);
}

void tirc_session_cancel(TircSession* session) { session->executor.cancel(); }

TircStatus tirc_session_release_memory(TircSession* session) {
  return guarded([&] { required(session, "session")->executor.release_memory(); });
}

TircStatus tirc_session_bind_output(TircSession* session, size_t index, void* buffer,
                                    size_t bytes) {
  return guarded([&] { required(session, "session")->executor.bind_output(index, buffer, bytes); });
}

void tirc_session_set_output_allocator(TircSession* session, TircOutputAllocator allocator,
                                       void* user) {
  session->executor.output_allocator = {allocator, user};
}

void tirc_session_set_profiler(TircSession* session, TircProfiler profiler, void* user) {
  session->executor.profiler = {profiler, user};
}
