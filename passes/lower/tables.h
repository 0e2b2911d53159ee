// The program's constant tables, packed into a few buffers.
#pragma once

#include <map>

#include "faltung/limits.hpp"
#include "ir/kernel.h"

namespace faltung {

class Tables {
 public:
  Tables(std::vector<Buffer>& buffers, const Limits& limits) : buffers_(buffers), limits_(limits) {}

  /// Where bindings are scarce each kernel gets one buffer of its own. Otherwise there is one for each width of
  /// load.
  void begin_kernel();

  /// The table with its buffer and offset. One that has a buffer of its own fills it. It is loaded `load_bytes` at
  /// a time.
  const kernel::Tensor& place(const kernel::Tensor& table, int load_bytes);
  /// A 1-D table of complex numbers that are loaded `load_bytes` at a time. `make` is called once for each key.
  const kernel::Tensor& twiddles(const std::vector<int64_t>& key, Type type, int load_bytes,
                                 const std::function<std::vector<std::complex<double>>()>& make);

 private:
  kernel::Tensor append(kernel::Tensor table, int load_bytes);

  std::vector<Buffer>& buffers_;
  const Limits& limits_;
  std::map<int, int> pools_;  ///< Buffers by the width of their loads.
  std::map<std::pair<const HostArray*, int>, kernel::Tensor> placed_;
  std::map<std::pair<std::vector<int64_t>, Type>, kernel::Tensor> twiddles_;
};

}  // namespace faltung
