// Moves a fragment's values between the threads of a line.
#pragma once

#include "passes/lower/number.h"
#include "passes/lower/team.h"

namespace faltung {

/// A line of values spread over the registers of a team.
struct Fragment {
  Type type = Type::F32;
  int64_t length = 1;
  std::vector<Slot> slots;        ///< Their active positions cover the line once.
  std::map<Index, Number> known;  ///< The values at the slots' positions, and at any fetched since.
  int64_t period = 0;             ///< If not 0, neighbouring threads hold runs of positions this far apart.
  bool held = false;              ///< It is read many times, so it stays in shared memory while it can.
  std::optional<int64_t> start;   ///< A patch has no slots. It lies in shared memory from this word on.
};

class Exchange {
 public:
  /// A held fragment may take up to `most_words` of shared memory, whatever the schedule says.
  Exchange(scalar::Builder& builder, IndexCode& indices, const Team& team, const kernel::Kernel& kernel,
           int64_t most_words)
      : builder_(builder),
        indices_(indices),
        team_(team),
        schedule_(kernel.schedule),
        most_words_(most_words),
        used_(kernel.trips > 1) {}

  /// The values at the positions: from the thread's own registers if it has them, else through shared memory.
  /// Outside the line they are arbitrary.
  std::vector<Number> read(Fragment& fragment, const Indices& positions);
  /// Makes a patch, with each value at its place. The team is the whole workgroup.
  Fragment publish(Type type, int64_t length, const std::vector<Slot>& places, const std::vector<Number>& values);

 private:
  /// Element i of a line lies at (i + i / period * gap) * abreast + inner + outer * pitch.
  struct Padding {
    int64_t period = 1;
    int64_t gap = 0;
    int64_t pitch = 0;
  };

  void fetch(Fragment& fragment, const Indices& positions);
  /// False if there is no room for all of it.
  bool fetch_held(Fragment& fragment, const Indices& positions);
  Number read_patch(const Fragment& patch, const Index& place);
  Padding choose_padding(const Fragment& fragment, const Index& read, int64_t length) const;
  int64_t conflicts(const std::vector<int64_t>& positions, const Padding& padding) const;
  std::vector<int64_t> positions_by_thread(const Index& position, int64_t length) const;
  Index place(const Index& element, const Padding& padding) const;

  scalar::Builder& builder_;
  IndexCode& indices_;
  const Team& team_;
  const kernel::Schedule& schedule_;
  int64_t most_words_;
  bool used_;
  int64_t published_ = 0;               ///< The words of all the patches so far.
  const Fragment* resident_ = nullptr;  ///< What shared memory holds.
};

}  // namespace faltung
