// What the hosts share, and the two that have a device: Vulkan and OpenCL.
#include "hosts.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>

#include "base/error.h"
#include "elsewhere.h"
#include "program/image.h"
#include "runtime/runner.h"
#include "runtime/texels.h"

namespace faltung::testing {
namespace {

/// Calls `visit(byte of the array, byte of memory)`. The tests' arrays are dense.
template <class Pieces, class Visit>
void for_each_byte(Pieces& pieces, size_t offset, size_t count, Visit visit) {
  size_t place = 0;
  for (auto& piece : pieces) {
    for (auto& byte : piece) {
      if (place >= offset && place < offset + count) visit(place - offset, byte);
      ++place;
    }
  }
}

size_t size_of(const Port& port) { return element_count(port.shape) * bytes_of(port.storage); }

void walk(const std::vector<Step>& steps, const Call& call, const std::function<void(const Dispatch&)>& launch) {
  for (const Step& step : steps) {
    if (const auto* repeat = std::get_if<Repeat>(&step)) {
      const Count& count = repeat->count;
      const int64_t rounds = count.param < 0 ? count.fixed : static_cast<int64_t>(call.params.at(count.param));
      for (int64_t round = 0; round < rounds; ++round) walk(repeat->body, call, launch);
    } else {
      launch(std::get<Dispatch>(step));
    }
  }
}

template <class T>
Bytes bytes_of_value(T value) {
  const auto bytes = std::as_bytes(std::span(&value, 1));
  return {bytes.begin(), bytes.end()};
}

std::vector<uint32_t> compile_with_glslang(std::string source, const std::string& target) {
  constexpr std::string_view params = "cbuffer Params : register(b0, space0)";
  if (const size_t place = source.find(params); place != std::string::npos) {
    source.replace(place, params.size(), "[[vk::push_constant]] cbuffer Params");
  }
  const Scratch scratch;
  put(scratch / "kernel.comp", source);
  if (target == "glsl") shell(GLSLANG " " + scratch / "kernel.comp");  // As OpenGL sees it.
  shell(fmt::format(GLSLANG " {} -V --target-env vulkan1.1 -o {} {}", target == "hlsl" ? "-D -e main" : "",
                    scratch / "kernel.spv", scratch / "kernel.comp"));
  const std::string bytes = content_of(scratch / "kernel.spv");
  std::vector<uint32_t> words(bytes.size() / 4);
  std::memcpy(words.data(), bytes.data(), bytes.size());
  return words;
}

void check(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error(fmt::format("OpenCL gave the status {}", status));
}

/// Calls a function whose last argument takes its status, and owns the result.
template <class Handle, class Create, class... Arguments>
auto make(cl_int (*release)(Handle*), Create create, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  Handle* handle = create(arguments..., &status);
  check(status);
  return std::shared_ptr<Handle>(handle, release);
}

cl_device_id first_opencl_device() {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  check(clGetPlatformIDs(1, &platform, nullptr));
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
  return device;
}

auto build_kernel(cl_context context, cl_device_id device, const std::string& source, const std::string& entry) {
  const char* text = source.c_str();
  const auto program = make(clReleaseProgram, clCreateProgramWithSource, context, 1, &text, nullptr);
  if (clBuildProgram(program.get(), 1, &device, "-cl-std=CL1.2 -Werror", nullptr, nullptr) != CL_SUCCESS) {
    std::string log(1 << 20, '\0');
    check(clGetProgramBuildInfo(program.get(), device, CL_PROGRAM_BUILD_LOG, log.size(), log.data(), nullptr));
    throw std::runtime_error(log.substr(0, log.find('\0')));
  }
  return make(clReleaseKernel, clCreateKernel, program.get(), entry.c_str());
}

/// A piece of a buffer, or an image, on an OpenCL device.
class Resident {
 public:
  Resident(cl_context context, Bytes& piece, const Program& program, int buffer) : piece_(&piece) {
    const std::optional<ImageFormat> format = program.buffers[buffer].image;
    if (!format) {
      memory_ = make(clReleaseMemObject, clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, piece.size(), piece.data());
      return;
    }
    const int bits = traits_of(*format).bits[0], channels = channels_of(*format);
    const cl_channel_order order = format == ImageFormat::Bgra8 ? CL_BGRA
                                   : channels == 1              ? CL_R
                                   : channels == 2              ? CL_RG
                                                                : CL_RGBA;
    const cl_channel_type type = bits == 8 ? CL_UNORM_INT8 : bits == 16 ? CL_HALF_FLOAT : CL_FLOAT;
    const cl_image_format texel{order, type};
    const ImageExtent extent(shape_of_image(program, buffer));
    extent_ = {static_cast<size_t>(extent.width), static_cast<size_t>(extent.height),
               static_cast<size_t>(extent.layers)};
    const cl_mem_object_type kind = extent.layered ? CL_MEM_OBJECT_IMAGE2D_ARRAY : CL_MEM_OBJECT_IMAGE2D;
    const cl_image_desc image{kind, extent_[0], extent_[1], 1, extent_[2]};
    memory_ = make(clReleaseMemObject, clCreateImage, context, CL_MEM_COPY_HOST_PTR, &texel, &image, piece.data());
  }

