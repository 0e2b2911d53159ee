// Tells whether two schedules of one program compute the same.
#pragma once

#include "ir/graph.h"
#include "runtime/runner.h"

namespace faltung {

constexpr uint32_t nan_word = 0x7FF87FF8;  ///< A NaN as f16, f32 and f64.

struct RawArray {
  Storage storage = Storage::F32;
  std::vector<std::byte> bytes;
};

/// By output.
using Outputs = std::vector<RawArray>;

/// Fills the inputs and consts with the same random data every time, and the outputs and scratch with NaN.
void give_random_data(Runner& runner);
/// And runs on it.
Outputs run_on_random_data(Runner& runner);

/// By output: F32 if it depends on a transform or a sum in single precision, whatever its own type, and else F64.
std::vector<Type> precisions_of(const Graph& graph);

/// Holds if they differ by no more than another order of the arithmetic explains.
bool agree(const Outputs& a, const Outputs& b, const std::vector<Type>& precisions);

}  // namespace faltung
