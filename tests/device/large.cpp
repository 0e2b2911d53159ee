// Arrays too large for one buffer or for 32-bit indices. Inputs and answers are formulas, and every element is
// checked.
#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <numbers>

#include "base/parallel.h"
#include "tests/device/harness.h"

namespace faltung::verification {
namespace {

using Complex = std::complex<double>;

/// Calls `work(first, chunk)` on all cores, with room for the elements of the port from `first` on.
template <class Element, class Work>
void for_each_chunk(const Port& port, Work work) {
  constexpr int64_t size = (16 << 20) / sizeof(Element);
  const int64_t count = element_count(port.shape);
  parallel_for((count + size - 1) / size, [&](int64_t number) {
    std::vector<Element> chunk(std::min(size, count - number * size));
    work(number * size, std::span(chunk));
  });
}

template <class Element, class Formula>
void write_all(Runner& runner, std::string_view name, Formula formula) {
  const Port& port = runner.port(name);
  std::mutex mutex;
  for_each_chunk<Element>(port, [&](int64_t first, std::span<Element> chunk) {
    for (int64_t i = 0; i < std::ssize(chunk); ++i) chunk[i] = static_cast<Element>(formula(first + i));
    const std::scoped_lock lock(mutex);
    runner.buffers().write(port.buffer, first * sizeof(Element), std::as_bytes(chunk));
  });
}

/// The greatest of the chunks' relative L2 errors. One lost element makes it 1e-4 or more.
template <class Element, class Formula>
double worst_error(Bench& bench, Runner& runner, Formula formula) {
  const Port& port = runner.port("y");
  std::mutex mutex;
  std::pair<double, int64_t> worst;
  for_each_chunk<Element>(port, [&](int64_t first, std::span<Element> chunk) {
    runner.buffers().read(port.buffer, first * sizeof(Element), std::as_writable_bytes(chunk));
    double errors = 0, squares = 0;
    for (int64_t i = 0; i < std::ssize(chunk); ++i) {
      const auto wanted = formula(first + i);
      errors += std::norm(static_cast<decltype(wanted)>(chunk[i]) - wanted);
      squares += std::norm(wanted);
    }
    const std::scoped_lock lock(mutex);
    worst = std::max(worst, {std::isnan(errors) ? INFINITY : std::sqrt(errors / squares), first});
  });
  bench.details += fmt::format("# the worst chunk starts at element {}\n", worst.second);
  return worst.first;
}

std::optional<Runner> prepare(Bench& bench, const std::string& text, const Options& options) {
  bench.details = text;
  const Lowered compiled = bench.compile(graph_of(text), options);
  if (!bench.device) return std::nullopt;
  return load_poisoned(*bench.device, compiled.program);
}

/// A whole number in [0, 4096) that depends on every bit of i.
double noise(uint64_t i) {
  i *= 0x9e3779b97f4a7c15;
  return static_cast<int>(((i ^ i >> 32) * 0xd6e8feb86659fd93) >> 52);
}

/// exp(i pi (j + shift)^2 / n), whose spectrum is known and as dense as it is. n is a power of two.
class Chirp {
 public:
  Chirp(int64_t n, int64_t shift) : n_(n), shift_(shift) {
    for (int64_t i = 0; i < step; ++i) {
      fine_.push_back(std::polar(1.0, std::numbers::pi * i / n));
      coarse_.push_back(std::polar(1.0, std::numbers::pi * (i * step % (2 * n)) / n));
    }
  }

  Complex operator()(int64_t j) const { return half_turns((j + shift_) * (j + shift_)); }
  Complex spectrum(int64_t k) const { return std::sqrt(n_) * half_turns(n_ / 4 + 2 * k * shift_ - k * k); }

 private:
  static constexpr int64_t step = 1 << 16;

  /// exp(i pi m / n)
  Complex half_turns(int64_t m) const {
    m &= 2 * n_ - 1;
    return coarse_[m / step] * fine_[m % step];
  }

