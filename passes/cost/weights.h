// What no data sheet says. bench/fit/fit.py fits these to timings, and writes weights.cpp.
#pragma once

#include "ir/machine.h"

namespace faltung {

struct Weights {
  // The roofline.
  double launch;     ///< A multiple of the machine's.
  double exposed;    ///< The share of memory's time that a core does not hide,
  double overlap;    ///< the norm that joins that with its arithmetic and its waiting,
  double sharpness;  ///< and the one that joins all those with memory's time.
  double caution;    ///< A lower one for a guess, which makes a schedule with time to spare the better.

  // A thread's instructions, for each
  double butterfly;         ///< that `butterfly_cost` counts for a power of two,
  double odd_butterfly;     ///< and for an odd factor,
  double double_butterfly;  ///< (times this and the machine's cost in f64)
  double twiddle;           ///< word of twiddles,
  double formula;           ///< that `function_cost` counts,
  double guard;
  double gather;
  double ragged;     ///< value of a stage in which some threads idle,
  double word;       ///< word that goes through shared memory,
  double access;     ///< access to it,
  double cramped;    ///< word of an exchange that has no room to pad,
  double cached;     ///< word of a filter or a table,
  double spill;      ///< spilled word in each stage,
  double start;      ///< and in all;
  double group;      ///< and one warp's more, for its workgroup.
  double tight;      ///< The share more if it needs all the registers that it gets.
  double code;       ///< The bytes of an instruction,
  double long_code;  ///< and the share more for code that outgrows its cache.

  // The registers that a thread needs. In an exchange, for each word
  double held;            ///< that it fetches,
  double overlapping;     ///< that it has yet to send meanwhile,
  double fetching;        ///< of the next butterfly,
  double early_twiddles;  ///< and that it preloads.
  double early_operands;
  // In a stage, for each word
  double fullest;   ///< of all its butterflies,
  double widest;    ///< of one,
  double turning;   ///< of its twiddles,
  double pruning;   ///< of one, if it is pruned,
  double mirrored;  ///< that it fetches from the other end,
  double loading;   ///< and that it loads beside the line.
  // The most of those is
  double returning;    ///< times this if the line goes there and back,
  double resting;      ///< plus this for each word of other fragments,
  double base;         ///< plus this.
  double appetite;     ///< Unasked, a driver makes room for a workgroup only if it has so many times as many.
  double doubt;        ///< The share by which that may be out,
  double spill_doubt;  ///< and the words by which a spill may.

  // The instructions that a workgroup waits, for
  double latency;        ///< its first loads,
  double dependence;     ///< each instruction of a thread,
  double own_issue;      ///< each that its warps put through one scheduler,
  double own_bytes;      ///< each that its bytes would take at a core's share of the bandwidth,
  double barrier;        ///< each round,
  double barrier_any;    ///< more if it has several warps,
  double barrier_warps;  ///< and more as they double,
  double twiddle_wait;   ///< and what it does not preload;
  double operand_wait;
  double late_loads;  ///< and a last butterfly that only some threads load.
  double last_wave;   ///< The waves more that a kernel of many takes to start and to end.

  // The share more of memory's time, for bytes along memory that
  double reread;        ///< each further part of a pruned line reads,
  double load_scraps;   ///< a warp loads in parts of cache lines,
  double store_scraps;  ///< or stores in parts of sectors,
  double store_lines;   ///< or of cache lines,
  double unaligned;     ///< or from the middle of a sector.
  // Likewise for those across the caller's arrays,
  double across_load_sectors;
  double across_load_lines;
  double across_store_sectors;
  double across_store_lines;
  double ragged_rows;
  // and across bricks, where two rows can share a sector.
  double brick_sectors;
  double brick_half;
  double brick_whole;  ///< The bricks of columns that fill just one sector share their cache lines.
  double brick_lines;
  double in_cache;     ///< The share less if all the bytes fit the cache,
  double tail;         ///< and the waves more that memory idles at the start and the end.
  double group_bytes;  ///< No workgroup starts sooner than memory moves so many.
};

const Weights& weights_for(const Machine& machine);

}  // namespace faltung
