// What WGSL forbids and other languages do not. scripts/test-web runs the exports under both its compilers.
#include <doctest/doctest.h>

#include <cmath>
#include <regex>

#include "compiler/export.h"
#include "ir/scalar_builder.h"
#include "pipelines.h"

namespace faltung::testing {
namespace {

using scalar::Kind;
using scalar::Op;
using scalar::Scalar;

bool has(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

TEST_CASE("wgsl: nothing that would be an error in a constant expression is one") {
  scalar::Builder b("constants", 4);
  const int y = b.add_slot("y");
  const Scalar x = convert(b.thread(), Kind::F32), never = b.apply(Op::Less, {b.group(0), b.integer(0)});
  const auto keep = [&](Scalar word) { b.store(y, b.boolean(true), b.thread(), {&word, 1}); };
  for (const double value : {-INFINITY, NAN, 0x1p-140F, 0.1F}) keep(b.apply(Op::Bitcast, {x + like(x, value)}));
  keep(b.copy({.op = Op::UDiv, .kind = Kind::I32, .operands = {b.thread().value, b.integer(0).value}}));
  b.reserve_shared(4);
  b.store(scalar::shared_memory, never, b.integer(4), std::array{b.thread()});
  keep(b.load(scalar::shared_memory, b.thread(), 1)[0]);
  const std::string text = target_named("wgsl").print(std::move(b).finish(), {});
  for (const char* part :
       {"late(0xff800000u)", "late(0x200u)", "0x1.99999ap-4f", "/ late(0x0u)", "tile[late(0x4u)]"})
    CHECK_MESSAGE(has(text, part), std::string(part), " is not in ", text);
  CHECK_FALSE(std::regex_search(text, std::regex("inf|nan")));
}

TEST_CASE("wgsl: a higher profile raises the limits, and never brings 64-bit types") {
  const auto exported = [](const char* source) {
    return export_program(graph_of({source}), target_named("wgsl"), {.limits = profile_named("nvidia")});
  };
  const auto files = exported("input x: c64[64, 16384]\ninput n: i64[4]\noutput y = fft(x)\noutput m = n * n");
  const Program program = parse_manifest(files.back().content, "m").program;
  CHECK(std::ranges::max(program.shaders, {}, &Shader::threads).threads > 256);
  CHECK(std::ranges::none_of(program.shaders, [](const Shader& shader) { return shader.i64 || shader.f64; }));
  CHECK_THROWS_WITH_AS(exported("input x: c128[8]\noutput y = fft(x)"),
                       doctest::Contains("the target wgsl, which has no f64"), Error);
}

}  // namespace
}  // namespace faltung::testing
