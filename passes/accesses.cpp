#include "passes/accesses.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/arithmetic.h"
#include "passes/check_limits.h"
#include "program/image.h"

namespace faltung {
namespace {

using namespace kernel;

/// The declared range of each variable, by id.
void collect_ranges(const Index& index, std::vector<Interval>& ranges) {
  for (const auto& [factor, atom] : index.terms()) {
    if (atom->kind == AtomKind::Variable) {
      ranges.resize(std::max<size_t>(ranges.size(), atom->number + 1));
      ranges[atom->number] = atom->bounds;
    }
    collect_ranges(atom->left, ranges);
    collect_ranges(atom->right, ranges);
  }
}

/// Whether the coordinates that all the accesses agree on name the line.
bool share_line_coordinates(const Kernel& kernel, const std::vector<Access>& accesses) {
  const Indices& first = accesses[0].at;
  const auto names = [&](int line, size_t axis) {
    return first[axis].complexity() == 1 && first[axis].depends_on(line_id(line)) &&
           std::ranges::all_of(accesses, [&](const Access& access) { return access.at[axis] == first[axis]; });
  };
  for (int line = 0; line < std::ssize(kernel.lines); ++line) {
    bool named = kernel.lines[line] == 1;
    for (size_t axis = 0; axis < first.size(); ++axis) named = named || names(line, axis);
    if (!named) return false;
  }
  return true;
}

/// An unguarded store is one to one, and so is a store of a kernel without fragments, which loads only for what it
/// stores.
bool loads_what_it_stores(const Kernel& kernel, const std::vector<Access>& accesses) {
  const bool pointwise =
      std::ranges::all_of(kernel.steps, [](const kernel::Step& step) { return step.as<Store>() != nullptr; });
  return std::ranges::all_of(accesses, [&](const Access& load) {
    return load.store != nullptr || std::ranges::any_of(accesses, [&](const Access& other) {
             return other.store != nullptr && (pointwise || other.store->guard.empty()) && other.at == load.at;
           });
  });
}

}  // namespace

std::vector<Access> accesses_of(const Kernel& kernel) {
  std::vector<Access> accesses;
  std::vector<bool> listed(kernel.expressions.size());
  for (const kernel::Step& step : kernel.steps) {
    for (const int id : kernel.reachable(step.values)) {
      const auto* load = kernel.expressions[id].as<Load>();
      if (load != nullptr && !listed[id]) accesses.push_back({load->tensor, load->at, step.extent, nullptr, id});
      listed[id] = true;
    }
    if (const auto* store = step.as<Store>()) accesses.push_back({store->tensor, store->at, step.extent, store});
  }
  return accesses;
}

const kernel::Step* longest_transform(const Kernel& kernel) {
  const kernel::Step* longest = nullptr;
  for (const kernel::Step& step : kernel.steps) {
    if (step.as<Transform>() && (longest == nullptr || step.extent > longest->extent)) longest = &step;
  }
  return longest;
}

bool is_compute_bound(const Kernel& kernel) {
  return std::ranges::count_if(kernel.steps,
                               [](const kernel::Step& step) { return step.as<Transform>() != nullptr; }) > 1;
}

int64_t carried_words(const Kernel& kernel) {
  std::map<int, int64_t> extents;
  for (const kernel::Step& step : kernel.steps) {
    for (const int id : kernel.reachable(step.values)) {
      if (kernel.expressions[id].as<Running>() || kernel.expressions[id].as<Previous>()) extents[id] = step.extent;
    }
  }
  int64_t words = 0;
  for (const auto& [id, extent] : extents)
    words += extent * ceil_div(bytes_of(storage_of(kernel.expressions[id].type)), 4);
  return words;
}

int64_t plane_team(int64_t elements) {
  return std::ranges::max(divisors(elements), {}, [&](int64_t d) { return d * d <= elements ? d : 0; });
}

bool depends_on_data(const Access& access) {
  return std::ranges::any_of(access.at, [](const Index& index) {
    return !index.is_constant() && index.variables().back() >= value_id(0);
  });
}

int64_t slope(const Index& index, int id) {
  if (!index.depends_on(id)) return 0;
  std::vector<Interval> ranges;
  collect_ranges(index, ranges);
  // Views have their seams at the ends and the middle, and reshapes at round numbers.
  std::vector<int64_t> point;
  point.reserve(ranges.size());
  for (const Interval range : ranges)
    point.push_back(range.low + range.size() * 3 / 7 / 8 * 8 + (range.size() > 2 ? 1 : 0));
  const auto step_from = [&](int64_t value) {
    point[id] = value;
    const int64_t before = index.evaluate(point);
    ++point[id];
    return index.evaluate(point) - before;
  };
  // A shift can put a seam anywhere, and the step across it is the longer one.
  const int64_t first = point[id], second = first + 8;
  if (second >= ranges[id].high) return step_from(first);
  return std::ranges::min({step_from(first), step_from(second)}, {}, [](int64_t step) { return std::abs(step); });
}

bool lines_overlap(const Kernel& kernel, int axis) {
  const auto in_middle = [&](const Index& index) {
    Index value;
    const auto middle = [&](int id) {
      const bool is_line = id >= line_id(0) && id < line_id(static_cast<int>(kernel.lines.size()));
      return &(value = is_line ? kernel.lines[id - line_id(0)] / 2 : 0);
    };
    return index.substitute(middle).offset();
  };
  std::map<std::pair<int, size_t>, Interval> reaches;  // By tensor and its axis.
  for (const Access& access : accesses_of(kernel)) {
    for (size_t i = 0; access.store == nullptr && i < access.at.size(); ++i) {
      const int64_t step = std::abs(slope(access.at[i], line_id(axis)));
      if (step == 0) continue;
      const int64_t place = in_middle(access.at[i]);
      Interval& reach = reaches.try_emplace({access.tensor, i}, Interval{place, place}).first->second;
      reach = {std::min(reach.low, place), std::max(reach.high, place)};
      if (reach.high - reach.low > 2 * step) return true;
    }
  }
  return false;
}

bool are_congruent(const Tensor& a, const Tensor& b) {
  return a.shape == b.shape && a.layout == b.layout && a.offset == b.offset && a.ring_elements == b.ring_elements &&
         bytes_of(a.storage) == bytes_of(b.storage);
}

bool stores_over_own_loads(const Kernel& kernel, const Sequence& sequence, int loaded, int stored) {
  std::vector<Access> accesses = accesses_of(kernel);
  std::erase_if(accesses,
                [&](const Access& access) { return access.tensor != (access.store != nullptr ? stored : loaded); });
  if (std::ranges::all_of(accesses, [](const Access& access) { return access.store != nullptr; })) return true;
  if (kernel.trips > 1) return false;
  const Tensor& a = sequence.tensors[loaded];
  const Tensor& b = sequence.tensors[stored];
  if (a.image) {
    // A texel is overwritten whole, so it does not matter which of its channels is loaded.
    for (Access& access : accesses) access.at.resize(ImageExtent(a.shape).axes());
  }
  const bool congruent =
      a.image || b.image ? sequence.owner(loaded) == sequence.owner(stored) : are_congruent(a, b);
  return congruent && (share_line_coordinates(kernel, accesses) || loads_what_it_stores(kernel, accesses));
}

Shape stored_shape(const Tensor& tensor) {
  Shape shape = tensor.shape;
  if (tensor.image) shape.resize(ImageExtent(shape).axes());
  return shape;
}

int stored_bytes(const Tensor& tensor) { return tensor.image ? 16 : bytes_of(tensor.storage); }

std::vector<Indices> stored_together(const Tensor& tensor) {
  const Indices at = coordinates_of(stored_shape(tensor));
  if (at.size() == tensor.shape.size()) return {at};
  std::vector<Indices> channels(channels_of(tensor.shape), at);
  for (int i = 0; i < std::ssize(channels); ++i) channels[i].emplace_back(i);
  return channels;
}

std::vector<int64_t> cut_into_pieces(int64_t bytes, const Limits& limits) {
  check_array(bytes, limits);
  std::vector<int64_t> pieces(bytes / piece_bytes(limits), piece_bytes(limits));
  if (bytes % piece_bytes(limits) != 0) pieces.push_back(bytes % piece_bytes(limits));
  return pieces;
}

std::vector<int64_t> pieces_of(const Sequence& sequence, int tensor, const Options& options) {
  const int owner = sequence.owner(tensor);
  if (const Tensor& whole = sequence.tensors[owner]; whole.image) return {image_bytes(whole.shape, *whole.image)};
  const bool is_port = owner < std::ssize(sequence.ports);
  const auto placement = is_port ? options.placements.find(sequence.ports[owner].name) : options.placements.end();
  if (placement != options.placements.end() && !placement->second.pieces.empty()) return placement->second.pieces;
  int64_t bytes = sequence.tensors[owner].bytes();
  int unit = is_port ? 4 : 16;
  for (int port = 0; is_port && port < std::ssize(sequence.ports); ++port) {
    if (sequence.tensors[port].shares != owner) continue;
    bytes = std::max(bytes, sequence.tensors[port].bytes());
    unit = std::max(unit, bytes_of(sequence.tensors[port].storage));
  }
  return cut_into_pieces(round_up(bytes, std::max(unit, bytes_of(sequence.tensors[owner].storage))),
                         options.limits);
}

bool is_pooled(const Tensor& tensor, const Limits& limits) {
  return tensor.role == Role::Table && tensor.bytes() <= largest_pooled(limits);
}

int64_t table_bindings(const Kernel& kernel, const Sequence& sequence, const Limits& limits) {
  constexpr int64_t alignment = 128;
  std::set<int> tables;
  for (const Access& access : accesses_of(kernel)) {
    if (is_pooled(sequence.tensors[access.tensor], limits)) tables.insert(access.tensor);
  }
  std::set<std::tuple<int64_t, int64_t, bool, Storage>> transforms;
  for (const kernel::Step& step : kernel.steps) {
    const auto* transform = step.as<Transform>();
    if (transform == nullptr) continue;
    transforms.emplace(step.extent * transform->pruning.parts, transform->rows, transform->inverse,
                       storage_of(kernel.expressions[step.values[0]].type));
  }
  int64_t bytes = 0;
  for (const int table : tables) bytes += round_up(sequence.tensors[table].bytes(), alignment);
  // A transform has fewer twiddles than elements.
  for (const auto& [length, rows, inverse, storage] : transforms)
    bytes += length * bytes_of(storage) + 2 * alignment;
  constexpr int64_t shared_pools = 3;  // Each may be entered just before the end of a piece.
  return ceil_div(bytes, piece_bytes(limits)) + (bindings_are_scarce(limits) ? 0 : 2 * shared_pools);
}

bool overwrites(const kernel::Step& step) { return step.as<Store>() && step.as<Store>()->overwrites; }

bool works_in_place(const Kernel& kernel) { return std::ranges::any_of(kernel.steps, overwrites); }

bool runs_once(const Kernel& kernel, const Sequence& sequence, const Options& options, int64_t spare) {
  std::set<int> tensors, images;
  for (const Access& access : accesses_of(kernel)) {
    tensors.insert(access.tensor);
    if (sequence.tensors[access.tensor].image) images.insert(sequence.owner(access.tensor));
  }
  int64_t bindings = spare + table_bindings(kernel, sequence, options.limits);
  for (const int tensor : tensors) {
    if (!is_pooled(sequence.tensors[tensor], options.limits))
      bindings += std::ssize(pieces_of(sequence, tensor, options));
  }
  const auto params =
      std::ranges::count_if(kernel.expressions, [](const Expression& e) { return e.as<op::Param>() != nullptr; });
  return bindings <= options.limits.max_bindings && images.size() <= most_images &&
         params * 8 <= push_constant_bytes;
}

Interval bounds_over(const Index& index, const std::vector<Interval>& lines) {
  std::vector<Interval> ranges(line_id(static_cast<int>(lines.size())));
  collect_ranges(index, ranges);
  std::ranges::copy(lines, ranges.begin() + line_id(0));
  return index.bounds(ranges);
}

}  // namespace faltung
