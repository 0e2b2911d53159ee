#include "dsl/extents/extents.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/fingerprint.h"
#include "dsl/extents/instance.h"

namespace faltung::dsl {
namespace {

/// So that a shader's arithmetic on an extent has room in 32 bits.
constexpr int64_t largest_capacity = INT32_MAX / 8;

/// A program at every value of its extents.
class Family {
 public:
  Family(const Module& module, const Sizes& sizes) : module_(module) {
    for (const auto& [key, least] : sizes) {
      if (!key.ends_with(least_suffix)) {
        fixed_[key] = least;
        continue;
      }
      const std::string name = key.substr(0, key.size() - least_suffix.size());
      const int64_t most = sizes.contains(name) ? sizes.at(name) : 0;
      if (least < 1 || least > most || most > largest_capacity) {
        throw Error(Fault::Usage, fmt::format("`{}` cannot go from {} up to {}; an extent lies between 1 and {}",
                                              name, least, most, largest_capacity));
      }
      names_.push_back(name);
      least_.push_back(least);
      most_.push_back(most);
    }
  }

  /// Nodes and terms merge where sizes happen to be equal, and small ones take shortcuts, so it has several tries.
  const Pattern& find(std::initializer_list<bool> with_formulas) {
    std::optional<Misfit> misfit;
    for (const bool formulas : with_formulas) {
      formulas_ = formulas;
      for (const int attempt : {0, 1, 2}) {
        try {
          pattern_ = pattern_near(attempt);
          check(most_);
          return pattern_;
        } catch (const Misfit& found) {
          if (attempt == 0) misfit = found;
        }
      }
    }
    throw Misfit(*misfit);
  }

  /// Raises the least extents until the pattern holds at each one's small values, at some between, and at corners.
  void settle() {
    for (size_t i = 0; i < names_.size(); ++i) settle_alone(i);
    for (uint64_t k = 0; names_.size() > 1 && k < 32;) k = settle_together(k) ? k + 1 : 0;
  }

  std::vector<Parameter> params() const {
    std::vector<Parameter> extents;
    for (size_t i = 0; i < names_.size(); ++i)
      extents.push_back({names_[i], true, static_cast<double>(most_[i]), least_[i]});
    return extents;
  }

  void check(const Extents& extents) const { require_instance(pattern_, extents, elaborate(extents)); }
  const std::vector<std::string>& names() const { return names_; }

 private:
  Elaboration elaborate(const Extents& extents) const try {
    Sizes sizes = fixed_;
    for (size_t i = 0; i < names_.size(); ++i) sizes[names_[i]] = extents[i];
    return elaborate_fixed(module_, {sizes}, formulas_);
  } catch (const Error& error) {
    throw Misfit(error.span().value_or(Span()), "this is a fault at other extents");
  }

  /// Just under the capacity, or else beyond it.
  Pattern pattern_near(int attempt) const {
    Extents low, high;
    for (int64_t apart = 1; const int64_t most : most_) {
      high.push_back(attempt == 0 && most > 128 ? most - apart : (most + 128) * (attempt + 1) + apart);
      low.push_back(high.back() * 5 / 8);
      apart += 6;
    }
    return find_pattern([&](const Extents& extents) { return elaborate(extents); }, low, high);
  }

  std::optional<Misfit> misfit_at(const Extents& extents) const try {
    check(extents);
    return std::nullopt;
  } catch (const Misfit& misfit) {
    return misfit;
  }

  /// A program that serves less than half of what was asked is more likely to have a fault than a least size.
  void raise(size_t i, int64_t least, const Misfit& why) {
    if (least > most_[i] / 2 + 1) throw Misfit(why);
    least_[i] = least;
  }

  void settle_alone(size_t i) {
    const auto misfit = [&](int64_t value) {
      Extents extents = most_;
      extents[i] = value;
      return misfit_at(extents);
    };
    for (int64_t good = most_[i]; good > least_[i];) {
      const int64_t room = good - least_[i];
      int64_t bad = room <= 8 || good > most_[i] - 2 ? good - 1 : good - room * 3 / 8;
      const std::optional<Misfit> found = misfit(bad);
      if (!found) good = bad;
      while (found && good - bad > 1) (misfit((good + bad) / 2) ? bad : good) = (good + bad) / 2;
      if (found) raise(i, good, *found);
    }
  }

