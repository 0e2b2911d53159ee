#include "passes/cost/work.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>

#include "base/arithmetic.h"
#include "ir/kernel.h"
#include "passes/costs.h"
#include "passes/rounds.h"

namespace faltung {
namespace {

double real(int64_t n) { return static_cast<double>(n); }
double ratio(int64_t a, int64_t b) { return real(a) / real(b); }
/// How many more runs of so many bytes it takes to fill a unit.
double shortfall(int64_t run, int64_t unit) { return std::max(ratio(unit, run) - 1, 0.0); }

/// What one thread does in one trip. An inverse takes the radices backwards.
class Thread {
 public:
  Thread(const Task& task, const Pins& schedule, const Machine& machine, const Weights& weights)
      : task_(task), s_(schedule), machine_(machine), w_(weights) {
    const bool returns = task.transforms > 1;
    share_ = task.transforms / (returns ? 2 : 1);
    add_transform(s_.radices, task.rows, true);
    if (returns) add_transform(std::views::reverse(s_.radices), task.rows > 1 ? task.length / task.rows : 1, false);
    add_formulas();
    const double resting = (task.live_words - words(1)) * real(values(s_.radices.back()));
    registers =
        machine.register_factor * (w_.base + registers * (returns ? w_.returning : 1) + w_.resting * resting);
    instructions *=
        1 + w_.long_code * std::clamp(5 * (code_ * w_.code / real(machine.code_cache_bytes) - 1), 0.0, 1.0);
  }

  double instructions = 0;
  double registers = 0;  ///< The fewest that hold all that it needs.
  double rounds = 0;
  double waiting = 0;   ///< For loads, in instructions.
  int64_t stretch = 0;  ///< The most positions that go through shared memory at once.

 private:
  int64_t butterflies(int radix) const { return ceil_div(task_.length / radix, s_.team); }
  int64_t values(int radix) const { return butterflies(radix) * radix; }
  double words(int64_t count) const { return real(count * task_.element_words); }
  bool is_ragged(int radix) const { return task_.length / radix % s_.team != 0; }
  bool preloads(Preload what) const { return s_.preload == what || s_.preload == Preload::Both; }
  void need(double count) { registers = std::max(registers, count); }

  void add_transform(const auto& radices, int64_t rows, bool first) {
    int64_t done = 1;
    int before = 0;
    for (const int radix : radices) {
      const int64_t turned = done == 1 || done == rows ? 1
                             : done < rows             ? std::min<int64_t>(radix, rows / done)
                                                       : radix;
      // The size of `twiddles_of`, which is too slow for a search.
      const int64_t twiddles = turned % 2 != 0 ? turned - 1 : turned / 2 + turned / (turned & -turned) - 1;
      const bool turns_round = first && done * radix == task_.length;
      const double loaded = done > 1 ? 0 : first ? task_.first_words - words(1) : task_.operand_words;
      add_stage(radix, done == 1 ? task_.parts : 1, twiddles,
                w_.loading * std::clamp(loaded, 0.0, words(3)) +
                    (turns_round && task_.mirrors ? w_.mirrored * words(1) : 0));
      if (done > 1) add_exchange(before, radix, done, twiddles, turns_round && task_.transforms > 1);
      done *= before = radix;
    }
  }

  /// Idle threads compute too. The first stage of a pruned line does a butterfly for each part.
  void add_stage(int radix, int64_t parts, int64_t twiddles, double other_registers) {
    const int odd = radix >> std::countr_zero(static_cast<unsigned>(radix));
    const double count = real(values(radix)), twos = butterfly_cost(radix / odd) + 4 * real(parts - 1),
                 rest = butterfly_cost(odd);
    const double precision = task_.element_words == 4 ? w_.double_butterfly * machine_.double_cost : 1;
    const double each = (w_.butterfly * twos + w_.odd_butterfly * rest) * real(parts) * precision +
                        (is_ragged(radix) ? w_.ragged : 0);
    instructions += share_ * (each * count + w_.twiddle * words(twiddles * butterflies(radix)));
    code_ += share_ * count * (twos + rest + load_instructions) * real(parts);
    need((w_.fullest * words(1) + other_registers) * count +
         (w_.widest + (parts > 1 ? w_.pruning : 0)) * words(radix) + w_.turning * words(twiddles));
  }

