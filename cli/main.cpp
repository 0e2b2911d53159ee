#include <unistd.h>

#include <csignal>
#include <iostream>

#include "cli/commands.h"
#include "cli/files/disk.h"

int main(int argc, char** argv) {
  // Passing a file size limit is then an error like a full disk, which we clean up after.
  std::signal(SIGXFSZ, SIG_IGN);
  faltung::cli::clean_up_on_interruption();
  return faltung::cli::run_tool({argv + 1, argv + argc}, {std::cout, std::cerr, isatty(STDERR_FILENO) == 1});
}
