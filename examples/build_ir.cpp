// Builds a dense layer by hand, compiles it for any number of rows, and runs it.
//
//   c++ -std=c++20 build_ir.cpp $(pkg-config --cflags --libs tirc) -o build_ir
//   ./build_ir [OUT.tirc]
#include <ir/builder.h>
#include <ir/ops/elementwise.h>
#include <ir/ops/product.h>
#include <ir/text.h>
#include <tirc/compiler.h>

using namespace tirc;

namespace {

Tensor floats(Ints shape, const std::vector<double>& values) {
  return Tensor::of_reals(DType::f32, std::move(shape), values);
}

// y = max(x w, 0)
Function dense_layer() {
  Builder b;
  const Value x = b.param("x", {DType::f32, {Dim::symbol("rows"), 3}});
  const Value w = b.constant(floats({3, 2}, {1, -1, 2, 0, 3, 1}));
  const Value y =
      b.call(Binary{Binary::maximum}, {b.call(Matmul{}, {x, w}), b.scalar(DType::f32, 0)});
  return b.finish({y}, {{"y"}});
}

}  // namespace

int main(int argc, char** argv) try {
  const Function function = dense_layer();
  fmt::print("{}", print(run_passes(function, default_pipeline())));

  const Artifact artifact = compile(function);
  if (argc > 1) artifact.save(argv[1]);

  runtime::Session session(artifact.load());
  const Tensor y = run(session, {floats({2, 3}, {1, 2, 3, 3, 2, 1})})[0];
  fmt::print("y: {} =", to_string(y.type()));
  for (int64_t i = 0; i < y.element_count(); ++i) fmt::print(" {}", y.real_at(i));
  fmt::print("\n");
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
