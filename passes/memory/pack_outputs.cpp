// A narrow element in a word that other threads write too takes two atomics. A trip through memory as a whole word,
// for a second kernel to pack, can take much less time.
#include <map>
#include <set>

#include "base/arithmetic.h"
#include "passes/accesses.h"
#include "passes/fuse/copy_kernel.h"
#include "passes/memory/memory_passes.h"
#include "passes/memory/replace_kernels.h"

namespace faltung {
namespace {

using namespace kernel;

/// Fewer do not pay for another dispatch.
constexpr int64_t least_elements = 1 << 20;

/// Positions that one thread stores. It gets `run` that are neighbours, unless it has a block of a patch's tile.
Indices positions_of_thread(const Kernel& kernel, int64_t extent, int64_t run) {
  const Patch* patch = kernel.patch();
  Indices positions;
  for (int64_t i = 0; i < (patch != nullptr ? extent / patch->team : std::min(run, extent)); ++i)
    positions.push_back(patch != nullptr ? position(patch->team) + i * patch->team
                                         : position(ceil_div(extent, run)) * run + i);
  return positions;
}

/// Whether some thread writes only a part of a word.
bool shares_words(const Kernel& kernel, const Sequence& sequence, int tensor) {
  const int64_t per_word = 4 / stored_bytes(sequence.tensors[tensor]);
  std::map<Index, std::set<int64_t>> words;
  for (const Access& access : accesses_of(kernel)) {
    if (access.store == nullptr || access.tensor != tensor) continue;
    const Index address = sequence.tensors[tensor].address(access.at);
    const int64_t run = slope(address, position_id) == 1 ? per_word : 1;
    for (const Index& own : positions_of_thread(kernel, access.extent, run)) {
      const Index place = address.substitute(position_id, own);
      if (!(place % per_word).is_constant()) return true;
      words[place / per_word].insert((place % per_word).offset());
    }
  }
  return std::ranges::any_of(words, [&](const auto& word) { return std::ssize(word.second) < per_word; });
}

/// Their small teams scatter the atomics. Elsewhere those of 16-bit elements cost no more than another kernel.
bool has_short_transforms(const Kernel& kernel) {
  const kernel::Step* longest = longest_transform(kernel);
  return longest != nullptr && longest->extent <= (is_compute_bound(kernel) ? 512 : 64);
}

/// An output that takes an input's place does so to save memory.
bool is_worth_packing(const Tensor& tensor, const Kernel& kernel) {
  const int widest = has_short_transforms(kernel) ? 2 : 1;
  return tensor.role == Role::Output && stored_bytes(tensor) <= widest && tensor.shares < 0 &&
         element_count(tensor.shape) >= least_elements;
}

/// Sends the kernel's stores to a new temporary, and returns the kernel that packs it, if that avoids the atomics.
std::optional<Kernel> unpack(Sequence& sequence, int number, int output, Type type, const Limits& limits) {
  const Tensor target = sequence.tensors[output];
  const Storage storage = type == Type::Bool ? Storage::I32 : storage_of(type);
  Tensor temporary = make_tensor(target.name + "_words", Role::Scratch, storage, target.shape);
  // In pieces, it could take more bindings than the kernel has left.
  if (temporary.bytes() > piece_bytes(limits) / 2) return std::nullopt;
  const int words = sequence.add(std::move(temporary));
  Kernel packer = copy_kernel(sequence, words, output);
  if (shares_words(packer, sequence, output)) {
    sequence.tensors.pop_back();
    return std::nullopt;
  }
  for (kernel::Step& step : sequence.kernels[number].steps) {
    if (auto* store = std::get_if<Store>(&step.action); store != nullptr && store->tensor == output)
      store->tensor = words;
  }
  return packer;
}

std::map<int, Type> outputs_with_atomics(const Kernel& kernel, const Sequence& sequence) {
  std::map<int, Type> outputs;
  for (const kernel::Step& step : kernel.steps) {
    const auto* store = step.as<Store>();
    if (store != nullptr && is_worth_packing(sequence.tensors[store->tensor], kernel))
      outputs[store->tensor] = kernel.expressions[step.values[0]].type;
  }
  std::erase_if(outputs, [&](const auto& output) { return !shares_words(kernel, sequence, output.first); });
  return outputs;
}

}  // namespace

void pack_outputs(Sequence& sequence, const Options& options) {
  if (options.savings.no_staging) return;
  replace_kernels(sequence, [&](const Statement& statement) {
    std::vector<Statement> statements{statement};
    for (const auto& [output, type] : outputs_with_atomics(sequence.kernels[statement.kernel], sequence)) {
      if (auto packer = unpack(sequence, statement.kernel, output, type, options.limits))
        statements.push_back(sequence.add(std::move(*packer)));
    }
    return statements;
  });
}

}  // namespace faltung
