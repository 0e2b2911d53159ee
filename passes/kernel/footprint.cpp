#include "passes/kernel/footprint.h"

#include <algorithm>

namespace faltung {

Interval pieces_under(const std::vector<int64_t>& pieces, Interval bytes) {
  Interval under;
  int64_t end = 0;
  for (size_t i = 0; i + 1 < pieces.size(); ++i) {
    end += pieces[i];
    under.low += end <= bytes.low ? 1 : 0;
    under.high += end <= bytes.high ? 1 : 0;
  }
  return under;
}

std::set<Piece> footprint(const Access& access, const std::vector<Interval>& lines,
                          const kernel::Pipeline& pipeline, const Options& options) {
  const kernel::Tensor& tensor = pipeline.tensors[access.tensor];
  if (is_pooled(tensor, options.limits)) return {};
  const Interval bytes = bounds_over(tensor.address(access.at) * bytes_of(tensor.storage), lines);
  const Interval under = pieces_under(pieces_of(pipeline, access.tensor, options), bytes);
  std::set<Piece> pieces;
  for (int64_t number = under.low; number <= under.high; ++number) {
    pieces.insert({pipeline.owner(access.tensor), static_cast<int>(number)});
  }
  return pieces;
}

std::vector<Interval> all_lines(const kernel::Kernel& kernel) {
  std::vector<Interval> lines;
  for (const int64_t extent : kernel.lines) lines.push_back({0, extent - 1});
  return lines;
}

}  // namespace faltung
