#include "passes/lower/exchange.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/arithmetic.h"
#include "ir/machine.h"
#include "passes/rounds.h"

namespace faltung {
namespace {

using scalar::Scalar;

constexpr int banks = Machine::banks;

/// The stretch of each round, if no position lies beyond `reach`.
int64_t stretch_for(const Fragment& fragment, const Indices& positions, int64_t reach, int64_t room) {
  const Index stride = positions.size() > 1 ? positions[1] - positions[0] : Index(0);
  const bool between_stages = reach == fragment.length && fragment.period > 0 &&
                              fragment.length % fragment.period == 0 && stride.is_constant() &&
                              stride.offset() > 0 && stride.offset() % fragment.period == 0;
  return between_stages ? round_length(fragment.length, room, fragment.period, stride.offset())
                        : round_length(2 * reach <= fragment.length ? reach : fragment.length, room);
}

}  // namespace

std::vector<Number> Exchange::read(Fragment& fragment, const Indices& positions) {
  Indices missing;
  std::set<Index> listed;
  for (const Index& position : positions) {
    if (Condition{position, fragment.length}.never())
      fragment.known[position] = constant(builder_, 0, fragment.type);
    if (fragment.start && !fragment.known.contains(position))
      fragment.known[position] = read_patch(fragment, position);
    if (!fragment.known.contains(position) && listed.insert(position).second) missing.push_back(position);
  }
  if (!missing.empty() && !(fragment.held && fetch_held(fragment, missing))) fetch(fragment, missing);
  std::vector<Number> values;
  values.reserve(positions.size());
  for (const Index& position : positions) values.push_back(fragment.known.at(position));
  return values;
}

// Each round moves `shared_width` words of each element in one stretch of the line. Where the stretches line up
// with the registers, as they do between the stages of a transform, no thread needs a predicate or a choice.
void Exchange::fetch(Fragment& fragment, const Indices& positions) {
  resident_ = nullptr;
  int64_t reach = 0;
  for (const Index& position : positions)
    reach = std::max(reach, std::min(position.bounds().high + 1, fragment.length));
  const int width = schedule_.shared_width;
  const int64_t room = schedule_.shared_words / (width * schedule_.lines());
  const int64_t length = stretch_for(fragment, positions, reach, room);
  const Padding padding = choose_padding(fragment, positions.back(), length);
  const int64_t capacity = padding.pitch * (schedule_.lines() / schedule_.abreast);
  builder_.reserve_shared(static_cast<int>(capacity * width));

  std::vector<std::vector<Scalar>> sent;
  for (const Slot& slot : fragment.slots) {
    sent.push_back(to_words(fragment.known.at(slot.position)));
    sent.back().resize(round_up(std::ssize(sent.back()), width), builder_.integer(0));
  }
  std::vector<std::vector<Scalar>> received(positions.size(), std::vector<Scalar>(sent[0].size()));
  for (int64_t start = 0; start < reach; start += length) {
    const auto in_round = [&](const Index& position) { return Condition{position / length - start / length, 1}; };
    if (std::ranges::all_of(positions, [&](const Index& position) { return in_round(position).never(); })) continue;
    for (size_t word = 0; word < sent[0].size(); word += width) {
      if (std::exchange(used_, true)) builder_.barrier();
      for (size_t i = 0; i < sent.size(); ++i) {
        Guard guard = fragment.slots[i].active;
        require(guard, in_round(fragment.slots[i].position));
        if (never(guard)) continue;
        const Scalar index = indices_.wrapped(place(fragment.slots[i].position - start, padding));
        builder_.store(scalar::shared_memory, indices_.test(guard), index, std::span(sent[i]).subspan(word, width));
      }
      builder_.barrier();
      for (size_t i = 0; i < positions.size(); ++i) {
        const Condition here = in_round(positions[i]);
        if (here.never()) continue;
        const auto loaded = builder_.load(scalar::shared_memory,
                                          indices_.inside(place(positions[i] - start, padding), capacity), width);
        for (int k = 0; k < width; ++k) {
          Scalar& held = received[i][word + k];
          held = held.builder == nullptr ? loaded[k] : select(indices_.test({here}), loaded[k], held);
        }
      }
    }
  }
  const size_t words = to_words(fragment.known.begin()->second).size();
  for (size_t i = 0; i < positions.size(); ++i)
    fragment.known[positions[i]] = from_words(std::span(received[i]).first(words), fragment.type);
}

// Each `shared_width` words of the elements have a layer of their own.
bool Exchange::fetch_held(Fragment& fragment, const Indices& positions) {
  const int width = schedule_.shared_width;
  const Padding padding{.pitch = (fragment.length | 1) * schedule_.abreast};
  const int64_t layer = padding.pitch * (schedule_.lines() / schedule_.abreast);
  const int64_t words = std::ssize(to_words(fragment.known.begin()->second)), layers = ceil_div(words, width);
  if (layers * layer * width > most_words_) return false;
  if (std::exchange(resident_, &fragment) != &fragment) {
    builder_.reserve_shared(static_cast<int>(layers * layer * width));
    if (std::exchange(used_, true)) builder_.barrier();
    for (const auto& [position, active] : fragment.slots) {
      std::vector<Scalar> sent = to_words(fragment.known.at(position));
      sent.resize(layers * width, builder_.integer(0));
      for (int64_t i = 0; i < layers; ++i) {
        const Scalar index = indices_.wrapped(place(position, padding) + i * layer);
        builder_.store(scalar::shared_memory, indices_.test(active), index,
                       std::span(sent).subspan(i * width, width));
      }
    }
    builder_.barrier();
  }
  for (const Index& position : positions) {
    std::vector<Scalar> received;
    for (int64_t i = 0; i < layers; ++i) {
      const Scalar index = indices_.inside(place(position, padding) + i * layer, layers * layer);
      std::ranges::copy(builder_.load(scalar::shared_memory, index, width), std::back_inserter(received));
    }
    fragment.known[position] = from_words(std::span(received).first(words), fragment.type);
  }
  return true;
}

// Each word of the elements has a layer of its own.
Fragment Exchange::publish(Type type, int64_t length, const std::vector<Slot>& places,
                           const std::vector<Number>& values) {
  Fragment patch{.type = type, .length = length, .start = published_};
  published_ += length * std::ssize(to_words(values[0]));
  builder_.reserve_shared(static_cast<int>(published_));
  for (size_t i = 0; i < places.size(); ++i) {
    for (int64_t layer = *patch.start; const Scalar word : to_words(values[i])) {
      const Scalar index = indices_.wrapped(places[i].position + std::exchange(layer, layer + length));
      builder_.store(scalar::shared_memory, indices_.test(places[i].active), index, {&word, 1});
    }
  }
  builder_.barrier();
  return patch;
}

Number Exchange::read_patch(const Fragment& patch, const Index& place) {
  std::vector<Scalar> words = to_words(constant(builder_, 0, patch.type));
  for (int64_t layer = *patch.start; Scalar & word : words) {
    const Scalar index = indices_.inside(place + std::exchange(layer, layer + patch.length), published_);
    word = builder_.load(scalar::shared_memory, index, 1)[0];
  }
  return from_words(words, patch.type);
}

Index Exchange::place(const Index& element, const Padding& padding) const {
  const Index padded = padding.gap == 0 ? element : element + element / padding.period * padding.gap;
  return padded * schedule_.abreast + team_.inner() + team_.outer() * padding.pitch;
}

/// For the first few warps. Empty if the position depends on data.
std::vector<int64_t> Exchange::positions_by_thread(const Index& position, int64_t length) const {
  std::vector<int64_t> positions;
  for (int thread = 0; thread < std::min(schedule_.threads(), 2 * banks); ++thread) {
    const auto value = team_.position_for(position, thread / schedule_.abreast % schedule_.team);
    if (!value) return {};
    positions.push_back(floor_mod(*value, length));
  }
  return positions;
}

/// The cycles that shared memory takes for one access by those threads.
int64_t Exchange::conflicts(const std::vector<int64_t>& positions, const Padding& padding) const {
  const int together = banks / schedule_.shared_width;
  const int abreast = schedule_.abreast;
  int64_t cycles = 0;
  for (int first = 0; first < std::ssize(positions); first += together) {
    std::array<int, banks> load{};
    std::array<int64_t, banks> last{};
    for (int thread = first; thread < std::min<int64_t>(first + together, std::ssize(positions)); ++thread) {
      const int64_t i = positions[thread];
      const int64_t at = (i + i / padding.period * padding.gap) * abreast + thread % abreast +
                         thread / (abreast * schedule_.team) * padding.pitch;
      if (load[at % together] == 0 || last[at % together] != at) ++load[at % together];
      last[at % together] = at;
    }
    cycles += std::ranges::max(load);
  }
  return cycles;
}

Exchange::Padding Exchange::choose_padding(const Fragment& fragment, const Index& read, int64_t length) const {
  const std::vector<int64_t> writes = positions_by_thread(fragment.slots[0].position, length);
  const std::vector<int64_t> reads = positions_by_thread(read, length);
  const int64_t outers = schedule_.lines() / schedule_.abreast;
  const int64_t together = banks / schedule_.shared_width;
  const int64_t pitches = outers > 1 && schedule_.team * schedule_.abreast % together != 0 ? together : 1;
  const int64_t ideal = ceil_div(std::ssize(writes), together) + ceil_div(std::ssize(reads), together);

  Padding best{1, 0, length * schedule_.abreast};
  int64_t fewest = conflicts(writes, best) + conflicts(reads, best);
  const auto consider = [&](int64_t period, int64_t gap) {
    for (int64_t extra = 0; extra < pitches && fewest > ideal; ++extra) {
      const Padding padding{period, gap, (length + (length - 1) / period * gap) * schedule_.abreast + extra};
      if (padding.pitch * outers * schedule_.shared_width > schedule_.shared_words) return;
      const int64_t cycles = conflicts(writes, padding) + conflicts(reads, padding);
      if (cycles < fewest) std::tie(best, fewest) = std::pair(padding, cycles);
    }
  };
  consider(1, 0);
  for (int64_t gap = 1; gap < together && fragment.period > 0; ++gap) {
    for (int64_t period = fragment.period; period < length && period <= std::max<int64_t>(fragment.period, banks);
         period *= 2) {
      if (gap * 4 <= period) consider(period, gap);
    }
  }
  return best;
}

}  // namespace faltung
