// What both readers yield: operations on variables, with arguments under Paddle 3's names. A
// variable may be written many times, which is how in-place ops and loops are expressed.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "frontend_paddle/import.h"

namespace tirc::paddle {

struct Converter;

inline constexpr int64_t max_block_depth = 64;
inline constexpr int64_t max_operations = 2'000'000;
inline constexpr size_t max_declared_rank = 16;

inline constexpr int64_t version_of_paddle_3_3 = 4;

using Var = size_t;  // An index into Program::variables.
using Vars = std::vector<Var>;

// As the exporter declared it. Only inputs and stored tensors can be trusted.
struct Variable {
  std::string name;
  std::optional<DType> dtype;  // None for a type that the IR lacks, and for what is no tensor.
  OpenShape shape;
  bool stored = false;  // Its first value is in the weights.
  bool is_array = false;
  int64_t lod_level = 0;
};

// An operand or an attribute. One field is filled; a number is a list of one, and a bool is 0 or 1.
struct Argument {
  std::string name;
  std::string spelling;  // The name in the file.
  Vars vars;
  Ints ints;
  std::vector<double> reals;
  std::string text;

  bool empty() const { return vars.empty() && ints.empty() && reals.empty() && text.empty(); }
};

struct Operation;
using Operations = std::vector<Operation>;

struct Operation {
  std::string type;                      // As the file spells it.
  const Converter* converter = nullptr;  // Null when there is none.
  int64_t index = -1;
  std::vector<Argument> arguments;
  std::vector<Vars> results;
  std::vector<Operations> blocks;
};

struct ProgramOutput {
  std::string name;
  Var var = 0;
};

struct Program {
  bool legacy = false;
  int64_t version = 0;  // Of a JSON program's format.
  std::vector<Variable> variables;
  Vars inputs;
  std::vector<ProgramOutput> outputs;
  Operations body;
  std::map<std::string, int64_t> op_counts;
};

// Each throws an `invalid` Error that says what is wrong with the bytes, or an `unsupported` one
// for a newer format.
Program read_legacy_program(std::string_view bytes);
Program read_json_program(std::string_view bytes);

// Sets each of `to` to its counterpart in `from`, all at once.
Operation copy_operation(Vars from, Vars to);

// By the number in legacy programs and weight files.
std::optional<DType> dtype_from_number(int64_t number);
OpenShape open_shape(const Ints& declared);

}  // namespace tirc::paddle
