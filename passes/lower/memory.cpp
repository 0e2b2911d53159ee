#include "passes/lower/memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "passes/lower/narrow.h"
#include "passes/lower/pointwise.h"
#include "passes/lower/texels.h"
#include "passes/memory/footprint.h"
#include "program/image.h"

namespace faltung {

using scalar::Op;
using scalar::Scalar;

Indices place_in(const kernel::Tensor& tensor, const Indices& at) {
  if (tensor.image) return at;
  if (tensor.in_use.empty()) return {tensor.address(at)};
  Index address = 0;
  for (size_t axis = 0; axis < at.size(); ++axis) address = address * tensor.in_use[axis] + at[axis];
  return {address};
}

bool Memory::allows(int buffer, int unit) const {
  return std::ranges::all_of(buffers_[buffer].pieces, [unit](int64_t bytes) { return bytes % unit == 0; });
}

int Memory::slot(int buffer, int piece, bool layered) {
  const auto known =
      std::ranges::find_if(bindings_, [&](Binding b) { return b.buffer == buffer && b.piece == piece; });
  if (known != bindings_.end()) return static_cast<int>(known - bindings_.begin());
  bindings_.push_back({buffer, piece});
  const std::string& name = buffers_[buffer].name;
  return builder_.add_slot(piece == 0 ? name : fmt::format("{}_{}", name, piece), buffers_[buffer].image, layered);
}

std::vector<Memory::Landing> Memory::landings(int buffer, const Index& unit_index, int unit, Interval bytes) const {
  const std::vector<int64_t>& pieces = buffers_[buffer].pieces;
  const Interval reach = (unit_index * unit).bounds();
  const Interval under = pieces_under(
      pieces, {std::clamp(reach.low, bytes.low, bytes.high), std::clamp(reach.high, bytes.low, bytes.high)});
  int64_t start = std::reduce(pieces.begin(), pieces.begin() + under.low);
  std::vector<Landing> result;
  for (int64_t piece = under.low; piece <= under.high; start += pieces[piece++]) {
    result.push_back({static_cast<int>(piece), {unit_index - start / unit, pieces[piece] / unit}});
  }
  return result;
}

Scalar Memory::up_to(const Index& index, const Index& last) {
  return builder_.apply(Op::UMin, {indices_.wrapped(index), indices_.wrapped(last)});
}

Number Memory::load(const kernel::Tensor& tensor, const Index& address) {
  const int bytes = bytes_of(tensor.storage);
  const Index byte = address * bytes;
  Index bytes_in_use = tensor.in_use.empty() ? 0 : bytes;
  for (const Index& extent : tensor.in_use) bytes_in_use = bytes_in_use * extent;
  const auto is_aligned = [&](int unit) {
    return (byte % unit).is_constant() && allows(tensor.buffer, unit) && bytes_in_use % unit == 0;
  };
  int unit = 16;
  while (unit > std::max(bytes, 4) && !is_aligned(unit)) unit /= 2;

  const Index within = byte % unit;
  const int64_t first = within.is_constant() ? within.offset() / 4 : 0;
  int64_t lowest = tensor.offset;
  for (const kernel::Digit& digit : tensor.layout)
    lowest += (digit.extent - 1) * std::min<int64_t>(digit.stride, 0);
  std::vector<Scalar> words;
  for (const auto& [piece, inside] :
       landings(tensor.buffer, byte / unit, unit, {lowest * bytes, tensor.bytes() - 1})) {
    const int from = slot(tensor.buffer, piece);
    const Scalar index = tensor.in_use.empty() ? indices_.inside(inside.index, inside.extent)
                                               : up_to(inside.index, (bytes_in_use - 1) / unit);
    const std::vector<Scalar> loaded = builder_.load(from, index, unit / 4);
    const bool fallback = words.empty();
    words.resize(std::max(bytes / 4, 1));
    for (size_t i = 0; i < words.size(); ++i) {
      words[i] = fallback ? loaded[first + i] : select(indices_.test({inside}), loaded[first + i], words[i]);
    }
  }
  if (bytes >= 4) return from_words(words, type_of(tensor.storage));
  return {widen(builder_.apply(Op::Shr, {words[0], indices_.wrapped(within % 4 * 8)}), tensor.storage)};
}

Number Memory::load_at(const kernel::Tensor& tensor, const Indices& place) {
  if (!tensor.image) return load(tensor, place[0]);
  const ImageExtent extent(tensor.shape);
  std::vector<Scalar> texel(extent.axes());
  for (size_t axis = 0; axis < texel.size(); ++axis) {
    texel[axis] = tensor.in_use.empty() ? indices_.inside(place[axis], tensor.shape[axis])
                                        : up_to(place[axis], tensor.in_use[axis] - 1);
  }
  const std::vector<Scalar> words = builder_.load(slot(tensor.buffer, 0, extent.layered), builder_.texel(texel), 4);
  return from_texel(tensor, words, place.size() > 2 ? place.back() : 0, indices_);
}

void Memory::store(const kernel::Tensor& tensor, const Indices& place, const Guard& guard,
                   std::span<const Number> values, Type type) {
  builder_.sequence_point();
  if (tensor.image) {
    Indices texel = place;
    texel.resize(ImageExtent(tensor.shape).axes());
    return pending_texels_.push_back({tensor.buffer, texel, guard, to_texel(tensor, values)});
  }
  const Number& value = values[0];
  const int bytes = bytes_of(tensor.storage);
  const Type stored = type_of(tensor.storage);
  std::vector<Scalar> words;
  if (bytes < 4 || is_integer(stored)) {
    words = to_words({narrow(value.re, tensor.storage)});
  } else {
    words = to_words(stored == type ? value : lower_function(Function::Cast, stored, {&value, 1}));
  }
  pending_.push_back({tensor.buffer, place[0] * bytes, reduced(guard), bytes, std::move(words)});
}

template <class Emit>
void Memory::for_each_target(const Pending& store, const Guard& stored, int unit, Emit emit) {
  const std::vector<Landing> targets = landings(store.buffer, store.byte / unit, unit, {0, INT64_MAX});
  for (const auto& [piece, inside] : targets) {
    if (!writable_(store.buffer, piece)) continue;
    Guard guard = stored;
    if (targets.size() > 1) require(guard, inside);
    emit(slot(store.buffer, piece), indices_.test(guard), indices_.wrapped(inside.index) + disguise_);
  }
}

void Memory::combine(Combine how, const kernel::Tensor& tensor, const Index& address, const Guard& guard,
                     const Number& value) {
  builder_.sequence_point();
  const int bytes = bytes_of(tensor.storage);
  const Pending store{tensor.buffer, address * bytes, reduced(guard), bytes, to_words(value)};
  for_each_target(store, store.guard, 4, [&](int to, Scalar predicate, Scalar index) {
    if (how == Combine::Max) return builder_.atomic(Op::AtomicMax, to, predicate, index, store.words[0]);
    if (tensor.storage == Storage::I64)
      return builder_.add_long(to, predicate, index, store.words[0], store.words[1]);
    for (int64_t part = 0; const Scalar word : store.words)
      builder_.atomic(Op::AtomicAddFloat, to, predicate, index + builder_.integer(part++), word);
  });
}

void Memory::flush() {
  for (const int unit : {16, 8, 4}) flush_units(unit);
  flush_ragged_words();
  for (const Pending& store : pending_) {
    if (!store.done) flush_part_of_word(store, builder_.boolean(true));
  }
  pending_.clear();
  flush_texels();
}

void Memory::flush_texels() {
  for (const auto& [buffer, place, guard, words] : pending_texels_) {
    if (!writable_(buffer, 0)) continue;
    std::vector<Scalar> coordinates(place.size());
    for (size_t axis = 0; axis < place.size(); ++axis) coordinates[axis] = indices_.wrapped(place[axis]);
    const Scalar texel = builder_.texel(coordinates);
    builder_.store(slot(buffer, 0, place.size() > 2), indices_.test(guard), texel, words);
  }
  pending_texels_.clear();
}

void Memory::flush_units(int unit) {
  std::map<std::tuple<int, Index, Guard>, std::vector<Pending*>> units;
  for (Pending& store : pending_) {
    if (store.done || store.bytes > unit || !allows(store.buffer, unit) || !(store.byte % unit).is_constant())
      continue;
    std::vector<Pending*>& parts = units[{store.buffer, store.byte / unit, store.guard}];
    parts.push_back(&store);
    if (std::ssize(parts) * store.bytes >= unit) store_joined(parts, unit, store.guard);
  }
}

void Memory::flush_ragged_words() {
  std::map<std::pair<int, Index>, std::map<int64_t, Pending*>> words;
  for (Pending& store : pending_) {
    if (store.done || !(store.byte % 4).is_constant()) continue;
    std::map<int64_t, Pending*>& by_byte = words[{store.buffer, store.byte / 4}];
    if (!by_byte.try_emplace((store.byte % 4).offset(), &store).second) continue;
    if (std::ssize(by_byte) * store.bytes < 4) continue;

    std::vector<Pending*> parts;
    Guard whole;
    for (const auto& [byte, part] : by_byte) {
      parts.push_back(part);
      for (const Condition& condition : part->guard) require(whole, condition);
    }
    store_joined(parts, 4, whole);
    for (const Pending* part : parts) flush_part_of_word(*part, !indices_.test(whole));
  }
}

void Memory::store_joined(std::span<Pending* const> parts, int unit, const Guard& guard) {
  std::vector<Scalar> words(unit / 4, builder_.integer(0));
  for (Pending* part : parts) {
    const int64_t within = (part->byte % unit).offset();
    for (size_t i = 0; i < part->words.size(); ++i) {
      Scalar& word = words[within / 4 + i];
      word = word | builder_.apply(Op::Shl, {part->words[i], builder_.integer(within % 4 * 8)});
    }
    part->done = true;
  }
  for_each_target(*parts.back(), guard, unit,
                  [&](int to, Scalar predicate, Scalar index) { builder_.store(to, predicate, index, words); });
}

void Memory::flush_part_of_word(const Pending& store, Scalar wanted) {
  ensure(store.bytes < 4, "a buffer is not a whole number of its elements");
  const Scalar shift = indices_.wrapped(store.byte % 4 * 8);
  const Scalar mask = builder_.apply(Op::Shl, {builder_.integer((1 << (8 * store.bytes)) - 1), shift});
  const Scalar bits = builder_.apply(Op::Shl, {store.words[0], shift});
  for_each_target(store, store.guard, 4, [&](int to, Scalar predicate, Scalar index) {
    builder_.atomic(Op::AtomicAnd, to, predicate & wanted, index, builder_.apply(Op::Not, {mask}));
    builder_.atomic(Op::AtomicOr, to, predicate & wanted, index, bits);
  });
}

}  // namespace faltung
