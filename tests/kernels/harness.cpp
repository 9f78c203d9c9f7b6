#include "tests/kernels/harness.h"

#include <algorithm>
#include <catch2/catch.hpp>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <list>
#include <random>

#include "ir/interpreter.h"
#include "kernels/call.h"

namespace tirc::testing {
namespace {

constexpr std::byte poison{0xff};  // A NaN, as a float.
constexpr int64_t margin = 128;

struct Host : TircHost {
  int64_t parts = 1;
  int64_t live_blocks = 0;
};

void* allocate(TircHost* host, int64_t bytes) {
  ++static_cast<Host*>(host)->live_blocks;
  void* block = operator new(bytes, std::align_val_t{TIRC_ABI_ALIGNMENT});
  std::fill_n(static_cast<std::byte*>(block), bytes, poison);
  return block;
}

void release(TircHost* host, void* block) {
  --static_cast<Host*>(host)->live_blocks;
  operator delete(block, std::align_val_t{TIRC_ABI_ALIGNMENT});
}

bool is_poison(const std::byte* bytes, int64_t count) {
  return std::count(bytes, bytes + count, poison) == count;
}

const char* parallel(TircHost* host, const TircLaunch* launch) {
  const int64_t parts = std::min(static_cast<Host*>(host)->parts, launch->units);
  const char* fault = nullptr;
  for (int64_t part = parts; part > 0 && fault == nullptr; --part) {
    auto* scratch = static_cast<std::byte*>(allocate(host, launch->scratch_bytes + margin));
    fault = launch->task(launch->args, launch->units * (part - 1) / parts,
                         launch->units * part / parts, scratch);
    CHECK(is_poison(scratch + launch->scratch_bytes, margin));
    release(host, scratch);
  }
  return fault;
}

struct AttrEncoder {
  std::list<Ints> integer_lists;
  std::list<std::vector<double>> real_lists;

  template <class T>
  static const T* counted(std::vector<T>& list) {
    list.insert(list.begin(), static_cast<T>(list.size()));
    return list.data();
  }

  template <class T>
  TircAttr operator()(T* field) {
    return {.integer = static_cast<int64_t>(*field)};
  }
  TircAttr operator()(Attr::Enum field) { return {.integer = *field.value}; }
  TircAttr operator()(Dim* field) { return {.integer = field->value()}; }
  TircAttr operator()(double* field) { return {.real = *field}; }
  TircAttr operator()(Ints* field) {
    return {.integers = counted(integer_lists.emplace_back(*field))};
  }
  TircAttr operator()(Dims* field) {
    return {.integers = counted(integer_lists.emplace_back(to_ints(*field).value()))};
  }
  TircAttr operator()(std::vector<double>* field) {
    return {.reals = counted(real_lists.emplace_back(*field))};
  }
  TircAttr operator()(Tensor*) { throw std::logic_error("an extern op has a tensor attribute"); }
};

std::vector<TircAbiTensor> abi_tensors(const Tensors& tensors) {
  std::vector<TircAbiTensor> result;
  for (const Tensor& x : tensors) {
    result.push_back({x.bytes(), x.shape().data(), x.rank(), static_cast<int64_t>(x.dtype())});
  }
  return result;
}

// Poisoned, with a margin on each side, and aligned to no more than an element.
Tensors guarded_results(const Op& op, const Tensors& operands) {
  Types types;
  for (const Tensor& x : operands) types.push_back(x.type());
  Inference inference(types);
  Tensors results;
  for (const auto& [dtype, shape] : op.infer(inference)) {
    const int64_t before = margin + size_bytes(dtype);
    const auto block = std::make_shared<std::vector<std::byte>>(
        before + product(shape).value() * size_bytes(dtype) + margin, poison);
    results.emplace_back(dtype, *to_ints(shape),
                         std::shared_ptr<std::byte>(block, &(*block)[before]));
  }
  return results;
}

// The flat position of the first element that differs, or -1.
int64_t first_difference(const Tensor& got, const Tensor& want, double tolerance) {
  if (got == want) return -1;
  const int64_t bytes = size_bytes(got.dtype());
  for (int64_t i = 0; i < got.element_count(); ++i) {
    if (std::memcmp(got.bytes() + i * bytes, want.bytes() + i * bytes, bytes) == 0) continue;
    const double error = std::abs(got.real_at(i) - want.real_at(i));
    if (!(error < tolerance * (1 + std::abs(want.real_at(i))))) return i;
  }
  return -1;
}

std::mt19937_64& generator() {
  static std::mt19937_64 seeded(1);
  return seeded;
}

std::string describe(const Op& op, const Tensors& operands) {
  std::string text(op.name());
  for (const Tensor& x : operands) text += " " + to_string(x.type());
  return text;
}

}  // namespace

Tensor random_reals(DType dtype, const Ints& shape, double low, double high) {
  std::vector<double> values(product(to_dims(shape)).value());
  for (double& value : values) value = std::uniform_real_distribution(low, high)(generator());
  return Tensor::of_reals(dtype, shape, values);
}

Tensor random_ints(DType dtype, const Ints& shape, int64_t low, int64_t high) {
  Ints values(product(to_dims(shape)).value());
  for (int64_t& value : values) value = std::uniform_int_distribution(low, high)(generator());
  return Tensor::of_ints(dtype, shape, values);
}

const char* call_kernel(TircTask kernel, const Op& op, const Tensors& operands,
                        const Tensors& results, int64_t parts) {
  Host host{
      {.size = sizeof(TircHost), .parallel = parallel, .allocate = allocate, .release = release},
      parts};
  AttrEncoder encoder;
  std::vector<TircAttr> attrs;
  for (const Attr& attribute : op.attrs()) attrs.push_back(std::visit(encoder, attribute.field));
  const auto in = abi_tensors(operands);
  const auto out = abi_tensors(results);
  const TircCall call{&host, in.data(), std::ssize(in), out.data(), std::ssize(out), attrs.data()};
  const char* fault = kernel(&call, 0, 1, nullptr);
  CHECK(host.live_blocks == 0);
  return fault;
}

void check_kernel(TircTask kernel, const Op& op, const Tensors& operands, double tolerance) {
  INFO(describe(op, operands));
  const Tensors want = evaluate(op, operands);
  const Tensors whole = guarded_results(op, operands);
  const Tensors divided = guarded_results(op, operands);
  REQUIRE(call_kernel(kernel, op, operands, whole) == nullptr);
  REQUIRE(call_kernel(kernel, op, operands, divided, 3) == nullptr);
  for (size_t result = 0; result < want.size(); ++result) {
    const Tensor& got = divided[result];
    const int64_t at = first_difference(got, want[result], tolerance);
    if (at >= 0) {
      FAIL("result " << result << " has " << got.real_at(at) << " at " << at << ", not "
                     << want[result].real_at(at));
    }
    REQUIRE((got == whole[result]));
    REQUIRE(is_poison(got.bytes() - margin, margin));
    REQUIRE(is_poison(got.bytes() + got.size_bytes(), margin));
  }
}

void check_fault(TircTask kernel, const Op& op, const Tensors& operands,
                 const std::string& message) {
  INFO(describe(op, operands));
  CHECK_THROWS_WITH(evaluate(op, operands), Catch::Contains(message));
  const char* fault = call_kernel(kernel, op, operands, guarded_results(op, operands));
  REQUIRE(fault != nullptr);
  CHECK(fault == message);
}

}  // namespace tirc::testing
