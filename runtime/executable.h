// What the copies of an Executable share.
#pragma once

#include "runtime/launcher.h"

namespace faltung {

struct Executable::State {
  std::shared_ptr<const LoadedProgram> loaded;
  std::shared_ptr<const Runner> bound;  ///< Holds the consts and their setup, if they are bound.

  std::mutex mutex;
  std::vector<Runner> idle;                  ///< As many as have run at once.
  std::shared_ptr<const Launcher> launcher;  ///< Made when it is first needed.
  std::vector<double> extents;               ///< The last that it ran at, if it has any,
  std::optional<Executable> sized;           ///< and what it is there.
};

/// Whether a run would find its memory allocated.
bool keeps_memory(const Executable& executable);

}  // namespace faltung
