#include "runtime/runner.h"

#include <algorithm>

#include "base/types.h"
#include "program/names.h"
#include "runtime/device.h"
#include "runtime/device_array.h"
#include "runtime/executable.h"

namespace faltung {
namespace {

bool is_dense(const Port& port) {
  return port.offset_bytes == 0 && (port.strides.empty() || port.strides == dense_strides(port.shape));
}

/// An input and the output that replaces it must both be that array.
const DeviceArray* lender_of(const Program& program, int buffer, const Call& call) {
  const DeviceArray* lender = nullptr;
  for (int port = 0; port < std::ssize(program.ports); ++port) {
    if (program.ports[port].buffer != buffer) continue;
    const DeviceArray* array = call.on_device(port);
    if (!array || !is_dense(program.ports[port]) || (lender && &lender->state() != &array->state())) return nullptr;
    lender = array;
  }
  return lender;
}

Pacer pacer_for(backend::Driver& driver) {
  return {driver.queue(backend::Purpose::Kernels), driver.info().kind, driver.slices()};
}

}  // namespace

Runner::Runner(std::shared_ptr<const LoadedProgram> loaded, const Runner* bound)
    : loaded_(std::move(loaded)),
      buffers_(loaded_->device, program()),
      params_(default_params(program())),
      copied_(program().ports.size()),
      pacer_(pacer_for(driver_of(loaded_->device))) {
  if (!bound) return;
  for (int i = 0; i < std::ssize(program().buffers); ++i) {
    if (lasts(program().buffers[i].role)) buffers_.borrow(i, bound->buffers_, i);
  }
  set_up_for_ = bound->set_up_for_;
}

Runner::Runner(const Executable& executable, const Runner* lender) : Runner(executable.state().loaded, nullptr) {
  if (lender) buffers_.borrow_from(lender->buffers_);
  buffers_.allocate();
}

const Port& Runner::port(std::string_view name) const { return program().ports[port_named(program(), name)]; }

void Runner::set(std::string_view param, double value) { params_[param_taking(program(), param, value)] = value; }

void Runner::record(const backend::Launch& launch) {
  pacer_.launch(launch, push_block(*launch.shader, [&](int param) { return params_[param]; }));
}

void Runner::record(const std::vector<Step>& steps) {
  // A wait costs about as much as a few dozen dispatches that end at once.
  constexpr int64_t patience = 128;
  const auto has_stopped = [&](int buffer) {
    pacer_.finish();
    int32_t word = 0;
    buffers_.read(buffer, 0, std::as_writable_bytes(std::span(&word, 1)));
    return word != 0;
  };
  unroll(
      steps, [&](int param) { return params_[param]; },
      [&](const Dispatch& dispatch) { record((*bound_)[dispatch]); }, {patience, has_stopped});
}

void Runner::record_setup() {
  if (std::vector<uint64_t> memory = buffers_.identities(); !bound_ || memory != bound_to_) {
    bound_.emplace(*loaded_, [&](const Binding& binding) { return buffers_.range_of(binding); });
    bound_to_ = std::move(memory);
  }
  std::vector<uint64_t> consts;
  for (const Port& each : program().ports) {
    if (each.role == Role::Const) consts.push_back(buffers_.version(each.buffer));
  }
  if (consts != set_up_for_) record(program().setup);
  set_up_for_ = std::move(consts);
}

void Runner::set_up() {
  record_setup();
  pacer_.finish();
}

void Runner::set_up_lasting() {
  const std::vector<Buffer>& all = program().buffers;
  for (const Dispatch* dispatch : dispatches_of(program().setup)) {
    const auto is_scratch = [&](const Binding& binding) { return all[binding.buffer].role == Role::Scratch; };
    if (std::ranges::any_of(dispatch->bindings, is_scratch))
      buffers_.allocate([](Role role) { return role == Role::Scratch; });
  }
  set_up();
  bound_.reset();
  for (int i = 0; i < std::ssize(all); ++i) {
    if (all[i].role == Role::Scratch) buffers_.release(i);
  }
}

void Runner::run() {
  record_setup();
  record(program().run);
  pacer_.finish();
}

/// By buffer: whether it now lies in a DeviceArray.
std::vector<bool> Runner::borrow_arrays(const Call& call) {
  for (int i = 0; i < std::ssize(program().ports); ++i) {
    const DeviceArray* array = call.on_device(i);
    if (array && (program().ports[i].role == Role::Output || array->state().exposed))
      array->state().buffers.touch(0);
  }
  std::vector<bool> lent(program().buffers.size());
  for (int i = 0; i < std::ssize(lent); ++i) {
    const DeviceArray* array = lender_of(program(), i, call);
    lent[i] = array && buffers_.borrow(i, array->state().buffers, 0);
  }
  return lent;
}

void Runner::upload(const Call& call, int port) {
  const Port& input = program().ports[port];
  if (const HostView* view = call.on_host(port)) return buffers_.write(input, bytes_in(*view));
  const DeviceArray& array = *call.on_device(port);
  const auto versions = [&] { return std::pair(array.state().buffers.version(0), buffers_.version(input.buffer)); };
  if (input.role == Role::Const && copied_[port] == versions()) return;
  std::vector<std::byte> copy(array.bytes());
  array.read(copy);
  buffers_.write(input, copy);
  copied_[port] = versions();
}

void Runner::download(const Call& call, int port) {
  const Port& output = program().ports[port];
  if (const HostView* view = call.on_host(port)) return buffers_.read(output, bytes_out(*view));
  std::vector<std::byte> copy(call.on_device(port)->bytes());
  buffers_.read(output, copy);
  call.on_device(port)->write(copy);
}

void Runner::run(const Call& call) {
  const std::vector<Port>& ports = program().ports;
  const std::vector<bool> lent = borrow_arrays(call);
  buffers_.allocate();
  for (int i = 0; i < std::ssize(ports); ++i) {
    if (call.arrays[i] && !lent[ports[i].buffer] && ports[i].role != Role::Output) upload(call, i);
  }
  params_ = call.params;
  run();
  for (int i = 0; i < std::ssize(ports); ++i) {
    if (lent[ports[i].buffer]) {
      buffers_.release(ports[i].buffer);
    } else if (ports[i].role == Role::Output) {
      download(call, i);
    }
  }
}

Timing Runner::time(const std::function<void()>& record_once, const TimingOptions& options) {
  set_up();
  const auto batch = [&](int runs) {
    return pacer_.time([&] {
      for (int i = 0; i < runs; ++i) record_once();
    });
  };
  return measure(batch, options);
}

Timing Runner::time(const TimingOptions& options) {
  return time([&] { record(program().run); }, options);
}

std::vector<Timing> Runner::time_dispatches(const TimingOptions& options) {
  run();  // So that each kernel reads likely data.
  TimingOptions each = options;
  std::vector<Timing> timings;
  for (const Dispatch* before = nullptr; const Dispatch* dispatch : dispatches_of(program().run)) {
    const bool is_ring = before != nullptr && program().shaders[dispatch->shader].name.starts_with(ring_prefix);
    backend::Launch alone = (*bound_)[*dispatch];
    alone.waits = true;
    const auto record_once = [&] {
      if (is_ring) record((*bound_)[*before]);
      record(alone);
    };
    timings.push_back(time(record_once, each));
    before = dispatch;
    each.warm_up_ms = 0;
  }
  return timings;
}

}  // namespace faltung
