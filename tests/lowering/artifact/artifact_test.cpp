#include <catch2/catch.hpp>
#include <fstream>
#include <sstream>

#include "ir/builder.h"
#include "lowering/artifact/link.h"
#include "lowering/artifact/writer.h"
#include "tirc/runtime.hpp"

using namespace tirc;

namespace {

artifact::Code code_in(const char* variable) {
  std::ostringstream object;
  object << std::ifstream(std::getenv(variable), std::ios::binary).rdbuf();
  const Architecture& architecture = *Target::host().architecture;
  return artifact::flatten(artifact::link({object.view()}, architecture), architecture);
}

Tensor scalar(double value) { return Tensor::of_reals(DType::f32, {}, {&value, 1}); }

}  // namespace

TEST_CASE("linked code is relocated and run, with its weights and its own data") {
  Builder builder;
  const Function function = builder.finish({builder.param("x", {DType::f32, {}})}, {{"y"}});
  WeightPool weights;
  CHECK(weights.add(scalar(1)) == 0);
  CHECK(weights.add(scalar(5)) == 64);
  CHECK(weights.add(scalar(1).reshaped({1})) == 0);
  const artifact::Code code = code_in("GOOD_OBJECT");
  CHECK_THAT(code.symbols, Catch::Contains(" tirc_main\n") && !Catch::Contains("unreachable"));
  const std::string file = artifact::serialize(function, {{2, code}}, weights);

  const float x = 8;
  for (int load = 0; load < 2; ++load) {
    runtime::Session session(runtime::Model::load_memory(file), 1);
    for (const float wanted : {101.0f, 201.0f})
      CHECK(*static_cast<const float*>(session.run({{TIRC_F32, 0, nullptr, &x}})[0].data) ==
            wanted);
  }
}

TEST_CASE("an import that the runtime does not offer is found when linking") {
  CHECK_THROWS_WITH(code_in("BAD_OBJECT"), Catch::Contains("needs not_offered"));
}
