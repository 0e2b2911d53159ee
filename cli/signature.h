// The names that a command line may bind, whether the program is a source file or an exported folder.
#pragma once

#include "compiler/program.h"
#include "dsl/dsl.h"

namespace faltung::cli {

struct Signature {
  std::string path;
  std::vector<dsl::Declaration> declarations;
  std::vector<std::string> free_sizes;

  /// Null if the program declares no such name.
  const dsl::Declaration* find(std::string_view name) const;
};

Signature signature_of(const dsl::Module& module);
/// Its sizes are all numbers, and it has no comments.
Signature signature_of(const Program& program, std::string path);

}  // namespace faltung::cli
