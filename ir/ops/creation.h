// Ops that make a tensor from attributes and scalars. A scalar operand has rank 0.
#pragma once

#include "ir/op.h"

namespace tirc {

struct Constant {
  static constexpr OpInfo info{"constant", Fusion::injective};
  Tensor value;
  Attrs attrs() { return {attr("value", value)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// The operand's shape, as i64[rank]. It reads no element.
struct ShapeOf {
  static constexpr OpInfo info{"shape_of", Fusion::injective};
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// Dims as an i64[n].
struct FromDims {
  static constexpr OpInfo info{"from_dims", Fusion::injective};
  Dims values;
  Attrs attrs() { return {attr("values", values)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

struct Zeros {
  static constexpr OpInfo info{"zeros", Fusion::injective};
  Dims shape;
  DType dtype = DType::f32;
  Attrs attrs() { return {dynamic_attr("shape", shape), attr("dtype", dtype)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

struct Ones {
  static constexpr OpInfo info{"ones", Fusion::injective};
  Dims shape;
  DType dtype = DType::f32;
  Attrs attrs() { return {dynamic_attr("shape", shape), attr("dtype", dtype)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// (scalar)
struct Full {
  static constexpr OpInfo info{"full", Fusion::injective};
  Dims shape;
  Attrs attrs() { return {dynamic_attr("shape", shape)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

struct Eye {
  static constexpr OpInfo info{"eye", Fusion::injective};
  Dim rows;
  Dim columns;
  DType dtype = DType::f32;
  Attrs attrs() {
    return {dynamic_attr("rows", rows), dynamic_attr("columns", columns), attr("dtype", dtype)};
  }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// (start, step), scalars. Element i is start + T(i) * step, rounded after each operation.
struct Arange {
  static constexpr OpInfo info{"arange", Fusion::injective};
  Dim count;
  Attrs attrs() { return {dynamic_attr("count", count)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// (start, stop), scalars; count >= 1. With step = f64(stop - start) / (count - 1), element i is
// start + step * i below count / 2 and stop - step * (count - 1 - i) from there on, computed in f64
// and cast. A single element is start.
struct Linspace {
  static constexpr OpInfo info{"linspace", Fusion::injective};
  Dim count;
  Attrs attrs() { return {dynamic_attr("count", count)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

}  // namespace tirc
