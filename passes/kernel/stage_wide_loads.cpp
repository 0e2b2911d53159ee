// A kernel that touches too many pieces is dispatched in slices of its lines, and again for each few pieces that it
// stores to. That leaves the case where a single line loads from too many, as a column of a split image does.
#include <algorithm>

#include "passes/kernel/footprint.h"
#include "passes/kernel/kernel_passes.h"
#include "passes/kernel/schedule.h"

namespace faltung {
namespace {

using namespace kernel;

bool depends_on_data(const Access& access) {
  return std::ranges::any_of(access.at, [](const Index& index) { return !index.is_constant() && index.variables().back() >= value_id(0); });
}

/// The most pieces that any one line is taken to need for these loads of one tensor.
int64_t pieces_per_line(const std::vector<Access>& loads, const Kernel& kernel, const Pipeline& pipeline, const Options& options) {
  if (pieces_of(pipeline, loads[0].tensor, options).size() == 1) return 1;
  std::vector<Interval> middle;
  for (const int64_t extent : kernel.lines) middle.push_back({extent / 2, extent / 2});
  std::set<Piece> pieces;
  for (const Access& load : loads) pieces.merge(footprint(load, middle, pipeline, options));
  return std::ssize(pieces) + 1;
}

/// Replaces the loads by loads from one new tensor, in which each line's values lie together, and returns its writer.
Kernel stage(Pipeline& pipeline, int number, const std::vector<Access>& loads) {
  Kernel& kernel = pipeline.kernels[number];
  const int64_t extent = std::ranges::max(loads, {}, &Access::extent).extent;
  const Tensor source = pipeline.tensors[loads[0].tensor];
  Shape shape = kernel.lines;
  shape.insert(shape.end(), {std::ssize(loads), extent});
  const int staged = pipeline.add(make_tensor(source.name + "_lines", Role::Scratch, storage_of(type_of(source.storage)), shape));

  Kernel writer{kernel.lines};
  writer.lines.push_back(extent);
  const Index place = writer.line(static_cast<int>(kernel.lines.size()));
  for (int i = 0; i < std::ssize(loads); ++i) {
    Indices at;
    for (int axis = 0; axis < std::ssize(kernel.lines); ++axis) at.push_back(kernel.line(axis));
    at.insert(at.end(), {i, position(extent)});
    kernel.expressions[loads[i].expression].operation = Load{staged, at};
    at.back() = place;
    Indices from;
    for (const Index& index : loads[i].at) from.push_back(index.substitute(position_id, place));
    writer.expressions.push_back({Load{loads[i].tensor, from}, {}, type_of(source.storage)});
    writer.steps.push_back({Store{staged, at, {}}, 1, {i}});
  }
  return writer;
}

/// The loads of the tensor that is most worth staging, if the kernel needs that.
std::vector<Access> widest_loads(const Kernel& kernel, const Pipeline& pipeline, const Options& options) {
  std::map<int, std::vector<Access>> by_tensor;
  for (const Access& access : accesses_of(kernel)) {
    if (access.store == nullptr && pipeline.tensors[access.tensor].role != Role::Table) by_tensor[access.tensor].push_back(access);
  }
  int64_t total = 0;
  int64_t most = 2;
  std::vector<Access> widest;
  for (const auto& [tensor, loads] : by_tensor) {
    const int64_t pieces = pieces_per_line(loads, kernel, pipeline, options);
    total += pieces;
    if (pieces <= most || std::ranges::any_of(loads, depends_on_data) || pipeline.tensors[tensor].name.ends_with("_lines")) continue;
    most = pieces;
    widest = loads;
  }
  constexpr int64_t tables_and_store = 3;
  return total + tables_and_store > options.limits.max_bindings ? widest : std::vector<Access>();
}

void stage_all(Pipeline& pipeline, std::vector<Stage>& stages, const Options& options) {
  std::vector<Stage> result;
  for (Stage& step : stages) {
    stage_all(pipeline, step.body, options);
    while (step.kernel >= 0 && !runs_once(pipeline.kernels[step.kernel], pipeline, options)) {
      const std::vector<Access> loads = widest_loads(pipeline.kernels[step.kernel], pipeline, options);
      if (loads.empty()) break;
      // Each load gets a kernel of its own, whose threads need one piece each.
      const Kernel writer = stage(pipeline, step.kernel, loads);
      for (const kernel::Step& store : writer.steps) {
        Kernel one{writer.lines, writer.expressions, {store}};
        one.schedule = choose_schedule(one, pipeline, options.limits);
        result.push_back(pipeline.add(std::move(one)));
      }
    }
    result.push_back(std::move(step));
  }
  stages = std::move(result);
}

}  // namespace

void stage_wide_loads(Pipeline& pipeline, const Options& options) {
  stage_all(pipeline, pipeline.setup, options);
  stage_all(pipeline, pipeline.run, options);
}

}  // namespace faltung
