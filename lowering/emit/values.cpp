// Operations on Val and Ptr.
#include <llvm/Analysis/VectorUtils.h>

#include <numeric>

#include "lowering/emit/code_state.h"

namespace tirc::lowering {
namespace {

using Opcode = llvm::Instruction::BinaryOps;
using Predicate = llvm::CmpInst::Predicate;

llvm::IRBuilder<>& builder_of(const Val& value) { return value.code().state().builder; }
bool is_real(DType dtype) { return dtype == DType::f32 || dtype == DType::f64; }
bool is_unsigned(DType dtype) { return dtype == DType::boolean || dtype == DType::u8; }

// Gives all values one type, with at least `lanes` lanes.
void unify(Vals& values, Code* code = nullptr, int lanes = 1) {
  DType dtype = DType::i64;
  for (const Val& value : values) {
    if (value.raw() == nullptr) continue;
    code = &value.code();
    dtype = value.dtype();
    lanes = std::max(lanes, value.lanes());
  }
  if (code == nullptr) throw std::logic_error("an operation on numbers alone has no code");
  for (Val& value : values) value = code->constant(dtype, value, lanes);
}

Val arithmetic(Vals x, Opcode for_signed, Opcode for_unsigned, Opcode for_real) {
  unify(x);
  const DType dtype = x[0].dtype();
  const Opcode opcode = is_real(dtype) ? for_real : is_unsigned(dtype) ? for_unsigned : for_signed;
  return {x[0].code(), builder_of(x[0]).CreateBinOp(opcode, x[0].raw(), x[1].raw()), dtype};
}

Val bitwise(Val a, Val b, Opcode opcode) { return arithmetic({a, b}, opcode, opcode, opcode); }

Val compare(Vals x, Predicate for_signed, Predicate for_unsigned, Predicate for_real) {
  unify(x);
  const DType dtype = x[0].dtype();
  const Predicate test = is_real(dtype) ? for_real : is_unsigned(dtype) ? for_unsigned : for_signed;
  return {x[0].code(), builder_of(x[0]).CreateCmp(test, x[0].raw(), x[1].raw()), DType::boolean};
}

std::vector<llvm::Value*> raw_values(const Vals& values) {
  std::vector<llvm::Value*> raw;
  for (const Val& value : values) raw.push_back(value.raw());
  return raw;
}

DType in_memory(DType dtype) { return dtype == DType::boolean ? DType::u8 : dtype; }

}  // namespace

int Val::lanes() const {
  if (raw_ == nullptr) return 1;
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(raw_->getType());
  return vector != nullptr ? static_cast<int>(vector->getNumElements()) : 1;
}

std::optional<int64_t> Val::constant() const {
  if (raw_ == nullptr) return integer_;
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(raw_)) return known->getSExtValue();
  return std::nullopt;
}

Val Val::to(DType dtype) const {
  if (dtype == dtype_) return *this;
  if (dtype == DType::boolean) return *this != 0;
  llvm::Type* type = code_->state().type(dtype, lanes());
  const auto opcode =
      llvm::CastInst::getCastOpcode(raw_, !is_unsigned(dtype_), type, !is_unsigned(dtype));
  return {*code_, builder_of(*this).CreateCast(opcode, raw_, type), dtype};
}

Val Val::bits_as(DType dtype) const {
  const auto count = static_cast<int>(lanes() * size_bytes(dtype_) / size_bytes(dtype));
  return {*code_, builder_of(*this).CreateBitCast(raw_, code_->state().type(dtype, count)), dtype};
}

Val Val::splat(int count) const {
  if (count == 1 || lanes() == count) return *this;
  return {*code_, builder_of(*this).CreateVectorSplat(count, raw_), dtype_};
}

Val Val::part(int first, int count) const {
  if (lanes() == 1 || lanes() == count) return *this;
  if (count == 1) return {*code_, builder_of(*this).CreateExtractElement(raw_, first), dtype_};
  std::vector<int> mask(count);
  std::iota(mask.begin(), mask.end(), first);
  return shuffled(mask);
}

