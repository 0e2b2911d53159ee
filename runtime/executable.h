// What the copies of an Executable share.
#pragma once

#include "runtime/workspace.h"

namespace faltung {

struct Executable::State {
  State(const Device& owner, Program compiled);

  const Device device;
  const Program program;
  const Pipelines pipelines;

  std::mutex mutex;
  std::vector<std::unique_ptr<Workspace>> idle;  ///< As many as have run at once.
};

}  // namespace faltung
