#include "formats/text_number.h"

#include <algorithm>
#include <charconv>
#include <string>

#include "base/read_number.h"

namespace faltung::formats {
namespace {

constexpr size_t npos = std::string_view::npos;

std::optional<double> plain_number(std::string_view text, char decimal) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::string spelled(text);
  for (size_t i = 0; i < spelled.size(); ++i) {
    char& c = spelled[i];
    if (c == '.' && decimal != '.') return std::nullopt;
    if (c == decimal && is_digit(spelled[i + 1])) c = '.';
    if (c == 'd' || c == 'D') c = 'e';
  }
  double value = 0;
  const char* last = spelled.data() + spelled.size();
  const auto [end, failure] = read_number(spelled.data(), last, value);
  return failure == std::errc() && end == last ? std::optional(value) : std::nullopt;
}

std::optional<double> real_number(std::string_view text, char decimal) {
  const size_t slash = text.find('/');
  if (slash == npos) return plain_number(text, decimal);
  const std::optional<double> above = plain_number(text.substr(0, slash), decimal);
  const std::optional<double> below = plain_number(text.substr(slash + 1), decimal);
  return above && below && *below != 0 ? std::optional(*above / *below) : std::nullopt;
}

/// Where the imaginary part starts: at the last sign that is not an exponent's.
size_t start_of_imaginary(std::string_view text) {
  for (size_t at = text.size(); at-- > 1;) {
    const bool is_sign = text[at] == '+' || text[at] == '-';
    if (is_sign && std::string_view("eEdD").find(text[at - 1]) == npos) return at;
  }
  return 0;
}

}  // namespace

std::optional<std::complex<double>> number_typed(std::string_view text, char decimal) {
  // Only a complex number may stand in parentheses: a spreadsheet's "(5)" means -5.
  if (text.starts_with('(') && text.ends_with("j)")) text = text.substr(1, text.size() - 2);
  if (!text.ends_with('j') && !text.ends_with('i')) return real_number(text, decimal);
  text.remove_suffix(1);
  const size_t middle = start_of_imaginary(text);
  const std::optional<double> real = middle == 0 ? 0 : plain_number(text.substr(0, middle), decimal);
  const std::optional<double> imaginary = plain_number(text.substr(middle), decimal);
  if (!real || !imaginary) return std::nullopt;
  return std::complex(*real, *imaginary);
}

bool may_group_thousands(std::string_view number, char mark) {
  if (number.starts_with('-') || number.starts_with('+')) number.remove_prefix(1);
  const size_t at = number.find(mark);
  return at >= 1 && at <= 3 && number.size() == at + 4 && number[0] != '0' &&
         std::ranges::count_if(number, is_digit) == std::ssize(number) - 1;
}

bool has_grouped_digits(std::string_view text) {
  constexpr std::string_view digits = "0123456789";
  if (text.starts_with('-')) text.remove_prefix(1);
  const size_t mark = text.find_first_not_of(digits);
  const size_t group = text.find_first_of(digits, mark);
  const bool plain = text.find_first_not_of("0123456789,.' \u00A0\u202F") == npos;
  return plain && mark >= 1 && mark <= 3 && group != npos &&
         std::min(text.find_first_not_of(digits, group), text.size()) == group + 3;
}

}  // namespace faltung::formats
