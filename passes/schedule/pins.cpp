// Stored tunings hold outlines and signatures, so a change to either loses them.
#include "passes/schedule/pins.h"

#include <fmt/format.h>

#include <algorithm>

#include "passes/accesses.h"
#include "passes/cost/candidates.h"
#include "passes/costs.h"
#include "passes/schedule/task_of.h"
#include "program/image.h"

namespace faltung {
namespace {

using namespace kernel;

std::string steps_of(const Kernel& kernel) {
  std::vector<std::string> steps;
  for (const kernel::Step& step : kernel.steps) {
    const auto* transform = step.as<Transform>();
    steps.push_back(fmt::format("{} {}", transform ? "fft" : step.as<Store>() ? "store" : "reduce", step.extent));
    if (transform && transform->rows > 1) steps.back() += fmt::format(" in {} rows", transform->rows);
    if (transform && transform->pruning.parts > 1)
      steps.back() += fmt::format(" in runs of {}", transform->pruning.run);
  }
  return fmt::format("{}", fmt::join(steps, ", "));
}

/// The compiler lays out all but the caller's arrays to suit the schedule, so their strides are those of C order.
std::string describe(const Access& access, const Tensor& tensor) {
  const bool given = tensor.role == Role::Input || tensor.role == Role::Output;
  const char* loaded = given ? "input" : tensor.role == Role::Scratch ? "from temporary" : "constant";
  std::string text = fmt::format("{} {}",
                                 access.store == nullptr ? loaded
                                 : given                 ? "output"
                                                         : "to temporary",
                                 tensor.image ? name_of(*tensor.image) : name_of(tensor.storage));
  const Index address = given ? tensor.address(access.at) : flatten(access.at, tensor.shape);
  const int64_t stride = std::abs(slope(address, position_id));
  return stride > 1 ? fmt::format("{} every {}", text, stride) : text;
}

bool has_legal_radices(const std::vector<int>& radices, const kernel::Step* step) {
  if (step == nullptr) return false;
  int64_t rest = step->extent;
  for (const int radix : radices) {
    if (radix < 2 || radix > 64 || rest % radix != 0) return false;
    rest /= radix;
  }
  return rest == 1 && suits(radices, with_transform({}, *step));
}

}  // namespace

std::vector<const Kernel*> tunable_kernels(const kernel::Sequence& sequence) {
  std::vector<const Kernel*> kernels;
  std::vector<int> numbers = kernels_in(sequence.run);
  std::ranges::stable_sort(numbers, {}, [&](int number) { return sequence.kernels[number].place; });
  for (const int number : numbers) {
    if (sequence.kernels[number].place == std::ssize(kernels)) kernels.push_back(&sequence.kernels[number]);
  }
  return kernels;
}

Pins pins_for(const Kernel& kernel, const Tuning& tuning) {
  const auto found = tuning.kernels.find(kernel.place);
  return found == tuning.kernels.end() ? Pins() : found->second;
}

Pins whole_schedule(const Kernel& kernel) {
  const Schedule& schedule = kernel.schedule;
  const kernel::Step* longest = longest_transform(kernel);
  const Preload operands = schedule.preloads_twiddles ? Preload::Both : Preload::Operands;
  const Preload twiddles = schedule.preloads_twiddles ? Preload::Twiddles : Preload::Nothing;
  return {.radices = longest != nullptr ? schedule.radices[longest - kernel.steps.data()] : std::vector<int>(),
          .team = schedule.team,
          .lines = schedule.lines(),
          .abreast = schedule.abreast,
          .neighbours = schedule.grid.empty() ? 1 : static_cast<int>(std::max<int64_t>(schedule.grid[0].count, 1)),
          .shared_width = schedule.shared_width,
          .shared_bytes = 4 * schedule.shared_words,
          .preload = schedule.preloads_operands ? operands : twiddles};
}

bool is_legal(const Pins& pins, const Kernel& kernel, const Limits& limits) {
  constexpr int64_t most_values = 512;
  const int64_t longest = std::ranges::max(kernel.steps, {}, &kernel::Step::extent).extent;
  const int64_t threads = int64_t{std::max(pins.team, 1)} * std::max({pins.lines, pins.abreast, 1});
  return std::min({pins.team, pins.lines, pins.abreast, pins.neighbours}) >= 0 && threads <= limits.threads &&
         (pins.team == 0 || longest <= most_values * pins.team) &&
         (pins.radices.empty() || has_legal_radices(pins.radices, longest_transform(kernel))) &&
         (pins.shared_bytes == 0 ||
          (pins.shared_bytes >= least_shared_bytes && pins.shared_bytes <= limits.shared_bytes)) &&
         pins.shared_width >= 0 && pins.shared_width <= 4 && pins.shared_width != 3;
}

std::vector<std::string> outlines_of(const kernel::Sequence& sequence) {
  std::vector<std::string> outlines;
  for (const Kernel* kernel : tunable_kernels(sequence))
    outlines.push_back(fmt::format("{} {}", to_string(kernel->lines), steps_of(*kernel)));
  return outlines;
}

std::string signature_of(const Kernel& kernel, const kernel::Sequence& sequence) {
  std::map<std::string, int> counts;
  for (const Access& access : accesses_of(kernel)) {
    const Tensor& tensor = sequence.tensors[access.tensor];
    if (tensor.role != Role::Table) ++counts[describe(access, tensor)];
  }
  std::vector<std::string> arrays;
  arrays.reserve(counts.size());
  for (const auto& [array, count] : counts)
    arrays.push_back(count > 1 ? fmt::format("{} x {}", count, array) : array);
  return fmt::format("{}; {}", steps_of(kernel), fmt::join(arrays, ", "));
}

}  // namespace faltung
