#include "passes/fusion/pointwise.h"

#include <algorithm>

#include "compiler/arithmetic.h"
#include "passes/costs.h"
#include "passes/kernel/accesses.h"

namespace faltung {
namespace {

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
/// One such row has no use for a block.
std::optional<Block> block_for_stencil(const Shape& shape, Vintage vintage) {
  if (shape.back() % 4 == 0 || vintage < Vintage::Sixth) return Block{2, 4};
  if (element_count(shape) > shape.back()) return Block{4, 2};
  return vintage < Vintage::Eighth ? std::optional(Block{2, 4}) : std::nullopt;
}

/// A thread's column is whole sectors of the transposed array, and its row is whole words.
std::optional<Block> block_for_transpose(int element_bytes, Vintage vintage) {
  if (vintage >= Vintage::Eighth) return Block{std::min(64 / element_bytes, 16), std::max(4 / element_bytes, 1)};
  return element_bytes >= 4 ? std::optional(Block{32 / element_bytes, 16 / element_bytes}) : std::nullopt;
}

int64_t run_length(int64_t count, int element_bytes) {
  return std::min<int64_t>(std::clamp(16 / element_bytes, 1, 4), count);
}

}  // namespace

bool is_ragged(const Shape& shape, int element_bytes) {
  const int64_t count = element_count(shape);
  return element_bytes >= 4 && count % run_length(count, element_bytes) != 0;
}

PointwisePlan plan_elements(const Shape& shape, int element_bytes, int64_t apart) {
  const int64_t count = element_count(shape);
  const int64_t run = run_length(count, element_bytes);
  const Shape lines{round_up(ceil_div(count, run), apart)};
  const Index flat = (line(lines, 0) / apart * run + kernel::position(run)) * apart + line(lines, 0) % apart;
  Solution part;
  require(part.guard, {flat, count});
  const Indices at = unflatten(flat, shape);
  for (int axis = 0; axis < std::ssize(at); ++axis) part.define(axis, at[axis]);
  return {lines, {run, {part}}};
}

std::optional<Block> better_block(const kernel::Kernel& kernel, const kernel::Pipeline& pipeline,
                                  const Shape& shape, int element_bytes, Vintage vintage) {
  int loads = 0;
  bool strides = false;
  for (const kernel::Expression& expression : kernel.expressions) {
    if (expression.as<kernel::Fold>()) return block_for_sums(kernel, shape, element_bytes);
    const auto* load = expression.as<kernel::Load>();
    if (load == nullptr) continue;
    ++loads;
    const kernel::Tensor& tensor = pipeline.tensors[load->tensor];
    strides = strides || std::abs(slope(tensor.address(load->at), kernel::position_id)) >= 16;
  }
  if (shape.empty() || shape.back() < 32) return std::nullopt;
  if (strides && loads <= 6) return block_for_transpose(element_bytes, vintage);
  if (loads > 6 && loads < 80 && element_bytes == 4) return block_for_stencil(shape, vintage);
  return std::nullopt;
}

// Small blocks share fewer loads, and need more threads to hide them. The columns still make whole words.
Block shrink_to_fill(Block block, const Shape& shape, int element_bytes) {
  const int64_t results = element_count(shape);
  if (results >= block.rows * block.columns * 256 * multiprocessors) return block;
  while (block.rows * block.columns * 384 * multiprocessors > results) {
    const bool narrows = block.columns > 1 && block.columns * element_bytes > 4;
    if (block.rows == 1 && !narrows) break;
    (block.rows >= block.columns || !narrows ? block.rows : block.columns) /= 2;
  }
  return block;
}

PointwisePlan plan_blocks(const Shape& shape, Block wanted) {
  Shape block(shape.size(), 1);
  int axis = static_cast<int>(shape.size());
  for (const int64_t extent : {wanted.columns, wanted.rows}) {
    while (--axis >= 0 && shape[axis] == 1) {
    }
    if (axis >= 0) block[axis] = std::min(extent, shape[axis]);
  }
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
