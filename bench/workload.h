// The data of a row, and how to tell that its result is right.
#pragma once

#include <map>

#include "bench/reference.h"

namespace faltung::bench {

struct Workload {
  std::map<std::string, Data> arguments;        ///< By input or const.
  std::map<std::string, Reference> references;  ///< By output.
  std::optional<Problem> problem;               ///< For the peers, if they can take the row.
  std::vector<Extents> other_sizes;             ///< For cuFFT's transforms. It is timed at the best of them all.
  std::function<Data(const Data&)> arrange;     ///< If set, puts a peer's result in the program's layout, for free.
};

/// A program's arrays, in the order of their declarations.
using Ports = std::vector<Port>;
using Recipe = std::function<Workload(const Ports&)>;

/// The forward transform along the last `rank` axes.
Recipe transform(int rank);
/// A product with a given spectrum along the last `rank` axes, after padding to `padding` times the size.
Recipe spectral_filter(int rank, int padding = 1);
Workload wiener_filter(const Ports& ports);
Workload tensor_filter(const Ports& ports);
/// From the spectrum of a real cube to that of its square.
Workload squared_cube(const Ports& ports);

enum class Mode : uint8_t { Causal, Same };
/// A convolution with given kernels. `size` is the transform or the tile with which cuFFT was found fastest.
Recipe spatial_filter(Mode mode, const Shape& size);
/// The same where the best size is not known: cuFFT tries the least, a power of two, and several tiles.
Recipe searched_filter(Mode mode, int rank);
/// That for an [H, W, C] image under one kernel. The peers are given separate planes.
Workload interleaved_filter(const Ports& ports);

// Whole applications.
Workload bloom(const Ports& ports);
Workload gated_layer(const Ports& ports);
Workload registration(const Ports& ports);
Workload richardson_lucy(const Ports& ports);
Workload log_mel(const Ports& ports);
Workload contrast_transfer(const Ports& ports);

}  // namespace faltung::bench
