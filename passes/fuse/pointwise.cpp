#include "passes/fuse/pointwise.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/arithmetic.h"
#include "passes/accesses.h"
#include "passes/costs.h"
#include "passes/rewrite/broadcasts.h"

namespace faltung {
namespace {

/// In elements. Neighbours this far apart share no sector.
constexpr int64_t long_stride = 16;

Index line(const Shape& lines, int axis) { return Index::variable(kernel::line_id(axis), {0, lines[axis] - 1}); }

/// Its sums run along whole axes of their operands, as those of a convolution do not.
bool is_matrix_product(const kernel::Kernel& kernel) {
  const auto is_plain = [](const Index& index) {
    return index.is_constant() || index.variables().back() < kernel::value_id(0) || index.complexity() == 1;
  };
  return std::ranges::all_of(kernel.expressions, [&](const kernel::Expression& expression) {
    return !expression.as<kernel::Load>() || std::ranges::all_of(expression.as<kernel::Load>()->at, is_plain);
  });
}

/// Neighbouring columns would be stored a word at a time where the rows are not aligned.
Block block_for_sums(const kernel::Kernel& kernel, const Shape& shape, int element_bytes) {
  const bool large = shape.size() > 1 && shape.back() >= 512 && shape.end()[-2] >= 16;
  if (large && element_bytes == 4 && shape.back() % 4 != 0 && is_matrix_product(kernel)) return {16, 2, 32};
  return {8, element_bytes > 4 ? 2 : 4};
}

/// Rows that are not aligned are moved a word at a time, and then narrow blocks touch fewer sectors with each.
/// One such row has no use for a block. The more loads a result takes, the more a larger block saves.
std::optional<Block> block_for_stencil(const Shape& shape, int loads, int element_bytes, bool compact) {
  constexpr int64_t most_bytes = 96;
  const int64_t channels = shape.back() <= most_channels ? shape.back() : 1;
  const int64_t row = channels * shape.end()[shape.back() <= most_channels ? -2 : -1];
  Block block{.rows = loads > 32 ? 4 : 2,
              .columns = std::clamp(16 / element_bytes, 1, 4),
              .spans_channels = shape.back() <= most_channels};
  if (row % block.columns != 0 && element_bytes >= 4) {
    if (element_count(shape) == row) return compact ? std::optional(block) : std::nullopt;
    block.rows = loads > 16 ? 8 : 4;
    block.columns /= 2;
  }
  while (block.rows > 1 && block.rows * block.columns * channels * element_bytes > most_bytes) block.rows /= 2;
  return block;
}

int64_t run_length(int64_t count, int element_bytes) {
  return std::min<int64_t>(std::clamp(16 / element_bytes, 1, 4), count);
}

/// An address of `plan_elements` for an element away from the seams of views, or for its neighbour along an axis.
int64_t typical(const Index& address, const Shape& shape, int element_bytes, int neighbour = -1) {
  const std::vector<int64_t> strides = dense_strides(shape);
  int64_t element = neighbour >= 0 && shape[neighbour] > 1 ? strides[neighbour] : 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) element += shape[axis] / 3 * strides[axis];
  const int64_t run = run_length(element_count(shape), element_bytes);
  const Index thread = element / run, position = element % run, zero = 0;
  const auto value = [&](int id) {
    return id == kernel::line_id(0) ? &thread : id == kernel::position_id ? &position : &zero;
  };
  return address.substitute(value).offset();
}

/// The axis along which such an address moves least. Nothing if it takes long strides along all.
std::optional<int> nearest_axis(const Index& address, const Shape& shape, int element_bytes) {
  std::pair<int64_t, int> nearest{long_stride, -1};
  for (int axis = 0; axis + 1 < std::ssize(shape); ++axis) {
    const int64_t step =
        std::abs(typical(address, shape, element_bytes, axis) - typical(address, shape, element_bytes));
    if (step > 0) nearest = std::min(nearest, {step, axis});
  }
  return nearest.second >= 0 ? std::optional(nearest.second) : std::nullopt;
}

struct Tap {
  int tensor;
  Index address;
};

/// The axis of a stencil along only one, as each half of a separable filter is. Neighbours along it share most
/// taps.
std::optional<int> axis_of_taps(const std::vector<Tap>& taps, const Shape& shape, int element_bytes) {
  std::set<std::pair<int, int64_t>> own;
  for (const auto& [tensor, address] : taps) own.emplace(tensor, typical(address, shape, element_bytes));
  std::vector<int> axes;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const auto is_shared = [&](const Tap& tap) {
      return own.contains({tap.tensor, typical(tap.address, shape, element_bytes, axis)});
    };
    if (shape[axis] > 1 && 2 * std::ranges::count_if(taps, is_shared) >= std::ssize(taps)) axes.push_back(axis);
  }
  return axes.size() == 1 ? std::optional(axes[0]) : std::nullopt;
}

