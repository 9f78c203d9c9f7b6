// A model's inputs and outputs, and what is wrong with a tensor that does not fit one.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "tirc/runtime.h"

namespace tirc::runtime {

constexpr int64_t open_size = -1;
using Sizes = std::span<const int64_t>;

struct TensorSpec {
  std::string name;
  TircDType dtype = TIRC_F32;
  std::vector<int64_t> shape;
  bool auxiliary = false;
};

struct Signature {
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
};

size_t element_bytes(TircDType dtype);
// Throws Error for a negative size, or a product that no memory could hold.
size_t tensor_bytes(TircDType dtype, Sizes shape);
std::string describe(TircDType dtype, Sizes shape);  // As "f32[?,3]".
std::string names_of(std::span<const TensorSpec> specs);

// The spec's shape, opened wherever `given`, of the same rank, contradicts it.
std::vector<int64_t> opened_for(const TensorSpec& spec, Sizes given);
std::string shape_flag(const std::string& name, Sizes shape);  // As "--shape x=?x3".
// A sentence if `given` looks like a channels-last picture or lacks the batch axis; or nothing.
std::string layout_hint(const TensorSpec& spec, Sizes given);

// Throws Error, with the expected, the actual and the remedy.
void check_input(const TensorSpec& spec, const TircTensor& given);

}  // namespace tirc::runtime
