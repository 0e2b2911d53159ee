#include "runtime/library.h"

#include <fmt/core.h>

#include <atomic>
#include <mutex>

#include "base/system.h"
#include "faltung/error.hpp"

namespace faltung {
namespace {

std::atomic<bool> is_fork = false;

}  // namespace

Library::Library(std::initializer_list<const char*> files, std::string missing) : missing_(std::move(missing)) {
  for (const char* file : files) {
    if (!handle_) handle_ = system::load_library(file);
  }
  if (!handle_) throw Error(Fault::Device, missing_);
  static std::once_flag watching;
  std::call_once(watching, [] { system::after_fork([] { is_fork = true; }); });
}

void* Library::address_of(const char* name) const {
  if (void* address = system::find_symbol(handle_, name)) return address;
  throw Error(Fault::Device, fmt::format("{}\nnote: the installed library is too old to have {}", missing_, name));
}

bool forked() { return is_fork; }

void refuse_fork() {
  if (!is_fork) return;
  throw Error(
      Fault::Device,
      "this process was forked from one that had used a GPU's driver, which does not survive a fork. Start "
      "workers anew, as multiprocessing's \"spawn\" and \"forkserver\" methods do, or fork before the first "
      "use of a device");
}

}  // namespace faltung
