#include "runtime/opencl/api.h"

#include <fmt/core.h>

#include "faltung/error.hpp"
#include "runtime/library.h"

namespace faltung::opencl {

void load_functions() {
  [[maybe_unused]] static const bool loaded = [] {
    const Library library({"libOpenCL.so.1", "OpenCL.dll", "/System/Library/Frameworks/OpenCL.framework/OpenCL"},
                          no_driver_message);
#define FALTUNG_FIND(Returned, name, ...) library.find(name, #name);
    FALTUNG_OPENCL_FUNCTIONS(FALTUNG_FIND)
    return true;
  }();
}

void check(Status status, std::string_view doing) {
  constexpr Status allocation_failure = -4, out_of_resources = -5, out_of_host_memory = -6;
  switch (status) {
    case 0: return;
    case allocation_failure:
      throw Error(Fault::Device, fmt::format("the device ran out of memory while {}", doing));
    case out_of_resources:
      throw Error(Fault::Device, fmt::format("the device ran out of resources, or was reset, while {}", doing));
    case out_of_host_memory:
      throw Error(Fault::Device, fmt::format("the driver ran out of host memory while {}", doing));
    default: throw Error(Fault::Device, fmt::format("OpenCL failed with code {} while {}", status, doing));
  }
}

}  // namespace faltung::opencl
