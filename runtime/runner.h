// Runs a program on memory of its own, and on the arrays that a call lends it.
#pragma once

#include "runtime/buffers.h"
#include "runtime/call.h"
#include "runtime/loaded_program.h"
#include "runtime/pacer.h"
#include "runtime/timing.h"

namespace faltung {

/// For one thread at a time. Every call is complete when it returns. An unknown name is a usage Error, and after
/// any other Error it must not run again.
class Runner {
 public:
  /// With memory for every buffer, some of it the lender's: see Buffers::borrow_from.
  explicit Runner(const Executable& executable, const Runner* lender = nullptr);
  Runner(const Device& device, const Program& program) : Runner(Executable(device, program)) {}
  /// With no memory yet. It takes the consts, the tables and the results of setup from `bound`, if that is given.
  Runner(std::shared_ptr<const LoadedProgram> loaded, const Runner* bound);

  const Program& program() const { return loaded_->program; }
  const Port& port(std::string_view name) const;
  const KernelStatistics& statistics(int shader) const { return loaded_->kernels.at(shader)->statistics; }
  Buffers& buffers() { return buffers_; }
  const Buffers& buffers() const { return buffers_; }

  /// A port's array in its storage type, dense and in C order.
  void write(std::string_view name, std::span<const std::byte> data) { buffers_.write(port(name), data); }
  void read(std::string_view name, std::span<std::byte> data) const { buffers_.read(port(name), data); }
  /// Holds until it is set again. An integer param takes only what an i32 holds.
  void set(std::string_view param, double value);

  /// Runs setup, if it has not run or a const has changed.
  void set_up();
  /// The same for a runner that holds only the buffers that last. It has scratch only meanwhile.
  void set_up_lasting();
  /// Runs once, after `set_up`.
  void run();
  /// The same on the call's arrays. Kernels use a DeviceArray where it lies, if that is how the program was
  /// compiled to find it. Every other array is copied.
  void run(const Call& call);
  /// Copies one of the call's inputs or consts into its buffer.
  void upload(const Call& call, int port);

  /// Times whole runs, without setup.
  Timing time(const TimingOptions& options = {});
  /// Times each dispatch of a run alone, in the order of Plan::kernels, and warms up before the first only.
  /// The outputs then hold no result.
  std::vector<Timing> time_dispatches(const TimingOptions& options = {});

 private:
  std::vector<bool> borrow_arrays(const Call& call);
  void download(const Call& call, int port);
  void record_setup();
  void record(const std::vector<Step>& steps);
  void record(const backend::Launch& launch);
  Timing time(const std::function<void()>& record_once, const TimingOptions& options);

  std::shared_ptr<const LoadedProgram> loaded_;
  Buffers buffers_;
  std::vector<double> params_;
  std::optional<BoundProgram> bound_;
  std::vector<uint64_t> bound_to_;
  std::optional<std::vector<uint64_t>> set_up_for_;  ///< The versions of the consts.
  /// By port: the versions of a DeviceArray and of its copy, just after the copy was made.
  std::vector<std::pair<uint64_t, uint64_t>> copied_;
  Pacer pacer_;  ///< Last, so that its work ends before the memory goes.
};

/// Whether a buffer holds what stays the same from run to run.
inline bool lasts(Role role) { return role == Role::Const || role == Role::Table || role == Role::Setup; }

}  // namespace faltung