  cl_mem handle() const { return memory_.get(); }

  void read_back(cl_command_queue queue) const {
    constexpr std::array<size_t, 3> origin{};
    check(extent_ == origin ? clEnqueueReadBuffer(queue, handle(), CL_TRUE, 0, piece_->size(), piece_->data(), 0,
                                                  nullptr, nullptr)
                            : clEnqueueReadImage(queue, handle(), CL_TRUE, origin.data(), extent_.data(), 0, 0,
                                                 piece_->data(), 0, nullptr, nullptr));
  }

 private:
  Bytes* piece_;
  std::shared_ptr<_cl_mem> memory_;
  std::array<size_t, 3> extent_{};  ///< Of an image.
};

}  // namespace

const Shape& shape_of_image(const Program& program, int buffer) {
  return std::ranges::find(program.ports, buffer, &Port::buffer)->shape;
}

Scratch::Scratch() : path_(std::filesystem::temp_directory_path() / "faltung-test-XXXXXX") {
  ensure(mkdtemp(path_.data()) != nullptr, "a test cannot make its folder");
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string content_of(const std::string& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

void put(const std::string& path, std::string_view content) { std::ofstream(path, std::ios::binary) << content; }

void shell(const std::string& command) {
  const Scratch scratch;
  if (std::system(fmt::format("{} >{} 2>&1", command, scratch / "log").c_str()) == 0) return;
  throw std::runtime_error(command + "\n" + content_of(scratch / "log").substr(0, 4000));
}

Memory initial_memory(const Call& call) {
  const Manifest& manifest = call.folder.manifest();
  Memory memory;
  for (const Buffer& buffer : manifest.program.buffers) {
    std::vector<Bytes>& pieces = memory.emplace_back();
    for (const int64_t bytes : buffer.pieces) pieces.emplace_back(bytes, std::byte{0xFF});
  }
  for (const auto& [buffer, file] : manifest.tables) {
    const std::string table = call.folder.read(file);
    for_each_byte(memory[buffer], 0, table.size(), [&](size_t i, std::byte& to) { to = std::byte(table[i]); });
  }
  for (const Port& port : manifest.program.ports) {
    if (port.role == Role::Output) continue;
    const Bytes& data = call.inputs.at(port.name);
    if (const auto format = manifest.program.buffers[port.buffer].image) {
      memory[port.buffer] = {to_texels(port, *format, data)};
      continue;
    }
    for_each_byte(memory[port.buffer], port.offset_bytes, size_of(port),
                  [&](size_t i, std::byte& to) { to = data.at(i); });
  }
  return memory;
}

Arrays outputs_in(const Memory& memory, const Program& program) {
  Arrays outputs;
  for (const Port& port : program.ports) {
    if (port.role != Role::Output) continue;
    Bytes& data = outputs[port.name];
    if (const auto format = program.buffers[port.buffer].image) {
      data.resize(size_of(port));
      from_texels(port, *format, memory[port.buffer][0], data);
      continue;
    }
    for_each_byte(memory[port.buffer], port.offset_bytes, size_of(port),
                  [&](size_t, std::byte from) { data.push_back(from); });
  }
  return outputs;
}

void for_each_dispatch(const Call& call, const std::function<void(const Dispatch&)>& launch) {
  walk(call.folder.manifest().program.setup, call, launch);
  walk(call.folder.manifest().program.run, call, launch);
}

Bytes value_of(const PushConstant& push, const Call& call) {
  const double value = push.param < 0 ? push.size : call.params.at(push.param);
  if (push.type == Type::I32) return bytes_of_value(static_cast<int32_t>(value));
  return push.type == Type::F32 ? bytes_of_value(static_cast<float>(value)) : bytes_of_value(value);
}

Arrays run_on_vulkan(const Call& call) {
  const Manifest& manifest = call.folder.manifest();
  const Device device({.validate = true});
  call.folder.require_within(device.limits());
  Program program = call.folder.program();
  for (size_t i = 0; manifest.target != "spirv" && i < program.shaders.size(); ++i) {
    program.shaders[i].spirv = compile_with_glslang(call.folder.read(manifest.shaders[i].file), manifest.target);
  }
  Runner runner(device, program);
  runner.buffers().fill_scratch(UINT32_MAX);
  for (const auto& [name, data] : call.inputs) runner.write(name, data);
  for (size_t i = 0; i < call.params.size(); ++i) runner.set(program.params[i].name, call.params[i]);
  runner.run();
  for (const std::string& message : device.take_validation_messages()) throw std::runtime_error(message);

  Arrays outputs;
  for (const Port& port : program.ports) {
    if (port.role == Role::Output) runner.read(port.name, outputs[port.name] = Bytes(size_of(port)));
  }
  return outputs;
}

Arrays run_on_opencl(const Call& call) {
  const Manifest& manifest = call.folder.manifest();
  cl_device_id device = first_opencl_device();
  const auto context = make(clReleaseContext, clCreateContext, nullptr, 1, &device, nullptr, nullptr);
  const auto queue = make(clReleaseCommandQueue, clCreateCommandQueue, context.get(), device, 0);
  std::vector<std::shared_ptr<_cl_kernel>> kernels;
  kernels.reserve(manifest.shaders.size());
  for (const ShaderRecord& shader : manifest.shaders) {
    kernels.push_back(build_kernel(context.get(), device, call.folder.read(shader.file), shader.entry));
  }
  Memory memory = initial_memory(call);
  std::map<Bytes*, Resident> buffers;
  for (int i = 0; i < std::ssize(memory); ++i) {
    for (Bytes& piece : memory[i]) buffers.try_emplace(&piece, context.get(), piece, manifest.program, i);
  }
  for_each_dispatch(call, [&](const Dispatch& dispatch) {
    cl_kernel kernel = kernels[dispatch.shader].get();
    cl_uint argument = 0;
    for (const Binding& binding : dispatch.bindings) {
      cl_mem buffer = buffers.at(&memory[binding.buffer][binding.piece]).handle();
      check(clSetKernelArg(kernel, argument++, sizeof(cl_mem), &buffer));
    }
    for (const PushConstant& push : manifest.program.shaders[dispatch.shader].push_constants) {
      const Bytes value = value_of(push, call);
      check(clSetKernelArg(kernel, argument++, value.size(), value.data()));
    }
    const std::array<size_t, 3> local{static_cast<size_t>(manifest.program.shaders[dispatch.shader].threads), 1, 1};
    const std::array<size_t, 3> global{local[0] * dispatch.groups[0], dispatch.groups[1], dispatch.groups[2]};
    check(
        clEnqueueNDRangeKernel(queue.get(), kernel, 3, nullptr, global.data(), local.data(), 0, nullptr, nullptr));
  });
  for (const auto& [piece, buffer] : buffers) buffer.read_back(queue.get());
  return outputs_in(memory, manifest.program);
}

Arrays run_folder(const std::filesystem::path& folder, const Arrays& inputs, const Params& params) {
  const ExportedFolder exported(folder);
  Call call{exported, inputs};
  for (const Parameter& param : exported.manifest().program.params) {
    call.params.push_back(params.contains(param.name) ? params.at(param.name) : param.default_value);
  }
  if (exported.manifest().target == "wgsl") return run_wgsl(call, folder);
  if (exported.manifest().target == "msl") return run_metal_on_cpu(call);
  return exported.manifest().target == "opencl" ? run_on_opencl(call) : run_on_vulkan(call);
}

}  // namespace faltung::testing
