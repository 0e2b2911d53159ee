#include "runtime/vulkan/loader.h"

#include "runtime/library.h"

namespace faltung::vulkan {

void load_functions() {
  [[maybe_unused]] static const bool loaded = [] {
    const Library library({"libvulkan.so.1", "vulkan-1.dll", "libvulkan.1.dylib", "libMoltenVK.dylib"},
                          no_driver_message);
#define FALTUNG_FIND(name) library.find(name, #name);
    FALTUNG_VULKAN_FUNCTIONS(FALTUNG_FIND)
    return true;
  }();
}

}  // namespace faltung::vulkan