  int64_t n_, shift_;
  std::vector<Complex> fine_, coarse_;
};

void split_planes(Bench& bench) {
  constexpr int64_t n = 8192;
  Options options{bench.limits()};
  lower_limit(options.limits, "max_binding_bytes", 256 << 20);
  const int64_t piece = std::bit_floor<uint64_t>(options.limits.max_binding_bytes);
  for (const char* name : {"x", "y"}) options.placements[name].pieces.assign(n * n * 8 / piece, piece);
  auto runner = prepare(bench, "input x: c64[8192, 8192]\noutput y = fft2(x)\n", options);
  if (!runner) return;
  const Chirp down(n, 1234), across(n, 77);
  write_all<std::complex<float>>(*runner, "x", [&](int64_t i) { return down(i / n) * across(i % n); });
  runner->run();
  const auto answer = [&](int64_t i) { return down.spectrum(i / n) * across.spectrum(i % n); };
  bench.hold("split planes", worst_error<std::complex<float>>(bench, *runner, answer), 4e-7);
}

void long_line(Bench& bench, int64_t n) {
  auto runner = prepare(bench, fmt::format("input x: c64[{}]\noutput y = fft(x)\n", n), {bench.limits()});
  if (!runner) return;
  const Chirp chirp(n, n / 7);
  write_all<std::complex<float>>(*runner, "x", std::cref(chirp));
  runner->run();
  const auto answer = [&](int64_t k) { return chirp.spectrum(k); };
  bench.hold("long line", worst_error<std::complex<float>>(bench, *runner, answer), 4e-7);
}

/// The counts are small enough that every one must come out exact.
void long_batch(Bench& bench, int64_t rows) {
  constexpr int64_t n = 1024;
  const std::string text =
      fmt::format("input x: u16[{}, 1024]\nconst k: f32[1024]\noutput y: u16 = irfft(rfft(x) * rfft(k))\n", rows);
  auto runner = prepare(bench, text, {bench.limits()});
  if (!runner) return;
  write_all<uint16_t>(*runner, "x", noise);
  write_all<float>(*runner, "k", [](int64_t i) { return i == 1 ? 2 : i == 700 ? 1 : 0; });
  runner->run();
  const auto delayed = [](int64_t i, int64_t lag) { return noise(i / n * n + (i + n - lag) % n); };
  const auto answer = [&](int64_t i) { return 2 * delayed(i, 1) + delayed(i, 700); };
  bench.hold("long batch", worst_error<uint16_t>(bench, *runner, answer), 0);
}

/// The filter is dense as far as the compiler knows, but has only three taps.
template <int64_t Height, int64_t Width>
void wide_image(Bench& bench, ConvolveMethod method, int64_t size) {
  Options options{bench.limits()};
  options.convolve = method;
  const std::string text = fmt::format(
      "input x: f32[{0}, {1}]\nconst k: f32[{2}, {2}]\noutput y = convolve(x, k, \"same\")\n", Height, Width, size);
  auto runner = prepare(bench, text, options);
  if (!runner) return;
  const std::array<std::array<int64_t, 3>, 3> taps{{{0, 0, 1}, {size / 2, size / 3, -2}, {size - 1, size - 1, 3}}};
  write_all<float>(*runner, "x", [](int64_t i) { return noise(i) - 2048; });
  write_all<float>(*runner, "k", [&](int64_t i) {
    const auto* tap = std::ranges::find(taps, i, [&](const auto& t) { return t[0] * size + t[1]; });
    return tap == taps.end() ? 0 : (*tap)[2];
  });
  runner->run();
  const auto answer = [&](int64_t i) {
    double sum = 0;
    for (const auto& [down, across, weight] : taps) {
      const int64_t row = i / Width + size / 2 - down, column = i % Width + size / 2 - across;
      if (row >= 0 && row < Height && column >= 0 && column < Width)
        sum += weight * (noise(row * Width + column) - 2048);
    }
    return sum;
  };
  bench.hold(fmt::format("image, {0} x {0} taps", size), worst_error<float>(bench, *runner, answer), 6e-7);
}

/// Squares beyond 32 bits, modulo constants, as in Bluestein's chirps. Drivers turn each divisor into other code.
void wide_remainders(Bench& bench) {
  const Shape shape{1 << 20};
  const Index i = coordinates_of(shape)[0];
  const std::vector<int64_t> divisors{1897978, 1897942, 2000006, 15872638, 92702, 1048583, 2147483647};
  Graph graph;
  for (const int64_t divisor : divisors) {
    graph.outputs.push_back(
        {static_cast<int>(graph.ports.size()), graph.add(op::Coordinate{i * i % divisor}, {}, Type::I32, shape)});
    graph.ports.push_back({fmt::format("y{}", divisor), Role::Output, Storage::I32, shape});
  }
  const Lowered compiled = bench.compile(graph, {bench.limits()});
  const std::unique_ptr<Executor> executor = bench.load(compiled);
  if (!executor) return;
  executor->run({});
  std::vector<int32_t> got(shape[0]);
  for (size_t port = 0; port < divisors.size(); ++port) {
    executor->read(compiled.program.ports[port].buffer, std::as_writable_bytes(std::span(got)));
    for (int64_t k = 0; k < shape[0]; ++k) {
      if (got[k] != k * k % divisors[port])
        throw Failure(fmt::format("{} squared, modulo {}, is not {}", k, divisors[port], got[k]));
    }
  }
}

}  // namespace

std::vector<Case> large_cases() {
  using enum ConvolveMethod;
  return {
      {"8192 x 8192 planes in split buffers", split_planes},
      {"6 GiB image, padded", [](Bench& bench) { wide_image<32768, 49152>(bench, Padded, 301); }},
      {"batch of over 2^32 elements", [](Bench& bench) { long_batch(bench, (1 << 22) + 4099); }},
      {"line of 2^30", [](Bench& bench) { long_line(bench, 1 << 30); }},
      {"6 GiB image, in tiles", [](Bench& bench) { wide_image<32768, 49152>(bench, Tiles, 17); }},
      {"wide remainders", wide_remainders},
      fourier_case(948989),
      fourier_case(948971),
      // The same checks at a size that any device can run.
      {"small image", [](Bench& bench) { wide_image<96, 160>(bench, Padded, 31); }},
      {"small batch", [](Bench& bench) { long_batch(bench, 5); }},
      {"small line", [](Bench& bench) { long_line(bench, 1 << 16); }},
  };
}

}  // namespace faltung::verification
