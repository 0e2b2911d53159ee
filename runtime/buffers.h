// A program's buffers in device memory.
#pragma once

#include <functional>
#include <span>

#include "faltung/device.hpp"
#include "faltung/program.hpp"

namespace faltung {

namespace vulkan {
class Allocation;
class Image;
struct Range;
}  // namespace vulkan

/// Buffers are numbered as in the program. Every call is complete when it returns. Copies share the memory.
/// The raw bytes of an image are its texels, row after row.
class Buffers {
 public:
  /// Allocates every piece, zeroed, and uploads the tables.
  /// With a `lender`, made for another schedule of the same pipeline, the inputs, consts and outputs are the
  /// lender's own, data and all, and so is as much of the scratch as is large enough. The two must not run at the
  /// same time.
  Buffers(Device device, const Program& program, const Buffers* lender = nullptr);

  /// All its pieces together.
  int64_t bytes(int buffer) const;

  /// Raw bytes, at any alignment and across pieces.
  void write(int buffer, int64_t offset, std::span<const std::byte> data);
  void read(int buffer, int64_t offset, std::span<std::byte> data) const;

  /// A port's array, dense and in C order on the host. Bytes of the buffer outside the array are left alone.
  void write(const Port& port, std::span<const std::byte> data);
  void read(const Port& port, std::span<std::byte> data) const;

  void fill(int buffer, uint32_t word);
  void fill_scratch(uint32_t word);

  /// Grows whenever the host changes a const, here or through a lender.
  uint64_t const_version() const;
  vulkan::Range range_of(const Binding& binding) const;

 private:
  struct Piece {
    std::shared_ptr<vulkan::Allocation> memory;  ///< May be larger than the piece.
    int64_t bytes = 0;
  };
  struct Entry {
    std::string name;
    Role role = Role::Scratch;
    std::vector<Piece> pieces;
    std::shared_ptr<vulkan::Image> image;  ///< Its one piece then has no memory.
  };

  void borrow_ports(const Program& program, const Buffers& lender);
  void borrow_scratch(const Buffers& lender);
  void allocate(const Program& program);
  void touch(int buffer);
  void require_inside(int buffer, int64_t offset, int64_t count) const;
  void visit_ranges(int buffer, int64_t offset, int64_t count,
                    const std::function<void(vulkan::Range)>& visit) const;

  Device device_;
  std::vector<Entry> entries_;
};

}  // namespace faltung
