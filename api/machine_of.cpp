#include "api/machine_of.h"

#include "ir/machines.h"
#include "runtime/device.h"

namespace faltung {

Machine machine_of(const backend::Hardware& hardware, const Machine& like) {
  Machine machine = like;
  const auto take = [](int64_t& fact, int64_t reported) { fact = reported > 0 ? reported : fact; };
  take(machine.cores, hardware.cores);
  take(machine.resident_groups, hardware.resident_groups);
  take(machine.cache_bytes, hardware.cache_bytes);
  const double size = static_cast<double>(machine.cores) / static_cast<double>(like.cores);
  machine.bytes_per_second *= size;
  machine.instructions_per_second *= size;
  return machine;
}

Machine machine_of(const Device& device) {
  const backend::Driver& driver = driver_of(device);
  Machine machine =
      machine_of(driver.hardware(), device.is_software() ? Machine() : machine_for_gpu(device.info().name));
  machine.backend = device.backend();
  machine.quirks.fast_math = driver.has_fast_math();
  machine.quirks.spends_on_negation = device.backend() == Backend::Vulkan;
  machine.quirks.lacks_float_atomics = device.backend() != Backend::Cuda;
  machine.quirks.lacks_waiting = !driver.hardware().waits;
  return machine;
}

}  // namespace faltung
