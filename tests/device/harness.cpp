#include "tests/device/harness.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <future>
#include <mutex>
#include <set>
#include <sstream>

#include "base/parallel.h"
#include "base/stopwatch.h"
#include "dsl/dsl.h"
#include "program/steps.h"
#include "targets/emit.h"

namespace faltung::verification {
namespace {

/// How long a case may go on after the time is up.
constexpr double grace_seconds = 10;

thread_local std::string_view last_words;

extern "C" void report_crash(int signal) {
  std::ignore = write(STDOUT_FILENO, last_words.data(), last_words.size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

class Runner {
 public:
  Runner(const std::vector<Case>& cases, const Settings& settings) : cases_(cases), settings_(settings) {
    for (int64_t i = settings.first; i < std::ssize(cases) && std::ssize(chosen_) < settings.count;
         i += settings.stride) {
      if (cases[i].size <= settings.largest && cases[i].name.find(settings.match) != std::string::npos) {
        chosen_.push_back(i);
      }
    }
    if (chosen_.empty()) throw Error(Fault::Usage, "no case is chosen");
    if (!settings.compile_only && !settings.simulate) device_.emplace(settings.device);
    unstarted_.insert(chosen_.begin(), chosen_.end());
  }

  int run() {
    const auto all = std::async(std::launch::async, [&] {
      parallel_for(
          std::ssize(chosen_), [&](int64_t i) { run_one(chosen_[i]); }, settings_.threads);
    });
    const std::chrono::duration<double> patience(settings_.seconds + grace_seconds);
    if (settings_.seconds > 0 && all.wait_for(patience) == std::future_status::timeout) abandon();
    all.wait();
    return summarise();
  }

 private:
  struct Worst {
    int64_t cases = 0;
    double error = -1;
    std::string name;
  };

  std::string heading(int64_t number) const {
    return fmt::format("{} (faltung-verify {} --seed {} --first {} --count 1)", cases_[number].name,
                       settings_.suite, settings_.seed, number);
  }

  bool start(int64_t number) {
    const std::scoped_lock lock(mutex_);
    if (settings_.seconds > 0 && stopwatch_.elapsed_ms() > 1000 * settings_.seconds) return false;
    unstarted_.erase(number);
    running_.insert(number);
    return true;
  }

  void run_one(int64_t number) {
    if (!start(number)) return;
    const std::string crash = "CRASHED " + heading(number) + "\n";
    last_words = crash;
    const Stopwatch stopwatch;
    Bench bench{settings_, device_ ? &*device_ : nullptr};
    std::string fault;
    try {
      cases_[number].run(bench);
    } catch (const std::exception& error) {
      fault = std::string(error.what()) + "\n";
    }
    if (device_) {
      for (const std::string& message : device_->take_validation_messages()) fault += message + "\n";
    }
    last_words = {};
    record(number, bench, fault, stopwatch.elapsed_ms());
  }

  void record(int64_t number, const Bench& bench, const std::string& fault, double ms) {
    const std::scoped_lock lock(mutex_);
    running_.erase(number);
    shaders_ += bench.shaders;
    compile_ms_ += bench.compile_ms;
    load_ms_ += bench.load_ms;
    total_ms_ += ms;
    slowest_ = std::max(slowest_, {ms, number});
    if (!bench.group.empty()) {
      Worst& worst = worst_[bench.group];
      ++worst.cases;
      if (bench.error > worst.error) worst = {worst.cases, bench.error, cases_[number].name};
    }
    if (!fault.empty()) {
      failed_.insert(number);
      fmt::print("FAILED {}\n{}{}\n", heading(number), fault, bench.details);
    } else {
      ++passed_;
      if (settings_.verbose) {
        fmt::print("passed {} {}: error {:.3g}, {} shaders, {:.0f} ms\n{}", number, cases_[number].name,
                   bench.error, bench.shaders, ms, chosen_.size() == 1 ? bench.details : "");
      }
    }
    std::fflush(stdout);
  }

  [[noreturn]] void abandon() {
    const std::scoped_lock lock(mutex_);
    for (const int64_t number : running_) fmt::print("UNFINISHED {}\n", heading(number));
    failed_.merge(running_);
    std::_Exit(summarise());
  }

  int summarise() const {
    for (const auto& [group, worst] : worst_) {
      fmt::print("{:<32} {:>5} cases, worst {:.3g} in {}\n", group, worst.cases, worst.error, worst.name);
    }
    fmt::print(
        "{} on {}: {} passed, {} failed; {} shaders in {:.0f} s; slowest case {}, {:.1f} s\n", settings_.suite,
        device_              ? device_->info().name
        : settings_.simulate ? "the simulator"
                             : "no device",
        passed_, failed_.size(), shaders_, stopwatch_.elapsed_ms() / 1000, slowest_.second, slowest_.first / 1000);
    fmt::print("the threads spent {:.0f} s compiling, {:.0f} s loading, and {:.0f} s running and checking\n",
               compile_ms_ / 1000, load_ms_ / 1000, (total_ms_ - compile_ms_ - load_ms_) / 1000);
    if (!unstarted_.empty()) {
      fmt::print("time ran out with {} cases left; go on with --first {}\n", unstarted_.size(),
                 *unstarted_.begin());
    }
    std::fflush(stdout);
    return failed_.empty() ? 0 : 1;
  }

  const std::vector<Case>& cases_;
  const Settings& settings_;
  const Stopwatch stopwatch_;
  std::optional<Device> device_;
  std::vector<int64_t> chosen_;

  std::mutex mutex_;
  std::set<int64_t> unstarted_, running_, failed_;
  std::map<std::string, Worst> worst_;
  std::pair<double, int64_t> slowest_;
  int64_t passed_ = 0;
  int64_t shaders_ = 0;
  double compile_ms_ = 0, load_ms_ = 0, total_ms_ = 0;
};

/// The instructions that all threads run, with each loop's body once.
int64_t work_of(const Lowered& lowered) {
  int64_t work = 0;
  for (const Dispatch* dispatch : dispatches_of(lowered.program)) {
    const scalar::Code& code = lowered.code[dispatch->shader];
    work += std::ssize(code.instructions) * code.threads * dispatch->groups[0] * dispatch->groups[1] *
            dispatch->groups[2];
  }
  return work;
}

void expect_within(const Lowered& lowered, const Limits& limits) {
  for (const Dispatch* dispatch : dispatches_of(lowered.program)) {
    const scalar::Code& code = lowered.code[dispatch->shader];
    expect(code.threads <= limits.threads && code.shared_words * 4 <= limits.shared_bytes &&
               std::ssize(dispatch->bindings) <= limits.max_bindings &&
               std::ranges::equal(dispatch->groups, limits.max_groups, std::less_equal()),
           code.name + " is over a limit");
  }
  for (const Buffer& buffer : lowered.program.buffers) {
    expect(buffer.image || std::ranges::max(buffer.pieces) <= limits.max_binding_bytes,
           buffer.name + " has too large a piece");
  }
}

}  // namespace

Limits Bench::limits(std::string_view profile) const {
  if (device) return intersect(profile_named(profile), device->limits());
  Limits limits = profile_named(profile);
  limits.backend = settings.device.backend.value_or(Backend::Vulkan);
  return limits;
}

Lowered Bench::compile(const Graph& graph, Options options) {
  options.verify = device == nullptr || settings.device.validate;
  if (!settings.dump.empty()) {
    options.observe = [&](std::string_view pass, const std::string& ir) {
      if (pass == settings.dump) fmt::print("{}{}\n", details, ir);
      std::fflush(stdout);
    };
  }
  const Stopwatch stopwatch;
  Lowered lowered = run_passes(graph, options);
  emit_kernels(lowered.program, lowered.code, options.limits.backend);
  shaders += std::ssize(lowered.code);
  compile_ms += stopwatch.elapsed_ms();
  expect_within(lowered, options.limits);
  return lowered;
}

std::unique_ptr<Executor> Bench::load(const Lowered& lowered) {
  if (settings.compile_only || work_of(lowered) > settings.most_work) return nullptr;
  const Stopwatch stopwatch;
  auto executor = device ? executor_on(*device, lowered.program) : simulator_of(lowered);
  load_ms += stopwatch.elapsed_ms();
  return executor;
}

void Bench::hold(std::string name, double measured, double tolerance) {
  if (!(measured < error)) std::tie(group, error) = std::pair(std::move(name), measured);
  expect(measured <= tolerance, fmt::format("the error is {:.3g}, over {:.3g}", measured, tolerance));
}

Graph graph_of(const std::string& text) {
  const Imports imports = [&](const std::string& path) -> std::optional<std::string> {
    const std::string mark = "#" + path + " ";
    std::string file;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with(mark)) file += line.substr(mark.size()) + "\n";
    }
    return file.empty() ? std::nullopt : std::optional(file);
  };
  return dsl::elaborate(dsl::parse({"case.fal", text}, imports));
}

std::vector<Case> seeded_cases(const std::string& name, uint64_t seed, int64_t count,
                               void (*run)(Bench&, uint64_t)) {
  Random random(seed);
  std::vector<Case> cases;
  for (int64_t i = 0; i < count; ++i)
    cases.push_back(
        {name + " " + std::to_string(i), [run, own = random.bits()](Bench& bench) { run(bench, own); }});
  return cases;
}

int run_cases(const std::vector<Case>& cases, const Settings& settings) {
  for (const int signal : {SIGSEGV, SIGFPE, SIGABRT, SIGBUS, SIGILL}) std::signal(signal, report_crash);
  return Runner(cases, settings).run();
}

}  // namespace faltung::verification
