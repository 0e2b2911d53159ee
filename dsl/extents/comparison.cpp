// Notes the numbers by which a program could treat one size unlike its neighbours.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "base/arithmetic.h"
#include "base/fingerprint.h"
#include "dsl/interpreter.h"

namespace faltung::dsl {
namespace {

using syntax::Expr;
using Kind = Expr::Kind;

/// Products, quotients and roots of sizes are smooth. Other steps could make one size differ from its neighbours.
bool can_single_out(const Expr& expr) {
  constexpr std::array smooth{"*", "/", "sqrt", "f32", "f64"};
  return (expr.kind == Kind::Binary || expr.kind == Kind::Call) &&
         std::ranges::find(smooth, expr.token) == smooth.end();
}

/// A whole number that a pattern fits only if x is constant, or goes in steps of a half, a quarter and so on.
int64_t as_steps(std::complex<double> x) {
  const double steps = x.real() * 1024;
  if (x.imag() == 0 && steps == std::trunc(steps) && std::abs(steps) < 0x1p50) return static_cast<int64_t>(steps);
  return static_cast<int64_t>(
      fingerprint_of(std::bit_cast<uint64_t>(x.real()), std::bit_cast<uint64_t>(x.imag())) >> 24U);
}

bool is_comparison(std::string_view token) {
  constexpr std::array signs{"<", "<=", "==", "!=", ">=", ">"};
  return std::ranges::find(signs, token) != signs.end();
}

}  // namespace

void Interpreter::note_operands(const Expr& expr, const std::vector<Value>& operands) {
  if (!in_library() && can_single_out(expr)) note_numbers(expr, operands);
  if (expr.kind == Kind::Binary && is_comparison(expr.token)) note_difference(expr, operands[0], operands[1]);
}

// What `abs`, `minimum` or a remainder makes of a size could single one out too.
void Interpreter::note_result(const Expr& expr, const Value& result) {
  if (!in_library() && (expr.kind == Kind::Call || (expr.kind == Kind::Binary && expr.token == "%")))
    note_difference(expr, result, {int64_t{0}});
}

void Interpreter::note_numbers(const Expr& expr, const std::vector<Value>& operands) {
  const auto is_number = [&](const Value& x) {
    const auto* array = x.as<Array>();
    if (array == nullptr) return x.as<int64_t>() || x.as<double>() || x.as<std::complex<double>>();
    return array->rank() == 0 && graphs_.is_weak(*array) && graphs_.facts(*array).foldable;
  };
  const Value* own = expr.kind == Kind::Call ? scope().find(expr.token) : nullptr;
  if ((own != nullptr && own->as<Definition>()) || !std::ranges::all_of(operands, is_number)) return;
  const bool sums = expr.token == "+" || expr.token == "-", raises = expr.token == "**";
  const auto note = [&](int64_t number) { comparisons_.push_back({place(expr.span), number}); };
  std::vector<double> numbers;
  for (const Value& x : operands) {
    const HostArray known = Reader(graphs_, x, "a number").scalar().value_or(HostArray{});
    if (!known.integers.empty()) {
      const int64_t whole = known.integers[0];
      if (!sums) note(raises && numbers.empty() ? int64_t{whole > 0} : whole % (int64_t{1} << 50));
      numbers.push_back(static_cast<double>(whole));
    } else if (!known.numbers.empty()) {
      note(raises && numbers.empty() ? int64_t{known.numbers[0].real() > 0} : as_steps(known.numbers[0]));
      numbers.push_back(known.numbers[0].real());
    }
  }
  // A comparison, a `minimum` or a `clip` turns where its operands cross.
  for (size_t i = 1; !sums && !raises && expr.token != "//" && i < numbers.size(); ++i)
    note(int64_t{numbers[i] > numbers[0]} - int64_t{numbers[i] < numbers[0]});
}

void Interpreter::note_difference(const Expr& expr, const Value& a, const Value& b) {
  const auto size_in = [&](const Value& x) -> std::optional<int64_t> {
    if (x.as<int64_t>() && fits_double(*x.as<int64_t>())) return *x.as<int64_t>();
    const auto* array = x.as<Array>();
    if (array == nullptr || array->rank() > 0 || !is_integer(array->type()) || !graphs_.is_weak(*array))
      return std::nullopt;
    const Facts facts = graphs_.facts(*array);
    const bool is_one_number = facts.range.low == facts.range.high && facts.range.fits(Type::I32);
    return is_one_number ? std::optional(static_cast<int64_t>(facts.range.low)) : std::nullopt;
  };
  const std::optional<int64_t> first = size_in(a), second = size_in(b);
  if (first && second) comparisons_.push_back({place(expr.span), *first - *second});
}

}  // namespace faltung::dsl
