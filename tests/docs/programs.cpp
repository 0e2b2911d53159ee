// Compiles every program that the manual shows: in a ```fal block, or as a string in a block of C++ or Python.
#include <filesystem>
#include <fstream>
#include <regex>

#include "tests/passes/trace.h"

namespace faltung::testing {
namespace {

namespace fs = std::filesystem;

struct Block {
  int line = 0;
  std::string language;
  std::string text;
};

std::vector<Block> blocks_of(std::istream& page) {
  std::vector<Block> blocks;
  bool inside = false;
  int number = 0;
  for (std::string line; std::getline(page, line);) {
    ++number;
    const size_t indent = line.find_first_not_of(' ');
    if (indent != std::string::npos && line.compare(indent, 3, "```") == 0) {
      inside = !inside;
      if (inside) blocks.push_back({number, line.substr(indent + 3)});
    } else if (inside) {
      blocks.back().text += line + '\n';
    }
  }
  REQUIRE_MESSAGE(!inside, "a block is never closed");
  return blocks;
}

/// `faltung explain` prints declarations too, but gives its outputs a shape.
bool looks_like_program(const std::string& text) {
  static const std::regex result(R"((^|\n) *output +\w+ *(: *\w+ *)?=)");
  static const std::regex array(R"((^|\n) *(input|const) +\w+: *\w+\[)"), shaped_output(R"(output \w+: \w+\[)");
  return std::regex_search(text, result) ||
         (std::regex_search(text, array) && !std::regex_search(text, shaped_output));
}

/// The programs in `block`. One that is neither marked nor quoted is left in `rest`.
std::vector<std::string> programs_in(const Block& block, std::string& rest) {
  if (block.language == "fal") return {block.text};
  static const std::regex escaped_newline(R"(\\n)");
  std::vector<std::string> programs;
  rest = block.text;
  for (const auto& [open, close] : {std::pair<std::string, std::string>{"R\"(", ")\""},
                                    {"R\"fal(", ")fal\""},
                                    {R"(""")", R"(""")"},
                                    {"(\"", "\""}}) {
    for (size_t begin = 0; (begin = rest.find(open, begin)) != std::string::npos;) {
      const size_t first = begin + open.size(), end = rest.find(close, first);
      if (end == std::string::npos) break;
      std::string text = std::regex_replace(rest.substr(first, end - first), escaped_newline, "\n");
      if (looks_like_program(text)) programs.push_back(std::move(text));
      rest.erase(begin, end + close.size() - begin);
    }
  }
  return programs;
}

void check_compiles(const std::string& text) {
  const std::map<std::string, int64_t> small{{"B", 2}, {"C", 3}, {"K", 9}};
  dsl::Bindings bindings;
  const dsl::Module module = dsl::parse({"block.fal", text});
  for (const std::string& name : module.free_sizes())
    bindings.sizes[name] = small.contains(name) ? small.at(name) : 64;
  CHECK_FALSE(compile_checked(text, options_for(), bindings).plan.kernels.empty());
}

TEST_CASE("a program is told from other text") {
  CHECK(looks_like_program("# Twice.\noutput y: u8 = 2 * x\n"));
  CHECK(looks_like_program("input x: f32[N]\ny = fft(x)\n"));
  CHECK_FALSE(looks_like_program("input x: c64[2, 8]\noutput y: c64[2, 8]\n"));
  CHECK_FALSE(looks_like_program(" 3 | output y = a * b\n"));
  std::string rest;
  CHECK(programs_in({1, "python", "p = Pipeline(\"\"\"\noutput y = 1\n\"\"\")\n"}, rest) ==
        std::vector<std::string>{"\noutput y = 1\n"});
  CHECK(rest == "p = Pipeline()\n");
  CHECK(programs_in({1, "cpp", R"x(Pipeline p("a = 1\noutput y = a");)x"}, rest) ==
        std::vector<std::string>{"a = 1\noutput y = a"});
  CHECK(programs_in({1, "", "output y = 1\n"}, rest).empty());
  CHECK(looks_like_program(rest));
}

TEST_CASE("every program in the manual is marked, and compiles") {
  const fs::path root = FALTUNG_SOURCE_DIR;
  std::vector<fs::path> pages{root / "README.md", root / "examples/README.md"};
  for (const auto& entry : fs::directory_iterator(root / "docs")) {
    if (entry.path().extension() == ".md") pages.push_back(entry.path());
  }
  int count = 0;
  for (const fs::path& path : pages) {
    std::ifstream page(path);
    REQUIRE_MESSAGE(page.is_open(), path.string());
    for (const Block& block : blocks_of(page)) {
      INFO(path.string(), ":", block.line);
      std::string rest;
      for (const std::string& program : programs_in(block, rest)) {
        CHECK_NOTHROW(check_compiles(program));
        ++count;
      }
      CHECK_MESSAGE(!looks_like_program(rest), "this looks like a program; open its block with ```fal");
    }
  }
  CHECK(count > 0);
}

}  // namespace
}  // namespace faltung::testing
