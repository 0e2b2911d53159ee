#include "bench/data.h"

#include <algorithm>
#include <numbers>

#include "api/measure.h"

namespace faltung::bench {

Data::Data(Storage storage, int64_t count)
    : storage_(storage), count_(count), memory_(new std::byte[count * bytes_of(storage)]) {}

Data random_data(const Port& port, double low, double high) {
  Data data(port);
  fill_random(data.bytes(), port.storage, std::hash<std::string>()(port.name), low, high);
  return data;
}

Data zero_data(Storage storage, int64_t count) {
  Data data(storage, count);
  std::ranges::fill(data.bytes(), std::byte{0});
  return data;
}

std::vector<Complex> roots_of_unity(int64_t period) {
  std::vector<Complex> roots(period);
  for (int64_t k = 0; k < period; ++k) {
    const int64_t nearest = 2 * k > period ? k - period : k;
    roots[k] = std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(nearest) / static_cast<double>(period));
  }
  return roots;
}

}  // namespace faltung::bench
