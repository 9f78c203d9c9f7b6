// replay THREADS NAME.tirc...: runs each artifact on NAME.in, and writes NAME.out. It needs only
// the runtime, so it runs under emulators and on other systems. replay.py makes and checks the
// files. With no arguments it takes a line of THREADS and NAME at a time, since starting is slow
// under an emulator, and answers each with a line.
//
// Each tensor in a file is its dtype, rank, sizes and byte count as int64, and then its bytes.
#include <deque>
#include <fstream>
#include <iostream>
#include <span>

#include "tirc/runtime.hpp"

using namespace tirc::runtime;

namespace {

constexpr int64_t element_bytes[] = {1, 1, 1, 2, 4, 8, 2, 2, 4, 8};  // By TircDType.

void replay(const std::string& name, int threads) {
  std::deque<std::vector<int64_t>> storage;
  std::ifstream in(name + ".in", std::ios::binary);
  const auto take = [&](int64_t bytes) {
    int64_t* data = storage.emplace_back(bytes / 8 + 1).data();
    in.read(reinterpret_cast<char*>(data), bytes);
    return data;
  };
  std::vector<TircTensor> inputs;
  while (in.peek() != EOF) {
    const auto dtype = static_cast<TircDType>(*take(8));
    const int64_t rank = *take(8);
    const int64_t* shape = take(8 * rank);
    inputs.push_back({dtype, static_cast<int32_t>(rank), shape, take(*take(8))});
  }

  const Model model = Model::load(name + ".tirc");
  Session session(model, threads);
  std::ofstream out(name + ".out", std::ios::binary);
  const auto put = [&](int64_t number) { out.write(reinterpret_cast<char*>(&number), 8); };
  for (const TircTensor& output : session.run(inputs)) {
    put(output.dtype);
    put(output.rank);
    int64_t bytes = element_bytes[output.dtype];
    for (const int64_t size : std::span(output.shape, output.rank)) {
      put(size);
      bytes *= size;
    }
    put(bytes);
    out.write(static_cast<const char*>(output.data), bytes);
  }
  std::cout << name << " ran the code for " << model.target() << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  int threads = 0;
  for (std::string name; argc == 1 && std::getline(std::cin >> threads >> std::ws, name);) {
    try {
      replay(name, threads);
    } catch (const Error&) {
      std::cout << "refused\n";
    }
    std::cout.flush();
  }
  for (int i = 2; i < argc; ++i) {
    const std::string path = argv[i];
    replay(path.substr(0, path.rfind('.')), std::stoi(argv[1]));
  }
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
