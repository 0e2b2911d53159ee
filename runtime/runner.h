// A program with memory of its own, to be filled, run, timed and read step by step.
#pragma once

#include "runtime/buffers.h"
#include "runtime/pipelines.h"
#include "runtime/timing.h"

namespace faltung {

/// For one thread at a time. Every call is complete when it returns. An unknown name is a usage Error.
class Runner {
 public:
  Runner(const Device& device, const Program& program);
  /// From parts that were made for this program: pipelines compiled earlier, say, and buffers with a lender.
  Runner(const Device& device, Program program, Pipelines pipelines, Buffers buffers);
  Runner(Runner&&) noexcept;
  Runner& operator=(Runner&&) noexcept;
  ~Runner();

  const Program& program() const;
  const Port& port(std::string_view name) const;
  const Pipelines& pipelines() const;
  Buffers& buffers();

  /// A port's array in its storage type, dense and in C order.
  void write(std::string_view name, std::span<const std::byte> data);
  void read(std::string_view name, std::span<std::byte> data) const;
  /// Holds until it is set again. An integer param takes only what an i32 holds.
  void set(std::string_view param, double value);

  /// Runs once, after setup if this is the first run or a const has changed.
  void run();

  /// Times whole runs, without setup.
  Timing time(const TimingOptions& options = {});
  /// Times each dispatch of a run alone, in the order of Plan::kernels, and warms up before the first only.
  /// The outputs then hold no result.
  std::vector<Timing> time_dispatches(const TimingOptions& options = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace faltung
