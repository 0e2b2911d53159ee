// What a kernel does, and how it moves through memory.
#pragma once

#include "ir/kernel.h"
#include "passes/options.h"
#include "program/pieces.h"

namespace faltung {

/// The first of them, or null if the kernel has no transform.
const kernel::Step* longest_transform(const kernel::Kernel& kernel);

/// Whether a kernel has several transforms, and so is bound by arithmetic as much as by memory.
bool is_compute_bound(const kernel::Kernel& kernel);

/// The words that the team of a line keeps in registers from one trip to the next.
int64_t carried_words(const kernel::Kernel& kernel);

/// The threads for a held plane of so many elements, if each is to do whole rows of it.
int64_t plane_team(int64_t elements);

/// A Load or a Store.
struct Access {
  int tensor;
  Indices at;
  int64_t extent;  ///< Of its step.
  const kernel::Store* store = nullptr;
  int expression = -1;  ///< Of a load.
};

std::vector<Access> accesses_of(const kernel::Kernel& kernel);

/// Whether where it lands depends on a Bound or a Counter, and so not on the line and the position alone.
bool depends_on_data(const Access& access);

/// Whether a line loads mostly what its neighbours along an axis do, as under a tall stencil.
bool lines_overlap(const kernel::Kernel& kernel, int axis);

/// How much an index grows, at a typical point, when a variable grows by one.
int64_t slope(const Index& index, int id);

/// Whether equal coordinates are the same bytes of two buffers.
bool are_congruent(const kernel::Tensor& a, const kernel::Tensor& b);

/// Whether each line stores only where no other line loads, so that the two tensors can be one.
bool stores_over_own_loads(const kernel::Kernel& kernel, const kernel::Sequence& sequence, int loaded, int stored);

/// A store writes one element, or all the channels of a texel. This is the shape that a tensor has in such units,
Shape stored_shape(const kernel::Tensor& tensor);
/// this the bytes that a thread hands over for one,
int stored_bytes(const kernel::Tensor& tensor);
/// and these the elements of one, over the coordinates of that shape.
std::vector<Indices> stored_together(const kernel::Tensor& tensor);

/// `bytes` as pieces of the largest size and a last one.
std::vector<int64_t> cut_into_pieces(int64_t bytes, const Limits& limits);

/// The sizes of the pieces that a tensor's memory comes in.
std::vector<int64_t> pieces_of(const kernel::Sequence& sequence, int tensor, const Options& options);

/// A table of up to this many bytes shares a buffer with other tables and the twiddles.
inline int64_t largest_pooled(const Limits& limits) { return piece_bytes(limits) / 4; }
bool is_pooled(const kernel::Tensor& tensor, const Limits& limits);
/// With so few bindings each kernel has one pool of tables to itself. Otherwise all share one for each width of
/// load.
inline bool bindings_are_scarce(const Limits& limits) { return limits.max_bindings < 16; }
/// The most bindings that a kernel's twiddles and pooled tables take.
int64_t table_bindings(const kernel::Kernel& kernel, const kernel::Sequence& sequence, const Limits& limits);

bool overwrites(const kernel::Step& step);
/// Whether a kernel stores over what it loads. Then no line may run twice.
bool works_in_place(const kernel::Kernel& kernel);

/// Whether a kernel can bind everything at once. If not, its lines may run several times, for some stores each
/// time. It must also leave `spare` bindings.
bool runs_once(const kernel::Kernel& kernel, const kernel::Sequence& sequence, const Options& options,
               int64_t spare = 0);

/// The bounds of an index with each axis of the lines inside its range.
Interval bounds_over(const Index& index, const std::vector<Interval>& lines);

}  // namespace faltung