  /// A butterfly that some threads send in one round and some in the next is stored twice. The driver moves no load
  /// back over an exchange of several rounds.
  void add_exchange(int sent, int fetched, int64_t period, int64_t twiddles, bool before_operands) {
    const int64_t length = round_length(task_.length, room_, period, task_.length / fetched);
    int64_t accesses = values(sent) + values(fetched);
    for (int64_t moved = length; moved < task_.length; moved += length)
      accesses += moved % (int64_t{s_.team} * sent) != 0 ? sent : 0;
    const bool pads = s_.abreast * s_.shared_width < Machine::banks && sent % 2 == 0 && period == sent;
    const bool cramped = pads && length + length / std::max(sent, 16) > room_;
    instructions +=
        share_ * (w_.access * real(accesses * pieces_) + (w_.word + (cramped ? w_.cramped : 0)) * words(accesses));
    const int64_t count = ceil_div(task_.length, length) * pieces_;
    rounds += share_ * real(count);
    stretch = std::max(stretch, length);
    if (twiddles > 0 && count > 1 && !preloads(Preload::Twiddles)) waiting += share_ * w_.twiddle_wait;
    const double early_twiddles = std::min(words(twiddles), 8.0) * real(butterflies(fetched));
    const double early_operands =
        real(std::min<int64_t>(values(fetched), 8)) * std::min(task_.operand_words, words(2));
    const int64_t overlapping = values_held(task_.length, s_.team, sent, fetched, length) - values(fetched);
    need(w_.held * words(values(fetched)) + w_.overlapping * words(overlapping) + w_.fetching * words(fetched) +
         (preloads(Preload::Twiddles) ? w_.early_twiddles * early_twiddles : 0) +
         (preloads(Preload::Operands) && before_operands ? w_.early_operands * early_operands : 0));
  }

  void add_formulas() {
    const int first = s_.radices.front();
    const double shuffles = s_.team > 1 ? task_.shuffles : 0;
    const double each = w_.formula * task_.formula + w_.guard * task_.guards + w_.gather * task_.gathers +
                        w_.cached * task_.streams.shared / real(4 * task_.length) +
                        2 * shuffles * (w_.access * real(pieces_) + w_.word * words(1));
    instructions += w_.start + each * real(values(first) + values(s_.radices.back())) / 2;
    if (shuffles > 0) stretch = std::max(stretch, round_length(task_.length, room_));
    if (shuffles > 0) rounds += shuffles * real(ceil_div(task_.length, stretch) * pieces_);
    if (is_ragged(first) && butterflies(first) > 1) waiting += w_.late_loads;
    if (task_.transforms > 1 && task_.operand_words > 0 && !preloads(Preload::Operands)) waiting += w_.operand_wait;
  }

