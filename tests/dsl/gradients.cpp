// Gradients, against central differences of the host evaluator.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include <random>

#include "dsl/dsl.h"
#include "ir/evaluate.h"

namespace faltung::dsl {
namespace {

using namespace std::complex_literals;

Graph graph_of(const std::string& text) {
  Graph graph = elaborate(parse({"test.fal", "input x: f64[3, 4]\ninput z: c128[4]\nparam p = 0.7\n" + text}));
  verify(graph);
  return graph;
}

HostArguments some_arguments() {
  std::mt19937 engine(1);
  std::uniform_real_distribution<double> uniform(-1, 1);
  HostArguments given{{{"x", {Type::F64, {3, 4}}}, {"z", {Type::C128, {4}}}}, {{"p", 0.7}}};
  for (int i = 0; i < 12; ++i) given.arrays["x"].numbers.emplace_back(uniform(engine));
  for (int i = 0; i < 4; ++i) given.arrays["z"].numbers.push_back({uniform(engine), uniform(engine)});
  return given;
}

/// Of a loss that weighs each element of `y` differently, along one direction for each argument.
void agrees_with_differences(const std::string& statements) {
  INFO(statements);
  const Graph graph = graph_of(statements + R"(
flat = reshape(y, -1) * exp(1j * arange(y.size))
output loss: f64 = sum(real(flat) + 0.1 * abs2(flat))
output dx = grad(loss, x)
output dz = grad(loss, z)
output dp: f64 = grad(loss, p))");
  const HostArguments given = some_arguments();
  const auto outputs = evaluate_outputs(graph, given);
  for (const std::string name : {"x", "z", "p"}) {
    const auto direction = [&](size_t i) { return std::cos(3.0 * i) + (name == "z" ? std::sin(i + 1.0) : 0) * 1i; };
    const auto loss_at = [&](double step) {
      HostArguments moved = given;
      if (name == "p") moved.params[name] += step;
      for (size_t i = 0; auto& value : moved.arrays[name].numbers) value += step * direction(i++);
      return evaluate(graph, graph.outputs[0].value, moved).numbers[0].real();
    };
    double slope = 0;
    for (size_t i = 0; const auto value : outputs.at("d" + name).numbers)
      slope += (std::conj(value) * direction(i++)).real();
    INFO(name);
    CHECK(slope == doctest::Approx((loss_at(1e-6) - loss_at(-1e-6)) / 2e-6).epsilon(1e-5));
  }
}

/// Each gives a real [3, 4] of the real [3, 4] called y.
// clang-format off
const std::vector<std::string> steps{
    "reshape(overlap_add(tile(y, (6, 16))[:16], 31)[::45], (3, 4))",
    "y * x - p", "y / (2 + x * x)", "(y + 9) % (p + 1)", "(1 + y * y) ** (p * x)", "sqrt(1 + y * y) + log(2 + sin(y))",
    "log2(2 + cos(y)) + log10(1 + abs(y))", "sinc(y) + sinc(y / 9) + tanh(y)", "arctan2(y, x + p)", "maximum(y, x / 2) + clip(y, -0.5, p)",
    "where(x > 0, sqrt(x) * y, -y)", "abs(y * z) + angle(y + z)", "imag(exp(1j * y) / conj(z)) + real(sqrt(z + y) + log(z) + sign(z))",
    "y + real(exp(1j * p * arange(4)))", "erf(y) + i0(y) + expit(y) + expm1(y) + log1p(y * y) + cosh(y)", "y + floor(x)",
    "real(fft(y * z)) + imag(ifft2(y + z))", "irfft(rfft(y) * z[:3])", "irfft2(rfft2(y, (4, 7)) * z, (3, 7))[:, :4]",
    "irfft(y * z, 6)[:, 1:5]", "abs(rfft(y, 6)) + real(rfftn(y, (3, 6), (0, 1)))", "dct(y, 1) + dct(y, 2) + dct(y, 3, axis=0) + dct(y, 4)",
    "dst(y, 1) + dst(y, 2) + dst(y, 3, axis=0) + dst(y, 4)", "convolve(y, x[:2, :3], \"same\", boundary=\"reflect\")",
    "real(convolve(y, z, axes=1))[:, 2:6]", "imag(correlate(pad(y, ((0, 0), (1, 2))), z, \"valid\", axes=1))",
    "convolve(y[:1], x, \"same\", axes=1, method=\"direct\")", "pad(y, 2, \"edge\")[::2, ::2][:3] + pad(y, 5, \"wrap\")[1:4, 7:11]",
    "pad(y, 9, \"reflect\")[::7, ::6] + pad(y, 2, \"symmetric\")[:3, 4:]", "roll(flip(y), 1, 1) + fftshift(y) + zero(y, 1, 3)",
    "reshape(y.T, (3, 4)) + tile(y[:1, :2], (3, 2))", "concatenate([y[:, 1:], x[:, :1]], 1) + stack([y[2], x[0], y[0]])",
    "frames(reshape(y, -1), 5, 2)[:3, 1:] + frames(reshape(y, -1), 4, 3)", "y + overlap_add(y, 2)[2:6]", "y @ x.T @ y",
    "y * einsum(\"ii->\", y[:, :3])", "y * max(y, 0) + min(y) + mean(y, 1, True) + std(y)", "cumsum(y, 1) + median(y, 0)",
    "y[[0, 0, 2]] + take(y, i32(9 * x[0]), 1, \"clip\")", "y.at[[0, 0, 2]].add(x * y) + y.at[[1, 1, 0]].set(y * y)",
};
// clang-format on

TEST_CASE("a gradient has the type of what it is by, whatever that of the loss") {
  const Graph graph = graph_of("input a: f32[3]\noutput s = grad(sum(abs2(f64(a))), a)");
  CHECK(graph.ports.back().storage == Storage::F32);
}

TEST_CASE("each function has its derivative") {
  for (const std::string& step : steps) agrees_with_differences("y = sin(x)\ny = " + step);
}

TEST_CASE("random chains of functions have their derivatives") {
  std::mt19937 engine(7);
  for (int trial = 0; trial < 30; ++trial) {
    std::string text = "y = sin(x)";
    for (int i = 0; i < 3; ++i) text += fmt::format("\ny = sin(0.3 * ({}))", steps[engine() % steps.size()]);
    agrees_with_differences(text);
  }
}

TEST_CASE("gradients pass through loops, assignments and gradients") {
  agrees_with_differences("y = x\nrepeat 3 as i {\n y[i] = y[i - 1] * p\n repeat 2 {\n y = sin(y * abs(z))\n }\n}");
  agrees_with_differences("y = zeros((3, 4))\nu = y\nrepeat 3 {\n y = y + u * u\n u = u + p * x\n}");
  agrees_with_differences("y = x\nrepeat 3 {\n y = y - p * grad(sum(abs2(fft(sin(y)) - z)), y) / 9\n}");
}

void gives(const std::string& text, double want) {
  INFO(text);
  const HostArray got = evaluate_outputs(graph_of(text), some_arguments()).at("y");
  for (const auto value : got.numbers) CHECK(value.real() == doctest::Approx(want));
}

TEST_CASE("a gradient is by the named value alone") {
  gives("a = 2 * x\noutput y = grad(sum(a) + sum(2 * x), a)", 1);
  gives("a = x[::2]\noutput y = grad(sum(a.T) + sum(x), a)", 1);
  gives("a = zeros(4)\noutput y = grad(sum(expit(a)), a)", 0.25);
  gives("a = 3.0\noutput y = grad(a * a * stop_gradient(a), a)", 18);
  gives("def slope(u) = grad(sum(u * p), u)\noutput y = slope(x * x)", 0.7);
  gives("output y = grad(sum(abs(z)), x)", 0);
}

TEST_CASE("a gradient that cannot be taken is refused") {
  const auto refuses = [](const std::string& text, const char* reason) {
    CHECK_THROWS_WITH_AS(graph_of(text), doctest::Contains(reason), Error);
  };
  refuses("output y = grad(x, x)", "one number");
  refuses("output y = grad(sum(z), z)", "must be real");
  refuses("output y = grad(sum(x), x[0])", "has a name");
  refuses("i = i32(x)\noutput y = grad(sum(x), i)", "real or complex");
  refuses("param n: i32 = 2\nu = x\nrepeat n {\n u = sin(u)\n}\noutput y = grad(sum(u), x)", "count is a param");
  refuses("u = x\nrepeat 9 {\n u = sin(u)\n until max(u) < 0.5\n}\noutput y = grad(sum(u), x)", "`until`");
  refuses("u = x\nrepeat 99999 {\n u = sin(u)\n}\noutput y = grad(sum(u), x)", "fewer rounds");
  refuses("u = x\nrepeat 2 {\n u = u * p + grad(sum(u), p)\n}\noutput y = u", "only one round");
}

}  // namespace
}  // namespace faltung::dsl
