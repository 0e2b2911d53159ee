#include "base/types.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

namespace faltung {
namespace {

using enum Encoding;

// clang-format off
constexpr auto storages = std::to_array<StorageTraits>({
    {"bool", 1,  Boolean,  Type::Bool},
    {"u8",   1,  Unsigned, Type::F32},
    {"u16",  2,  Unsigned, Type::F32},
    {"i16",  2,  Signed,   Type::F32},
    {"i32",  4,  Signed,   Type::I32},
    {"f16",  2,  Float,    Type::F32},
    {"f32",  4,  Float,    Type::F32},
    {"f64",  8,  Float,    Type::F64},
    {"c64",  8,  Complex,  Type::C64},
    {"c128", 16, Complex,  Type::C128},
    {"i64",  8,  Signed,   Type::I64},
    {"i8",   1,  Signed,   Type::F32},
    {"bf16", 2,  Float,    Type::F32},
});
// clang-format on

}  // namespace

Type promote(Type a, Type b) {
  const Type wider = std::max(a, b);
  return wider == Type::C64 && is_double(std::min(a, b)) ? Type::C128 : wider;
}

const StorageTraits& traits_of(Storage storage) { return storages[static_cast<size_t>(storage)]; }
int bytes_of(Storage storage) { return traits_of(storage).bytes; }
std::string_view name_of(Storage storage) { return traits_of(storage).name; }
std::string_view name_of(Type type) { return name_of(storage_of(type)); }

Storage storage_of(Type type) {
  using enum Storage;
  return std::array{Bool, I32, I64, F32, F64, C64, C128}[static_cast<size_t>(type)];
}

std::optional<Storage> storage_named(std::string_view name) {
  const auto found = std::ranges::find(storages, name, &StorageTraits::name);
  if (found == storages.end()) return std::nullopt;
  return static_cast<Storage>(found - storages.begin());
}

int64_t element_count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

std::vector<int64_t> dense_strides(const Shape& shape) {
  std::vector<int64_t> strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), int64_t{1}, std::multiplies());
  return strides;
}

std::string to_string(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

}  // namespace faltung
