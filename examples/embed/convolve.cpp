// A convolution of host arrays. It prints 1 3 5 7 4.
#include <faltung/faltung.hpp>
#include <iostream>

int main() try {
  const faltung::Device device;
  const faltung::Pipeline filter("input x: f32[N]\n const k: f32[K]\n output y = convolve(x, k)");
  const std::vector<float> x{1, 2, 3, 4}, k{1, 1};
  std::vector<float> y(5);
  filter.run(device, {{"x", x}, {"k", k}, {"y", y}});

  for (const float value : y) std::cout << value << ' ';
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
