// The C API with ownership and exceptions. runtime.h states the lifetimes and the thread safety.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "tirc/runtime.h"

namespace tirc::runtime {

class Error : public std::runtime_error {
 public:
  Error(TircStatus status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  TircStatus status() const { return status_; }

 private:
  TircStatus status_;
};

inline void check(TircStatus status) {
  if (status != TIRC_OK) throw Error(status, tirc_last_error());
}

// Copies share the model.
class Model {
 public:
  explicit Model(TircModel* owned) : model_(owned, tirc_model_free) {}
  static Model load(const std::string& path) {
    TircModel* model = nullptr;
    check(tirc_model_load(path.c_str(), &model));
    return Model(model);
  }
  static Model load_memory(std::string_view artifact) {
    TircModel* model = nullptr;
    check(tirc_model_load_memory(artifact.data(), artifact.size(), &model));
    return Model(model);
  }

  std::vector<TircTensorInfo> inputs() const { return list(tirc_model_input); }
  std::vector<TircTensorInfo> outputs() const { return list(tirc_model_output); }
  std::string_view target() const { return tirc_model_target(get()); }
  const TircModel* get() const { return model_.get(); }

 private:
  std::vector<TircTensorInfo> list(decltype(tirc_model_input) at) const {
    std::vector<TircTensorInfo> all;
    while (const TircTensorInfo* info = at(get(), all.size())) all.push_back(*info);
    return all;
  }

  std::shared_ptr<TircModel> model_;
};

// Copies share the threads.
class ThreadPool {
 public:
  explicit ThreadPool(int threads = 0) {
    TircThreadPool* pool = nullptr;
    check(tirc_thread_pool_create(threads, &pool));
    pool_.reset(pool, tirc_thread_pool_free);
  }

  const TircThreadPool* get() const { return pool_.get(); }

 private:
  std::shared_ptr<TircThreadPool> pool_;
};

class Session {
 public:
  explicit Session(const Model& model, int threads = 0) : Session(model, ThreadPool(threads)) {}
  Session(const Model& model, const ThreadPool& pool) : session_(nullptr, tirc_session_free) {
    TircSession* session = nullptr;
    check(tirc_session_create_in_pool(model.get(), pool.get(), &session));
    session_.reset(session);
  }

  // Returns every output, valid until the next run.
  std::vector<TircTensor> run(const std::vector<TircTensor>& inputs) {
    check(tirc_session_run(get(), inputs.data(), inputs.size()));
    std::vector<TircTensor> all;
    while (const TircTensor* next = tirc_session_output(get(), all.size())) all.push_back(*next);
    return all;
  }
  void bind_output(size_t index, void* buffer, size_t bytes) {
    check(tirc_session_bind_output(get(), index, buffer, bytes));
  }
  void cancel() { tirc_session_cancel(get()); }
  void release_memory() { check(tirc_session_release_memory(get())); }
  TircSession* get() const { return session_.get(); }

 private:
  std::unique_ptr<TircSession, void (*)(TircSession*)> session_;
};

}  // namespace tirc::runtime
