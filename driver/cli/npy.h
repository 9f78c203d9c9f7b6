// NumPy's .npy and .npz files. Errors name the file.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ir/tensor.h"

namespace tirc::cli {

// As in Paddle, NumPy's uint16 stands for bf16. Wider unsigned integers are read as i64.
struct NamedTensor {
  std::string name;
  Tensor tensor;
};

// An entry of a file, which may hold anything until it is read.
struct StoredArray {
  std::string name;
  std::function<bool()> holds_numbers;
  std::function<Tensor()> read;
};

Tensor read_npy(const std::string& path);  // Mapped, unless its elements have to be rearranged.
// The entries of an .npz in the file's order, or an .npy as the one entry arr_0.
std::vector<StoredArray> open_arrays(const std::string& path);
void write_npz(const std::string& path, const std::vector<NamedTensor>& arrays);

// The result shares `bytes` where it can if they have an `owner`, and otherwise copies them.
Tensor decode_npy(std::string_view bytes, const std::shared_ptr<const void>& owner = nullptr);
bool npy_holds_numbers(std::string_view start);  // Not strings or objects, say.
std::string encode_npy(const Tensor& tensor);
// The entries read `bytes`, and keep their `owner` alive.
std::vector<StoredArray> decode_npz(std::string_view bytes,
                                    const std::shared_ptr<const void>& owner = nullptr);

}  // namespace tirc::cli
