// Evaluates expressions, inlining each `def`.
#include <algorithm>
#include <charconv>
#include <utility>

#include "base/arithmetic.h"
#include "base/fingerprint.h"
#include "base/read_number.h"
#include "dsl/interpreter.h"

namespace faltung::dsl {
namespace {

using syntax::Expr;
using syntax::ExprId;
using Kind = Expr::Kind;

template <class T, class... Format>
T read_digits(std::string_view digits, std::string_view token, Format... format) {
  T value{};
  const auto [end, error] = read_number(digits.data(), digits.data() + digits.size(), value, format...);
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

Signature signature_of(const syntax::Statement& function) {
  Signature signature{function.name.text};
  for (size_t i = 0; i < function.names.size(); ++i) {
    signature.parameters.push_back({.name = function.names[i].text, .optional = function.defaults[i].has_value()});
  }
  return signature;
}

}  // namespace

// A chain such as `a + b + c` or `x |> f |> g` may be of any length, so first operands take no recursion.
Value Interpreter::evaluate(ExprId id) {
  const std::vector<Expr>& exprs = frame_.program->exprs;
  std::vector<const Expr*> chain{&exprs[id]};
  if (++depth_ > max_depth)
    refuse_at(place(chain[0]->span), "calls nest more than {} deep once they are inlined", max_depth);
  while (!chain.back()->operands.empty()) chain.push_back(&exprs[chain.back()->operands[0]]);
  Value value;
  for (; !chain.empty(); chain.pop_back()) value = finish(*chain.back(), std::move(value));
  --depth_;
  return value;
}

Value Interpreter::finish(const Expr& expr, Value first) {
  const Span span = place(expr.span);
  try {
    if (expr.kind == Kind::Call && expr.token == "_if" && in_library())
      return choose_lazily(expr, std::move(first));
    std::vector<Value> operands;
    operands.reserve(expr.operands.size());
    if (!expr.operands.empty()) operands.push_back(std::move(first));
    for (size_t i = 1; i < expr.operands.size(); ++i) operands.push_back(evaluate(expr.operands[i]));
    graphs_.point_at(span);
    ++graphs_.progress;
    graphs_.step(expr.operands.empty() || (expr.kind == Kind::Unary && !operands[0].as<Array>()) ? 1
                                                                                                 : operation_steps);
    note_operands(expr, operands);
    Value value = apply(expr, std::move(operands));
    note_result(expr, value);
    // In another file, a name keeps the place where the program wrote its value.
    const bool borrowed = in_other_file() && expr.kind == Kind::Name && value.span.end > 0;
    if (expr.kind != Kind::Keyword && !borrowed) value.span = span;
    return value;
  } catch (Mistake& mistake) {
    if (mistake.span.end == 0) mistake.span = span;
    if (const Source& file = *frame_.program->source;
        frame_.program->is_imported && !std::exchange(mistake.names_import, true))
      mistake.message += fmt::format(" (at {}:{})", file.name, line_of(file, expr.span));
    throw;
  } catch (const Error& overflow) {
    // It cites a number, because other sizes might mend it.
    refuse_at(span, "{0}", overflow.what(), 0);
  }
}

Value Interpreter::choose_lazily(const Expr& call, Value condition) {
  return evaluate(call.operands[Reader(graphs_, std::move(condition), "a condition").flag() ? 1 : 2]);
}

Value Interpreter::apply(const Expr& expr, std::vector<Value> operands) {
  switch (expr.kind) {
    case Kind::Number: return number(expr.token);
    case Kind::String: return {expr.token.substr(1, expr.token.size() - 2)};
    case Kind::Constant: return constant(expr.token);
    case Kind::Name:
      if (const Value* value = scope().find(expr.token)) return *value;
      refuse("`{}` has no value yet", expr.token);
    case Kind::Group:
    case Kind::Keyword: return operands[0];
    case Kind::Tuple: return sequence(Sequence::Kind::Tuple, std::move(operands));
    case Kind::List: return sequence(Sequence::Kind::List, std::move(operands));
    case Kind::Slice: return sequence(Sequence::Kind::Slice, std::move(operands));
    case Kind::Unary: return unary_operation(graphs_, expr.token, operands[0]);
    case Kind::Binary: return binary_operation(graphs_, expr.token, operands[0], operands[1]);
    case Kind::Index: return subscript(graphs_, operands[0], {operands.begin() + 1, operands.end()});
    case Kind::Update:
      return update(graphs_, expr.token == "add" ? Combine::Add : Combine::Set, operands[0],
                    {operands.begin() + 1, operands.end() - 1}, operands.back());
    case Kind::Attribute: return attribute(graphs_, operands[0], expr.token, place(expr.span));
    case Kind::Call: return call(expr, std::move(operands));
  }
  throw Bug("an expression of no kind");
}

// Only a `def` hides a built-in function: `sum = sum(x)` leaves it callable.
Value Interpreter::call(const Expr& expr, std::vector<Value> operands) {
  std::vector<Argument> arguments(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    const Expr& written = frame_.program->exprs[expr.operands[i]];
    arguments[i] = {written.kind == Kind::Keyword ? written.token : "", place(written.token_span),
                    std::move(operands[i])};
  }
  const Value* named = scope().find(expr.token);
  if (named && named->as<Definition>()) return inline_call(*named->as<Definition>(), arguments, expr);
  if (const Builtin* builtin = find_function(expr.token)) {
    return builtin->build({graphs_, builtin->signature, match_arguments(builtin->signature, arguments)});
  }
  if (const Value* shared = library_scope().find(expr.token); shared && shared->as<Definition>()) {
    return inline_call(*shared->as<Definition>(), arguments, expr);
  }
  ensure(named != nullptr || !in_library(), "the library calls an unknown function");
  refuse_at(place(expr.token_span), "`{}` is {}, not a function", expr.token,
            describe(graphs_, named ? *named : Value{}));
}

Value Interpreter::inline_call(Definition definition, const std::vector<Argument>& arguments, const Expr& expr) {
  const Statement& function = *definition.statement;
  std::vector<Value> values = match_arguments(signature_of(function), arguments);
  const bool shared = definition.program == &syntax::library();
  Scope own(definition);
  const Frame callee{definition.program, &own, place(expr.span),
                     fingerprint_of(frame_.path, std::hash<const Expr*>()(&expr))};
  const Frame caller = std::exchange(frame_, callee);
  try {
    Value result = run_function(function, std::move(values));
    frame_ = caller;
    return result;
  } catch (Mistake& mistake) {
    frame_ = caller;
    if (shared && !in_library()) mistake.message += fmt::format(" (inside `{}`)", function.name.text);
    if (definition.program == &program_ && caller.scope == &globals_) {
      mistake.message += fmt::format(" (in the call of `{}` on line {})", function.name.text,
                                     line_of(*program_.source, expr.span));
    }
    throw;
  }
}

Value Interpreter::run_function(const Statement& function, std::vector<Value> values) {
  for (size_t i = 0; i < values.size(); ++i) {
    // As NumPy's functions do, the library's take a list as an array, and None for a default.
    if (in_library() && values[i].is_list()) values[i].content = Reader(graphs_, values[i], "an argument").array();
    const bool left_out = in_library() ? !values[i].given() : values[i].as<Missing>() != nullptr;
    give_name(function.names[i], left_out && function.defaults[i] ? evaluate(*function.defaults[i]) : values[i]);
  }
  if (function.body.empty()) return evaluate(function.value);
  depth_ += block_depth;
  for (const Statement& statement : std::span(function.body).first(function.body.size() - 1)) execute(statement);
  depth_ -= block_depth;
  return evaluate(function.body.back().value);
}

}  // namespace faltung::dsl
