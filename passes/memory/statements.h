// What the passes that spare loops their copies ask of statements, and do to them.
#pragma once

#include <map>
#include <set>
#include <span>

#include "ir/kernel.h"
#include "passes/options.h"

namespace faltung {

using Statements = std::vector<kernel::Statement>;
using Tensors = std::set<int>;
/// A tensor that is not listed keeps its name.
using Names = std::map<int, int>;

/// These look inside loops.
bool loads(const kernel::Sequence& sequence, const kernel::Statement& statement, int tensor);
bool stores(const kernel::Sequence& sequence, const kernel::Statement& statement, int tensor);
Tensors tensors_in(const kernel::Sequence& sequence, const Statements& statements);

/// Whether it is a kernel that stores all of the tensor, as any does but a scatter.
bool fills(const kernel::Sequence& sequence, const kernel::Statement& statement, int tensor);

/// `outside`, and the tensors of all the statements but the one at `place`.
Tensors tensors_around(const kernel::Sequence& sequence, Statements statements, size_t place, Tensors outside);

struct Copy {
  int from;
  int to;
  bool overwrites;
};

/// The tensors that a kernel without fragments copies, element for element.
std::vector<Copy> copies_in(const kernel::Sequence& sequence, const kernel::Statement& statement);

/// Whether a kernel that was made for either can work on the other.
bool are_interchangeable(const kernel::Sequence& sequence, const Copy& copy, const Options& options);

/// Whether the copy takes longer to do than to launch.
bool is_costly(const kernel::Sequence& sequence, const Copy& copy, const Machine& machine);

/// Takes the copy out of its kernel. One that is left with no steps stays until `erase_idle`.
void drop(kernel::Kernel& kernel, const Copy& copy);
void erase_idle(const kernel::Sequence& sequence, Statements& statements);

void rename(kernel::Sequence& sequence, std::span<kernel::Statement> statements, const Names& names);

/// Whether a loop's round may be written out once more.
bool can_repeat(const kernel::Sequence& sequence, const kernel::Statement& loop);

/// New kernels for the same work. They have temporaries of their own, but for the `shared` ones, so that those stay
/// short-lived.
Statements repeated(kernel::Sequence& sequence, Statements statements, const Tensors& shared, Names names = {});

}  // namespace faltung
