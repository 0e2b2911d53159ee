#include "ir/scalar_builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/fingerprint.h"
#include "ir/scalar_rules.h"

namespace faltung::scalar {
namespace {

uint32_t hash_of(const Instruction& instruction) {
  uint64_t hash =
      fingerprint_of(static_cast<size_t>(instruction.op) << 8U | static_cast<size_t>(instruction.kind), 0);
  hash = fingerprint_of(hash, instruction.number);
  for (const Value operand : instruction.operands) hash = fingerprint_of(hash, operand.id);
  return static_cast<uint32_t>(hash >> 32U);
}

Bug mismatch(Op op, std::initializer_list<Scalar> operands) {
  std::vector<std::string_view> kinds;
  for (const Scalar operand : operands) kinds.push_back(name_of(operand.kind()));
  return Bug(fmt::format("{} does not take ({})", name_of(op), fmt::join(kinds, ", ")));
}

}  // namespace

Builder::Builder(std::string name, int threads) : table_(1024, -1) {
  code_.name = std::move(name);
  code_.threads = threads;
  // Room that is never touched costs nothing, while growing took a quarter of the time.
  constexpr size_t large_kernel = 1 << 16;
  code_.instructions.reserve(large_kernel);
  facts_.reserve(large_kernel);
}

Scalar Builder::constant(Kind kind, double value) {
  if (is_float(kind)) return intern(float_constant(kind, value));
  return kind == Kind::Bool ? boolean(value != 0) : integer(static_cast<int64_t>(value), kind);
}

Scalar Builder::integer(int64_t value, Kind kind) {
  return is_integer(kind) ? intern(integer_constant(kind, value)) : constant(kind, static_cast<double>(value));
}

Scalar Builder::boolean(bool value) { return intern(integer_constant(Kind::Bool, value ? 1 : 0)); }

Scalar Builder::thread() { return intern({.op = Op::Thread, .kind = Kind::I32}); }

Scalar Builder::group(int axis) { return intern({.op = Op::Group, .kind = Kind::I32, .number = axis}); }

Scalar Builder::push(int param, Type type) {
  ensure(type == Type::I32 || is_real(type), "a param is an I32, F32 or F64");
  std::vector<PushConstant>& all = code_.push_constants;
  const auto same = [&](const PushConstant& other) { return other.param == param && other.type == type; };
  const int64_t number = std::ranges::find_if(all, same) - all.begin();
  if (number == std::ssize(all)) all.push_back({param, type, 0});
  return intern({.op = Op::Push, .kind = kind_of_parts(type), .number = number});
}

Scalar Builder::texel(std::span<const Scalar> place) {
  Instruction instruction{.op = Op::Texel, .kind = Kind::Texel};
  for (size_t axis = place.size(); axis-- > 0;) instruction.operands.push_back(use(place[axis]));
  return intern(instruction);
}

Scalar Builder::apply(Op op, std::initializer_list<Scalar> operands, Kind kind) {
  if (op == Op::Convert && operands.size() == 1 && operands.begin()->kind() == kind) return *operands.begin();
  return operate(op, operands, kind, false);
}

Scalar Builder::exactly(Op op, std::initializer_list<Scalar> operands) {
  return operate(op, operands, Kind::Void, true);
}

Scalar Builder::operate(Op op, std::initializer_list<Scalar> operands, Kind kind, bool exact) {
  Instruction instruction{.op = op, .kind = kind};
  for (const Scalar operand : operands) instruction.operands.push_back(use(operand));
  instruction.kind = result_kind(code_, instruction);
  if (instruction.kind == Kind::Void) throw mismatch(op, operands);
  const bool rounds = op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Div || op == Op::Fma;
  instruction.exact = exact && rounds && is_float(instruction.kind);
  if (const auto folded = fold_constants(code_, instruction)) return intern(*folded);
  if (const auto simpler = simplify(*this, instruction)) return *simpler;
  return intern(instruction);
}

Scalar Builder::finite(Scalar x) {
  const Instruction& instruction = (*this)[use(x)];
  if (instruction.op == Op::Constant) return x;
  facts_[x.value.id].finite = true;
  if (instruction.op == Op::Neg) facts_[instruction.operands[0].id].finite = true;
  return x;
}

bool Builder::follows_finite(const Instruction& instruction) const {
  const auto known = [&](size_t i) { return facts_[instruction.operands[i].id].finite; };
  switch (instruction.op) {
    case Op::Constant: return std::isfinite(value_of(instruction));
    case Op::Neg:
    case Op::Abs: return known(0);
    case Op::Select: return known(1) && known(2);
    case Op::Convert:
      return is_integer((*this)[instruction.operands[0]].kind) || (instruction.kind == Kind::F64 && known(0));
    default: return false;
  }
}

int Builder::add_slot(std::string name, std::optional<ImageFormat> image, bool layered) {
  code_.slots.push_back({.name = std::move(name), .image = image, .layered = layered});
  last_write_.push_back(0);
  return static_cast<int>(code_.slots.size()) - 1;
}

void Builder::check_access(int memory, size_t width) const {
  ensure(memory >= shared_memory && memory < std::ssize(code_.slots), "an access names no memory");
  ensure(width == 1 || width == 2 || width == 4, "an access moves 1, 2 or 4 words");
}

std::vector<Scalar> Builder::load(int memory, Scalar index, int width) {
  check_access(memory, width);
  const Instruction access{Op::Load, Kind::Words, static_cast<uint8_t>(width), false, memory, {use(index)}};
  // A load from before the loop will not do, since the rest of the body may store to the slot.
  const int loop = open_loops_.empty() ? 0 : open_loops_.back();
  const Scalar loaded =
      memory == shared_memory ? append(access) : intern(access, std::max(last_write_[memory], loop));
  std::vector<Scalar> words(width);
  for (int i = 0; i < width; ++i) {
    words[i] = intern({.op = Op::Extract, .kind = Kind::I32, .number = i, .operands = {loaded.value}});
  }
  return words;
}

void Builder::store(int memory, Scalar predicate, Scalar index, std::span<const Scalar> words) {
  check_access(memory, words.size());
  const auto width = static_cast<uint8_t>(words.size());
  Instruction access{Op::Store, Kind::Void, width, false, memory, {use(predicate), use(index)}};
  for (const Scalar word : words) access.operands.push_back(use(word));
  if (!predicate.is(0)) write(access);
}

void Builder::atomic(Op op, int slot, Scalar predicate, Scalar index, Scalar word) {
  check_access(slot, 1);
  ensure(op >= Op::AtomicAnd && op <= Op::AtomicAddFloat, "no such atomic");
  if (!predicate.is(0)) write({op, Kind::Void, 1, false, slot, {use(predicate), use(index), use(word)}});
}

void Builder::add_long(int slot, Scalar predicate, Scalar index, Scalar low, Scalar high) {
  check_access(slot, 1);
  if (!predicate.is(0))
    write({Op::AtomicAddLong, Kind::Void, 1, false, slot, {use(predicate), use(index), use(low), use(high)}});
}

Scalar Builder::ticket(int slot, Scalar index) {
  return append({Op::Ticket, Kind::I32, 1, false, slot, {boolean(true).value, use(index)}});
}

void Builder::signal(int slot, Scalar index) {
  write({Op::Signal, Kind::Void, 1, false, slot, {boolean(true).value, use(index)}});
}

void Builder::await(int slot, Scalar index, Scalar count) {
  write({Op::Await, Kind::Void, 1, false, slot, {boolean(true).value, use(index), use(count)}});
}

void Builder::exit(Scalar predicate) { append({.op = Op::Exit, .operands = {use(predicate)}}); }

void Builder::write(const Instruction& instruction) {
  const int id = append(instruction).value.id;
  if (instruction.number != shared_memory) last_write_[instruction.number] = id;
}

void Builder::barrier() { append({.op = Op::Barrier}); }

void Builder::reserve_shared(int words) { code_.shared_words = std::max(code_.shared_words, words); }

Builder::Loop Builder::begin_loop(int64_t count, std::span<const Scalar> first, std::optional<Scalar> predicate) {
  ensure(count >= 1 && count <= INT32_MAX, "a loop runs from 1 to 2^31 - 1 times");
  const Operands operands = predicate ? Operands{use(*predicate)} : Operands{};
  Loop loop{append({.op = Op::Loop, .kind = Kind::I32, .number = count, .operands = operands}), {}};
  for (const Scalar x : first)
    loop.carried.push_back(append({.op = Op::Phi, .kind = x.kind(), .operands = {use(x)}}));
  open_loops_.push_back(loop.counter.value.id);
  return loop;
}

Scalar Builder::carry(Loop& loop, Scalar first) {
  ensure(first.constant() && open_loops_.back() == loop.counter.value.id, "a loop cannot start to carry a value");
  loop.carried.push_back(append({.op = Op::Phi, .kind = first.kind(), .operands = {first.value}}));
  late_phis_.emplace_back(loop.counter.value, loop.carried.back().value);
  return loop.carried.back();
}

void Builder::end_loop(const Loop& loop, std::span<const Scalar> next) {
  ensure(!open_loops_.empty() && open_loops_.back() == loop.counter.value.id, "loops end in the wrong order");
  ensure(next.size() == loop.carried.size(), "each carried value needs one next value");
  for (size_t i = 0; i < next.size(); ++i)
    append({.op = Op::Next, .operands = {loop.carried[i].value, use(next[i])}});
  append({.op = Op::End});
  close_loop();
}

void Builder::close_loop() {
  size_t id = open_loops_.back();
  open_loops_.pop_back();
  facts_[id++].expired = true;
  while (code_.instructions[id].op == Op::Phi) ++id;
  for (; id < facts_.size(); ++id) facts_[id].expired = code_.instructions[id].op != Op::Constant;
}

Value Builder::use(Scalar x) const {
  ensure(x.builder == this, "a value is unset, or belongs to another kernel");
  ensure(!facts_[x.value.id].expired, "a value is used after its loop");
  return x.value;
}

Builder::Rank Builder::rank_of(const Instruction& instruction) {
  if (!is_pure(instruction.op)) {
    sequence_ += 2;
    return {.sequence = sequence_ - 1, .fingerprint = fingerprint_of(sequence_, 0)};
  }
  const size_t form = static_cast<size_t>(instruction.op) << 9U | static_cast<size_t>(instruction.kind) << 1U;
  Rank rank{sequence_, 0, instruction.op, instruction.number,
            fingerprint_of(fingerprint_of(form + (instruction.exact ? 1 : 0), 0), instruction.number)};
  for (const Value operand : instruction.operands) {
    const Rank& other = facts_[operand.id].rank;
    if (other.sequence == sequence_) rank.depth = std::max(rank.depth, other.depth + 1);
    rank.fingerprint = fingerprint_of(rank.fingerprint, other.fingerprint);
  }
  return rank;
}

Scalar Builder::copy(const Instruction& instruction) {
  const Scalar copied = is_pure(instruction.op) ? intern(instruction) : append(instruction);
  if (instruction.op == Op::Loop) open_loops_.push_back(copied.value.id);
  if (instruction.op == Op::End) close_loop();
  return copied;
}

Scalar Builder::append(const Instruction& instruction) {
  facts_.push_back({.rank = rank_of(instruction), .finite = follows_finite(instruction)});
  code_.instructions.push_back(instruction);
  return {this, {static_cast<int>(facts_.size()) - 1}};
}

Scalar Builder::intern(const Instruction& instruction, int earliest) {
  if (2 * interned_ >= table_.size()) grow_table();
  const uint32_t hash = hash_of(instruction);
  const size_t mask = table_.size() - 1;
  size_t place = hash & mask;
  while (table_[place] >= 0 &&
         (facts_[table_[place]].hash != hash || code_.instructions[table_[place]] != instruction)) {
    place = (place + 1) & mask;
  }
  int& id = table_[place];
  if (id >= earliest && !facts_[id].expired) return {this, {id}};
  if (id < 0) ++interned_;
  id = append(instruction).value.id;
  facts_[id].hash = hash;
  return {this, {id}};
}

void Builder::grow_table() {
  std::vector<int> larger(4 * table_.size(), -1);
  const size_t mask = larger.size() - 1;
  for (const int id : table_) {
    if (id < 0) continue;
    size_t place = facts_[id].hash & mask;
    while (larger[place] >= 0) place = (place + 1) & mask;
    larger[place] = id;
  }
  table_ = std::move(larger);
}

Code rewrite(const Code& code, const std::function<Scalar(const Visit&)>& rule) {
  Builder builder(code.name, code.threads);
  builder.code_ = code;
  builder.code_.instructions.clear();
  builder.last_write_.resize(code.slots.size());
  std::vector<Scalar> moved;
  moved.reserve(code.instructions.size());
  for (Instruction instruction : code.instructions) {
    for (Value& operand : instruction.operands) operand = moved[operand.id].value;
    builder.sequence_point();
    moved.push_back(rule({builder, static_cast<int>(moved.size()), instruction, moved}));
  }
  return std::move(builder).finish();
}

Scalar operator+(Scalar a, Scalar b) { return a.builder->apply(Op::Add, {a, b}); }
Scalar operator-(Scalar a, Scalar b) { return a.builder->apply(Op::Sub, {a, b}); }
Scalar operator*(Scalar a, Scalar b) { return a.builder->apply(Op::Mul, {a, b}); }
Scalar operator/(Scalar a, Scalar b) { return a.builder->apply(Op::Div, {a, b}); }
Scalar operator-(Scalar a) { return a.builder->apply(Op::Neg, {a}); }
Scalar operator&(Scalar a, Scalar b) { return a.builder->apply(Op::And, {a, b}); }
Scalar operator|(Scalar a, Scalar b) { return a.builder->apply(Op::Or, {a, b}); }
Scalar operator!(Scalar a) { return a.builder->apply(Op::Not, {a}); }
Scalar fma(Scalar a, Scalar b, Scalar c) { return a.builder->apply(Op::Fma, {a, b, c}); }
Scalar select(Scalar condition, Scalar a, Scalar b) { return a.builder->apply(Op::Select, {condition, a, b}); }
Scalar like(Scalar x, double value) { return x.builder->constant(x.kind(), value); }

Scalar convert(Scalar x, Kind kind) {
  Builder& builder = *x.builder;
  if (x.kind() != Kind::Bool) return builder.apply(Op::Convert, {x}, kind);
  return builder.apply(Op::Select, {x, builder.constant(kind, 1), builder.constant(kind, 0)});
}

}  // namespace faltung::scalar
