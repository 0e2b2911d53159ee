// Runs a program's statements at compile time, which leaves its graph.
#pragma once

#include "dsl/extents/comparison.h"
#include "dsl/functions.h"
#include "dsl/scope.h"
#include "dsl/syntax.h"

namespace faltung::dsl {

using Sizes = std::map<std::string, int64_t>;

class Interpreter {
 public:
  /// `bindings` has every free size.
  Interpreter(const syntax::Program& program, const Bindings& bindings, Tabulation tabulation);

  /// Throws Mistakes.
  void run();
  /// Only the nodes that the outputs need.
  Graph graph() const;
  const Sizes& sizes() const { return sizes_; }
  const std::vector<Comparison>& comparisons() const { return comparisons_; }
  int64_t table_steps() const { return graphs_.table_steps(); }

 private:
  using Statement = syntax::Statement;

  /// The program's own lines, or one call of a function.
  struct Frame {
    const syntax::Program* program;
    Scope* scope;
    Span call;          ///< In the program.
    uint64_t path = 0;  ///< A hash of the calls that lead here.
  };
  /// The type of a loop variable. A weak one has a draft's type.
  struct Form {
    Type type = Type::Bool;
    bool weak = true;
    bool is_long = false;  ///< As `Facts::is_long`, of an integer.
    bool operator==(const Form&) const = default;
  };
  struct Variable {
    const syntax::Word* target;  ///< Of its last assignment in the loop.
    Value before;
    Array initial;
    Form form;
    Array carried;
    Array next;

    std::string_view name() const { return target->text; }
  };

  Scope& scope() const { return *frame_.scope; }
  bool in_library() const { return frame_.program == &syntax::library(); }
  bool in_other_file() const { return frame_.program != &program_; }
  /// What messages and nodes point at. A span is of the main program, so in another file it is the call.
  Span place(Span span) const { return in_other_file() ? frame_.call : span; }

  // In expression.cpp.
  Value evaluate(syntax::ExprId id);
  /// `first` is the value of its first operand, if it has any.
  Value finish(const syntax::Expr& expr, Value first);
  /// The library's `_if(condition, a, b)`, which evaluates only the one that it gives.
  Value choose_lazily(const syntax::Expr& call, Value condition);
  Value apply(const syntax::Expr& expr, std::vector<Value> operands);
  void note_operands(const syntax::Expr& expr, const std::vector<Value>& operands);
  void note_result(const syntax::Expr& expr, const Value& result);
  void note_numbers(const syntax::Expr& expr, const std::vector<Value>& operands);
  void note_difference(const syntax::Expr& expr, const Value& a, const Value& b);
  Value call(const syntax::Expr& expr, std::vector<Value> operands);
  Value inline_call(Definition definition, const std::vector<Argument>& arguments, const syntax::Expr& expr);
  Value run_function(const Statement& function, std::vector<Value> values);

  Reader read(const Statement& statement, std::string what);
  void execute(const Statement& statement);
  void import(const Statement& statement);
  void assign(const Statement& statement);
  /// `occasion` tells apart the values that one word names.
  void give_name(const syntax::Word& name, Value value, size_t occasion = 0);
  void scout();
  void declare_array(const Statement& statement);
  void declare_param(const Statement& statement);
  Array add_param(const Parameter& param);
  void declare_size(const Statement& statement);
  void declare_output(const Statement& statement);
  /// The output that holds what a state has become.
  void declare_next(const Statement& state);
  void add_output(std::string name, Array x, const syntax::Word& type);

  // In repeat.cpp.
  void repeat(const Statement& loop);
  Count read_count(const Statement& loop);
  std::vector<Variable> find_variables(const Statement& loop);
  Array read_stop(const Statement& until);
  /// Returns the value of its `until`, if it has one.
  std::optional<Array> run_body(const Statement& loop, int number, std::vector<Variable>& variables);
  bool may_widen(Array initial) const;
  Form join(Form form, Array x) const;
  void require_kept(const Variable& variable) const;
  Array carry(Array x, Form form);
  void bind(const Variable& variable, const Statement& loop, Array x);

  const syntax::Program& program_;
  const Bindings& bindings_;
  Graphs graphs_;
  Scope globals_;
  std::map<const syntax::Program*, Scope> imported_;
  Frame frame_{&program_, &globals_};
  int depth_ = 0;
  Sizes sizes_;
  std::vector<Comparison> comparisons_;
  int loops_ = 0;
  /// What earlier passes found, by last assignment, loop and path, so that nested loops do not multiply the passes.
  std::map<std::tuple<const syntax::Word*, const Statement*, uint64_t>, Form> forms_;
};

}  // namespace faltung::dsl