  const Task& task_;
  const Pins& s_;
  const Machine& machine_;
  const Weights& w_;
  int64_t pieces_ = ceil_div(task_.element_words, s_.shared_width);  ///< Of an element, each with its own rounds.
  int64_t room_ = std::max<int64_t>(s_.shared_bytes / (int64_t{4} * s_.shared_width * s_.lines),
                                    1);  ///< For the positions of a line.
  double share_ = 1;                     ///< The transforms that each one stands for.
  double code_ = 0;                      ///< Instructions.
};

/// The bytes that memory could move in the time of one line's.
double line_bytes(const Task& task, const Pins& schedule, const Machine& machine, const Weights& w) {
  const Streams& x = task.streams;
  const int64_t sector = machine.sector_bytes, line = machine.cache_line_bytes;
  // The bytes that a warp has side by side.
  const int64_t positions = std::clamp<int64_t>(machine.lanes / schedule.abreast, 1, schedule.team);
  const int64_t along = (task.parts > 1 ? std::min(positions, task.run) : positions) *
                        (x.gap > 0 ? 4 * task.element_words : x.element_bytes);
  const int64_t abreast = std::min<int64_t>(schedule.abreast, task.near_lines);
  const int64_t across = x.element_bytes * (x.gap > 0 && abreast >= x.gap ? x.gap * positions : abreast);
  const double sectors = shortfall(across, sector), lines = ratio(line, std::max(across, sector));
  const bool unaligned =
      task.length / schedule.radices.back() * 4 * task.element_words % sector != 0 || along % sector != 0;
  // The lines of a workgroup share what they load, but its core's cache has room for only a few.
  const double room =
      std::clamp(real(machine.core_cache_bytes / 8) / (x.loaded_along + 1), 1.0, real(machine.schedulers));
  const double sharing = std::min(real(std::min<int64_t>(schedule.lines, task.near_lines)), room);
  return x.filters + w.reread * x.overlap / sharing +
         x.loaded_along * (1 + w.reread * real(task.parts - 1) + w.load_scraps * shortfall(along, line)) +
         x.stored_along * (1 + w.store_scraps * shortfall(along, sector) +
                           w.store_lines * ratio(line, std::max(along, sector)) + (unaligned ? w.unaligned : 0)) +
         x.loaded_across * (1 + w.across_load_sectors * sectors + w.across_load_lines * lines) +
         x.stored_across * (1 + w.across_store_sectors * sectors + w.across_store_lines * lines) +
         x.ragged * w.ragged_rows * ratio(sector, across) +
         x.bricked * (1 + w.brick_sectors * shortfall(2 * across, sector) + w.brick_half * std::min(sectors, 1.0) +
                      (across == sector ? w.brick_whole : 0) + w.brick_lines * lines);
}

/// How a core takes the workgroups of a kernel.
class Core {
 public:
  Core(const Task& task, const Pins& schedule, const Options& options, const Weights& weights)
      : task_(task), s_(schedule), options_(options), machine_(options.machine), w_(weights) {}

  /// A driver gives up a workgroup sooner than squeeze registers, unless it is told how many must fit. What it
  /// needs is only roughly known, so the last workgroup only has a chance of coming.
  Estimate guess() const {
    const bool told = machine_.backend == Backend::Cuda && thread_.stretch > 0;
    const int64_t least = told ? resident_groups(threads_, std::max(s_.shared_bytes, shared_bytes()), options_) : 1;
    const double wanted = w_.appetite * thread_.registers, excess = thread_.registers - available(least);
    const double spilled =
        std::max(excess, 0.0) + w_.spill_doubt * std::log1p(std::exp(-std::abs(excess) / w_.spill_doubt));
    const int64_t more = std::min(
        std::max<int64_t>(std::llround(real(machine_.registers) / (wanted * real(threads_))), least), room());
    if (more <= least) return with(more, spilled, w_.caution);
    const double chance = 1 / (1 + std::exp((wanted / available(more) - 1) / w_.doubt));
    const Estimate without = with(more - 1, spilled, w_.caution), all = with(more, spilled, w_.caution);
    return {std::lerp(without.seconds, all.seconds, chance), without.resident + chance, spilled};
  }

  Estimate with(Allotment allotment) const {
    int64_t resident = room();
    while (resident > 1 && available(resident) < real(allotment.registers)) --resident;
    return with(resident, real(allotment.spilled_bytes) / 4, w_.sharpness);
  }

