// What can be known of a program without its sizes: what each name is, and what the program declares.
#include <algorithm>
#include <set>

#include "base/printable.h"
#include "dsl/advice.h"
#include "dsl/functions.h"
#include "dsl/mistake.h"
#include "dsl/syntax.h"
#include "program/state.h"

namespace faltung::dsl::syntax {
namespace {

using Names = std::set<std::string_view>;

std::string_view trimmed(std::string_view text, std::string_view waste = " \t\r") {
  const size_t first = text.find_first_not_of(waste);
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(waste) - first + 1);
}

/// The comment on the line of `at`, or else those on the lines right above. A comment that has no blank after its
/// `#` is taken to be for some tool, or to be disabled code.
std::string comment_for(std::string_view text, size_t at) {
  const auto line_start = [&](size_t end) { return end == 0 ? 0 : text.find_last_of("\r\n", end - 1) + 1; };
  const std::string_view rest = text.substr(at, text.find_first_of("\r\n", at) - at);
  if (const size_t hash = rest.find('#'); hash != std::string_view::npos) {
    return std::string(trimmed(rest.substr(hash + 1)));
  }
  std::vector<std::string_view> lines;
  for (size_t begin = line_start(at); begin > 0;) {
    const size_t end = begin - (text.substr(0, begin).ends_with("\r\n") ? 2 : 1);
    begin = line_start(end);
    std::string_view line = text.substr(begin, end - begin);
    if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
    line = trimmed(line);
    if (!line.starts_with("# ") && !line.starts_with("#\t")) break;
    lines.push_back(trimmed(line.substr(1)));
  }
  return fmt::format("{}", fmt::join(lines.rbegin(), lines.rend(), " "));
}

/// Every name that these lines give a value, in any scope.
void add_defined(const std::vector<Statement>& statements, Names& names) {
  for (const Statement& statement : statements) {
    names.insert(statement.name.text);
    for (const Word& name : statement.names) names.insert(name.text);
    add_defined(statement.body, names);
  }
}

/// Whether its value is written as a complex number. Callers need to know that before any size is bound.
bool is_written_complex(const Program& program, const Statement& statement) {
  std::vector<bool> complex;
  for (ExprId id = statement.first; id <= statement.value; ++id) {
    const Expr& expr = program.exprs[id];
    const bool applies = expr.kind == Expr::Kind::Call || expr.kind == Expr::Kind::Attribute;
    const bool imaginary =
        expr.kind == Expr::Kind::Number && (expr.token.ends_with('j') || expr.token.ends_with('J'));
    const bool inherits =
        std::ranges::any_of(expr.operands, [&](ExprId part) { return complex[part - statement.first]; });
    const bool gives_real = applies && Names{"real", "imag", "abs", "abs2", "angle"}.contains(expr.token);
    complex.push_back(imaginary || (applies && expr.token == "complex") || (inherits && !gives_real));
  }
  return complex.back();
}

class Resolver {
 public:
  explicit Resolver(Program& program) : program_(program) {}

  void run() {
    find_free_sizes();
    if (!program_.is_imported) find_sizes_in_shapes();
    try {
      for (const Statement& statement : program_.statements) resolve(statement);
    } catch (const Mistake& mistake) {
      found_.all.push_back(mistake);
    }
    if (!found_.all.empty()) throw std::move(found_);
    const auto is_output = [](const Statement& s) { return s.kind == Statement::Kind::Output; };
    if (!program_.is_imported && std::ranges::none_of(program_.statements, is_output)) {
      const Span last = program_.statements.empty() ? Span{} : program_.statements.back().name.span;
      refuse_at(last, "the program has no output; add a line such as `output y = ...`");
    }
    for (const Statement& statement : program_.statements) {
      if (statement.is_state) declare_next(statement);
    }
  }

 private:
  void declare_next(const Statement& state) {
    const Declaration now = declaration_of(state);
    if (now.any_rank() || now.any_storage)
      refuse_at(now.span, "a state starts with no data, so it needs all its dimensions, and a type such as `f32`");
    program_.declarations.push_back({.kind = Declaration::Kind::Output,
                                     .name = next_state(now.name),
                                     .storage = now.storage,
                                     .span = now.span});
  }

  /// They are known from the first line on.
  void find_free_sizes() {
    Names defined{"pi", "inf"};
    for (const Statement& statement : program_.statements) {
      for (ExprId id = statement.first; statement.is_array() && id < statement.value; ++id) {
        const Expr& expr = program_.exprs[id];
        if (expr.kind != Expr::Kind::Name || !defined.insert(expr.token).second) continue;
        add_free_size(expr);
      }
      for (const Word& target : statement.targets()) defined.insert(target.text);
    }
  }

