// The compiler as a library: read a model or build one with ir/builder.h, compile it, and save or
// run the result. Safe from any number of threads. Failures throw tirc::Error or, from the
// runtime, tirc::runtime::Error.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/error.h"
#include "ir/function.h"
#include "ir/passes/pipeline.h"
#include "tirc/runtime.hpp"

namespace tirc {

// Replaces the declared sizes of the named inputs. Each size is fixed, or open if it has no value.
using InputShapes = std::map<std::string, std::vector<std::optional<int64_t>>>;

// Reads a Paddle model, given its folder, its .tar or its program file, or a .tir text.
Function read_model(const std::string& path, const InputShapes& shapes = {});

// The bytes of a .tirc file. Copies share them.
class Artifact {
 public:
  explicit Artifact(std::string bytes);
  static Artifact open(const std::string& path);  // Maps it, and checks all but the weights.

  std::string_view bytes() const { return bytes_; }
  // The file appears whole or not at all, and never replaces one that is named as part of a model.
  void save(const std::string& path) const;
  runtime::Model load() const;

 private:
  Artifact() = default;

  std::shared_ptr<const void> owner_;
  std::string_view bytes_;
};

// Turns a float input [N,C,H,W] into a u8 input [N,H,W,C]. The model sees (pixel - mean) / std.
struct Pixels {
  std::string input;
  std::vector<double> mean;  // For each channel, in the model's order and in units of 0 to 255.
  std::vector<double> std;
  bool swap_channels = false;  // Reverses the given channels first.
};

// The narrowest numbers that products may use. Inputs and outputs keep their types.
enum class Precision { float32, int16, int8 };

struct CompileOptions {
  // Each is "host", or a name such as "x86-64-v3" or "aarch64".
  std::vector<std::string> targets{"host"};
  // Told the stage, and how far it has come, from 0 to 1. It may throw to end the compile.
  std::function<void(std::string_view stage, double fraction)> progress;
  // No rewrite changes more than the order of a sum: no Winograd, and no folding into weights.
  bool exact = false;
  std::optional<Pixels> pixels;
  // Turns the first output into two: this many of the largest values along its last axis, in
  // falling order, and their i64 indices.
  std::optional<int64_t> top;
  Precision precision = Precision::float32;
  std::vector<std::string> keep_float;  // The ops with these outputs stay float32 all the same.
};

// Runs the default passes, and makes code for every input size that the function's types allow.
Artifact compile(const Function& function, const CompileOptions& options = {});

// As compile(read_model(path, shapes), options), but keeps the result in the compile cache.
Artifact compile_cached(const std::string& path, const InputShapes& shapes = {},
                        const CompileOptions& options = {});

// Returns a copy of every output.
Tensors run(runtime::Session& session, const Tensors& inputs);

}  // namespace tirc
