#include "targets/names.h"

namespace faltung {

std::string identifier(std::string_view name, std::string_view kind, size_t number) {
  constexpr size_t longest = 64;
  std::string text;
  for (const char c : name.substr(0, longest)) {
    const bool letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    if (letter || (c >= '0' && c <= '9' && !text.empty())) {
      text += c;
    } else if (!text.empty() && text.back() != '_') {
      text += '_';
    }
  }
  if (!text.empty() && text.back() != '_') text += '_';
  return text.append(kind).append(std::to_string(number));
}

std::string push_name(const PushConstant& push, std::span<const Parameter> params, size_t number) {
  return identifier(params.empty() ? "" : params[push.param].name, "param", number);
}

}  // namespace faltung
