#include "formats/text_lines.h"

#include <filesystem>

#include <algorithm>
#include <array>

#include "formats/codec.h"
#include "formats/text_number.h"

namespace faltung::formats {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr std::string_view blanks = " \t\f\v\x1a";  // The last ends a file under DOS.

/// The text starts with a byte order mark. A path is the standard library's one converter that is not deprecated.
std::string from_utf16(std::string text) try {
  if (text.size() % 2 != 0) throw std::system_error(std::make_error_code(std::errc::illegal_byte_sequence));
  const int low = text[0] == '\xFF' ? 0 : 1;
  std::u16string units;
  for (size_t at = 2; at < text.size(); at += 2)
    units +=
        static_cast<char16_t>(static_cast<uint8_t>(text[at + low]) | static_cast<uint8_t>(text[at + 1 - low]) << 8);
  const std::u8string converted = std::filesystem::path(units).u8string();
  return {converted.begin(), converted.end()};
} catch (const std::runtime_error&) {
  throw Refusal("it starts as UTF-16 text, but does not go on so; save it as UTF-8");
}

/// The length of the prefix of `text` that has an ASCII spelling, and that spelling.
std::pair<size_t, std::string_view> respelled(std::string_view text, bool after_digit) {
  if (text.starts_with("\uFEFF")) return {3, ""};
  if (text.starts_with("\u2212") || text.starts_with("\u2013")) return {3, "-"};
  // Between digits it sets thousands apart, and must not make two numbers of one.
  if (text.starts_with("\u00A0") && (!after_digit || text.size() == 2 || !is_digit(text[2]))) return {2, " "};
  return {1, text.substr(0, 1)};
}

/// What a spreadsheet or a statistics program writes where it has no value.
bool marks_missing_value(std::string_view text) {
  static constexpr std::array<std::string_view, 11> marks{
      "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "NA", "N/A", "NULL", "None"};
  return std::ranges::count(marks, text.substr(0, text.find_first_of(" \t,;|"))) > 0;
}

std::string_view content_of(std::string_view line) {
  if (line.starts_with("```")) return {};  // Pasted from Markdown.
  for (size_t at = line.find('#'); at != npos; at = line.find('#', at + 1)) {
    const bool starts_word = at == 0 || blanks.find(line[at - 1]) != npos;
    if (starts_word && !marks_missing_value(line.substr(at, 8))) line = line.substr(0, at);
  }
  for (line = trimmed(line);; line = trimmed(line)) {
    if (line.ends_with("\"\"")) {
      line.remove_suffix(2);
    } else if (line.ends_with(',') || line.ends_with(';') || line.ends_with('|')) {
      line.remove_suffix(1);
    } else {
      return line;
    }
  }
}

struct Census {
  int64_t words = 0;
  int64_t numbers = 0;
  int64_t others = 0;  ///< Such as "0.5f" and "O.25", which are more likely mistyped numbers than words.
};

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c & 0xC0) == 0xC0; }

template <class Visit>
void for_each_token(std::string_view text, std::string_view separators, const Visit& visit) {
  for (size_t at = text.find_first_not_of(separators); at != npos; at = text.find_first_not_of(separators, at)) {
    const std::string_view token = text.substr(at, text.find_first_of(separators, at) - at);
    visit(token);
    at += token.size();
  }
}

Census census_of(std::string_view line) {
  Census census;
  const auto count = [&](std::string_view token) {
    const int64_t letters = std::ranges::count_if(token, is_letter);
    const int64_t digits = std::ranges::count_if(token, is_digit);
    if (number_typed(token, '.') || marks_missing_value(token)) {
      ++census.numbers;
    } else if (digits > letters) {
      ++census.others;
    } else if (letters > 0) {
      ++census.words;
    }
  };
  for_each_token(line, " \t,;|\"", count);
  return census;
}

/// Passes over the line, and says so, if it is a title or a rule of dashes.
bool take_as_title(const Excerpt& line, TextLines& lines) {
  const Census census = census_of(line.text);
  if (census.words == 0) return census.numbers + census.others == 0;
  if (census.numbers >= census.words && census.numbers > lines.doubtful_numbers) {
    lines.doubtful_title = line;
    lines.doubtful_numbers = census.numbers;
  }
  return true;
}