Val Val::shuffled(const std::vector<int>& sources) const {
  return {*code_, builder_of(*this).CreateShuffleVector(raw_, sources), dtype_};
}

Val Val::with_lane(int lane, Val scalar) const {
  scalar = code_->constant(dtype_, scalar);
  if (lanes() == 1) return scalar;
  return {*code_, builder_of(*this).CreateInsertElement(raw_, scalar.raw(), lane), dtype_};
}

Val operator+(Val a, Val b) { return arithmetic({a, b}, Opcode::Add, Opcode::Add, Opcode::FAdd); }
Val operator-(Val a, Val b) { return arithmetic({a, b}, Opcode::Sub, Opcode::Sub, Opcode::FSub); }
Val operator*(Val a, Val b) { return arithmetic({a, b}, Opcode::Mul, Opcode::Mul, Opcode::FMul); }
Val operator/(Val a, Val b) { return arithmetic({a, b}, Opcode::SDiv, Opcode::UDiv, Opcode::FDiv); }
Val operator&(Val a, Val b) { return bitwise(a, b, Opcode::And); }
Val operator|(Val a, Val b) { return bitwise(a, b, Opcode::Or); }
Val operator^(Val a, Val b) { return bitwise(a, b, Opcode::Xor); }
Val operator<<(Val a, Val b) { return bitwise(a, b, Opcode::Shl); }
Val operator>>(Val a, Val b) { return bitwise(a, b, Opcode::AShr); }
Val unsigned_quotient(Val a, Val b) { return bitwise(a, b, Opcode::UDiv); }
Val operator~(Val a) { return {a.code(), builder_of(a).CreateNot(a.raw()), a.dtype()}; }

Val operator-(Val a) {
  return is_real(a.dtype()) ? Val(a.code(), builder_of(a).CreateFNeg(a.raw()), a.dtype()) : 0 - a;
}

Val operator==(Val a, Val b) {
  return compare({a, b}, Predicate::ICMP_EQ, Predicate::ICMP_EQ, Predicate::FCMP_OEQ);
}
Val operator!=(Val a, Val b) {
  return compare({a, b}, Predicate::ICMP_NE, Predicate::ICMP_NE, Predicate::FCMP_UNE);
}
Val operator<(Val a, Val b) {
  return compare({a, b}, Predicate::ICMP_SLT, Predicate::ICMP_ULT, Predicate::FCMP_OLT);
}
Val operator<=(Val a, Val b) {
  return compare({a, b}, Predicate::ICMP_SLE, Predicate::ICMP_ULE, Predicate::FCMP_OLE);
}
Val operator>(Val a, Val b) { return b < a; }
Val operator>=(Val a, Val b) { return b <= a; }

Val select(Val condition, Val then, Val otherwise) {
  Vals x{then, otherwise};
  unify(x, &condition.code(), condition.lanes());
  return {condition.code(),
          builder_of(condition).CreateSelect(condition.raw(), x[0].raw(), x[1].raw()),
          x[0].dtype()};
}

Val min(Val a, Val b) {
  Vals x{a, b};
  unify(x);
  return select(x[0] < x[1], x[0], x[1]);
}

Val max(Val a, Val b) {
  Vals x{a, b};
  unify(x);
  return select(x[0] > x[1], x[0], x[1]);
}

Val multiply_add(Val a, Val b, Val c) { return intrinsic("fmuladd", {a, b, c}); }

Val any(Val conditions) {
  if (conditions.lanes() == 1) return conditions;
  return {conditions.code(), builder_of(conditions).CreateOrReduce(conditions.raw()),
          DType::boolean};
}

Val side_by_side(const Vals& vectors) {
  const Val& first = vectors[0];
  if (vectors.size() == 1) return first;
  std::vector<llvm::Value*> raws;
  for (const Val& vector : vectors) raws.push_back(vector.raw());
  return {first.code(), llvm::concatenateVectors(builder_of(first), raws), first.dtype()};
}

