#include "runtime/image.h"

#include <catch2/catch.hpp>
#include <cmath>
#include <utility>

#include "tests/runtime/fake_model.h"

using namespace tirc::artifact_format;
using namespace tirc::runtime;
using namespace tirc::runtime::testing;

namespace {

template <class Result, class... Args>
Result call_import(std::string_view name, Args... args) {
  void* address = find_import(name);
  REQUIRE(address != nullptr);
  return call_artifact(reinterpret_cast<Result (*)(Args...)>(address), args...);
}

}  // namespace

TEST_CASE("an image is relocated, and its data is writable whatever the size of a page") {
  const uint64_t code_bytes = page_bytes * GENERATE(1, 3, 17);
  const std::string names("memcpy", sizeof "memcpy");
  const Image image(
      raw(ImageHeader{code_bytes, 1, code_bytes + page_bytes, 0, 2, sizeof "memcpy"}) +
      raw(Relocation{code_bytes, Relocation::image_base, 5}) +
      raw(Relocation{code_bytes + 8, 0, 0}) + names + "c");
  CHECK(*image.start() == 'c');
  CHECK(reinterpret_cast<uintptr_t>(image.start()) % page_bytes == 0);
  auto* data = reinterpret_cast<void* volatile*>(image.start() + code_bytes);
  CHECK(std::exchange(data[0], nullptr) == image.start() + 5);
  CHECK(std::exchange(data[1], nullptr) == find_import("memcpy"));
}

TEST_CASE("imports mean what they do in glibc") {
  CHECK(call_import<float>("roundevenf", 2.5F) == 2);
  CHECK(call_import<double>("roundeven", -3.5) == -4);
  CHECK(call_import<double>("roundeven", HUGE_VAL) == HUGE_VAL);
  CHECK(std::signbit(call_import<double>("roundeven", -0.25)));
  CHECK(call_import<int64_t>("lrint", -1e15) == -1'000'000'000'000'000);
  CHECK(call_import<float>("exp10f", 3.0F) == 1000);
  CHECK(call_import<float>("ldexpf", 3.0F, 4) == 48);
  CHECK(call_import<double>("fma", 2.0, 3.0, 4.0) == 10);
  CHECK(call_import<double>("pow", -2.0, 3.0) == -8);
  int sign = 0;
  CHECK(call_import<double>("lgamma_r", -0.5, &sign) == Approx(1.2655121235));
  CHECK(sign == -1);
  float sine = 1;
  float cosine = 0;
  call_import<void>("sincosf", 0.0F, &sine, &cosine);
  CHECK((sine == 0 && cosine == 1));

  char* block = call_import<char*>("aligned_alloc", size_t{256}, size_t{256});
  CHECK(reinterpret_cast<uintptr_t>(block) % 256 == 0);
  call_import<void*>("memcpy", block, "abc", sizeof "abc");
  CHECK(call_import<int>("bcmp", block, "abc", sizeof "abc") == 0);
  call_import<void>("free", block);
  CHECK(find_import("system") == nullptr);
}