/// Without its first cell.
std::string_view after_label(std::string_view line, char separator) {
  return line.substr(line.find(separator, line.starts_with('"') ? line.find('"', 1) : 0) + 1);
}

/// The header that pandas and R write over a column of labels has an empty first cell. Returns its separator, or 0.
char separator_of_labels(std::string_view header, std::string_view below) {
  if (header.starts_with("\"\"")) header.remove_prefix(2);
  if (header.size() < 2 || std::string_view(",;\t").find(header[0]) == npos) return 0;
  const char separator = header[0];
  for (std::string_view* line : {&header, &below}) *line = line->substr(0, line->find_last_not_of(separator) + 1);
  if (header.empty() || below.empty()) return 0;
  const int64_t columns = std::ranges::count(header, separator);
  const bool named = census_of(header).words > 0 || counts_columns(header.substr(1));
  const bool full = header.find(std::string(2, separator)) == npos;
  // One name may also be a title that was typed in the second cell.
  const bool labels = below[0] != separator &&
                      (columns > 1 || below.starts_with(std::string{'0', separator}) || !is_digit(below[0]));
  const bool aligned =
      below.find(separator) != npos && std::ranges::count(after_label(below, separator), separator) < columns;
  return named && full && labels && aligned ? separator : '\0';
}

/// Cuts a line off the front.
std::string_view take_line(std::string_view& text) {
  const std::string_view line =
      text.substr(0, std::ranges::find_if(text, [](char c) { return c == '\r' || c == '\n'; }) - text.begin());
  text.remove_prefix(std::min(text.size(), line.size() + (text.substr(line.size()).starts_with("\r\n") ? 2 : 1)));
  return line;
}

}  // namespace

bool counts_columns(std::string_view line) {
  int64_t next = 0;
  bool counts = true;
  for_each_token(line, ",;\t\"", [&](std::string_view cell) { counts &= cell == std::to_string(next++); });
  return counts && next > 0;
}

bool is_utf16(std::string_view start) { return start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF"); }

bool is_text(std::string_view start) {
  const auto is_control = [](unsigned char c) {
    return c < ' ' && c != '\n' && c != '\r' && blanks.find(static_cast<char>(c)) == npos;
  };
  return is_utf16(start) || std::ranges::none_of(start, is_control);
}

std::string plain_text(std::string text) {
  if (is_utf16(text)) text = from_utf16(std::move(text));
  std::string plain;
  plain.reserve(text.size());
  for (std::string_view rest = text; !rest.empty();) {
    const auto [length, spelling] = respelled(rest, !plain.empty() && is_digit(plain.back()));
    plain += spelling;
    rest.remove_prefix(length);
  }
  return plain;
}

TextLines lines_of(std::string_view text) {
  TextLines lines;
  char separator = 0;  // After the labels, if there are any.
  for (int number = 1; !text.empty(); ++number) {
    std::string_view whole = take_line(text), rest = text;
    const bool may_be_title = !separator && lines.rows.empty();
    if (may_be_title) separator = separator_of_labels(whole, take_line(rest));
    const Excerpt line{number, content_of(separator ? after_label(whole, separator) : whole)};
    if (line.text.empty()) continue;
    if (may_be_title && (separator || take_as_title(line, lines))) {
      lines.header = line.text;
    } else {
      lines.rows.push_back(line);
    }
  }
  if (!lines.rows.empty()) return lines;
  if (lines.doubtful_numbers > 0) return {.rows = {lines.doubtful_title}};
  throw Refusal("it is text with no row of numbers");
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string in_quotes(std::string_view text) {
  size_t length = std::min<size_t>(text.size(), 40);
  while (length > 0 && length < text.size() && (text[length] & 0xC0) == 0x80) --length;
  std::string shown(text.substr(0, length));
  std::ranges::replace_if(
      shown, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  return "'" + shown + (length < text.size() ? "...'" : "'");
}

}  // namespace faltung::formats
