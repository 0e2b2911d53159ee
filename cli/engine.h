// Compiles a job's program for the shapes of its arrays, and runs it.
#pragma once

#include "cli/outputs.h"

namespace faltung::cli {

/// The shapes of a job's inputs and consts, by name.
using Shapes = std::map<std::string, Shape>;

/// For jobs that differ only in their files. It keeps the pipelines of every shape that it has met, and the device
/// memory of the last.
class Engine {
 public:
  /// `shared` are the arrays that all the jobs have in common. The device is opened when a job needs it.
  Engine(const Invocation& invocation, const Console& console, std::map<std::string, Bytes> shared = {})
      : invocation_(invocation), console_(console), shared_(std::move(shared)) {}

  /// Checks that the job's arrays fit its program and its results their files, and compiles if it has to.
  void prepare(const Job& job);
  /// Runs the job that was prepared last, with the arrays that are its own.
  Results run(std::map<std::string, Bytes> own);

  bool has_device() const { return device_.has_value(); }
  bool knows(const Shapes& shapes) const { return built_.contains(shapes); }
  size_t shapes_known() const { return built_.size(); }
  void forget_shapes() {
    runner_.reset();
    built_.clear();
  }
  /// How often it has compiled.
  int64_t builds() const { return builds_; }

 private:
  struct Built {
    Program program;
    Pipelines pipelines;
  };

  const Device& device();
  Program program_for(const Job& job);

  const Invocation& invocation_;
  const Console& console_;
  std::map<std::string, Bytes> shared_;
  std::optional<Device> device_;
  std::map<Shapes, Built> built_;
  int64_t builds_ = 0;
  std::optional<Runner> runner_;
  Shapes runner_shapes_;
};

}  // namespace faltung::cli
