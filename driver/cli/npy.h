// NumPy's .npy and .npz files. Errors name the file.
#pragma once

#include <string>
#include <vector>

#include "ir/tensor.h"

namespace tirc::cli {

// As in Paddle, NumPy's uint16 stands for bf16. Wider unsigned integers are read as i64.
struct NamedTensor {
  std::string name;
  Tensor tensor;
};

Tensor read_npy(const std::string& path);
std::vector<NamedTensor> read_npz(const std::string& path);  // In the file's order.
void write_npz(const std::string& path, const std::vector<NamedTensor>& arrays);

Tensor decode_npy(std::string_view bytes);
std::string encode_npy(const Tensor& tensor);
std::vector<NamedTensor> decode_npz(std::string_view bytes);

}  // namespace tirc::cli
