// The function's frame and control flow. Operations on values are in values.cpp.
#include <llvm/IR/InlineAsm.h>
#include <llvm/Support/raw_ostream.h>

#include "lowering/emit/code_state.h"
#include "runtime/abi.h"

namespace tirc::lowering {

llvm::Type* Code::State::type(DType dtype, int lanes) {
  if (lanes > 1) return llvm::FixedVectorType::get(type(dtype), lanes);
  if (dtype == DType::f32) return builder.getFloatTy();
  if (dtype == DType::f64) return builder.getDoubleTy();
  return builder.getIntNTy(dtype == DType::boolean ? 1 : 8 * size_bytes(dtype));
}

llvm::AllocaInst* Code::State::allocate(llvm::Type* type, int64_t count) {
  llvm::BasicBlock& entry = function->getEntryBlock();
  return llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type, builder.getInt64(count));
}

Code::Code(int parameter_count) : state_(std::make_unique<State>()) {
  State& s = *state_;
  s.context.setDiscardValueNames(true);
  llvm::Type* word = s.builder.getInt64Ty();
  auto* type =
      llvm::FunctionType::get(word, std::vector<llvm::Type*>(parameter_count, word), false);
  s.function = llvm::Function::Create(type, llvm::Function::ExternalLinkage, "unnamed", s.module);
  s.function->setDoesNotThrow();
  s.builder.SetInsertPoint(s.new_block());
  llvm::BasicBlock* body = s.new_block();
  s.entry_end = s.builder.CreateBr(body);
  s.builder.SetInsertPoint(body);
}

Code::~Code() = default;

Val Code::parameter(int index) { return {*this, state_->function->getArg(index), DType::i64}; }

Val Code::constant(DType dtype, Val number, int lanes) {
  if (number.raw() != nullptr) return number.splat(lanes);
  llvm::Type* type = state_->type(dtype, lanes);
  if (type->isFPOrFPVectorTy()) return {*this, llvm::ConstantFP::get(type, number.real_), dtype};
  return {*this, llvm::ConstantInt::get(type, number.integer_, true), dtype};
}

Val Code::from_bits(DType dtype, uint64_t bits) {
  llvm::Type* type = state_->type(dtype);
  llvm::Value* integer = state_->builder.getIntN(type->getScalarSizeInBits(), bits);
  return {*this, state_->builder.CreateBitCast(integer, type), dtype};
}

Val Code::lane_numbers(int lanes) {
  Val numbers = constant(DType::i64, 0, lanes);
  for (int lane = 1; lane < lanes; ++lane) numbers = numbers.with_lane(lane, lane);
  return numbers;
}

Ptr Code::pointer(Val address, DType dtype) {
  llvm::IRBuilder<>& builder = state_->builder;
  return {*this, builder.CreateIntToPtr(address.raw(), builder.getPtrTy()), dtype};
}

Ptr Code::stack(DType dtype, int64_t count) {
  llvm::AllocaInst* memory = state_->allocate(state_->type(dtype), count);
  memory->setAlignment(llvm::Align(TIRC_ABI_ALIGNMENT));
  return {*this, memory, dtype};
}

Ptr Code::shared_stack(int64_t count) {
  llvm::AllocaInst*& memory = state_->shared_stack;
  if (memory == nullptr) memory = state_->allocate(state_->type(DType::i64), count);
  if (llvm::cast<llvm::ConstantInt>(memory->getArraySize())->getSExtValue() < count)
    memory->setOperand(0, state_->builder.getInt64(count));
  return {*this, memory, DType::i64};
}

Val Code::string_address(std::string_view text) {
  return Ptr(*this, state_->builder.CreateGlobalString(text), DType::u8).address();
}

Val Code::function_address(std::string_view symbol) {
  llvm::Value* callee =
      state_->module.getOrInsertFunction(symbol, state_->builder.getVoidTy()).getCallee();
  llvm::cast<llvm::Function>(callee)->setVisibility(llvm::GlobalValue::HiddenVisibility);
  return Ptr(*this, callee, DType::u8).address();
}

Val Code::call(Val address, const Vals& arguments) {
  llvm::IRBuilder<>& builder = state_->builder;
  std::vector<llvm::Value*> values;
  for (const Val& argument : arguments) values.push_back(constant(DType::i64, argument).raw());
  llvm::Type* word = builder.getInt64Ty();
  auto* type = llvm::FunctionType::get(word, std::vector<llvm::Type*>(values.size(), word), false);
  llvm::Value* callee = builder.CreateIntToPtr(address.raw(), builder.getPtrTy());
  return {*this, builder.CreateCall(type, callee, values), DType::i64};
}

void Code::at_entry(const Action& action) {
  const llvm::IRBuilderBase::InsertPointGuard guard(state_->builder);
  state_->builder.SetInsertPoint(state_->entry_end);
  action();
}

