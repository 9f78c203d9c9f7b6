// A typed veneer over LLVM's IR builder, so that emitters read like the loops they make and need
// none of LLVM's headers.
#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/type.h"

namespace llvm {
class Module;
class Value;
}  // namespace llvm

namespace tirc::lowering {

class Code;

// A scalar or a vector in a register. f16 and bf16 are their bits. An operation splats a scalar
// that meets a vector, and a C++ number takes the type of the value it meets, or else i64.
class Val {
 public:
  Val() = default;
  Val(int value) : integer_(value), real_(value) {}
  Val(int64_t value) : integer_(value), real_(static_cast<double>(value)) {}
  Val(double value) : real_(value) {}
  Val(Code& code, llvm::Value* raw, DType dtype) : code_(&code), raw_(raw), dtype_(dtype) {}

  Code& code() const { return *code_; }
  llvm::Value* raw() const { return raw_; }
  DType dtype() const { return dtype_; }
  int lanes() const;
  std::optional<int64_t> constant() const;  // Of an integer scalar.

  Val to(DType dtype) const;  // As C converts.
  Val bits_as(DType dtype) const;
  Val splat(int lanes) const;
  Val part(int first, int count) const;                 // A scalar when count is 1.
  Val shuffled(const std::vector<int>& sources) const;  // Lane i becomes lane sources[i].
  Val with_lane(int lane, Val scalar) const;

 private:
  friend class Code;
  Code* code_ = nullptr;
  llvm::Value* raw_ = nullptr;
  DType dtype_ = DType::i64;
  int64_t integer_ = 0;
  double real_ = 0;
};

using Vals = std::vector<Val>;

Val operator+(Val a, Val b);
Val operator-(Val a, Val b);
Val operator*(Val a, Val b);
Val operator/(Val a, Val b);  // Integers truncate.
Val operator&(Val a, Val b);
Val operator|(Val a, Val b);
Val operator^(Val a, Val b);
Val operator<<(Val a, Val b);
Val operator>>(Val a, Val b);  // Keeps the sign.
Val operator-(Val a);
Val operator~(Val a);
Val operator==(Val a, Val b);
Val operator!=(Val a, Val b);
Val operator<(Val a, Val b);
Val operator<=(Val a, Val b);
Val operator>(Val a, Val b);
Val operator>=(Val a, Val b);
Val unsigned_quotient(Val a, Val b);
Val select(Val condition, Val then, Val otherwise);
Val min(Val a, Val b);  // b, when either is NaN.
Val max(Val a, Val b);
Val multiply_add(Val a, Val b, Val c);  // Fused where the target can.
Val any(Val conditions);
Val side_by_side(const Vals& vectors);  // Of one type, as one vector.
// Combines the halves of a vector, until a scalar is left.
Val across_lanes(Val vector, const std::function<Val(Val, Val)>& combine);

// An LLVM intrinsic whose operands and result have one type, by its name after "llvm.".
Val intrinsic(std::string_view name, Vals operands);
// Any other, such as an instruction of one target. Its result has the type of `like`.
Val intrinsic(std::string_view name, const Vals& operands, Val like);
// A libm function by its double name, lane by lane.
Val libm(std::string_view name, Vals operands);

// Points to elements of one dtype, aligned to no more than their size.
class Ptr {
 public:
  Ptr() = default;
  Ptr(Code& code, llvm::Value* raw, DType dtype) : code_(&code), raw_(raw), dtype_(dtype) {}

  Ptr operator+(Val elements) const;
  DType dtype() const { return dtype_; }
  Ptr as(DType dtype) const { return {*code_, raw_, dtype}; }
  Val address() const;
  Val load(int lanes = 1) const;

  void store(Val value) const;
  void prefetch() const;  // Into the second-level cache.

 private:
  Code* code_ = nullptr;
  llvm::Value* raw_ = nullptr;
  DType dtype_ = DType::u8;
};

// A value that loops and branches may change.
class Var {
 public:
  Var(Code& code, Val initial);
  Val get() const;
  void set(Val value) const;

 private:
  Val initial_;
  llvm::Value* slot_;
};

// One function in a module of its own. Parameters and the result are i64, which every target passes
// as it does pointers.
class Code {
 public:
  using Action = std::function<void()>;

  explicit Code(int parameter_count);
  ~Code();
  Code(const Code&) = delete;
  Code& operator=(const Code&) = delete;

  Val parameter(int index);
  Val constant(DType dtype, Val number, int lanes = 1);
  Val from_bits(DType dtype, uint64_t bits);
  Val lane_numbers(int lanes);  // 0, 1, 2, ... as i64.
  Ptr pointer(Val address, DType dtype);
  Ptr stack(DType dtype, int64_t count);
  Ptr shared_stack(int64_t count);  // The same i64s on each call, as many as the largest asked for.
  Val string_address(std::string_view text);
  Val function_address(std::string_view symbol);
  Val call(Val address, const Vals& arguments);

  // Emits `action` where the function starts, so that its values serve everywhere.
  void at_entry(const Action& action);
  void loop(Val begin, Val end, Val step, const std::function<void(Val)>& body);
  void loop_while(const std::function<Val()>& condition, const Action& body);
  void branch(Val condition, const Action& then, const Action& otherwise = {});
  void return_if(Val condition, const std::function<Val()>& result);
  void finish(Val result);
  // Lets a product and the sum that takes it round once.
  void allow_contraction(bool allowed);

  // These steer the register allocator, and emit no instruction. The first moves every live value
  // out of the vector registers; the second has `value` computed by here, in a register.
  void vacate_vector_registers(std::string_view name, int count);
  Val pin(Val value, std::string_view constraint);

  void set_name(std::string_view symbol, bool exported);
  std::string text() const;
  llvm::Module& module();

  struct State;  // LLVM's objects, for the files that implement this header.
  State& state() { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

}  // namespace tirc::lowering
