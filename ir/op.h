// An op is a struct, defined once:
//
//   struct Tile {
//     static constexpr OpInfo info{"tile", Fusion::injective};
//     Dims repeats;
//     Attrs attrs() { return {dynamic_attr("repeats", repeats)}; }
//     Types infer(Inference& in) const;
//     void evaluate(const Tensors& in, Tensors& out) const;
//   };
//
// The printer, the parser, the verifier, the `dyn.` twin and the call to an extern kernel all
// derive from that. `evaluate` sees only constant dims, in an op that `infer` has accepted, and
// gets `out` allocated; it may replace an element, to share an operand's buffer. A struct that
// stands for a family of ops has a `name()` as well.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ir/tensor.h"

namespace tirc {

enum class Fusion {
  elementwise,  // Each result element reads the same element of each operand, after broadcasting.
  injective,    // Each result element is one operand element, or a function of its own index.
  reduction,    // Each result element reads a range of one operand.
  product,      // Convolutions and matmul, which take elementwise ops as their epilogue.
  external,     // Runs as the kernel `tirc_NAME` from kernels/.
  control,      // Binds symbols or holds regions.
};

struct OpInfo {
  std::string_view name;
  Fusion fusion;
  bool random = false;  // Never folded or merged.
};

// A reference to one field of an op.
struct Attr {
  struct Enum {
    int* value;
    std::span<const std::string_view> names;
  };
  using Field = std::variant<bool*, int64_t*, double*, Dim*, DType*, Enum, Ints*,
                             std::vector<double>*, Dims*, Tensor*>;

  std::string_view name;
  Field field;
  bool dynamic = false;  // The twin takes this Dim or Dims from an integer tensor.
};

using Attrs = std::vector<Attr>;

template <class T>
Attr attr(std::string_view name, T& field) {
  return {name, &field};
}
template <class T>
Attr dynamic_attr(std::string_view name, T& field) {
  return {name, &field, true};
}
template <class E>
Attr enum_attr(std::string_view name, E& field, std::span<const std::string_view> names) {
  static_assert(sizeof(E) == sizeof(int));
  return {name, Attr::Enum{reinterpret_cast<int*>(&field), names}};
}

// A condition on sizes that only a run can decide.
struct Guard {
  Dim non_negative;
  std::string message;  // Each "{}" takes the next of `values`.
  Dims values;
};

// What `infer` works with. A requirement that is provably false throws Error, one that is provably
// true costs nothing, and any other becomes a guard.
class Inference {
 public:
  explicit Inference(Types operands) : operands_(std::move(operands)) {}

  const Types& operands() const { return operands_; }
  const TensorType& operator[](size_t index) const;  // Throws Error when there is none.
  void expect_operands(size_t count) const;

  void require(Dim non_negative, std::string message, Dims values = {});
  // Requires a == b, and returns the simpler. `what` is as "the operands' inner sizes".
  Dim equal(Dim a, Dim b, std::string_view what);
  // NumPy's two-way rule.
  Dims broadcast(const Dims& a, const Dims& b);

  std::vector<Guard> take_guards() { return std::move(guards_); }

 private:
  Types operands_;
  std::vector<Guard> guards_;
};

// Any op, by value. Immutable, and cheap to copy.
class Op {
 public:
  template <class T, class = decltype(T::info)>
  Op(T definition) : self_(std::make_shared<Model<T>>(std::move(definition))) {}

  const OpInfo& info() const { return self_->info(); }
  std::string_view name() const { return self_->name(); }  // Without "dyn.".
  template <class T>
  const T* as() const {
    return &info() == &T::info ? &static_cast<const Model<T>&>(*self_).definition : nullptr;
  }

  Attrs attrs() const { return self_->attrs(); }  // To read only.
  // A copy whose fields `edit` has changed.
  Op edited(const std::function<void(const Attrs&)>& edit) const;
  Op with_dims(const std::function<Dim(Dim)>& replace) const;

  Types infer(Inference& in) const { return self_->infer(in); }
  void evaluate(const Tensors& in, Tensors& out) const { self_->evaluate(in, out); }

  bool operator==(const Op& other) const;

 private:
  struct Concept {
    virtual ~Concept() = default;
    virtual std::shared_ptr<Concept> clone() const = 0;
    virtual const OpInfo& info() const = 0;
    virtual std::string_view name() const = 0;
    virtual Attrs attrs() = 0;
    virtual Types infer(Inference& in) const = 0;
    virtual void evaluate(const Tensors& in, Tensors& out) const = 0;
  };

  template <class T>
  struct Model final : Concept {
    explicit Model(T value) : definition(std::move(value)) {}
    std::shared_ptr<Concept> clone() const override { return std::make_shared<Model>(definition); }
    const OpInfo& info() const override { return T::info; }
    std::string_view name() const override {
      if constexpr (requires { definition.name(); }) return definition.name();
      return T::info.name;
    }
    Attrs attrs() override {
      if constexpr (requires { definition.attrs(); }) return definition.attrs();
      return {};
    }
    Types infer(Inference& in) const override { return definition.infer(in); }
    void evaluate(const Tensors& in, Tensors& out) const override { definition.evaluate(in, out); }

    T definition;
  };

  std::shared_ptr<Concept> self_;
};

// One instance of every op, with default attributes.
std::span<const Op> all_ops();

}  // namespace tirc
