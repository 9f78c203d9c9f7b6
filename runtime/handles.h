// What the C API's opaque pointers point to.
#pragma once

#include "runtime/executor.h"

struct TircModel {
  // `owner` keeps `artifact`, which is page-aligned, alive.
  TircModel(std::shared_ptr<const void> owner, std::string_view artifact);

  std::shared_ptr<const tirc::runtime::LoadedModel> loaded;
  std::vector<TircTensorInfo> inputs;
  std::vector<TircTensorInfo> outputs;
};

struct TircThreadPool {
  std::shared_ptr<tirc::runtime::Pool> pool;
};

struct TircSession {
  tirc::runtime::Executor executor;
};
