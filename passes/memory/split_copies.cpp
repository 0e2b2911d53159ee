// Where neighbouring lines of a copy run through all the pieces of its source, no slice of them binds few enough.
// The copy is then made once for each few pieces, and skips the elements that lie elsewhere.
#include <numeric>

#include "passes/memory/footprint.h"
#include "passes/memory/memory_passes.h"
#include "passes/memory/replace_kernels.h"

namespace faltung {
namespace {

using namespace kernel;

bool is_copy(const Kernel& kernel) {
  return kernel.expressions.size() == 1 && kernel.expressions[0].as<Load>() && kernel.steps.size() == 1 &&
         kernel.steps[0].as<Store>() && !kernel.steps[0].as<Store>()->overwrites;
}

/// The copy of just the elements that lie at [start, start + count) in the source's memory.
Kernel copy_from_range(Sequence& sequence, Kernel kernel, int64_t start, int64_t count) {
  const Load load = *kernel.expressions[0].as<Load>();
  const Tensor source = sequence.tensors[load.tensor];
  Tensor range = make_tensor(source.name + "_range", source.role, source.storage, {count});
  range.offset = start;
  range.shares = load.tensor;
  range.buffer = source.buffer;
  const Index place = source.address(load.at) - start;
  kernel.expressions[0].operation = Load{sequence.add(std::move(range)), {clamp(place, count)}};
  require(std::get<Store>(kernel.steps[0].action).guard, {place, count});
  return kernel;
}

std::vector<Statement> split_copy(Sequence& sequence, const Statement& statement, const Options& options) {
  const Kernel kernel = sequence.kernels[statement.kernel];
  const Access load = accesses_of(kernel)[0];
  const std::vector<int64_t> pieces = pieces_of(sequence, load.tensor, options);
  const int64_t together = options.limits.max_bindings / 2;
  // A table's buffer is filled when a kernel loads it by its own name.
  if (std::ssize(pieces) <= together || sequence.tensors[load.tensor].role == Role::Table) return {statement};
  const Shape slice = smallest_slice(kernel, {load}, sequence, options);
  if (pieces_per_slice(kernel, slice, {load}, sequence, options) <= together) return {statement};

  const int element = bytes_of(sequence.tensors[load.tensor].storage);
  std::vector<Statement> statements;
  int64_t start = 0;
  for (auto first = pieces.begin(); first != pieces.end();) {
    const auto last = first + std::min<int64_t>(together, pieces.end() - first);
    const int64_t count = std::reduce(first, last) / element;
    Kernel part = copy_from_range(sequence, kernel, start, count);
    if (!never(part.steps[0].as<Store>()->guard)) statements.push_back(sequence.add(std::move(part)));
    start += count;
    first = last;
  }
  return statements;
}

}  // namespace

void split_copies(Sequence& sequence, const Options& options) {
  replace_kernels(sequence, [&](const Statement& statement) {
    const Kernel& kernel = sequence.kernels[statement.kernel];
    const bool splits = is_copy(kernel) && !runs_once(kernel, sequence, options);
    return splits ? split_copy(sequence, statement, options) : std::vector{statement};
  });
}

}  // namespace faltung