  /// The shape given to `zeros`, `ones` or `full` has dimensions too. Only a capital starts a size there, so that
  /// other slips of the pen stay unknown names.
  void find_sizes_in_shapes() {
    Names defined = visible_;
    add_defined(program_.statements, defined);
    std::vector<bool> in_shape(program_.exprs.size());
    for (auto id = static_cast<ExprId>(in_shape.size()); id-- > 0;) {
      const Expr& expr = program_.exprs[id];
      const bool makes_array = expr.token == "zeros" || expr.token == "ones" || expr.token == "full";
      for (const ExprId operand : expr.operands)
        in_shape[operand] =
            in_shape[id] || (expr.kind == Expr::Kind::Call && makes_array && operand == expr.operands[0]);
    }
    for (ExprId id = 0; id < std::ssize(in_shape); ++id) {
      const Expr& expr = program_.exprs[id];
      if (!in_shape[id] || expr.kind != Expr::Kind::Name || expr.token[0] < 'A' || expr.token[0] > 'Z') continue;
      if (defined.insert(expr.token).second) add_free_size(expr);
    }
  }

  void add_free_size(const Expr& name) {
    program_.free_sizes.emplace_back(name.token);
    visible_.insert(name.token);
    declared_[name.token] = name.span;
  }

  void resolve(const Statement& statement) {
    using enum Statement::Kind;
    if (statement.declares() && depth_ > 0) {
      refuse_at(statement.name.span, "a {} holds only assignments; declare `{}` outside it",
                function_ ? "function" : "repeat", statement.name.text);
    }
    if (statement.kind == Return && (!function_ || &statement != &function_->body.back())) {
      refuse_at(statement.name.span, "{}",
                function_ ? "`return` must be the last line of its function"
                          : "a program gives its results by name; type `output y = value`");
    }
    if (program_.is_imported && depth_ == 0 && (statement.declares() || statement.kind == Repeat))
      refuse_at(statement.name.span, "an imported file holds only functions, imports and named values");
    if (statement.kind == Import) return resolve_import(statement);
    if (statement.kind == Until && &statement != loop_end_)
      refuse_at(statement.name.span, "`until` must be the last line of a `repeat`");
    if (statement.kind == Def) return resolve_function(statement);
    resolve_expressions(statement);
    if (statement.kind == Repeat) resolve_loop(statement);
    for (const Word& target : statement.targets()) {
      if (statement.declares() || !states_.contains(target.text)) define(target);
    }
    if (!statement.declares()) return;
    if (statement.is_state) states_.insert(statement.name.text);
    declared_[statement.name.text] = statement.name.span;
    program_.declarations.push_back(declaration_of(statement));
  }

  void resolve_import(const Statement& import) {
    if (depth_ > 0)
      refuse_at(import.name.span, "an import cannot be inside a {}", function_ ? "function" : "repeat");
    for (const std::string_view name : import.imported->functions) {
      define({name, program_.exprs[import.value].span});
      program_.functions.insert(name);
    }
  }

  /// A misused name stops nothing, and is reported once.
  void resolve_expressions(const Statement& statement) {
    for (ExprId id = statement.first; id <= statement.value; ++id) {
      if (id < statement.value) refuse_dtype(program_.exprs[id + 1]);
      try {
        if (!misused_.contains(program_.exprs[id].token)) resolve(program_.exprs[id]);
      } catch (const Mistake& mistake) {
        if (found_.all.size() + 1 == max_mistakes) throw;
        found_.all.push_back(mistake);
        misused_.insert(program_.exprs[id].token);
      }
    }
  }

  void resolve_function(const Statement& function) {
    if (function_)
      refuse_at(function.name.span, "a function holds only assignments; define `{}` outside it",
                function.name.text);
    if (function.names.size() > max_parameters) {
      refuse_at(function.name.span, "a function may have {} parameters at most", max_parameters);
    }
    const size_t before = made_.size();
    function_ = &function;
    for (Names parameters; const Word& parameter : function.names) {
      if (!parameters.insert(parameter.text).second)
        refuse_at(parameter.span, "two parameters are named `{}`", parameter.text);
      define(parameter);
    }
    resolve_expressions(function);
    resolve_body(function);
    if (!function.body.empty() && function.body.back().kind != Statement::Kind::Return) {
      refuse_at(function.body.back().name.span, "a function ends with `return value`");
    }
    for (; made_.size() > before; made_.pop_back()) visible_.erase(made_.back());
    function_ = nullptr;
    define(function.name);
    if (depth_ == 0 && !function.name.text.starts_with('_')) program_.functions.insert(function.name.text);
  }

  /// Before its value, which is bound to be unknown. A `def` may have a parameter of that name, though.
  void refuse_dtype(const Expr& expr) const {
    if (expr.kind != Expr::Kind::Keyword || expr.token != "dtype") return;
    const Expr& value = program_.exprs[expr.operands[0]];
    if (value.kind != Expr::Kind::Name || !(type_like(value.token) || storage_named(value.token))) return;
    if (!visible_.contains(value.token)) refuse_at(expr.span, "there is no `dtype`; type a cast, such as `f32(x)`");
  }

  void resolve_body(const Statement& block) {
    ++depth_;
    for (const Statement& statement : block.body) {
      loop_end_ = block.kind == Statement::Kind::Repeat ? &block.body.back() : nullptr;
      resolve(statement);
    }
    --depth_;
  }

