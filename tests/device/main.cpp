#include <fmt/core.h>

#include <fstream>
#include <sstream>

#include "tests/device/harness.h"

namespace faltung::verification {
namespace {

constexpr std::string_view usage = R"(usage: faltung-verify SUITE [OPTION...]

  sweep    transforms and convolutions of every short length and of many long ones, against FFTW
  random   generated programs, limits and placements, against the evaluator
  volumes  the same for transforms and convolutions over several axes
  batches  the same for sums across transformed lines, and batches of planes, after a chosen case of each kind
  stencils the same for chains of stencils, after a chosen case of each kind
  algebra  the same for products, changes of rate, and the other formulas that have a faster form
  images   generated programs between storage images, against the evaluator
  large    arrays of many gigabytes, against known answers
  nests    the same for loops within loops
  fixed    chosen layouts, limits and refusals, and programs that once failed

  --seed N        of the cases and their data (1)
  --first N       the number of the first case (0)
  --count N       how many cases to run (all; 2000 generated programs)
  --stride N      take every Nth case
  --match TEXT    only cases with this in their names
  --largest N     only sweep cases of at most N elements
  --most-work N   only compile a program that would run more than N instructions
  --seconds N     start no case after this long
  --threads N     cases at a time (one a core)
  --backend NAME  vulkan, cuda or opencl
  --device N      as numbered by `faltung devices`
  --validate      turn on the validation layers, and check the IR after every pass
  --simulate      check the IR, and interpret the kernels instead of using a device
  --compile-only  check the IR, and run nothing
  --verbose       print the cases that pass too
  --dump PASS     print the IR after this pass
  --source FILE   take this program in place of a random one
)";

std::string contents_of(const std::string& path) {
  const std::ifstream file(path);
  if (!file) throw Error(Fault::Usage, "cannot read " + path);
  return (std::ostringstream() << file.rdbuf()).str();
}

int64_t number_in(const std::string& text) {
  std::istringstream stream(text);
  int64_t number = 0;
  if (stream >> number && stream.eof() && number >= 0) return number;
  throw Error(Fault::Usage, fmt::format("'{}' is not a whole number", text));
}

Settings parse(const std::vector<std::string>& words) {
  if (words.empty()) throw Error(Fault::Usage, std::string(usage));
  Settings s{words[0]};
  if (s.suite != "sweep" && s.suite != "large" && s.suite != "fixed") s.count = 2000;
  if (s.suite == "large") s.threads = 1;  // Each case uses all the cores, and much of the memory.
  size_t i = 1;
  const auto text = [&] {
    if (i == words.size()) throw Error(Fault::Usage, words.back() + " needs a value");
    return words[i++];
  };
  const auto number = [&] { return number_in(text()); };
  const std::map<std::string, std::function<void()>> options{
      {"--seed", [&] { s.seed = number(); }},
      {"--first", [&] { s.first = number(); }},
      {"--count", [&] { s.count = number(); }},
      {"--stride", [&] { s.stride = std::max<int64_t>(number(), 1); }},
      {"--match", [&] { s.match = text(); }},
      {"--largest", [&] { s.largest = number(); }},
      {"--most-work", [&] { s.most_work = number(); }},
      {"--seconds", [&] { s.seconds = number(); }},
      {"--threads", [&] { s.threads = number(); }},
      {"--backend", [&] { s.device.backend = backend_named(text()); }},
      {"--device", [&] { s.device.index = number(); }},
      {"--validate", [&] { s.device.validate = true; }},
      {"--compile-only", [&] { s.compile_only = true; }},
      {"--simulate", [&] { s.simulate = true; }},
      {"--verbose", [&] { s.verbose = true; }},
      {"--dump", [&] { s.dump = text(); }},
      {"--source", [&] { s.source = contents_of(text()); }},
  };
  while (i < words.size()) {
    const auto option = options.find(words[i++]);
    if (option == options.end()) throw Error(Fault::Usage, std::string(usage));
    option->second();
  }
  if (s.simulate && s.suite == "large") throw Error(Fault::Usage, "the large cases need a device");
  return s;
}

std::vector<Case> cases_of(const Settings& settings) {
  if (settings.suite == "sweep") return sweep_cases(settings.seed);
  if (settings.suite == "random") return random_cases(settings.seed, 100000);
  if (settings.suite == "volumes") return volume_cases(settings.seed, 100000);
  if (settings.suite == "nests") return nest_cases(settings.seed, 100000);
  if (settings.suite == "batches") return batch_cases(settings.seed, 100000);
  if (settings.suite == "stencils") return stencil_cases(settings.seed, 100000);
  if (settings.suite == "algebra") return textbook_cases(settings.seed, 100000);
  if (settings.suite == "images") return image_cases(settings.seed, 100000);
  if (settings.suite == "large") return large_cases();
  if (settings.suite == "fixed") return fixed_cases();
  throw Error(Fault::Usage, std::string(usage));
}

}  // namespace
}  // namespace faltung::verification

int main(int argc, char** argv) {
  using namespace faltung::verification;
  try {
    const Settings settings = parse({argv + 1, argv + argc});
    return run_cases(cases_of(settings), settings);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
