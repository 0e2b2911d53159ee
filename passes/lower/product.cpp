// In each round the team fetches the next few terms of both factors, multiplies out those that are in shared
// memory, and then puts the new ones there. A thread reads a unit for several of its rows, and one for several of
// its columns, and multiplies all pairs.
#include "passes/lower/product.h"

#include <algorithm>

#include "passes/accesses.h"
#include "passes/costs.h"
#include "passes/lower/sum.h"
#include "passes/product_tile.h"

namespace faltung {
namespace {

using namespace kernel;

/// One factor's way through shared memory.
class Factor {
 public:
  /// A unit that this thread brings.
  struct Unit {
    Index place;
    Guard active;
    std::vector<scalar::Scalar> words;
  };

  Factor(Lowering& lowering, const Expression& product, int side, int64_t start)
      : lowering_(lowering),
        tile_(product.as<Product>()->tile),
        counters_{value_id(product.operands[2 + side]), value_id(product.operands[0]),
                  value_id(product.operands[1])},
        expression_(product.operands[4 + side]),
        side_(side),
        type_(lowering.kernel.expressions[expression_].type),
        per_unit_(unit_bytes / element_bytes(type_)),
        terms_(lowering.kernel.expressions[product.operands[0]].as<Counter>()->extent),
        start_(start) {}

  int64_t end() const { return start_ + tile_.terms * pitch(); }

  /// Terms past the last are zeros.
  std::vector<Unit> fetch(const Index& round) const {
    const int64_t count = tile_.items * tile_.threads[side_] * units_each() * tile_.terms;
    const Along along = direction_of(lowering_.kernel, lowering_.sequence, expression_, counters_);
    std::vector<Unit> units;
    for (const Slot& slot : lowering_.team.deal(count)) {
      const auto [term, unit, item, thread] = turn_of(slot.position, along);
      const Index number = round * tile_.terms + term;
      std::vector<Point> points;
      for (int64_t i = 0; i < per_unit_; ++i) {
        points.push_back({{counters_[0], place_in_tile(tile_, side_, thread, unit * per_unit_ + i)},
                          {counters_[1], number},
                          {counters_[2], item}});
      }
      units.push_back({place_of(term, unit, item, thread), slot.active, {}});
      for (const Number& value : evaluate_at(lowering_, expression_, std::move(points))) {
        lowering_.builder.sequence_point();
        const scalar::Scalar exists = lowering_.indices.test({{number, terms_}});
        std::ranges::copy(to_words(select(exists, value, constant(lowering_.builder, 0, type_))),
                          std::back_inserter(units.back().words));
      }
    }
    return units;
  }

  void put(const std::vector<Unit>& units) const {
    for (const auto& [place, active, words] : units) {
      const scalar::Scalar wanted = lowering_.indices.test(active);
      lowering_.builder.store(scalar::shared_memory, wanted, lowering_.indices.wrapped(place), words);
    }
  }

  /// For each of this thread's rows or columns.
  std::vector<Number> read(int64_t term) const {
    const Seat seat = seat_of(tile_, lowering_.team.member());
    std::vector<Number> values;
    for (int64_t unit = 0; unit < units_each(); ++unit) {
      const Index place = place_of(term, unit, seat.item, seat.thread[side_]);
      const auto words =
          lowering_.builder.load(scalar::shared_memory, lowering_.indices.wrapped(place), unit_bytes / 4);
      for (int64_t i = 0; i < per_unit_; ++i)
        values.push_back(from_words(std::span(words).subspan(i * std::ssize(words) / per_unit_), type_));
    }
    return values;
  }

 private:
  int64_t pitch() const { return pitch_of(tile_, side_, type_); }
  int64_t units_each() const { return tile_.each[side_] / per_unit_; }
  int64_t pair() const { return std::min<int64_t>(tile_.threads[side_], 2); }

  /// The units that a warp reads together lie side by side.
  Index place_of(const Index& term, const Index& unit, const Index& item, const Index& thread) const {
    return start_ + term * pitch() +
           flatten({unit, thread / pair(), item, thread % pair()},
                   {units_each(), tile_.threads[side_] / pair(), tile_.items, pair()});
  }

