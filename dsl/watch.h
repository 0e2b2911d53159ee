// What `grad` keeps while a program runs.
//
// Only a marked value can be differentiated by, and a value must be marked when it gets its name, before anything
// uses it. So a program with `grad` runs twice, and the first run only learns which assignments to mark.
#pragma once

#include <set>

#include "ir/array.h"

namespace faltung::dsl {

/// Which assignment first gave a value a name, in which call of its function. 0 for a value that has had none.
using Origin = uint64_t;

struct Watch {
  /// A gradient that took the variables of the loops around it for constants.
  struct Question {
    std::vector<Array> values;  ///< The loss, and the loops that have ended around it since.
    int64_t label;
    Span span;
  };

  bool scouting = false;
  std::set<Origin> origins;
  int64_t labels = 0;  ///< The last that was given out.
  std::vector<Question> questions;
};

}  // namespace faltung::dsl
