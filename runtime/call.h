// The arguments of one run, checked against a program.
#pragma once

#include "faltung/runtime.hpp"

namespace faltung {

/// Points into the Arguments that it was made from.
struct Call {
  std::vector<const Argument*> arrays;  ///< By port.
  std::vector<double> params;

  const HostView* on_host(int port) const { return std::get_if<HostView>(&arrays[port]->value); }
  const DeviceArray* on_device(int port) const { return std::get_if<DeviceArray>(&arrays[port]->value); }
};

/// Uses the program's ports and params alone. Anything missing, unknown or misfitting is an Error.
Call match_arguments(const Program& program, const Device& device, const Arguments& arguments);

std::span<const std::byte> bytes_in(const HostView& view);
/// For an output, which `match_arguments` has found writable.
std::span<std::byte> bytes_out(const HostView& view);
bool overlap(const HostView& a, const HostView& b);

}  // namespace faltung
