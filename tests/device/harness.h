// Runs numbered cases on all cores, and reports each failure with the way to repeat it.
#pragma once

#include <functional>
#include <optional>
#include <random>

#include "tests/device/executor.h"

namespace faltung::verification {

struct Settings {
  std::string suite;
  uint64_t seed = 1;
  int64_t first = 0;
  int64_t count = INT64_MAX;
  int64_t stride = 1;             ///< Takes every so many cases, to share a suite among processes.
  int64_t largest = INT64_MAX;    ///< Leaves out cases of a greater `Case::size`.
  int64_t most_work = INT64_MAX;  ///< Only compiles a program that would run more instructions.
  std::string match;              ///< Leaves out cases without this in their names.
  double seconds = 0;             ///< No case starts after this long. 0 for no limit.
  int threads = 0;
  DeviceOptions device{.cache = {.enabled = false}};
  bool compile_only = false;
  bool simulate = false;
  bool verbose = false;
  std::string dump;    ///< Prints the IR after this pass.
  std::string source;  ///< A program to take the place of each random one, for cutting a failure down by hand.
};

/// A wrong result.
struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void expect(bool met, const std::string& otherwise) {
  if (!met) throw Failure(otherwise);
}

/// What one case works with, and what it leaves for the report.
struct Bench {
  const Settings& settings;
  const Device* device;  ///< Null if cases are simulated or only compiled.
  std::string details;   ///< Shown with a failure.
  std::string group;     ///< The summary gives the worst error in each.
  double error = 0;
  int64_t shaders = 0;
  double compile_ms = 0, load_ms = 0;

  /// The profile's limits, within the device's.
  Limits limits(std::string_view profile = "nvidia") const;
  /// Also fails if a dispatch is over a limit.
  Lowered compile(const Graph& graph, Options options);
  /// Null if the program is only to be compiled.
  std::unique_ptr<Executor> load(const Lowered& lowered);
  /// Records an error, and fails if it is over the tolerance or NaN.
  void hold(std::string name, double measured, double tolerance);
};

struct Case {
  std::string name;
  std::function<void(Bench&)> run;
  int64_t size = 0;
};

/// A hundredth or less of the default, so that small arrays get the plans of large ones.
inline constexpr Machine one_core{
    .cores = 1, .cache_bytes = 256 << 10, .bytes_per_second = 3e10, .instructions_per_second = 21e10};

/// With so few registers that a few short lines fill it, and a small plane does not fit.
inline constexpr Machine tiny_core{.cores = 1,
                                   .registers = 4096,
                                   .cache_bytes = 450 << 10,
                                   .bytes_per_second = 3e8,
                                   .instructions_per_second = 21e8};

/// The text holds the files that it imports, as comments: each line of `lib/a.fal` follows "#lib/a.fal ".
Graph graph_of(const std::string& text);

/// Returns the exit status.
int run_cases(const std::vector<Case>& cases, const Settings& settings);

/// Numbered cases, each with a seed of its own.
std::vector<Case> seeded_cases(const std::string& name, uint64_t seed, int64_t count,
                               void (*run)(Bench&, uint64_t));

std::vector<Case> sweep_cases(uint64_t seed);
/// One c64 transform, checked as in the sweep.
Case fourier_case(int64_t length);
std::vector<Case> random_cases(uint64_t seed, int64_t count);
std::vector<Case> volume_cases(uint64_t seed, int64_t count);
std::vector<Case> batch_cases(uint64_t seed, int64_t count);
std::vector<Case> nest_cases(uint64_t seed, int64_t count);
std::vector<Case> chosen_batch_cases();
/// Chains of stencils: one case for each kind that shares a kernel, and then random ones.
std::vector<Case> stencil_cases(uint64_t seed, int64_t count);
std::vector<Case> chosen_stencil_cases();
std::vector<Case> textbook_cases(uint64_t seed, int64_t count);
std::vector<Case> image_cases(uint64_t seed, int64_t count);
std::vector<Case> large_cases();
std::vector<Case> fixed_cases();

/// Gives the same numbers with every standard library, which the standard distributions do not.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  uint64_t bits() { return engine_(); }
  /// Both ends included.
  int64_t between(int64_t low, int64_t high) { return low + static_cast<int64_t>(bits() % (high - low + 1)); }
  /// In [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  bool chance(double probability) { return uniform() < probability; }
  int64_t log_uniform(int64_t low, int64_t high) {
    return std::llround(low * std::pow(static_cast<double>(high) / low, uniform()));
  }
  template <class T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  template <class T>
  void shuffle(std::vector<T>& items) {
    for (int64_t i = std::ssize(items) - 1; i > 0; --i) std::swap(items[i], items[between(0, i)]);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace faltung::verification
