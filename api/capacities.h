// Lets a Pipeline that meets many batch counts or lengths compile for a few capacities instead.
#pragma once

#include <mutex>
#include <set>

#include "dsl/generic.h"

namespace faltung {

/// For any number of threads.
class Capacities {
 public:
  /// `sizes`, with each that has differed from call to call as an extent of up to the next power of two, if the
  /// program serves that well. Nothing for the first few calls, whose sizes may be the only ones, nor until two
  /// calls would have shared a capacity.
  std::optional<dsl::Sizes> round_up(const dsl::Module& module, const dsl::Sizes& sizes);

 private:
  std::vector<std::string> changing(const dsl::Sizes& sizes);

  std::mutex mutex_;
  int calls_ = 0;
  std::set<dsl::Sizes> capacities_;                     ///< Those that the calls would have had,
  bool shared_ = false;                                 ///< until two would have had the same.
  std::map<std::string, std::optional<int64_t>> seen_;  ///< Each size's value, if it has had only one.
};

}  // namespace faltung
