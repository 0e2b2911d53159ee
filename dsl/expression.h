// Evaluates expressions, inlining each `def`.
#pragma once

#include "dsl/functions.h"
#include "dsl/syntax.h"

namespace faltung::dsl {

/// Every value that each name has had, so that a `def` captures the names before it by noting the time.
class Scope {
 public:
  int now() const { return now_; }
  /// A Missing value ends the name.
  void set(std::string_view name, Value value) { history_[name].emplace_back(++now_, std::move(value)); }
  const Value* find(std::string_view name, int time) const;
  const Value* find(std::string_view name) const { return find(name, now_); }

 private:
  std::unordered_map<std::string_view, std::vector<std::pair<int, Value>>> history_;
  int now_ = 0;
};

Value evaluate_expression(const syntax::Program& program, Graphs& graphs, const Scope& scope, syntax::ExprId id);

}  // namespace faltung::dsl
