// Stands in for libFuzzer: runs a target once on each file that is named.
#include <cstdint>
#include <exception>
#include <fstream>
#include <iostream>
#include <iterator>
#include <span>
#include <vector>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

int main(int count, char** words) {
  for (const char* path : std::span(words, count).subspan(1)) {
    try {
      std::ifstream file(path, std::ios::binary);
      if (!file) throw std::runtime_error("it cannot be read");
      const std::vector<uint8_t> input(std::istreambuf_iterator<char>(file), {});
      LLVMFuzzerTestOneInput(input.data(), input.size());
    } catch (const std::exception& finding) {
      std::cerr << path << ": " << finding.what() << '\n';
      return 1;
    }
  }
  return count > 1 ? 0 : 2;
}
