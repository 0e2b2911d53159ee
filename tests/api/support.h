// What the tests of the public interface share.
#pragma once

#include <doctest/doctest.h>

#include <cmath>
#include <cstdlib>
#include <filesystem>

#include "faltung/faltung.hpp"
#include "tests/api/driver.h"

namespace faltung {

using Floats = std::vector<float>;

/// Each row of x, circularly convolved with k by way of the spectrum, times a gain.
constexpr const char* circular = R"(
input x: f32[B, N]
const k: f32[N]
param gain = 1.0
output y = gain * irfft(rfft(x) * rfft(k), N)
)";

inline Floats noise(int64_t count, int seed) {
  Floats values(count);
  for (int64_t i = 0; i < count; ++i)
    values[i] = static_cast<float>(std::sin(static_cast<double>(i * (i + seed) % 1009 + seed)));
  return values;
}

inline Floats circular_reference(std::span<const float> x, std::span<const float> k, float gain = 1) {
  Floats y(x.size());
  const size_t n = k.size();
  for (size_t i = 0; i < x.size(); ++i) {
    for (size_t j = 0; j < n; ++j) y[i] += gain * x[i / n * n + (i + n - j) % n] * k[j];
  }
  return y;
}

inline bool close(std::span<const float> a, std::span<const float> b) {
  return std::ranges::equal(a, b, [](float x, float y) { return std::abs(x - y) < 1e-4F; });
}

template <class Work>
std::string failure_of(Fault fault, const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    CHECK(error.fault() == fault);
    return error.what();
  }
  return "no failure";
}

struct Validated {
  Device device{{.validate = true}};

  ~Validated() {
    for (const std::string& message : device.take_validation_messages()) FAIL_CHECK(message);
  }
};

struct TemporaryFolder {
  TemporaryFolder() { REQUIRE(mkdtemp(path.data()) != nullptr); }
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::string path = (std::filesystem::temp_directory_path() / "faltung-XXXXXX").string();
};

}  // namespace faltung
