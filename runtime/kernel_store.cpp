#include "runtime/kernel_store.h"

#include <fmt/format.h>

namespace faltung {

std::shared_ptr<const backend::Kernel> KernelStore::find_or_load(const Shader& shader,
                                                                 const backend::SlotKinds& slots) {
  std::string key = fmt::format("kernel {} {} ", driver_.identity(), shader.shared_bytes);
  for (const backend::SlotKind kind : slots) key += static_cast<char>(kind);
  key += '\n' + shader.text;
  key.append(reinterpret_cast<const char*>(shader.spirv.data()), 4 * shader.spirv.size());
  {
    const std::scoped_lock lock(mutex_);
    const auto known = in_use_.find(key);
    if (auto kernel = known == in_use_.end() ? nullptr : known->second.lock()) return kernel;
  }
  std::string compiled = disk_.find(key).value_or("");
  const bool stored = !compiled.empty();
  auto kernel = driver_.load(shader, slots, disk_.enabled() ? &compiled : nullptr);
  if (!stored && !compiled.empty()) disk_.store(key, compiled);

  const std::scoped_lock lock(mutex_);
  std::erase_if(in_use_, [](const auto& entry) { return entry.second.expired(); });
  in_use_.insert_or_assign(std::move(key), kernel);
  return kernel;
}

}  // namespace faltung
