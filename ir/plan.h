// What the compiler decided, for people to read.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "faltung/types.hpp"

namespace faltung {

namespace kernel {
struct Sequence;
}

struct KernelPlan {
  std::string name;
  std::vector<std::string> fused;         ///< What it does, in order: "load x", "fft 4096", "mul".
  std::vector<std::vector<int>> radices;  ///< For each transform.
  int threads = 0;                        ///< In a workgroup.
  int lines = 0;                          ///< In a workgroup.
  int64_t groups = 0;
  int64_t shared_bytes = 0;
  int64_t bytes_read = 0;
  int64_t bytes_written = 0;
  int loop_depth = 0;
  int kernel = 0;        ///< In `Plan::sequence`. Several dispatches may share one.
  bool standby = false;  ///< It serves only runs in which a convolution meets a NaN or an infinity.
};

struct ConvolutionSite {
  std::string signature;  ///< All of the problem but its batch.
  int64_t items = 1;
  Shape sizes;                ///< Of its transforms. None for a direct sum.
  std::vector<Shape> rivals;  ///< The other sizes that are worth timing.
};

/// Kernels are listed one a dispatch in the order of the program's steps, and a loop's body once.
struct Plan {
  std::vector<KernelPlan> setup_kernels;
  std::vector<KernelPlan> kernels;
  int64_t scratch_bytes = 0;
  int64_t setup_bytes = 0;            ///< Setup's results and the tables.
  std::vector<std::string> choices;   ///< Each algorithm that a cost model chose, and why.
  std::vector<std::string> warnings;  ///< Each line that takes far more time or memory than the arrays suggest.
  std::vector<ConvolutionSite> convolutions;
  std::string tuning;  ///< How much of a stored tuning applied. Empty if none was for this program.
  /// The kernels as they were lowered, without the values of their tables.
  std::shared_ptr<const kernel::Sequence> sequence;

  /// The kernels of a run, but for those of the standby.
  std::vector<KernelPlan> usual_kernels() const {
    std::vector<KernelPlan> usual = kernels;
    std::erase_if(usual, [](const KernelPlan& kernel) { return kernel.standby; });
    return usual;
  }
};

}  // namespace faltung