Val across_lanes(Val vector, const std::function<Val(Val, Val)>& combine) {
  for (int half = vector.lanes() / 2; half > 0; half /= 2) {
    const Val low = vector.part(0, half);
    vector = combine(low, vector.part(half, half));
  }
  return vector;
}

Val intrinsic(std::string_view name, Vals operands) {
  unify(operands);
  const Val& first = operands[0];
  const llvm::Intrinsic::ID id = llvm::Function::lookupIntrinsicID("llvm." + std::string(name));
  return {first.code(),
          builder_of(first).CreateIntrinsic(id, {first.raw()->getType()}, raw_values(operands)),
          first.dtype()};
}

Val intrinsic(std::string_view name, const Vals& operands, Val like) {
  llvm::IRBuilder<>& builder = builder_of(like);
  const llvm::Intrinsic::ID id = llvm::Function::lookupIntrinsicID("llvm." + std::string(name));
  std::vector<llvm::Value*> raw = raw_values(operands);
  // Some take vectors of bytes as vectors of words.
  for (unsigned i = 0; !llvm::Intrinsic::isOverloaded(id) && i < raw.size(); ++i) {
    llvm::Type* wanted = llvm::Intrinsic::getType(builder.getContext(), id)->getParamType(i);
    raw[i] = builder.CreateBitCast(raw[i], wanted);
  }
  return {like.code(), builder.CreateIntrinsic(like.raw()->getType(), id, raw), like.dtype()};
}

Val libm(std::string_view name, Vals operands) {
  unify(operands);
  Val result = operands[0];
  Code::State& state = result.code().state();
  llvm::Type* scalar = state.type(result.dtype());
  llvm::FunctionCallee callee = state.module.getOrInsertFunction(
      std::string(name) + (result.dtype() == DType::f32 ? "f" : ""),
      llvm::FunctionType::get(scalar, std::vector<llvm::Type*>(operands.size(), scalar), false));
  for (int lane = 0; lane < result.lanes(); ++lane) {
    Vals arguments;
    for (const Val& operand : operands) arguments.push_back(operand.part(lane, 1));
    llvm::CallInst* call = state.builder.CreateCall(callee, raw_values(arguments));
    // Keeps LLVM from trading it for a function that the runtime does not offer.
    call->addFnAttr(llvm::Attribute::NoBuiltin);
    result = result.with_lane(lane, {result.code(), call, result.dtype()});
  }
  return result;
}

Ptr Ptr::operator+(Val elements) const {
  if (elements.constant() == 0) return *this;
  Code::State& state = code_->state();
  llvm::Value* index = code_->constant(DType::i64, elements).raw();
  return {*code_, state.builder.CreateGEP(state.type(in_memory(dtype_)), raw_, index), dtype_};
}

Val Ptr::address() const {
  llvm::IRBuilder<>& builder = code_->state().builder;
  return {*code_, builder.CreatePtrToInt(raw_, builder.getInt64Ty()), DType::i64};
}

Val Ptr::load(int lanes) const {
  Code::State& state = code_->state();
  const DType stored = in_memory(dtype_);
  llvm::Value* value = state.builder.CreateAlignedLoad(state.type(stored, lanes), raw_,
                                                       llvm::Align(size_bytes(stored)));
  return Val(*code_, value, stored).to(dtype_);
}

void Ptr::store(Val value) const {
  value = code_->constant(dtype_, value).to(in_memory(dtype_));
  code_->state().builder.CreateAlignedStore(value.raw(), raw_, llvm::Align(size_bytes(dtype_)));
}

void Ptr::prefetch() const {
  llvm::IRBuilder<>& builder = code_->state().builder;
  builder.CreateIntrinsic(llvm::Intrinsic::prefetch, {raw_->getType()},
                          {raw_, builder.getInt32(0), builder.getInt32(2), builder.getInt32(1)});
}

}  // namespace tirc::lowering
