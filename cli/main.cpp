#include <iostream>

#include "base/drafts.h"
#include "base/system.h"
#include "cli/commands.h"

int main(int argc, char** argv) {
  faltung::system::prepare_process();
  faltung::remove_drafts_on_interruption();
  return faltung::cli::run_tool({argv + 1, argv + argc},
                                {std::cout, std::cerr, faltung::system::is_terminal(stderr)});
}
