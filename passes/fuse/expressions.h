// Adds expressions to a kernel, reusing equal ones.
#pragma once

#include <map>

#include "ir/kernel.h"

namespace faltung {

class Expressions {
 public:
  explicit Expressions(kernel::Kernel& kernel) : kernel_(kernel) {}

  /// The Bounds and Counters that the operation's indices use are added to its operands.
  int add(kernel::Operation operation, std::vector<int> operands, Type type);
  int literal(std::complex<double> value, Type type) { return add(kernel::Literal{value}, {}, type); }
  int map(Function function, std::vector<int> operands, Type type) {
    return add(op::Map{function}, std::move(operands), type);
  }
  /// `value` where the guard holds, else `otherwise`.
  int guarded(const Guard& guard, int value, std::complex<double> otherwise);

  Type type(int id) const { return kernel_.expressions[id].type; }
  /// That of a Bound or a Counter.
  Index variable(int id) const;
  const kernel::Literal* as_literal(int id) const { return kernel_.expressions[id].as<kernel::Literal>(); }

 private:
  kernel::Kernel& kernel_;
  std::unordered_multimap<size_t, int> by_hash_;
};

/// Copies the expressions of a kernel that has a line for each element into another, where those lines have become
/// other indices. If its elements have positions too, one more index follows for those.
class Copier {
 public:
  /// May give what takes an expression's place.
  using Replacer = std::function<std::optional<int>(Copier& copier, int id)>;

  Copier(const kernel::Kernel& from, Expressions& to, Indices lines, Replacer replace)
      : from_(from), to_(to), lines_(std::move(lines)), replace_(std::move(replace)) {}

  int copy(int id);
  Index moved(const Index& index);
  Indices moved(Indices indices);

 private:
  const kernel::Kernel& from_;
  Expressions& to_;
  Indices lines_;
  Replacer replace_;
  std::map<int, int> copies_;
};

}  // namespace faltung