 private:
  double available(int64_t resident) const { return real(machine_.registers_each(resident * threads_)); }
  int64_t shared_bytes() const {
    const int64_t position = int64_t{4} * s_.shared_width * s_.lines;
    return std::max(std::min(s_.shared_bytes, (thread_.stretch + thread_.stretch / 16) * position),
                    task_.holds * position);
  }
  /// The workgroups that would come, if registers were no bar.
  int64_t room() const { return std::min(resident_groups(threads_, shared_bytes(), options_), turns_); }

  Estimate with(int64_t resident, double spilled, double sharpness) const {
    const double tight = std::min(thread_.registers / available(resident), 1.0), waves = ratio(turns_, resident);
    const double each = thread_.instructions * (1 + w_.tight * tight * tight * tight * tight) +
                        w_.spill * spilled * task_.transforms * real(std::ssize(s_.radices));
    const Work work{.bytes = bytes() * (1 + w_.tail / waves),
                    .instructions = (each * real(task_.trips * threads_) + w_.group * real(machine_.lanes)) *
                                    real(turns_ * machine_.cores),
                    .path = path(each) * real(task_.trips) * (waves + w_.last_wave * (1 - 1 / waves))};
    return {seconds(work, machine_, w_, sharpness), real(resident), spilled};
  }

  double bytes() const {
    const Streams& x = task_.streams;
    const double lines = real(task_.near_lines * task_.far_lines * task_.trips);
    const double touched =
        x.loaded_along + x.stored_along + x.loaded_across + x.stored_across + x.bricked + x.filters;
    const double size = lines * touched / real(machine_.cache_bytes);
    const double starting = std::max(w_.group_bytes / (touched * real(s_.lines * task_.trips) + 1), 1.0);
    return lines * line_bytes_ * starting * (1 - w_.in_cache / (1 + size * size * size * size));
  }

  /// Of one workgroup that is alone.
  double path(double instructions) const {
    const int64_t warps = threads_ / machine_.lanes;
    const double barrier = w_.barrier + (warps > 1 ? w_.barrier_any + w_.barrier_warps * std::log2(warps) : 0);
    return w_.latency + thread_.waiting + thread_.rounds * barrier +
           instructions * (w_.dependence + w_.own_issue * real(ceil_div(warps, machine_.schedulers))) +
           w_.own_bytes * line_bytes_ * s_.lines * machine_.byte_cost() / real(machine_.issuing_threads());
  }

  const Task& task_;
  const Pins& s_;
  const Options& options_;
  const Machine& machine_;
  const Weights& w_;
  Thread thread_{task_, s_, machine_, w_};
  double line_bytes_ = line_bytes(task_, s_, machine_, w_);
  /// Where a subgroup's size is not known it may be 64.
  int64_t threads_ =
      round_up(int64_t{s_.team} * s_.lines,
               std::max<int64_t>(options_.limits.subgroup > 0 ? options_.limits.subgroup : 64, machine_.lanes));
  int64_t near_ = std::min<int64_t>(s_.lines, task_.near_lines);
  /// The workgroups of the busiest core.
  int64_t turns_ =
      ceil_div(ceil_div(task_.near_lines, near_) * ceil_div(task_.far_lines, s_.lines / near_), machine_.cores);
};

}  // namespace

Estimate estimate(const Task& task, const Pins& schedule, const Options& options, const Weights& weights,
                  std::optional<Allotment> allotment) {
  const Core core(task, schedule, options, weights);
  return allotment ? core.with(*allotment) : core.guess();
}

double thread_instructions(const Task& task, const std::vector<int>& radices, int64_t team) {
  double total = 0;
  for (const int radix : radices)
    total += real(ceil_div(task.length / radix, team) * radix) * (butterfly_cost(radix) + 2 * load_instructions);
  return total;
}

int64_t values_per_thread(const std::vector<int>& radices, int team) {
  const int64_t length = kernel::length_of(radices);
  int64_t most = 1;
  for (const int radix : radices) most = std::max(most, ceil_div(length / radix, team) * radix);
  return most;
}

}  // namespace faltung
