#include "tests/device/trial.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "ir/evaluate.h"
#include "program/image.h"
#include "tests/device/elements.h"

namespace faltung::verification {
namespace {

using Complex = std::complex<double>;
/// The bytes of the caller's buffers, by number.
using Contents = std::map<int, std::vector<std::byte>>;

int64_t offset_of(const Port& port, int64_t element) {
  int64_t place = 0;
  for (size_t axis = port.shape.size(); axis-- > 0; element /= port.shape[axis]) {
    place += element % port.shape[axis] * port.strides[axis];
  }
  return port.offset_bytes + place * bytes_of(port.storage);
}

/// The same program with each image's array described as it lies among the texels. One in rgba8 must be u8.
Program with_texels_as_elements(Program program) {
  for (Port& port : program.ports) {
    const std::optional<ImageFormat> format = program.buffers[port.buffer].image;
    if (!format) continue;
    port.storage = channel_storage(*format);
    Shape texels = port.shape;
    texels.resize(ImageExtent(port.shape).axes());
    texels.push_back(channels_of(*format));
    port.strides = dense_strides(texels);
    port.strides.resize(port.shape.size());
  }
  return program;
}

/// Writes what stores to an image leave in the channels that its array lacks.
void fill_missing_channels(const Port& port, ImageFormat format, std::vector<std::byte>& texels) {
  const int channels = channels_of(format), bytes = bytes_of(port.storage);
  for (size_t i = 0; i < texels.size() / bytes; ++i) {
    const int channel = static_cast<int>(i % channels);
    const double opaque = format == ImageFormat::Rgba8 ? 255 : 1;
    if (channel >= channels_of(port.shape))
      store_element(port.storage, &texels[i * bytes], channel == 3 ? opaque : 0);
  }
}

Complex random_element(Storage storage, Random& random) {
  switch (storage) {
    case Storage::Bool: return random.between(0, 1);
    case Storage::U8:
    case Storage::U16:
    case Storage::I8:
    case Storage::I16:
      return static_cast<double>(random.between(traits_of(storage).least(), traits_of(storage).greatest()));
    case Storage::I32:
    case Storage::I64: return random.between(-3, 40);
    default: return {3.4 * random.uniform() - 1.7, 3.4 * random.uniform() - 1.7};
  }
}

HostArray fill_port(const Port& port, std::vector<std::byte>& content, Random& random) {
  const int64_t count = element_count(port.shape);
  for (int64_t i = 0; i < count; ++i) {
    store_element(port.storage, &content.at(offset_of(port, i)), random_element(port.storage, random));
  }
  // Read back afterwards, because the elements of an input may overlap.
  HostArray array{type_of(port.storage), port.shape};
  for (int64_t i = 0; i < count; ++i) {
    const Complex value = load_element(port.storage, &content[offset_of(port, i)]);
    if (is_integer(array.type) || array.type == Type::Bool) {
      array.integers.push_back(static_cast<int64_t>(value.real()));
    } else {
      array.numbers.push_back(value);
    }
  }
  return array;
}

/// How far a stored value is from the wanted one, beyond what storing it must cost.
double excess(Storage storage, Complex stored, Complex wanted) {
  const StorageTraits& traits = traits_of(storage);
  const double distance = std::abs(stored - wanted);
  switch (storage) {
    case Storage::U8:
    case Storage::U16:
    case Storage::I8:
    case Storage::I16:
      return std::abs(stored.real() - std::clamp<double>(wanted.real(), traits.least(), traits.greatest())) - 0.5;
    case Storage::BF16: return distance - std::abs(wanted) * 0x1p-8;
    case Storage::F16: return distance - std::max(std::abs(wanted) * 0x1p-11, 0x1p-25);
    case Storage::F32:
    case Storage::C64: return distance - std::abs(wanted) * 0x1p-24;
    default: return distance;
  }
}

/// The L2 error, relative to the result or to an array of ones, whichever is greater.
double error_of(const Port& port, const std::vector<std::byte>& content, const HostArray& wanted,
                std::string& worst_element) {
  const int64_t count = element_count(port.shape);
  double errors = 0, squares = 0, worst = 0;
  for (int64_t i = 0; i < count; ++i) {
    const Complex want = wanted.numbers.empty() ? Complex(wanted.integers[i]) : wanted.numbers[i];
    const Complex got = load_element(port.storage, &content.at(offset_of(port, i)));
    const double beyond = excess(port.storage, got, want);
    const double error = std::isnan(beyond) ? INFINITY : std::max(beyond, 0.0);
    errors += error * error;
    squares += std::norm(want);
    if (error <= worst) continue;
    worst = error;
    worst_element = fmt::format("# element {} of {}{} is {:.9g}{:+.9g}j and should be {:.9g}{:+.9g}j\n", i,
                                port.name, to_string(port.shape), got.real(), got.imag(), want.real(), want.imag());
  }
  const bool whole = wanted.numbers.empty();
  return whole ? worst : std::sqrt(errors / std::max<double>(squares, count));
}

Contents read_contents(const Program& program, Executor& executor) {
  Contents contents;
  for (const Port& port : program.ports) {
    if (contents.contains(port.buffer)) continue;
    const std::vector<int64_t>& pieces = program.buffers[port.buffer].pieces;
    contents[port.buffer].resize(std::reduce(pieces.begin(), pieces.end()));
    executor.read(port.buffer, contents[port.buffer]);
  }
  return contents;
}

void expect_untouched(const Program& program, Contents before, Contents after) {
  for (const Port& port : program.ports) {
    const std::optional<ImageFormat> format = program.buffers[port.buffer].image;
    if (format && port.role == Role::Output) fill_missing_channels(port, *format, before[port.buffer]);
    for (int64_t i = 0; port.role == Role::Output && i < element_count(port.shape); ++i) {
      const int64_t offset = offset_of(port, i);
      std::copy_n(&before.at(port.buffer)[offset], bytes_of(port.storage), &after[port.buffer][offset]);
    }
  }
  for (const auto& [buffer, content] : after) {
    const auto changed = std::ranges::mismatch(content, before.at(buffer)).in1;
    expect(changed == content.end(), fmt::format("byte {} of the buffer of {} is in no output, and has changed",
                                                 changed - content.begin(), program.buffers[buffer].name));
  }
}

/// Holds if all arithmetic is in double precision. An f32 may be loaded, if it is widened at once.
bool is_all_double(const Graph& graph) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    const bool single = node.type == Type::F32 || node.type == Type::C64;
    if (single && !node.as<op::Argument>() && !node.as<op::View>()) return false;
  }
  return true;
}

}  // namespace

