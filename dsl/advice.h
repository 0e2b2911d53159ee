// What to type instead of what Python and NumPy have taught. Each function gives nothing if it knows no better.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace faltung::dsl {

/// Where the grammar could go no further.
struct Impasse {
  std::string_view statement;  ///< Its keyword, or "=" for an assignment.
  std::string_view expected;   ///< As a message says it.
  std::string_view previous;   ///< The last token that was read.
  std::string_view found;      ///< The next, or "\n".
};

struct Advice {
  std::string message;
  bool blames_previous = false;
};

std::optional<Advice> advice_at(const Impasse& impasse);

/// A whole message for `x.name`, which there always is.
std::string advice_on_attribute(std::string_view name);
/// A whole message for a name or a function that is not defined.
std::optional<std::string> advice_on_name(std::string_view name, bool called);
/// Ours, for one of NumPy's or C's.
std::optional<std::string_view> type_like(std::string_view name);

}  // namespace faltung::dsl
