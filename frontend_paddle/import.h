// Paddle's inference models, legacy (protobuf) and Paddle 3 (JSON), as IR.
//
// A `path` is a model's folder or its program file. Every function throws Error: `invalid` for a
// missing, damaged or wrong file, and `unsupported` as noted.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ir/function.h"

namespace tirc {

// An input's sizes, each a constant or open.
using OpenShape = std::vector<std::optional<int64_t>>;

struct ImportOptions {
  // Replaces the declared sizes of the named inputs. A wrong name or rank is `invalid`.
  std::map<std::string, OpenShape> shapes;
};

struct PaddleFiles {
  std::string program;
  std::vector<std::string> weights;  // One for all tensors, one for each, or none.
};

struct DeclaredTensor {
  std::string name;
  DType dtype = DType::f32;
  OpenShape shape;
};

struct PaddleReport {
  std::string format;                        // "legacy" or "json".
  std::map<std::string, int64_t> op_counts;  // By the names that the file uses.
  std::vector<DeclaredTensor> inputs;
  std::vector<DeclaredTensor> outputs;   // As the exporter declared them, which may be wrong.
  std::vector<std::string> unsupported;  // Each an op's name, or "name: what about it".
  bool lacks_weights = false;
  std::optional<Function> function;  // When there are weights, and nothing is unsupported.
};

// Every file that an import reads.
PaddleFiles locate_paddle(const std::string& path);

// The inputs in order, without reading weights or converting ops. A LoD input NAME is followed by
// its offsets, NAME.lod.
std::vector<DeclaredTensor> read_paddle_inputs(const std::string& path);

// Everything unsupported is listed in one `unsupported` Error. The function's constants may map
// the weight files, and keep them mapped.
Function import_paddle(const std::string& path, const ImportOptions& options = {});

// As import_paddle, but what is unsupported is reported and not thrown, and the weights may be
// missing.
PaddleReport inspect_paddle(const std::string& path, const ImportOptions& options = {});

}  // namespace tirc
