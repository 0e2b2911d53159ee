// Runs an exported program with the runtime library alone. It prints 1 3 5 7 4.
//
//   faltung export filter.fal N=4 K=2 --target spirv -o filter
//   embed_run_folder filter
#include <faltung/runtime.hpp>
#include <iostream>

int main(int argc, char** argv) try {
  const faltung::Executable filter(faltung::Device(), faltung::load_program(argc > 1 ? argv[1] : "filter"));
  const std::vector<float> x{1, 2, 3, 4}, k{1, 1};
  std::vector<float> y(5);
  filter.run({{"x", x}, {"k", k}, {"y", y}});

  for (const float value : y) std::cout << value << ' ';
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
