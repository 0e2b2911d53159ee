// Random programs, under random limits and with their arrays in random places.
#include <algorithm>
#include <numeric>

#include "base/arithmetic.h"
#include "ir/machines.h"
#include "passes/schedule/schedule.h"
#include "program/reach.h"
#include "tests/device/generator.h"
#include "tests/device/textbook.h"
#include "tests/device/trial.h"

namespace faltung::verification {
namespace {

int64_t dense_bytes(const Port& port) { return element_count(port.shape) * bytes_of(port.storage); }

void lower_limits(Limits& limits, const Graph& graph, Random& random) {
  if (random.chance(0.2)) lower_limit(limits, "shared_bytes", random.among({4096, 5000, 8192}));
  if (random.chance(0.2)) lower_limit(limits, "threads", random.among({32, 64, 100, 256}));
  if (random.chance(0.15)) lower_limit(limits, "max_groups", random.among({7, 16, 100}));
  if (random.chance(0.15)) lower_limit(limits, "max_bindings", random.between(8, 12));
  if (random.chance(0.2)) {
    int64_t bytes = 0;
    for (NodeId id = 0; id < graph.size(); ++id) {
      bytes = std::max(bytes, element_count(graph[id].shape) * (is_double(graph[id].type) ? 16 : 8));
    }
    for (const Port& port : graph.ports) bytes = std::max(bytes, dense_bytes(port));
    lower_limit(limits, "max_binding_bytes", std::max<int64_t>(1024, bytes / random.between(2, 6)));
  }
}

/// Returns the bytes from the start of the buffer to the end of the array.
int64_t spread(const Port& port, Placement& placement, Random& random) {
  const int element = bytes_of(port.storage);
  std::vector<size_t> order(port.shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (random.chance(0.2)) random.shuffle(order);
  placement.strides.resize(order.size());
  int64_t span = random.chance(0.1) ? 2 : 1;
  for (const size_t axis : order) {
    placement.strides[axis] = span;
    span = span * port.shape[axis] + (span * port.shape[axis] > 8 ? random.among({0, 0, 1, 3, 4}) : 0);
  }
  placement.offset_bytes = element * random.among({0, 1, 3, 16, 101});
  const int64_t end = placement.offset_bytes + span * element;
  for (int64_t& stride : placement.strides) stride *= random.chance(0.15) ? -1 : 1;
  placement.offset_bytes += bytes_below(port.storage, port.shape, placement.strides);
  return end;
}

std::vector<int64_t> uneven_pieces(int64_t bytes, int unit, const Limits& limits, Random& random) {
  const int64_t most = std::min(bytes / unit + 1, limits.max_binding_bytes / unit);
  std::vector<int64_t> pieces;
  for (; bytes > 0; bytes -= pieces.back()) pieces.push_back(unit * random.between(most / 4 + 1, most));
  return pieces;
}

void place_ports(Options& options, const Graph& graph, Random& random) {
  std::map<std::string, std::pair<int64_t, int>> needs;  // The bytes of each buffer, and its widest element.
  std::vector<const Port*> replaceable;
  for (const Port& port : graph.ports) {
    Placement& placement = options.placements[port.name];
    int64_t bytes = random.chance(0.5) ? spread(port, placement, random) : dense_bytes(port);
    if (port.role == Role::Output && !replaceable.empty() && random.chance(0.7)) {
      const Port& input = *replaceable.front();
      replaceable.erase(replaceable.begin());
      if (input.shape == port.shape && input.storage == port.storage && random.chance(0.8)) {
        placement = options.placements[input.name];
        bytes = 0;
      }
      placement.replaces = input.name;
    }
    if (port.role == Role::Input) replaceable.push_back(&port);
    auto& [room, unit] = needs[placement.replaces.empty() ? port.name : placement.replaces];
    room = std::max(room, bytes);
    unit = std::max({unit, bytes_of(port.storage), 4});
  }
  for (const auto& [name, need] : needs) {
    if (random.chance(0.25))
      options.placements[name].pieces = uneven_pieces(need.first, need.second, options.limits, random);
  }
}

/// Takes plans that only a tuner would.
void choose_rivals(Options& options, const Graph& graph, Bench rehearsal, Random& random) {
  const Plan plan = rehearsal.compile(graph, options).plan;
  for (int place = 0; const ConvolutionSite& site : plan.convolutions) {
    const std::vector<Shape>& rivals = site.rivals;
    if (!rivals.empty()) options.tuning.convolutions[place] = rivals[random.between(0, std::ssize(rivals) - 1)];
    ++place;
  }
}

/// As a tuning of another batch count might have them.
void pin_other_schedules(Options& options, const Graph& graph, Bench bench, Random& random) {
  const Plan plan = bench.compile(graph, options).plan;
  for (const kernel::Kernel* kernel : tunable_kernels(*plan.sequence)) {
    Pins pins = whole_schedule(*kernel);
    const std::vector<Pins> others = alternatives(*kernel, *plan.sequence, options, 24);
    if (!others.empty()) pins = others[random.between(0, std::ssize(others) - 1)];
    pins.lines *= random.among({1, 2, 3, 16});
    pins.abreast *= random.among({1, 1, 2});
    if (is_legal(pins, *kernel, options.limits)) options.tuning.kernels[kernel->place] = pins;
  }
}

void run_random(Bench& bench, uint64_t seed, Generated (&generate)(Random&, bool)) {
  Random random(seed);
  Random choices(random.bits());
  const char* profile = choices.among({"nvidia", "nvidia", "nvidia", "minimal", "minimal", "metal", "d3d12"});
  Options options{bench.limits(profile)};
  const std::string& given = bench.settings.source;
  const auto [text, slopes] = given.empty() ? generate(random, options.limits.f64) : Generated{given};
  for (const Slope& slope : slopes) check_slope(bench, slope.text, slope.input, seed);
  bench.details = text;
  const Graph graph = graph_of(text);

  using enum ConvolveMethod;
  options.convolve = choices.among({Cheapest, Direct, Tiles, Padded});
  options.primes = choices.among({PrimeMethod::Cheapest, PrimeMethod::Rader, PrimeMethod::Bluestein});
  lower_limits(options.limits, graph, choices);
  if (choices.chance(0.4)) place_ports(options, graph, choices);
  if (choices.chance(0.2)) {
    for (int place = 0; place < 8; ++place) options.tuning.kernels[place].preload = Preload::Both;
  }
  if (choices.chance(0.4)) options.machine = one_core;
  if (seed % 5 == 0)
    options.machine = {.cores = 14, .resident_groups = 16, .shared_bytes = 100 << 10, .cache_bytes = 1 << 20};
  if (seed % 5 == 1)
    options.machine = machine_for_profile(std::array{"rdna", "metal", "intel", "adreno"}[seed / 5 % 4]);
  if (&generate == &generate_batch && choices.chance(0.8)) options.machine = tiny_core;
  if (&generate == &generate_stencils && choices.chance(0.6)) options.machine = one_core;
  // Small arrays get the rewrites of large ones where a launch is free.
  if ((&generate == &generate_textbook || &generate == &generate_nest) && choices.chance(0.8))
    options.machine.launch_seconds = 1e-12;
  // Launches that cost nothing give small convolutions a standby.
  if (seed % 3 == 0) options.machine.launch_seconds = 1e-12;
  if (text.find("convolve") != std::string::npos && choices.chance(0.5))
    choose_rivals(options, graph, bench, choices);
  if (choices.chance(0.2)) {
    options.savings = {choices.among({1.0, 1.3, 8.0}), choices.chance(0.5), choices.chance(0.5),
                       choices.chance(0.5), choices.chance(0.5)};
  }
  // Very small pieces take thousands of dispatches. That they compile is check enough.
  constexpr size_t most_shaders = 30;
  for (int64_t& bytes = options.limits.max_binding_bytes; bytes < 1 << 24; bytes *= 3) {
    bench.details = text + describe(options);
    Bench rehearsal = bench;
    try {
      if (rehearsal.compile(graph, options).code.size() <= most_shaders) break;
    } catch (const Error&) {
      if (bytes > 1024) throw;  // One line can lie in more of the very smallest pieces than a kernel binds.
    }
  }
  if (choices.chance(0.25)) pin_other_schedules(options, graph, bench, choices);
  run_trial(bench, text, options, seed);
}

/// The chosen cases, and then so many from one generator.
template <Generated (&Generate)(Random&, bool)>
std::vector<Case> generated_cases(const char* name, uint64_t seed, int64_t count, std::vector<Case> cases = {}) {
  const auto run = [](Bench& bench, uint64_t own) { run_random(bench, own, Generate); };
  std::ranges::move(seeded_cases(name, seed, count, run), std::back_inserter(cases));
  return cases;
}

}  // namespace

std::vector<Case> random_cases(uint64_t seed, int64_t count) {
  return seeded_cases("program", seed, count, [](Bench& bench, uint64_t own) {
    run_random(bench, own, own % 7 == 0 ? generate_textbook : generate_program);
  });
}

std::vector<Case> textbook_cases(uint64_t seed, int64_t count) {
  return generated_cases<generate_textbook>("textbook", seed, count);
}

std::vector<Case> batch_cases(uint64_t seed, int64_t count) {
  return generated_cases<generate_batch>("batch", seed, count, chosen_batch_cases());
}

std::vector<Case> stencil_cases(uint64_t seed, int64_t count) {
  return generated_cases<generate_stencils>("stencil", seed, count, chosen_stencil_cases());
}

std::vector<Case> nest_cases(uint64_t seed, int64_t count) {
  return generated_cases<generate_nest>("nest", seed, count);
}

std::vector<Case> volume_cases(uint64_t seed, int64_t count) {
  return generated_cases<generate_volume>("volume", seed, count);
}

}  // namespace faltung::verification
