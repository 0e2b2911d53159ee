#include "dsl/expression.h"

#include <algorithm>
#include <charconv>

namespace faltung::dsl {
namespace {

using syntax::Expr;
using syntax::ExprId;
using Kind = Expr::Kind;

template <class T, class... Format>
T read_digits(std::string_view digits, std::string_view token, Format... format) {
  T value{};
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, format...);
  if (error == std::errc::invalid_argument || end != digits.data() + digits.size()) {
    refuse("`{}` is not a number; type numbers as `2`, `0.5`, `1e-3` or `2j`, and products with `*`", token);
  }
  if (error != std::errc()) refuse("`{}` does not fit in 64 bits", token);
  return value;
}

Value number(std::string_view token) {
  std::string digits(token);
  std::erase(digits, '_');
  if (digits.starts_with("0x") || digits.starts_with("0X"))
    return {read_digits<int64_t>(digits.substr(2), token, 16)};
  if (digits.ends_with('j') || digits.ends_with('J')) {
    digits.pop_back();
    return {std::complex(0.0, read_digits<double>(digits, token))};
  }
  if (digits.find_first_of(".eE") == std::string::npos) return {read_digits<int64_t>(digits, token)};
  return {read_digits<double>(digits, token)};
}

Value constant(std::string_view token) {
  if (token == "True" || token == "False") return {token == "True"};
  return token == "..." ? Value{Ellipsis{}} : Value{None{}};
}

/// Evaluates the expressions of one statement, or of one call of a `def`.
class Frame {
 public:
  Frame(const syntax::Program& program, Graphs& graphs, const Scope& scope, int time, int depth)
      : program_(program), graphs_(graphs), scope_(scope), time_(time), depth_(depth) {}

  /// A chain such as `a + b + c` or `x |> f |> g` may be of any length, so first operands take no recursion.
  Value evaluate(ExprId id) {
    std::vector<const Expr*> chain{&program_.exprs[id]};
    if (++depth_ > max_depth)
      refuse_at(chain[0]->span, "calls nest more than {} deep once they are inlined", max_depth);
    while (!chain.back()->operands.empty()) chain.push_back(&program_.exprs[chain.back()->operands[0]]);
    Value value;
    for (; !chain.empty(); chain.pop_back()) value = finish(*chain.back(), std::move(value));
    --depth_;
    return value;
  }

 private:
  /// `first` is the value of its first operand, if it has any.
  Value finish(const Expr& expr, Value first) {
    try {
      std::vector<Value> operands;
      operands.reserve(expr.operands.size());
      if (!expr.operands.empty()) operands.push_back(std::move(first));
      for (size_t i = 1; i < expr.operands.size(); ++i) operands.push_back(evaluate(expr.operands[i]));
      graphs_.point_at(expr.span);
      ++graphs_.progress;
      graphs_.step(
          expr.operands.empty() || (expr.kind == Kind::Unary && !operands[0].as<Array>()) ? 1 : operation_steps);
      Value value = apply(expr, std::move(operands));
      if (expr.kind != Kind::Keyword) value.span = expr.span;
      return value;
    } catch (Mistake& mistake) {
      if (mistake.span.end == 0) mistake.span = expr.span;
      throw;
    } catch (const Error& overflow) {
      // It cites a number, because other sizes might mend it.
      refuse_at(expr.span, "{0}", overflow.what(), 0);
    }
  }

  Value apply(const Expr& expr, std::vector<Value> operands) {
    switch (expr.kind) {
      case Kind::Number: return number(expr.token);
      case Kind::String: return {expr.token.substr(1, expr.token.size() - 2)};
      case Kind::Constant: return constant(expr.token);
      case Kind::Name: return *find(expr.token);
      case Kind::Group:
      case Kind::Keyword: return operands[0];
      case Kind::Tuple: return sequence(Sequence::Kind::Tuple, std::move(operands));
      case Kind::List: return sequence(Sequence::Kind::List, std::move(operands));
      case Kind::Slice: return sequence(Sequence::Kind::Slice, std::move(operands));
      case Kind::Unary: return unary_operation(graphs_, expr.token, operands[0]);
      case Kind::Binary: return binary_operation(graphs_, expr.token, operands[0], operands[1]);
      case Kind::Index: return subscript(graphs_, operands[0], {operands.begin() + 1, operands.end()});
      case Kind::Shape: return shape_of(operands[0], expr.span);
      case Kind::Call: return call(expr, std::move(operands));
    }
    throw Bug("an expression of no kind");
  }

  const Value* find(std::string_view name) const {
    const auto local = locals_.find(name);
    return local != locals_.end() ? &local->second : scope_.find(name, time_);
  }

  Value shape_of(const Value& x, Span span) const {
    std::vector<Value> extents;
    for (const int64_t extent : Reader(graphs_, x, "what has a `.shape`").array().shape()) {
      extents.push_back({extent, span});
    }
    return sequence(Sequence::Kind::Tuple, std::move(extents));
  }

  /// Only a `def` hides a built-in function: `sum = sum(x)` leaves it callable.
  Value call(const Expr& expr, std::vector<Value> operands) {
    std::vector<Argument> arguments(operands.size());
    for (size_t i = 0; i < operands.size(); ++i) {
      const Expr& written = program_.exprs[expr.operands[i]];
      arguments[i] = {written.kind == Kind::Keyword ? written.token : "", written.token_span,
                      std::move(operands[i])};
    }
    const Value* named = find(expr.token);
    if (named && named->as<Definition>()) return inline_call(*named->as<Definition>(), arguments, expr.span);
    const Builtin* builtin = find_function(expr.token);
    if (!builtin) refuse_at(expr.token_span, "`{}` is {}, not a function", expr.token, describe(graphs_, *named));
    return builtin->build({graphs_, builtin->signature, match_arguments(builtin->signature, arguments)});
  }

  Value inline_call(Definition definition, const std::vector<Argument>& arguments, Span span) {
    const syntax::Statement& statement = *definition.statement;
    Signature signature{statement.name.text};
    for (const syntax::Word& parameter : statement.parameters) signature.parameters.push_back({parameter.text});
    const std::vector<Value> values = match_arguments(signature, arguments);
    Frame callee(program_, graphs_, scope_, definition.time, depth_);
    for (size_t i = 0; i < values.size(); ++i) callee.locals_[statement.parameters[i].text] = values[i];
    callee.inlined_ = true;
    try {
      return callee.evaluate(statement.value);
    } catch (Mistake& mistake) {
      if (!inlined_) {
        mistake.message +=
            fmt::format(" (in the call of `{}` on line {})", statement.name.text, line_of(*program_.source, span));
      }
      throw;
    }
  }

  const syntax::Program& program_;
  Graphs& graphs_;
  const Scope& scope_;
  int time_;
  int depth_;
  bool inlined_ = false;
  std::map<std::string_view, Value> locals_;
};

}  // namespace

const Value* Scope::find(std::string_view name, int time) const {
  const auto found = history_.find(name);
  if (found == history_.end()) return nullptr;
  const auto later = std::ranges::upper_bound(found->second, time, {}, &std::pair<int, Value>::first);
  return later == found->second.begin() || later[-1].second.as<Missing>() ? nullptr : &later[-1].second;
}

Value evaluate_expression(const syntax::Program& program, Graphs& graphs, const Scope& scope, ExprId id) {
  return Frame(program, graphs, scope, scope.now(), 0).evaluate(id);
}

}  // namespace faltung::dsl
