#include "runtime/cuda/api.h"

#include <fmt/core.h>

#include <algorithm>

#include "faltung/error.hpp"
#include "runtime/library.h"

namespace faltung::cuda {
namespace {

constexpr const char* no_driver =
    "no CUDA device was found. It takes an NVIDIA GPU and NVIDIA's driver, version 465 or later, but no toolkit";

const char* words_for(Result result) {
  const char* words = nullptr;
  return cuGetErrorString(result, &words) == 0 ? words : "an unknown error";
}

}  // namespace

void load_functions() {
  [[maybe_unused]] static const bool loaded = [] {
    const Library library({"libcuda.so.1", "nvcuda.dll"}, no_driver);
#define FALTUNG_FIND(name, ...) library.find(name, #name);
    FALTUNG_CUDA_FUNCTIONS(FALTUNG_FIND)
    return true;
  }();
  const Result started = cuInit(0);
  if (started == not_initialized) {
    throw Error(Fault::Device, "CUDA cannot start, as in a process that was forked from one that had used it");
  }
  int devices = 0;
  if (started != 0)
    throw Error(Fault::Device, fmt::format("{}\nnote: the driver says: {}", no_driver, words_for(started)));
  if (cuDeviceGetCount(&devices) != 0 || devices == 0) throw Error(Fault::Device, no_driver);
}

bool is_fatal(Result result) {
  // An uncorrectable memory fault, an illegal address, a timeout, and the faults that a kernel can raise.
  constexpr std::array fatal{214, 700, 702, 710, 714, 715, 716, 717, 718, 719};
  return std::ranges::count(fatal, result) > 0;
}

void check(Result result, std::string_view doing) {
  if (result == 0) return;
  if (result == out_of_memory)
    throw Error(Fault::Device, fmt::format("the device ran out of memory while {}", doing));
  if (!is_fatal(result))
    throw Error(Fault::Device, fmt::format("CUDA failed while {}: {}", doing, words_for(result)));
  throw Error(Fault::Device, fmt::format("the device was lost while {}: {}. CUDA works again only in a new process",
                                         doing, words_for(result)));
}

}  // namespace faltung::cuda
