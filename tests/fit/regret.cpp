// Judges the cost model by the timings in bench/fit, with no GPU. Running test_fit prints the figures.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "bench/fit/table.h"
#include "passes/cost/work.h"

namespace faltung::bench {
namespace {

struct Regret {
  int kernels = 0;
  double sum = 0;
  double worst = 0;
  double error = 0;  ///< The sum of how far out the model is, about the time of the schedule that it picks.

  /// Of the schedules that were timed, how much longer the one that the model picks takes than the best.
  void add(const TimedKernel& kernel, const Options& options) {
    const auto microseconds = [&](const TimedSchedule& timed) {
      return 1e6 * seconds(kernel.task, timed.schedule, options);
    };
    const TimedSchedule picked = std::ranges::min(kernel.schedules, {}, microseconds);
    const double excess = picked.microseconds / kernel.best() - 1;
    ++kernels;
    sum += excess;
    worst = std::max(worst, excess);
    error += std::abs(microseconds(picked) / picked.microseconds - 1);
  }
};

TEST_CASE("the model's schedules are close to the best that were timed") {
  int tables = 0;
  for (const auto& file : std::filesystem::directory_iterator(FALTUNG_SOURCE_DIR "/bench/fit")) {
    if (file.path().extension() != ".txt") continue;
    ++tables;
    std::ifstream text(file.path());
    const Table table = read_table(text);
    for (const bool held_out : {false, true}) {
      Regret regret;
      for (const TimedRow& row : table.rows) {
        for (const auto& [place, kernel] : row.kernels) {
          if (row.held_out == held_out) regret.add(kernel, table.device.options());
        }
      }
      fmt::print("{}, {} kernels {}: regret {:.1f}% on average and {:.0f}% at worst; times are {:.0f}% out\n",
                 file.path().filename().string(), regret.kernels, held_out ? "held out" : "fitted",
                 100 * regret.sum / regret.kernels, 100 * regret.worst, 100 * regret.error / regret.kernels);
      if (table.device.name.find("H100") != std::string::npos) CHECK(regret.sum / regret.kernels < 0.05);
    }
  }
  CHECK(tables > 0);
}

TEST_CASE("a table reads back as it was written") {
  const std::string text =
      "device cuda 232448 132 Some GPU\n"
      "row a held-out fft.fal B=3 N=64\n"
      "transforms 64 32\n"
      "kernel 0 fft 64, store 64; input c64, output c64\n"
      "task 3 1 64 1 1 1 2 64 1 0 1 2 0 0 0.5 0 0 2 0 512 512 0 0 0 0 0 0 8 0 0\n"
      "12.5 40 0 8 4 1 4400 2 twiddles 8 8\n"
      "11 -1 -1 4 8 1 4400 1 nothing 16 4\n";
  std::istringstream stream(text);
  const Table table = read_table(stream);
  REQUIRE(table.rows.size() == 1);
  CHECK(to_text(table) == text);
  CHECK(table.rows[0].kernels.at(0).best() == 11);

  std::istringstream damaged(text + "11 40 0 4 8\n");
  CHECK_THROWS_WITH(read_table(damaged), doctest::Contains("11 40 0 4 8"));
}

}  // namespace
}  // namespace faltung::bench
