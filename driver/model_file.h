// The three kinds of file that stand for a model.
#pragma once

#include "frontend_paddle/import.h"
#include "runtime/signature.h"
#include "tirc/compiler.h"

namespace tirc::driver {

enum class ModelKind { paddle, text, artifact };

ModelKind kind_of(const std::string& path);
// Every file that reading the model opens: the program first, and then its weights.
std::vector<std::string> files_of(const std::string& path);

// Gives values to symbols in the parameters' types.
Function specialize(Function function, const DimMap& fixed);

// Open sizes are runtime::open_size.
std::vector<runtime::TensorSpec> declared_inputs(const std::string& path);
std::vector<runtime::TensorSpec> specs_of(const std::vector<DeclaredTensor>& tensors);
runtime::Signature signature_of(const Function& function);
runtime::Signature signature_of(const Artifact& artifact);
Ints to_sizes(const OpenShape& shape);

// The `shapes` that let a Paddle model take tensors of the `given` sizes, as Paddle would.
InputShapes open_contradicted(const std::vector<runtime::TensorSpec>& declared,
                              const std::vector<Ints>& given);

// The sizes in "1x3x?x?".
OpenShape parse_shape(std::string_view text);

// Throws Error, listing the names, when there is no such input or output.
size_t index_of(const std::vector<runtime::TensorSpec>& specs, const std::string& name,
                std::string_view role);

TircTensor view_of(const Tensor& tensor);
Tensor copy_of(const TircTensor& view);

}  // namespace tirc::driver