/// A block that is long along the taps. Along a row that pays only for narrow taps, which take work to unpack. All
/// their channels then come from the same words.
Block along_taps(Block block, int axis, const Shape& shape, bool narrow) {
  constexpr int64_t run = 8;
  const int columns = static_cast<int>(shape.size()) - (block.spans_channels ? 2 : 1);
  if (axis < columns) {
    block.row_axis = axis;
    block.rows = block.spans_channels ? run / 2 : run;
  } else if (narrow) {
    block.columns = run;
    block.rows =
        !block.spans_channels && columns > 0 && shape[columns - 1] <= most_channels ? shape[columns - 1] : 1;
  }
  return block;
}

/// A thread's column is whole sectors of the transposed array, and its row is whole words.
std::optional<Block> block_for_transpose(const Index& address, const Shape& shape, int element_bytes,
                                         bool compact) {
  if (compact)
    return element_bytes >= 4 ? std::optional(Block{32 / element_bytes, 16 / element_bytes}) : std::nullopt;
  const std::optional<int> axis = nearest_axis(address, shape, element_bytes);
  if (!axis) return std::nullopt;
  return Block{
      .rows = std::min(64 / element_bytes, 16), .columns = std::max(4 / element_bytes, 1), .row_axis = *axis};
}

}  // namespace

bool has_sums(const kernel::Kernel& kernel) {
  return std::ranges::any_of(kernel.expressions,
                             [](const kernel::Expression& x) { return x.as<kernel::Sum>() != nullptr; });
}

bool is_better_apart(const kernel::Kernel& kernel, const Shape& shape, int element_bytes) {
  const auto is_load = [](const kernel::Expression& x) { return x.as<kernel::Load>() != nullptr; };
  const int64_t count = element_count(shape);
  return element_bytes >= 4 && count % run_length(count, element_bytes) != 0 &&
         std::ranges::count_if(kernel.expressions, is_load) <= 20;
}

PointwisePlan plan_elements(const Shape& shape, int element_bytes, int64_t apart) {
  const int64_t count = element_count(shape);
  const int64_t run = run_length(count, element_bytes);
  // A spare warp keeps every guard in the code, which is then the same wherever the array ends.
  const Shape lines{round_up(ceil_div(count, run), apart) + (apart > 1 ? apart : 0)};
  const Index flat = (line(lines, 0) / apart * run + kernel::position(run)) * apart + line(lines, 0) % apart;
  Solution part;
  require(part.guard, {flat, count});
  const Indices at = unflatten(flat, shape);
  for (int axis = 0; axis < std::ssize(at); ++axis) part.define(axis, at[axis]);
  return {lines, {run, {part}}};
}

