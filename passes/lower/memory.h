// A kernel's loads and stores. This is the one place that knows about split buffers, narrow types, wide
// accesses and images.
#pragma once

#include <map>

#include "ir/kernel.h"
#include "passes/lower/index_code.h"
#include "passes/lower/number.h"

namespace faltung {

/// Whether this dispatch stores to a piece of a buffer.
using Writable = std::function<bool(int buffer, int piece)>;

/// Where an element lies: its address in a buffer, or its coordinates in an image.
Indices place_in(const kernel::Tensor& tensor, const Indices& at);

class Memory {
 public:
  /// The zero `disguise` is added to the address of each store. A driver that sees a store go where a load came
  /// from keeps the address in registers all the while, which can take as many as the values do.
  Memory(scalar::Builder& builder, IndexCode& indices, const std::vector<Buffer>& buffers, Writable writable,
         scalar::Scalar disguise)
      : builder_(builder),
        indices_(indices),
        buffers_(buffers),
        writable_(std::move(writable)),
        disguise_(disguise) {}

  /// `address` counts elements. Outside the tensor the result is arbitrary, but the load stays inside its buffer.
  Number load(const kernel::Tensor& tensor, const Index& address);
  /// The same at a `place_in` any tensor.
  Number load_at(const kernel::Tensor& tensor, const Indices& place);

  /// Converts the values, one or a texel's, to the tensor's storage. Nothing is stored until `flush`.
  void store(const kernel::Tensor& tensor, const Indices& place, const Guard& guard, std::span<const Number> values,
             Type type);
  /// Adds a value to an element, or takes their maximum, atomically and at once.
  void combine(Combine how, const kernel::Tensor& tensor, const Index& address, const Guard& guard,
               const Number& value);
  /// Joins neighbouring stores into wide ones. What fills only part of a word goes by atomics.
  void flush();

  /// The pieces by slot, used or not.
  const std::vector<Binding>& bindings() const { return bindings_; }

 private:
  struct Pending {
    int buffer;
    Index byte;
    Guard guard;
    int bytes;
    std::vector<scalar::Scalar> words;  ///< A narrow element is in the low bits of one.
    bool done = false;
  };

  struct PendingTexel {
    int buffer;
    Indices place;  ///< Without the channel.
    Guard guard;
    std::vector<scalar::Scalar> words;
  };

  /// A piece that an access may fall in, and the access's index there in units of its width.
  struct Landing {
    int piece;
    Condition inside;
  };

  std::vector<Landing> landings(int buffer, const Index& unit_index, int unit, Interval bytes) const;
  bool allows(int buffer, int unit) const;
  int slot(int buffer, int piece, bool layered = false);
  /// The index, or `last` if it is not between 0 and that.
  scalar::Scalar up_to(const Index& index, const Index& last);
  void flush_texels();
  void flush_units(int unit);
  /// Words that a thread fills unless the array ends inside them. Only then do they take atomics.
  void flush_ragged_words();
  void store_joined(std::span<Pending* const> parts, int unit, const Guard& guard);
  void flush_part_of_word(const Pending& store, scalar::Scalar wanted);
  /// Calls `emit(slot, predicate, index)` for each piece that the store may fall in.
  template <class Emit>
  void for_each_target(const Pending& store, const Guard& stored, int unit, Emit emit);

  scalar::Builder& builder_;
  IndexCode& indices_;
  const std::vector<Buffer>& buffers_;
  Writable writable_;
  scalar::Scalar disguise_;
  std::vector<Binding> bindings_;
  std::vector<Pending> pending_;
  std::vector<PendingTexel> pending_texels_;
};

}  // namespace faltung