  /// The term, unit, item and thread of a number. Neighbouring numbers are neighbours in memory.
  std::array<Index, 4> turn_of(const Index& number, Along along) const {
    const int64_t threads = tile_.threads[side_];
    if (along == Along::Items) {
      const Indices d = unflatten(number, {tile_.terms, units_each(), threads / pair(), tile_.items, pair()});
      return {d[0], d[1], d[3], d[2] * pair() + d[4]};
    }
    if (along == Along::Terms) {
      const Indices d = unflatten(number, {tile_.items, units_each(), threads, tile_.terms});
      return {d[3], d[1], d[0], d[2]};
    }
    const Indices d = unflatten(number, {tile_.items, tile_.terms, units_each(), threads});
    return {d[1], d[2], d[0], d[3]};
  }

  Lowering& lowering_;
  const ProductTile& tile_;
  std::array<int, 3> counters_;  ///< Of the row or column, the term and the item.
  int expression_;
  int side_;
  Type type_;
  int64_t per_unit_;
  int64_t terms_;
  int64_t start_;  ///< In units.
};

class ProductLowering {
 public:
  ProductLowering(Lowering& lowering, const Expression& product)
      : lowering_(lowering),
        tile_(product.as<Product>()->tile),
        rows_(lowering, product, 0, 0),
        columns_(lowering, product, 1, rows_.end()),
        rounds_(ceil_div(lowering.kernel.expressions[product.operands[0]].as<Counter>()->extent, tile_.terms)),
        zeros_(tile_.each[0] * tile_.each[1], constant(lowering.builder, 0, product.type)) {}

  /// This thread's results, row by row.
  std::vector<Number> run() const {
    lowering_.builder.reserve_shared(static_cast<int>(columns_.end() * unit_bytes / 4));
    bring(0, [] {});
    const int64_t laps = ceil_div(rounds_, ceil_div(longest_chain, tile_.terms)), rounds = ceil_div(rounds_, laps);
    if (laps == 1) {
      Totals totals = repeat(lowering_, rounds - 1, zeros_,
                             [&](const Index& i, const Totals& sums) { return round(i, rounds - 1, sums); });
      multiply(totals);
      return totals;
    }
    return repeat(lowering_, laps, zeros_, [&](const Index& lap, Totals totals) {
      const Totals chains = repeat(lowering_, rounds, zeros_, [&](const Index& i, const Totals& sums) {
        return round(lap * rounds + i, laps * rounds - 1, sums);
      });
      for (size_t i = 0; i < totals.size(); ++i) {
        lowering_.builder.sequence_point();
        totals[i] = totals[i] + chains[i];
      }
      return totals;
    });
  }

 private:
  using Totals = std::vector<Number>;

  /// Takes a round's terms to shared memory. `meanwhile` hides the wait for them.
  void bring(const Index& round, const std::function<void()>& meanwhile) const {
    const std::vector<Factor::Unit> rows = rows_.fetch(round);
    const std::vector<Factor::Unit> columns = columns_.fetch(round);
    meanwhile();
    rows_.put(rows);
    columns_.put(columns);
    lowering_.builder.barrier();
  }

  /// Round `number` of those that end with `last`, which fetches its own terms again.
  Totals round(const Index& number, int64_t last, Totals sums) const {
    bring(min(number + 1, last), [&] { multiply(sums); });
    return sums;
  }

  /// Leaves the shared memory free.
  void multiply(Totals& sums) const {
    for (int64_t term = 0; term < tile_.terms; ++term) {
      const std::vector<Number> rows = rows_.read(term);
      const std::vector<Number> columns = columns_.read(term);
      for (size_t i = 0; i < sums.size(); ++i) {
        lowering_.builder.sequence_point();
        sums[i] = fma(rows[i / columns.size()], columns[i % columns.size()], sums[i]);
      }
    }
    lowering_.builder.barrier();
  }

  Lowering& lowering_;
  const ProductTile& tile_;
  Factor rows_;
  Factor columns_;
  int64_t rounds_;
  Totals zeros_;
};

}  // namespace

std::vector<Number> lower_product(Lowering& lowering, const Expression& product, const std::vector<Point>& points) {
  const std::vector<Number> results = ProductLowering(lowering, product).run();
  std::vector<Number> values;
  for (const Point& point : points) {
    const Index number = point.at(position_id) / lowering.team.size();
    ensure(number.is_constant(), "a thread is asked for another's part of a product");
    values.push_back(results[number.offset()]);
  }
  return values;
}

}  // namespace faltung
