// Runs a program that the build has exported and put into this executable. It prints 1 3 5 7 4.
// See faltung_embed in CMakeLists.txt.
#include <faltung/runtime.hpp>
#include <iostream>

#include "filter.h"

int main() try {
  const faltung::Executable filter(faltung::Device(), faltung::load_program(filter_files));
  const std::vector<float> x{1, 2, 3, 4}, k{1, 1};
  std::vector<float> y(5);
  filter.run({{"x", x}, {"k", k}, {"y", y}});

  for (const float value : y) std::cout << value << ' ';
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
