#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <variant>
#include <vector>

#include "tirc/runtime.hpp"

namespace tirc::python {

using InputArray = nanobind::ndarray<nanobind::ro, nanobind::c_contig, nanobind::device::cpu>;

// Runs a model from any number of Python threads, with a session for each call in progress.
class Runner {
 public:
  using Threads = std::variant<int, runtime::ThreadPool>;  // A count is for each session.

  Runner(runtime::Model model, Threads threads);
  Runner(const Runner&) = delete;

  // The arrays have the inputs' dtypes. Returns every output as a NumPy array of its own.
  nanobind::list run(const std::vector<InputArray>& inputs);
  void release_memory();  // Of the sessions that are not running.

 private:
  runtime::Session take_session();

  runtime::Model model_;
  Threads threads_;
  // Guarded by the GIL, which, unlike a mutex, is never left locked by a fork.
  std::vector<runtime::Session> idle_;
};

}  // namespace tirc::python