void Code::loop(Val begin, Val end, Val step, const std::function<void(Val)>& body) {
  const auto first = begin.constant();
  const auto last = end.constant();
  const auto stride = step.constant();
  if (first && last && stride && *first + *stride >= *last) {
    if (*first < *last) body(constant(DType::i64, begin));
    return;
  }
  // Tested at the bottom, so that invariant code can move out of the body.
  const Var counter(*this, begin);
  branch(constant(DType::i64, begin) < end, [&] {
    State& s = *state_;
    llvm::BasicBlock* top = s.new_block();
    s.builder.CreateBr(top);
    s.builder.SetInsertPoint(top);
    const Val index = counter.get();
    body(index);
    const Val next{*this, s.builder.CreateNSWAdd(index.raw(), constant(DType::i64, step).raw()),
                   DType::i64};
    counter.set(next);
    llvm::BasicBlock* after = s.new_block();
    s.builder.CreateCondBr((next < end).raw(), top, after);
    s.builder.SetInsertPoint(after);
  });
}

void Code::loop_while(const std::function<Val()>& condition, const Action& body) {
  State& s = *state_;
  llvm::BasicBlock* test = s.new_block();
  llvm::BasicBlock* turn = s.new_block();
  llvm::BasicBlock* after = s.new_block();
  s.builder.CreateBr(test);
  s.builder.SetInsertPoint(test);
  s.builder.CreateCondBr(condition().raw(), turn, after);
  s.builder.SetInsertPoint(turn);
  body();
  s.builder.CreateBr(test);
  s.builder.SetInsertPoint(after);
}

void Code::branch(Val condition, const Action& then, const Action& otherwise) {
  if (const auto known = condition.constant()) {
    if (const Action& taken = *known != 0 ? then : otherwise) taken();
    return;
  }
  State& s = *state_;
  llvm::BasicBlock* yes = s.new_block();
  llvm::BasicBlock* no = s.new_block();
  llvm::BasicBlock* after = s.new_block();
  s.builder.CreateCondBr(condition.raw(), yes, no);
  for (const auto& [block, action] : {std::pair{yes, &then}, std::pair{no, &otherwise}}) {
    s.builder.SetInsertPoint(block);
    if (*action) (*action)();
    s.builder.CreateBr(after);
  }
  s.builder.SetInsertPoint(after);
}

void Code::return_if(Val condition, const std::function<Val()>& result) {
  if (condition.constant() == 0) return;
  State& s = *state_;
  llvm::BasicBlock* after = s.new_block();
  llvm::BasicBlock* leave = s.new_block();
  s.builder.CreateCondBr(condition.raw(), leave, after);
  s.builder.SetInsertPoint(leave);
  finish(result());
  s.builder.SetInsertPoint(after);
}

void Code::finish(Val result) { state_->builder.CreateRet(constant(DType::i64, result).raw()); }

void Code::allow_contraction(bool allowed) {
  llvm::FastMathFlags flags;
  flags.setAllowContract(allowed);
  state_->builder.setFastMathFlags(flags);
}

void Code::vacate_vector_registers(std::string_view name, int count) {
  std::string clobbers;
  for (int i = 0; i < count; ++i)
    clobbers += (i == 0 ? "~{" : ",~{") + std::string(name) + std::to_string(i) + "}";
  auto* type = llvm::FunctionType::get(state_->builder.getVoidTy(), false);
  state_->builder.CreateCall(llvm::InlineAsm::get(type, "", clobbers, true));
}

Val Code::pin(Val value, std::string_view constraint) {
  const std::string same_register = "=" + std::string(constraint) + ",0";
  llvm::Type* vector = value.raw()->getType();
  auto* type = llvm::FunctionType::get(vector, {vector}, false);
  return {*this,
          state_->builder.CreateCall(llvm::InlineAsm::get(type, "", same_register, true),
                                     {value.raw()}),
          value.dtype()};
}

void Code::set_name(std::string_view symbol, bool exported) {
  state_->function->setName(symbol);
  if (!exported) state_->function->setVisibility(llvm::GlobalValue::HiddenVisibility);
}

std::string Code::text() const {
  std::string text;
  llvm::raw_string_ostream(text) << state_->module;
  return text;
}

llvm::Module& Code::module() { return state_->module; }

Var::Var(Code& code, Val initial)
    : initial_(code.constant(initial.dtype(), initial, initial.lanes())),
      slot_(code.state().allocate(initial_.raw()->getType(), 1)) {
  set(initial_);
}

Val Var::get() const {
  Code& code = initial_.code();
  return {code, code.state().builder.CreateLoad(initial_.raw()->getType(), slot_),
          initial_.dtype()};
}

void Var::set(Val value) const {
  Code& code = initial_.code();
  code.state().builder.CreateStore(code.constant(initial_.dtype(), value, initial_.lanes()).raw(),
                                   slot_);
}

}  // namespace tirc::lowering
