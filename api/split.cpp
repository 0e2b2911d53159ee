#include "api/split.h"

#include <fmt/core.h>

#include <algorithm>

#include "passes/split/compare_chunk.h"

namespace faltung {
namespace {

Graph graph_at(const dsl::Module& module, Sizes sizes, const std::string& size, int64_t extent) {
  sizes[size] = extent;
  return dsl::elaborate(module, {.sizes = sizes});
}

int64_t extent_of(const dsl::Module& module, const Sizes& sizes, const std::string& size) {
  const Sizes all = dsl::resolve_sizes(module, {.sizes = sizes});
  if (all.contains(size)) return all.at(size);
  throw Error(Fault::Usage, fmt::format("{} has no size `{}`", module.source()->name, size));
}

class Splitter {
 public:
  Splitter(const dsl::Module& module, std::string_view array, int axis)
      : module_(module), array_(module.find(array)) {
    if (!array_ || !dsl::is_argument(*array_))
      throw Error(Fault::Usage, fmt::format("{} has no input or const `{}`", module.source()->name, array));
    if (axis < 0 || axis >= std::ssize(array_->dimensions))
      throw Error(Fault::Usage, fmt::format("`{}` has no axis {}", array, axis));
    subject_ = fmt::format("`{}` cannot be cut into chunks along axis {}", array, axis);
    split_.size = array_->dimensions[axis];
  }

  /// Compares the whole with all but its first element, and with all but its last.
  Split find(const Sizes& sizes) && {
    constexpr int64_t least_probe = 8;
    require_named_size();
    const int64_t extent = std::max(extent_of(module_, sizes, split_.size), least_probe);
    const Graph whole = probe(sizes, extent);
    const Graph chunk = probe(sizes, extent - 1);
    find_input_axes(whole, chunk);
    for (const Agreement& output : compare(whole, chunk, 1)) {
      const Port& port = chunk.ports[output.port];
      if (output.equal.high != port.shape[output.axis] - 1) throw reaches_far(output);
      split_.axes[port.name] = output.axis;
      split_.before = std::max(split_.before, output.equal.low);
    }
    for (const Agreement& output : compare(whole, chunk, 0)) {
      if (output.equal.low != 0) throw reaches_far(output);
      split_.after = std::max(split_.after, extent - 2 - output.equal.high);
    }
    return std::move(split_);
  }

 private:
  Error refusal(Span span, std::string_view reason) const {
    return error_at(*module_.source(), span, fmt::format("{}: {}", subject_, reason));
  }

  Error reaches_far(const Agreement& output) const {
    return refusal(output.span, "this reaches from one end of that axis to the other");
  }

  void require_named_size() const {
    if (module_.is_size(split_.size)) return;
    throw refusal(
        array_->span,
        fmt::format("its extent is `{}`, which no chunk can change; give it a name of its own", split_.size));
  }

  Graph probe(const Sizes& sizes, int64_t extent) const try {
    return graph_at(module_, sizes, split_.size, extent);
  } catch (const Error& error) {
    throw Error(Fault::Program, fmt::format("{}\nnote: {}, since the program does not take {}={}", error.what(),
                                            subject_, split_.size, extent));
  }

  void find_input_axes(const Graph& whole, const Graph& chunk) {
    for (size_t i = 0; i < whole.ports.size(); ++i) {
      const Port& port = whole.ports[i];
      const Declaration& declaration = *module_.find(port.name);
      if (port.role == Role::Output) continue;
      for (int axis = 0; axis < std::ssize(port.shape); ++axis) {
        if (port.shape[axis] == chunk.ports[i].shape[axis]) continue;
        if (declaration.dimensions[axis] == split_.size && split_.axes.emplace(port.name, axis).second) continue;
        throw refusal(declaration.span,
                      fmt::format("axis {} of `{}` depends on `{}` too", axis, port.name, split_.size));
      }
    }
  }

  std::vector<Agreement> compare(const Graph& whole, const Graph& chunk, int64_t start) const try {
    return compare_chunk(whole, chunk, start, 1);
  } catch (const Obstacle& obstacle) {
    throw refusal(obstacle.span, obstacle.reason);
  }

  const dsl::Module& module_;
  const Declaration* array_;
  std::string subject_;
  Split split_;
};

/// Whether a run on `taken` gives the wanted part of every output.
bool suffices(const Graph& whole, const Graph& chunk, Stretch taken, int64_t extent, Stretch wanted) {
  return std::ranges::all_of(
      compare_chunk(whole, chunk, taken.begin, extent - taken.size()), [&](const Agreement& output) {
        const int64_t end = std::min(wanted.end, whole.ports[output.port].shape[output.axis]);
        return end <= wanted.begin || output.equal.contains({wanted.begin - taken.begin, end - 1 - taken.begin});
      });
}

}  // namespace

Split find_split(const dsl::Module& module, const Sizes& sizes, std::string_view array, int axis) {
  return Splitter(module, array, axis).find(sizes);
}

// A chunk can be too short for its kernel or its boundary mode. It then grows, at worst into the whole.
Stretch find_chunk(const dsl::Module& module, const Sizes& sizes, const Split& split, Stretch wanted) {
  constexpr int64_t farthest = int64_t{1} << 60;
  if (wanted.begin < 0 || wanted.end <= wanted.begin || wanted.end > farthest)
    throw Error(Fault::Usage, fmt::format("[{}, {}) is no stretch of an axis", wanted.begin, wanted.end));
  const int64_t extent = extent_of(module, sizes, split.size);
  const Graph whole = dsl::elaborate(module, {.sizes = sizes});
  for (int64_t more = 0;; more = 2 * more + 1) {
    const Stretch taken{
        std::clamp<int64_t>(wanted.begin - std::clamp<int64_t>(split.before, 0, extent) - more, 0, extent - 1),
        std::min(wanted.end + std::clamp<int64_t>(split.after, 0, extent) + more, extent)};
    if (taken.size() == extent) return taken;
    try {
      if (suffices(whole, graph_at(module, sizes, split.size, taken.size()), taken, extent, wanted)) return taken;
    } catch (const Error&) {
      continue;
    } catch (const Obstacle&) {
      continue;
    }
  }
}

}  // namespace faltung