std::optional<Block> better_block(const kernel::Kernel& kernel, const kernel::Sequence& sequence,
                                  const Shape& shape, int element_bytes, bool compact) {
  std::vector<Tap> taps;
  std::optional<Index> strided;
  for (const kernel::Expression& expression : kernel.expressions) {
    if (expression.as<kernel::Sum>()) return block_for_sums(kernel, shape, element_bytes);
    const auto* load = expression.as<kernel::Load>();
    if (load == nullptr) continue;
    const Index address = sequence.tensors[load->tensor].address(load->at);
    if (address.is_constant()) continue;
    taps.push_back({load->tensor, address});
    if (!strided && std::abs(slope(address, kernel::position_id)) >= long_stride) strided = address;
  }
  const auto loads = static_cast<int>(taps.size());
  const bool interleaved = shape.size() > 1 && shape.back() <= most_channels;
  if (shape.empty() || shape.end()[interleaved ? -2 : -1] < 32) return std::nullopt;
  if (strided && loads <= 6 && !interleaved) return block_for_transpose(*strided, shape, element_bytes, compact);
  if (loads <= 6 || loads >= 128) return std::nullopt;
  const std::optional<Block> block = block_for_stencil(shape, loads, element_bytes, compact);
  const std::optional<int> axis = block && !compact ? axis_of_taps(taps, shape, element_bytes) : std::nullopt;
  const auto is_narrow = [&](const Tap& tap) { return stored_bytes(sequence.tensors[tap.tensor]) < 4; };
  return axis ? along_taps(*block, *axis, shape, std::ranges::all_of(taps, is_narrow)) : block;
}

// Small blocks share fewer loads, and need more threads to hide them. The columns still make whole words.
Block shrink_to_fill(Block block, const Shape& shape, int element_bytes, const Machine& machine) {
  const int64_t results = element_count(shape);
  if (results >= block.rows * block.columns * 256 * machine.round_cores()) return block;
  while (block.rows * block.columns * 384 * machine.round_cores() > results) {
    const bool narrows = block.columns > 1 && block.columns * element_bytes > 4;
    if (block.rows == 1 && !narrows) break;
    (block.rows >= block.columns || !narrows ? block.rows : block.columns) /= 2;
  }
  return block;
}

std::optional<PointwisePlan> plan_digits(const kernel::Kernel& elements) {
  Shape lines;
  Solution part;
  for (int axis = 0; axis < std::ssize(elements.lines); ++axis) {
    std::set<int64_t, std::greater<>> strides{1};
    for (const kernel::Expression& expression : elements.expressions) {
      for (const Index& index : kernel::indices_of(expression.operation))
        strides.merge(digit_strides(index, kernel::line_id(axis)).value_or(std::set<int64_t>()));
    }
    Index at = 0;
    for (int64_t rest = elements.lines[axis]; const int64_t stride : strides) {
      if (rest % stride != 0) continue;
      lines.push_back(std::exchange(rest, stride) / stride);
      at = at + line(lines, static_cast<int>(lines.size()) - 1) * stride;
    }
    part.define(axis, at);
  }
  if (lines == elements.lines || !has_sums(elements)) return std::nullopt;
  return PointwisePlan{lines, {1, {part}}};
}

PointwisePlan plan_blocks(const Shape& shape, Block wanted) {
  Shape block(shape.size(), 1);
  const auto axis_before = [&](int axis) {
    while (--axis >= 0 && shape[axis] == 1) {
    }
    return axis;
  };
  if (wanted.spans_channels) block.back() = shape.back();
  const int columns = axis_before(static_cast<int>(shape.size()) - (wanted.spans_channels ? 1 : 0));
  const int rows = wanted.row_axis >= 0 ? wanted.row_axis : axis_before(columns);
  if (columns >= 0) block[columns] = std::min(wanted.columns, shape[columns]);
  if (rows >= 0) block[rows] = std::min(wanted.rows, shape[rows]);
  Shape lines;
  const auto apart = [&](int i) { return i + 1 == std::ssize(shape) ? wanted.apart : 1; };
  for (int i = 0; i < std::ssize(shape); ++i) lines.push_back(round_up(ceil_div(shape[i], block[i]), apart(i)));
  const Indices inside = unflatten(kernel::position(element_count(block)), block);
  Solution part;
  for (int i = 0; i < std::ssize(shape); ++i) {
    const Index at = (line(lines, i) / apart(i) * block[i] + inside[i]) * apart(i) + line(lines, i) % apart(i);
    require(part.guard, {at, shape[i]});
    part.define(i, at);
  }
  return {lines, {element_count(block), {part}}};
}

}  // namespace faltung
