#include <csignal>
#include <iostream>

#include "cli/commands.h"

int main(int argc, char** argv) {
  std::signal(SIGXFSZ,
              SIG_IGN);  // Passing a file size limit is then an error like a full disk, which we clean up after.
  return faltung::cli::run_tool({argv + 1, argv + argc}, {std::cout, std::cerr});
}