std::string describe(const Options& options) {
  const Limits& limits = options.limits;
  constexpr std::array convolve{"cheapest", "direct", "tiles", "padded"};
  constexpr std::array primes{"cheapest", "Rader", "Bluestein"};
  std::string text = fmt::format(
      "# shared_bytes={} threads={} max_groups={} max_binding_bytes={} max_bindings={} subgroup={} f64={}; "
      "convolve {}, primes {}, cores {}\n",
      limits.shared_bytes, limits.threads, limits.max_groups[0], limits.max_binding_bytes, limits.max_bindings,
      limits.subgroup, limits.f64, convolve[static_cast<int>(options.convolve)],
      primes[static_cast<int>(options.primes)], options.machine.cores);
  for (const auto& [place, sizes] : options.tuning.convolutions)
    text += fmt::format("# convolution {}: sizes {}\n", place, to_string(sizes));
  for (const auto& [name, place] : options.placements) {
    text += fmt::format("# {}: strides {}, offset {}, pieces {}, replaces '{}', image '{}'\n", name,
                        to_string(place.strides), place.offset_bytes, to_string(place.pieces), place.replaces,
                        place.image ? name_of(*place.image) : "");
  }
  return text;
}

void check_slope(Bench& bench, const std::string& text, const std::string& input, uint64_t seed) {
  bench.details = text;
  const Graph graph = graph_of(text);
  Random random(seed);
  const auto random_array = [&](Port port) {
    port.strides = dense_strides(port.shape);
    std::vector<std::byte> content(element_count(port.shape) * bytes_of(port.storage));
    return fill_port(port, content, random);
  };
  HostArguments arguments;
  for (const Port& port : graph.ports) {
    if (port.role != Role::Output) arguments.arrays[port.name] = random_array(port);
  }
  const HostArray direction = random_array(*std::ranges::find(graph.ports, input, &Port::name));
  const auto loss_at = [&](double step) {
    HostArguments moved = arguments;
    for (size_t i = 0; Complex & value : moved.arrays[input].numbers) value += step * direction.numbers[i++];
    return evaluate(graph, graph.outputs[0].value, moved).numbers[0].real();
  };
  double slope = 0, squares = 0;
  const HostArray gradient = evaluate(graph, graph.outputs[1].value, arguments);
  for (size_t i = 0; const Complex value : gradient.numbers) {
    slope += (std::conj(value) * direction.numbers[i++]).real();
    squares += std::norm(value);
  }
  // A cast to single precision rounds on the host too, so the step is long, and the difference of fourth order.
  // A loss that bends sharply needs a shorter one.
  const double tolerance = 1e-3 * (std::sqrt(squares) + 0.1);
  double difference = 0;
  for (const double step : {0.02, 0.002}) {
    difference = (8 * (loss_at(step) - loss_at(-step)) - (loss_at(2 * step) - loss_at(-2 * step))) / (12 * step);
    if (std::abs(slope - difference) <= tolerance) break;
  }
  expect(std::abs(slope - difference) <= tolerance,
         fmt::format("the gradient gives a slope of {:.6g}, and finite differences {:.6g}", slope, difference));
}

