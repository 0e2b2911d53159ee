// The command line's words.
#pragma once

#include <optional>

#include "cli/console.h"
#include "passes/options.h"

namespace faltung::cli {

enum class Command : uint8_t { Run, Explain, Bench, Tune, Export, Check, Devices };

struct Invocation {
  Command command = Command::Devices;
  std::string program;                ///< The path of the .fal file, or of an exported folder.
  std::vector<std::string> bindings;  ///< Each NAME=VALUE.
  std::vector<std::string> up_to;     ///< Each NAME=VALUE, of the sizes that are to be extents.
  bool describe_program = false;      ///< --help came with a program.
  std::vector<std::string> vjp;       ///< If any, the program's backward pass by these names takes its place.

  std::optional<Backend> backend;
  std::optional<int> device;
  std::optional<std::string> profile;
  std::vector<std::string> limits;  ///< Each NAME=VALUE.
  std::vector<std::string> images;  ///< Each NAME=FORMAT.
  ConvolveMethod convolve = ConvolveMethod::Cheapest;
  PrimeMethod primes = PrimeMethod::Cheapest;
  bool validate = false;

  std::optional<int> depth;  ///< Bits in a sample of the pictures and sounds to write. 32 is for floats.
  std::optional<int> rate;   ///< Of the sounds to write.
  bool overwrite = false;    ///< An output may replace the input that it is made from.

  std::optional<double> warm_up_ms;  ///< Before each timing.

  bool json = false;
  bool dot = false;
  std::optional<std::string> after;  ///< The pass whose IR to print.
  std::string target;
  std::string prefix;
  std::string depfile;
  std::string folder;  ///< To export to.
};

/// `words` is without the tool's own name. Returns nothing if it has answered --help or --version.
std::optional<Invocation> parse_arguments(const std::vector<std::string>& words, const Console& console);

}  // namespace faltung::cli
