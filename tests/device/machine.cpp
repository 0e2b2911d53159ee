#include "tests/device/machine.h"

namespace faltung::verification {
namespace {

class DeviceMachine : public Machine {
 public:
  explicit DeviceMachine(Executable executable) : executable_(std::move(executable)) {}

  void write(int buffer, std::span<const std::byte> data) override { executable_.buffers().write(buffer, 0, data); }
  void read(int buffer, std::span<std::byte> data) override { executable_.buffers().read(buffer, 0, data); }

  void run(const std::vector<double>& params) override {
    for (size_t i = 0; i < params.size(); ++i) executable_.set(executable_.program().params[i].name, params[i]);
    executable_.buffers().fill_scratch(poison);
    executable_.run();
  }

 private:
  Executable executable_;
};

}  // namespace

Executable load_poisoned(const Device& device, const Program& program, int threads) {
  Pipelines pipelines(device, program, threads);
  Buffers buffers(device, program);
  for (int i = 0; i < std::ssize(program.buffers); ++i) {
    if (program.buffers[i].role != Role::Table) buffers.fill(i, poison);
  }
  return {device, program, std::move(pipelines), std::move(buffers)};
}

std::unique_ptr<Machine> machine_on(const Device& device, const Program& program) {
  return std::make_unique<DeviceMachine>(load_poisoned(device, program, 1));
}

}  // namespace faltung::verification
