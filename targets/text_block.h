// The statements of a function, in a language with braces.
#pragma once

#include <string>

namespace faltung {

class TextBlock {
 public:
  void line(std::string_view words) { text_.append(2 * depth_, ' ').append(words).append("\n"); }

  void open(const std::string& head) {
    line(head + " {");
    ++depth_;
  }

  void close() {
    --depth_;
    line("}");
  }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
  size_t depth_ = 1;
};

}  // namespace faltung
