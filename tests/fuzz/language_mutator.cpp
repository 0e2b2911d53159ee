// Changed bytes seldom leave a program that parses, so most mutations swap a word for one of its kind, or add a
// stage.
#include <algorithm>
#include <cctype>
#include <random>

#include "dsl/functions.h"

// Only libFuzzer has it, and only libFuzzer calls the mutator.
extern "C" __attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

namespace faltung::testing {
namespace {

using Words = std::vector<std::string_view>;

// clang-format off
const Words small{"0", "1", "1", "2", "2", "3", "4", "5", "7", "8", "-1", "-2", "17", "64", "67"};
const Words edges{"1021", "4096", "65537", "1048576", "2147483647", "2147483648", "4294967297", "1099511627776",
                  "140737488355213", "281474976710656", "9223372036854775807", "-9223372036854775807", "0.5", "1e38",
                  "1e308", "1e-320", "inf", "(inf - inf)", "1j", "True", "None"};
const Words types{"f32", "f64", "c64", "c128", "i32", "bool", "f16", "u8", "u16", "i16"};
const Words operators{"+", "-", "*", "/", "//", "%", "**", "<", "==", "&"};
// In these, ? is a number, @ a name from the program, $ a function and ! an operator.
const Words stages{" |> $", " |> $", " |> $(?)", " |> $(?, ?)", " |> $(@)", " |> $(axis=?)", " |> $(@, ?)",
                   " |> pad(?, \"reflect\")", " |> pad((?, ?), \"wrap\")", " |> reshape((?, -1))", " |> frames(?, ?)",
                   " |> broadcast_to((?, ?, ?))", " |> take(arange(?), ?)", " |> take(i32(@), ?)", " |> roll(?, ?)",
                   " |> convolve(@, \"same\")", " |> correlate(ones(?))", " |> zero(?, ?)", " |> dct(?, ?)"};
const Words values{"(@ ! ?)", "(? ! @)", "(@ ! @)", "$(@)", "@[?]", "@[?:]", "@[::?]", "@[..., :?]", "@[:, None]",
                   "arange(?)", "arange(?, ?, ?)", "fftfreq(?)", "ones((?, ?))", "[?, ?]", "stack([@, @], ?)",
                   "concatenate([@, @], ?)", "where(@ < ?, @, ?)"};
const Words settings{"profile=minimal", "profile=metal", "convolve=direct", "convolve=tiles", "convolve=padded",
                     "primes=rader", "primes=bluestein", "shared_bytes=4096", "threads=32", "max_bindings=8",
                     "max_binding_bytes=1024", "N=?", "H=?", "K=?", "B=?"};
const Words keywords{"input", "const", "param", "size", "output", "def", "repeat"};
// clang-format on

bool in_word(char c) { return c == '_' || std::isalnum(static_cast<unsigned char>(c)) != 0; }
bool among(const Words& words, std::string_view word) { return std::ranges::count(words, word) > 0; }

class Mutator {
 public:
  Mutator(std::string_view text, unsigned seed) : text_(text), random_(seed) {
    for (size_t at = 0, end = 0; at < text.size(); at = std::max(end, at + 1)) {
      for (end = at; end < text.size() && in_word(text[end]);) ++end;
      if (text[at] == '#') {
        end = text.find('\n', at);
      } else if (text[at] != ' ') {
        see(text.substr(at, std::max<size_t>(end - at, 1)));
      }
    }
  }

  std::string mutated() {
    switch (random_() % 12) {
      case 0: return "# " + filled(any(settings)) + "\n" + std::string(text_);
      case 1: return replacing(types_, any(types));
      case 2: return replacing(operators_, "!");
      case 3: return replacing(calls_, "$");
      case 4:
      case 5: return replacing(numbers_, "?");
      case 6:
      case 7: return replacing(random_() % 2 == 0 ? numbers_ : uses_, any(values));
      default: return replacing(ends_, any(stages));
    }
  }

 private:
  void see(std::string_view token) {
    if (token == "=") assigning_ = true;
    if (token == "\n") {
      if (assigning_) ends_.push_back(last_.substr(last_.size()));
      assigning_ = false;
    } else if (among(types, token)) {
      types_.push_back(token);
    } else if (among(operators, token)) {
      operators_.push_back(token);
    } else if (dsl::find_function(token)) {
      calls_.push_back(token);
    } else if (std::isdigit(static_cast<unsigned char>(token[0])) != 0) {
      numbers_.push_back(token);
    } else if (in_word(token[0]) && !among(keywords, token)) {
      (assigning_ ? uses_ : names_).push_back(token);
    }
    last_ = token;
  }

  std::string_view any(const Words& words) { return words.empty() ? "x" : words[random_() % words.size()]; }

  std::string filled(std::string_view pattern) {
    static const Words functions = dsl::function_names();
    std::string text;
    for (const char c : pattern) {
      const Words& numbers = random_() % 3 == 0 ? edges : small;
      const Words* choices = c == '?' ? &numbers : c == '@' ? &names_ : c == '$' ? &functions : &operators;
      text += std::string_view("?@$!").find(c) == std::string_view::npos ? std::string_view(&c, 1) : any(*choices);
    }
    return text;
  }

  std::string replacing(const Words& places, std::string_view pattern) {
    if (places.empty()) return std::string(text_) + "\n";
    const std::string_view place = any(places);
    return std::string(text_).replace(place.data() - text_.data(), place.size(), filled(pattern));
  }

  std::string_view text_;
  std::minstd_rand random_;
  // Parts of the text.
  Words types_, operators_, calls_, numbers_, names_, uses_, ends_;
  std::string_view last_;
  bool assigning_ = false;
};

}  // namespace
}  // namespace faltung::testing

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  if (seed % 3 == 0) return LLVMFuzzerMutate(data, size, most);
  const std::string text = faltung::testing::Mutator({reinterpret_cast<const char*>(data), size}, seed).mutated();
  if (text.size() > most) return size;
  std::ranges::copy(text, data);
  return text.size();
}