Lowered run_trial(Bench& bench, const std::string& text, Options options, uint64_t seed) {
  options.machine.quirks.lacks_float_atomics = options.limits.backend != Backend::Cuda;
  options.machine.quirks.lacks_waiting = options.limits.backend != Backend::Cuda;
  bench.details = text + describe(options);
  const Graph graph = graph_of(text);
  Lowered compiled = bench.compile(graph, options);
  const std::unique_ptr<Executor> executor = bench.load(compiled);
  if (!executor) return compiled;
  const Program program = with_texels_as_elements(compiled.program);

  Random random(seed);
  HostArguments arguments;
  Contents before = read_contents(program, *executor);
  for (const Port& port : program.ports) {
    if (port.role != Role::Output) arguments.arrays[port.name] = fill_port(port, before[port.buffer], random);
  }
  std::vector<double> params;
  for (const Parameter& param : program.params) {
    const double change = param.integer ? static_cast<double>(random.between(-1, 1)) : 0.2 * random.uniform();
    params.push_back(arguments.params[param.name] = param.default_value + change);
  }

  const auto run = [&](bool with_consts) {
    for (const auto& [buffer, content] : before) {
      if (with_consts || program.buffers[buffer].role != Role::Const) executor->write(buffer, content);
    }
    executor->run(params);
    return read_contents(program, *executor);
  };

  const Contents after = run(true);
  const std::map<std::string, HostArray> wanted = evaluate_outputs(graph, arguments);
  const bool precise = is_all_double(graph);
  for (const Port& port : program.ports) {
    if (port.role != Role::Output) continue;
    std::string worst_element;
    const double error = error_of(port, after.at(port.buffer), wanted.at(port.name), worst_element);
    bench.details += worst_element;
    bench.hold(precise ? "f64" : "f32", error, precise ? 4e-14 : 2e-5);
  }
  expect_untouched(program, before, after);
  const auto adds_floats = [](const scalar::Code& code) {
    return std::ranges::count(code.instructions, scalar::Op::AtomicAddFloat, &scalar::Instruction::op) > 0;
  };
  expect(std::ranges::any_of(compiled.code, adds_floats) || run(false) == after, "a second run gives other bits");
  return compiled;
}

}  // namespace faltung::verification
