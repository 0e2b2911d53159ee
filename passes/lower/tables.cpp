#include "passes/lower/tables.h"

#include <fmt/format.h>

#include <cstring>

#include "base/arithmetic.h"
#include "passes/accesses.h"

namespace faltung {
namespace {

/// The array as the bytes of its storage, padded to a multiple of 16.
std::vector<uint32_t> encode(const HostArray& values, Storage storage) {
  std::vector<uint32_t> words(round_up(element_count(values.shape) * bytes_of(storage), 16) / 4);
  auto* out = reinterpret_cast<std::byte*>(words.data());
  const auto put = [&](auto value) {
    std::memcpy(out, &value, sizeof(value));
    out += sizeof(value);
  };
  for (const int64_t n : values.integers) {
    switch (storage) {
      case Storage::Bool: put(static_cast<uint8_t>(n)); break;
      case Storage::I32: put(static_cast<int32_t>(n)); break;
      default: put(n);
    }
  }
  for (const std::complex<double> z : values.numbers) {
    switch (storage) {
      case Storage::F32: put(static_cast<float>(z.real())); break;
      case Storage::F64: put(z.real()); break;
      case Storage::C64: put(std::complex<float>(z)); break;
      default: put(z);
    }
  }
  return words;
}

}  // namespace

void Tables::begin_kernel() {
  if (!bindings_are_scarce(limits_)) return;
  pools_.clear();
  placed_.clear();
  twiddles_.clear();
}

const kernel::Tensor& Tables::place(const kernel::Tensor& table, int load_bytes) {
  if (table.buffer >= 0) {
    std::vector<uint32_t>& contents = buffers_[table.buffer].contents;
    if (contents.empty()) contents = encode(*table.values, table.storage);
    return table;
  }
  auto entry = placed_.find({table.values.get(), load_bytes});
  if (entry == placed_.end())
    entry = placed_.emplace(std::pair(table.values.get(), load_bytes), append(table, load_bytes)).first;
  return entry->second;
}

const kernel::Tensor& Tables::twiddles(const std::vector<int64_t>& key, Type type, int load_bytes,
                                       const std::function<std::vector<std::complex<double>>()>& make) {
  auto entry = twiddles_.find({key, type});
  if (entry == twiddles_.end()) {
    HostArray values{.type = type, .numbers = make()};
    values.shape = {std::ssize(values.numbers)};
    kernel::Tensor table = kernel::make_tensor("twiddles", Role::Table, storage_of(type), values.shape);
    table.values = std::make_shared<const HostArray>(std::move(values));
    entry = twiddles_.emplace(std::pair(key, type), append(std::move(table), load_bytes)).first;
  }
  return entry->second;
}

kernel::Tensor Tables::append(kernel::Tensor table, int load_bytes) {
  const auto [pool, fresh] = pools_.try_emplace(bindings_are_scarce(limits_) ? 0 : load_bytes, buffers_.size());
  if (fresh) buffers_.push_back({fmt::format("tables{}", pool->second), Role::Table});
  Buffer& buffer = buffers_[pool->second];
  // Each table starts on a cache line.
  buffer.contents.resize(round_up(std::ssize(buffer.contents), 32));
  table.buffer = pool->second;
  table.offset = std::ssize(buffer.contents) * 4 / bytes_of(table.storage);
  const std::vector<uint32_t> words = encode(*table.values, table.storage);
  buffer.contents.insert(buffer.contents.end(), words.begin(), words.end());
  buffer.pieces = cut_into_pieces(std::ssize(buffer.contents) * 4, limits_);
  return table;
}

}  // namespace faltung
