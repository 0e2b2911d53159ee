// The writer of random programs. Each step proposes an expression, and the front end tells its type and shape or
// turns it down. Random choices are made in statements of their own, or in braces, because arguments have no order
// of evaluation.
#pragma once

#include "tests/device/generator.h"

namespace faltung::verification::writing {

using Text = std::string;

/// Text, or a number as text.
struct Word : Text {
  Word(const char* text) : Text(text) {}
  Word(Text text) : Text(std::move(text)) {}
  Word(std::integral auto number) : Text(std::to_string(number)) {}
};

/// Puts word i in place of each "$i".
inline Text fill(std::string_view pattern, const std::vector<Word>& words) {
  Text text;
  for (size_t i = 0; i < pattern.size(); ++i) {
    text += pattern[i] == '$' ? Text(words.at(pattern[++i] - '0')) : Text(1, pattern[i]);
  }
  return text;
}

inline Text tuple(const Shape& numbers) {
  Text text = "(";
  for (const int64_t number : numbers) text += std::to_string(number) + ",";
  return text + ")";
}

/// A real or complex array with a precision of its own.
struct Value {
  Text name;
  Type type;
  Shape shape;

  int rank() const { return static_cast<int>(shape.size()); }
  bool complex() const { return is_complex(type); }
  Text real() const { return complex() ? "real(" + name + ")" : name; }
  /// A subscript along one axis.
  Text at(int axis, const Text& subscript) const {
    Text text = name + "[";
    for (int i = 0; i < axis; ++i) text += ":, ";
    return text + subscript + "]";
  }
};

class Writer {
 public:
  Writer(Random& random, bool may_use_f64)
      : random_(random),
        may_use_f64_(may_use_f64),
        double_(may_use_f64 && random.chance(0.15)),
        budget_(random.among({300, 3000, 3000, 20000, 20000, 100000})) {}

  Generated program();

 private:
  /// All that a step may change.
  struct Draft {
    Text declarations, body;
    Text unrolled;  ///< The body with one round of each loop, in which every name can be probed.
    std::vector<Value> values;
  };

  /// A `grad` inside a loop that has not ended yet.
  struct InnerSlope {
    Text nudge, loss, slope;
    Text now;    ///< True in the one round in which it is checked.
    size_t end;  ///< Of its statement in the body.
  };

  Text among(std::initializer_list<const char*> texts) { return random_.among(texts); }
  Text fresh(const char* prefix) { return prefix + std::to_string(names_++); }
  Value any() { return draft_.values[random_.between(0, std::ssize(draft_.values) - 1)]; }
  int axis_of(const Value& x) { return random_.chance(0.5) ? x.rank() - 1 : random_.between(0, x.rank() - 1); }
  Text role() { return among({"input", "const"}); }

  // In generator.cpp.
  int64_t extent(int64_t most);
  Shape first_shape();
  Shape some_axes(const Value& x, int most);
  Text declare(const Text& kind, const Text& storage, const Shape& shape);
  Text array(const Shape& shape, bool complex, const Text& kind);
  Text param(bool integer, int64_t value);
  /// Adds the statement, unless the expression is ill-typed or too large.
  bool define(const Text& expression);
  void emit(const Text& statement);
  /// Crops, pads or repeats x to any shape.
  Text conform(const Value& x, const Shape& shape);
  /// Something that broadcasts to x: a new array, an earlier value or a formula.
  Text partner(const Value& x);
  Text formula(const Value& x);
  /// Replaces one place along an axis, which may be out of range.
  void assign_part(const Value& x, const Text& round);
  /// Carries x, and perhaps a second variable.
  void loop(const Value& x, int depth);
  void steps(int64_t count, int depth);
  void output(const Value& x);
  void keep_state(const Value& x);
  /// Of a few smooth steps.
  void gradient(const Value& x, int depth);
  /// The loop that starts at `start` of the body has ended.
  Slope slope_in_round(const InnerSlope& inner, size_t start) const;

  // In writer_steps.cpp.
  Text map(const Value& x);
  Text combine(const Value& x);
  Shape lengths(const Value& x, const Shape& axes);
  Text fourier(const Value& x);
  Text cosine(const Value& x);
  /// There and back, with something done to the spectrum.
  Text filter(const Value& x);
  Text convolve(const Value& x);
  /// The same with transforms, of a length about the least at which nothing wraps round.
  Text padded_product(const Value& x);
  /// A view of the same shape.
  Text shift(const Value& x);
  Text slice(const Value& x);
  Text pad(const Value& x);
  Text rearrange(const Value& x);
  Text join(const Value& x);
  Text gather(const Value& x);
  /// Its indices repeat, count from the end, and fall outside.
  Text scatter(const Value& x);
  Text scan(const Value& x);
  Text frames(const Value& x);
  Text reduce(const Value& x);
  Text einsum(const Value& x);

  // In writer_library.cpp.
  Text special(const Value& x);
  Text statistic(const Value& x);
  Text signal(const Value& x);
  Text lookup(const Value& x);
  /// Of a function of several lines, which returns a pair.
  Text call(const Value& x);
  /// Of functions from two files, one of which imports the other.
  Text imported(const Value& x);

  Random& random_;
  bool may_use_f64_;
  bool double_;
  int64_t budget_;       ///< About the most elements in an array.
  bool smooth_ = false;  ///< The steps are to have a derivative everywhere, and loops a fixed count.
  int names_ = 0;
  Draft draft_;
  Text outputs_;
  std::vector<Slope> slopes_;
  Text now_ = "True";  ///< Names one round of each of the loops around.
  std::vector<InnerSlope> inner_slopes_;
};

}  // namespace faltung::verification::writing
