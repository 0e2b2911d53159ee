#include "cli/arguments.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/error.h"
#include "cli/names.h"

namespace faltung::cli {
namespace {

template <class Choice>
void add_choice(CLI::App& command, const std::string& flag, Choice& chosen,
                const std::map<std::string, Choice>& choices, const std::string& help) {
  const auto choose = [&chosen, flag, choices](const std::string& name) {
    if (!choices.contains(name)) {
      std::vector<std::string> names;
      names.reserve(choices.size());
      for (const auto& choice : choices) names.push_back(choice.first);
      throw Error(Fault::Usage, flag + " takes " + listing(names, "or") + ", not '" + name + "'");
    }
    chosen = choices.at(name);
  };
  command.add_option_function<std::string>(flag, choose, help)->type_name("METHOD");
}

void add_backend(CLI::App& command, Invocation& invocation) {
  const auto choose = [&invocation](const std::string& name) { invocation.backend = backend_named(name); };
  command.add_option_function<std::string>("--backend", choose, "Take only the devices of vulkan, cuda or opencl")
      ->type_name("NAME");
}

void add_compiler_options(CLI::App& command, Invocation& invocation) {
  command.add_option("--device", invocation.device, "Use this device of `faltung devices`, not the best")
      ->type_name("N");
  command.add_option("--profile", invocation.profile, "Plan for a named set of limits, such as nvidia or minimal")
      ->type_name("NAME")
      ->take_last();
  command.add_option("--limit", invocation.limits, "Lower one limit; may be repeated")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  command.add_option("--image", invocation.images, "Keep an array in an image, such as rgba16f or sampled")
      ->type_name("NAME=FORMAT")
      ->allow_extra_args(false);
  add_choice(
      command, "--convolve", invocation.convolve,
      {{"direct", ConvolveMethod::Direct}, {"tiles", ConvolveMethod::Tiles}, {"padded", ConvolveMethod::Padded}},
      "Compute convolve by direct, tiles or padded, not the cheapest");
  add_choice(command, "--primes", invocation.primes,
             {{"rader", PrimeMethod::Rader}, {"bluestein", PrimeMethod::Bluestein}},
             "Transform large primes by rader or bluestein, not the cheaper");
  command.add_flag("--validate", invocation.validate,
                   "Verify the IR after each pass, and use Vulkan's validation layers");
}

CLI::App& add_command(CLI::App& app, Invocation& invocation, Command command, const std::string& name,
                      const std::string& help) {
  CLI::App& added = *app.add_subcommand(name, help);
  added.preparse_callback([&invocation, command](size_t) { invocation.command = command; });
  if (command != Command::Check) add_backend(added, invocation);
  if (command == Command::Devices) return added;
  added.set_help_flag("-h,--help", "Print this; with a program, list its inputs, params and outputs");
  const std::string program =
      command == Command::Run ? "A .fal file, or a folder of exported SPIR-V" : "A .fal file";
  added.add_option("program", invocation.program, program)->type_name("FILE")->required();
  added.add_option("bindings", invocation.bindings, "Files, sizes and params, by name")->type_name("NAME=VALUE");
  added.add_option("--vjp", invocation.vjp, "Take the backward pass, which gives d_NAME for each of these names")
      ->type_name("NAME,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  if (command != Command::Run && command != Command::Tune) {
    added.add_option("--up-to", invocation.up_to, "Let each run choose these sizes, up to these values")
        ->type_name("NAME=VALUE");
  }
  if (command != Command::Check) add_compiler_options(added, invocation);
  return added;
}

void add_commands(CLI::App& app, Invocation& invocation) {
  CLI::App& run = add_command(app, invocation, Command::Run, "run", "Run a program on files");
  run.add_option("--depth", invocation.depth,
                 "Write floats to pictures and sounds in 8, 16 or 24 bits, or 32 as floats")
      ->type_name("BITS");
  run.add_option("--rate", invocation.rate, "Write sounds at this sample rate, not the input's")->type_name("HZ");
  run.add_flag("--overwrite", invocation.overwrite, "Let an output replace the input that it is made from");
  CLI::App& explain =
      add_command(app, invocation, Command::Explain, "explain", "Show the kernels that a program becomes");
  CLI::Option* json = explain.add_flag("--json", invocation.json, "Print JSON");
  CLI::Option* dot = explain.add_flag("--dot", invocation.dot, "Print the kernels as a graph, for Graphviz");
  dot->excludes(json);
  explain.add_option("--after", invocation.after, "Print the IR after this pass, or after all")
      ->type_name("PASS")
      ->excludes(json, dot);
  CLI::App& bench = add_command(app, invocation, Command::Bench, "bench", "Time a program on random data");
  bench.add_flag("--json", invocation.json, "Print JSON");
  bench.add_option("--warm-up", invocation.warm_up_ms, "Run for so long before the timing, not 700 milliseconds")
      ->type_name("MS");
  add_command(app, invocation, Command::Tune, "tune", "Find a program's fastest schedules on a device")
      .add_option("-o,--output", invocation.folder, "Also export the winner to this folder, as SPIR-V")
      ->type_name("DIR");
  CLI::App& exporting =
      add_command(app, invocation, Command::Export, "export", "Write a program out for a GPU API");
  exporting
      .add_option("--target", invocation.target, "spirv, wgpu, wgsl, msl, hlsl, glsl, cuda, ptx, hip or opencl")
      ->type_name("NAME")
      ->required();
  exporting.add_option("-o,--output", invocation.folder, "The folder to write")->type_name("DIR")->required();
  exporting.add_option("--prefix", invocation.prefix, "Start the names of the kernels and their files with this")
      ->type_name("TEXT");
  exporting.add_option("--depfile", invocation.depfile, "List the sources in this file, for Make or Ninja")
      ->type_name("FILE");
  add_command(app, invocation, Command::Check, "check", "Look for faults in a program without running it");
  add_command(app, invocation, Command::Devices, "devices", "List the devices and their limits");
}

void require_command(const CLI::App& app, const std::vector<std::string>& words) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands(nullptr)) names.push_back(command->get_name());
  if (words.empty()) throw Error(Fault::Usage, "give a command: " + listing(names, "or") + ". --help says more");
  if (words[0].starts_with('-') || std::ranges::count(names, words[0]) > 0) return;
  throw Error(Fault::Usage, "there is no command `" + words[0] + "`" + suggestion(words[0], names));
}

}  // namespace

std::optional<Invocation> parse_arguments(const std::vector<std::string>& words, const Console& console) {
  Invocation invocation;
  CLI::App app("Compiles pipelines of transforms into fused GPU kernels, and runs them.", "faltung");
  app.set_version_flag("--version", "faltung " FALTUNG_VERSION);
  app.require_subcommand(1);
  add_commands(app, invocation);
  require_command(app, words);
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::Success& answer) {
    invocation.describe_program = !invocation.program.empty();
    if (invocation.describe_program) return invocation;
    app.exit(answer, console.out, console.err);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw Error(Fault::Usage, std::string(error.what()) + ". --help lists the options");
  }
  return invocation;
}

}  // namespace faltung::cli