  /// Sample k has each extent at its least, at its most or in between.
  bool settle_together(uint64_t k) {
    Extents extents;
    for (size_t i = 0; i < names_.size(); ++i) {
      const uint64_t dice = k == 0 ? 0 : fingerprint_of(k, i) >> 16U;
      const int64_t between =
          least_[i] + static_cast<int64_t>(dice / 4 % static_cast<uint64_t>(most_[i] - least_[i] + 1));
      extents.push_back(dice % 4 == 0 ? least_[i] : dice % 4 == 1 ? most_[i] : between);
    }
    const std::optional<Misfit> misfit = misfit_at(extents);
    if (!misfit) return true;
    const auto smallest = static_cast<size_t>(std::ranges::min_element(extents) - extents.begin());
    raise(smallest, std::max(extents[smallest] + 1, least_[smallest] * 5 / 4), *misfit);
    return false;
  }

  const Module& module_;
  Sizes fixed_;
  std::vector<std::string> names_;
  Extents least_, most_;
  bool formulas_ = false;
  Pattern pattern_;
};

bool reduces_an_extent(const Pattern& pattern) {
  const Graph& graph = pattern.model.graph;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const auto* reduce = graph[id].as<op::Reduce>();
    const auto varies = [&](int axis) { return pattern.shape(graph[id].operands[0])[axis].varies(); };
    if (reduce != nullptr && std::ranges::any_of(reduce->axes, varies)) return true;
  }
  return false;
}

/// A const would have no setup. Where rows may end inside a word or a wide access, narrow elements would be stored
/// by atomics, and a program that only moves memory would move it a word at a time.
bool has_slow_port(const Pattern& pattern) {
  const Graph& graph = pattern.model.graph;
  bool computes = false;
  for (NodeId id = 0; id < graph.size(); ++id)
    computes = computes || graph[id].as<op::Transform>() || graph[id].as<op::Convolve>();
  for (size_t i = 0; const Port& port : graph.ports) {
    const std::span<const Dimension> shape = pattern.ports[i++];
    if (!any_varies(shape)) continue;
    int64_t bytes = bytes_of(port.storage);
    for (size_t axis = shape.size() - 1; !shape[axis].varies(); --axis) bytes *= shape[axis].plus;
    const bool shares_words = port.role == Role::Output && bytes % 4 != 0 && any_varies(shape.subspan(1));
    if (port.role == Role::Const || shares_words || (!computes && bytes % 16 != 0)) return true;
  }
  return false;
}

}  // namespace

bool has_extents(const Sizes& sizes) {
  return std::ranges::any_of(sizes, [](const auto& size) { return size.first.ends_with(least_suffix); });
}

Graph elaborate_up_to(const Module& module, const Sizes& sizes) {
  Family family(module, sizes);
  try {
    const Pattern& pattern = family.find({false, true});
    family.settle();
    return at_capacity(pattern, family.params());
  } catch (const Misfit& misfit) {
    const std::string message =
        fmt::format("`{}` cannot vary at run time: {}", fmt::join(family.names(), "` and `"), misfit.reason);
    if (misfit.span.end > 0) throw error_at(*module.source(), misfit.span, message);
    throw Error(Fault::Program, fmt::format("{}: error: {}", module.source()->name, message));
  }
}

bool serves_well(const Module& module, const Sizes& sizes, const Sizes& in_use) try {
  if (std::ranges::any_of(sizes, [](const auto& size) { return size.second > largest_capacity; })) return false;
  Family family(module, sizes);
  const Pattern& pattern = family.find({false});
  if (reduces_an_extent(pattern) || has_slow_port(pattern)) return false;
  Extents extents;
  for (const std::string& name : family.names()) extents.push_back(in_use.at(name));
  family.check(extents);
  at_capacity(pattern, family.params());
  return true;
} catch (const Misfit&) {
  return false;
}

}  // namespace faltung::dsl