  void resolve_loop(const Statement& loop) {
    const size_t before = made_.size();
    for (const Word& counter : loop.names) define(counter);
    resolve_body(loop);
    for (; made_.size() > before; made_.pop_back()) {
      visible_.erase(made_.back());
      ended_.insert(made_.back());
    }
  }

  void resolve(const Expr& expr) const {
    const bool called = expr.kind == Expr::Kind::Call;
    const std::string_view name = expr.token;
    if ((expr.kind != Expr::Kind::Name && !called) || visible_.contains(name)) return;
    if (std::ranges::binary_search(function_names(), name)) {
      if (called) return;
      refuse_at(expr.span, "`{0}` is a function; call it, as in `{0}(x)` or `x |> {0}`", name);
    }
    if (called && function_ && name == function_->name.text) {
      refuse_at(expr.token_span, "`{}` cannot call itself; use `repeat`", name);
    }
    if (ended_.contains(name)) {
      refuse_at(expr.token_span, "`{}` was made inside a repeat and ended with it; give it a value before", name);
    }
    if (const auto advice = advice_on_name(name, called)) refuse_at(expr.token_span, "{}", *advice);
    std::vector<std::string_view> candidates(visible_.begin(), visible_.end());
    if (called) candidates.insert(candidates.begin(), function_names().begin(), function_names().end());
    refuse_at(expr.token_span, "unknown {} `{}`{}", called ? "function" : "name", name,
              suggestion(name, candidates));
  }

  /// A function's names are its own.
  void define(const Word& name) {
    if (const auto found = declared_.find(name.text); found != declared_.end() && !function_) {
      refuse_at(name.span, "`{}` is declared on line {}, so it cannot be given a new value", name.text,
                line_of(*program_.source, found->second));
    }
    if (visible_.insert(name.text).second) made_.push_back(name.text);
  }

  Declaration declaration_of(const Statement& statement) const {
    static_assert(static_cast<int>(Statement::Kind::Output) == static_cast<int>(Declaration::Kind::Output));
    Declaration declaration{.kind = static_cast<Declaration::Kind>(statement.kind),
                            .name = std::string(statement.name.text),
                            .storage = storage_of(statement),
                            .comment = printable(comment_for(program_.source->text, statement.name.span.begin)),
                            .span = statement.name.span};
    const Expr& value = program_.exprs[statement.value];
    if (statement.is_array()) {
      declaration.any_storage = !storage_named(statement.type.text);
      for (const ExprId dimension : value.operands) {
        declaration.dimensions.push_back(text_of(dimension));
        if (declaration.dimensions.back() == "..." && dimension != value.operands[0])
          refuse_at(program_.exprs[dimension].span, "`...` stands for the leading axes, so it comes first");
      }
    } else if (statement.kind != Statement::Kind::Output) {
      declaration.default_value = text_of(statement.value);
      if (statement.kind == Statement::Kind::Param && !declaration.storage &&
          is_written_complex(program_, statement))
        declaration.storage = Storage::C128;
    }
    return declaration;
  }

  /// On one line, and with the start of a pipeline, which a stage's span leaves out.
  std::string text_of(ExprId id) const {
    Span span = program_.exprs[id].span;
    for (; !program_.exprs[id].operands.empty(); id = program_.exprs[id].operands[0]) {
      span.begin = std::min(span.begin, program_.exprs[program_.exprs[id].operands[0]].span.begin);
    }
    std::string text(program_.text_of(span));
    text.erase(std::unique(text.begin(), text.end(), [](char a, char b) { return a == ' ' && b == ' '; }),
               text.end());
    return text;
  }

  static std::optional<Storage> storage_of(const Statement& statement) {
    const auto [name, span] = statement.type;
    if (name.empty()) return std::nullopt;
    if (statement.kind == Statement::Kind::Param && name != "i32") {
      refuse_at(span, "a param is `i32`, or has no type and takes the precision of what it meets");
    }
    if (const auto storage = storage_named(name)) return storage;
    if (statement.is_array() && (name == "real" || name == "complex"))
      return name == "real" ? Storage::F32 : Storage::C64;
    if (const auto ours = type_like(name)) refuse_at(span, "unknown type `{}`; type `{}`", name, *ours);
    refuse_at(
        span,
        "unknown type `{}`; the types are f32, f64, c64, c128, i32, i64, f16, bf16, u8, u16, i8, i16 and bool",
        name);
  }

  Program& program_;
  Names visible_{"pi", "inf", "nan"};
  Names ended_;
  Names states_;
  Names misused_;
  Mistakes found_;
  std::vector<std::string_view> made_;
  std::map<std::string_view, Span> declared_;
  const Statement* function_ = nullptr;  ///< The one whose lines these are.
  const Statement* loop_end_ = nullptr;
  int depth_ = 0;
};

}  // namespace

void resolve_names(Program& program) { Resolver(program).run(); }

}  // namespace faltung::dsl::syntax
