// Runs Metal kernels on the CPU. clang ignores their attributes, so those are read here and held to the manifest.
#include <dlfcn.h>
#include <doctest/doctest.h>
#include <fmt/format.h>
#include <ucontext.h>

#include <algorithm>
#include <memory>

#include "hosts.h"
#include "program/image.h"
#include "runtime/texels.h"

namespace faltung::testing {
namespace {

/// One argument of a kernel: `declaration [[attribute]]`.
struct Argument {
  std::string declaration;
  std::string attribute;

  bool is_texture() const { return attribute.starts_with("texture("); }
  /// Negative for what is no buffer or texture.
  int index() const {
    return is_texture() || attribute.starts_with("buffer(") ? std::stoi(attribute.substr(attribute.find('(') + 1))
                                                            : -1;
  }
};

/// As the stand-in's texture2d.
struct Texture {
  static void convert(const Texture* texture, unsigned column, unsigned row, unsigned layer, float* channels,
                      bool stores) {
    if (column >= texture->width || row >= texture->height || layer >= texture->layers) std::abort();
    const auto format = static_cast<ImageFormat>(texture->format);
    std::byte* place =
        texture->texels + size_t{(layer * texture->height + row) * texture->width + column} * bytes_of(format);
    if (stores) return store_texel(format, place, {channels[0], channels[1], channels[2], channels[3]});
    std::ranges::copy(load_texel(format, place), channels);
  }

  decltype(&convert) move = convert;
  std::byte* texels = nullptr;
  unsigned width = 0, height = 0, layers = 0, format = 0;
};

std::vector<Argument> arguments_of(const std::string& source, const ShaderRecord& shader, int threads) {
  const std::string head =
      fmt::format("[[max_total_threads_per_threadgroup({})]]\nkernel void {}(", threads, shader.entry);
  size_t place = source.find(head);
  REQUIRE(place != std::string::npos);
  std::vector<Argument> arguments;
  for (place += head.size(); source[place] != ')';) {
    const size_t open = source.find(" [[", place);
    const size_t close = source.find("]]", open);
    arguments.push_back({source.substr(place, open - place), source.substr(open + 3, close - open - 3)});
    place = source.find_first_not_of(", ", close + 2);
  }
  return arguments;
}

void check_bindings(const std::vector<Argument>& arguments, const Dispatch& dispatch, const Manifest& manifest) {
  const ShaderRecord& shader = manifest.shaders[dispatch.shader];
  bool has_params = false;
  for (const Argument& argument : arguments) {
    CAPTURE(argument.declaration);
    const int index = argument.index();
    if (index < 0) continue;
    CHECK(index <= 30);
    CHECK(std::ranges::count(arguments, index, &Argument::index) == 1);
    if (index == shader.params_binding) {
      CHECK(argument.declaration == "constant Params& params");
      has_params = true;
      continue;
    }
    REQUIRE(index < shader.slots);
    CHECK(argument.declaration.ends_with(fmt::format("slot{}", index)));
    const Binding& binding = dispatch.bindings[index];
    CHECK(argument.is_texture() == manifest.program.buffers[binding.buffer].image.has_value());
    if (argument.is_texture()) {
      CHECK((argument.declaration.find("write>") != std::string::npos) == binding.written);
    } else {
      CHECK(argument.declaration.starts_with(binding.written ? "device " : "const device "));
    }
  }
  CHECK(has_params == !manifest.program.shaders[dispatch.shader].push_constants.empty());
}

constexpr std::string_view launchers_head = R"(#include <metal_stdlib>
#include <metal_atomic>
#include <simd/simd.h>
void (*wait_for_workgroup)();
struct Bound {
  void* address;
  template <class T> operator T&() const { return *static_cast<T*>(address); }
};
)";

/// Includes the kernel's file as it is, and passes each argument what its attribute asks for.
std::string launcher(size_t number, const ShaderRecord& shader, const std::vector<Argument>& arguments) {
  const std::map<std::string, std::string> positions{{"thread_position_in_threadgroup", "{rank, 0, 0}"},
                                                     {"threadgroup_position_in_grid", "{at[0], at[1], at[2]}"}};
  std::vector<std::string> values;
  values.reserve(arguments.size());
  for (const Argument& argument : arguments) {
    values.push_back(argument.index() < 0 ? "metal::uint3" + positions.at(argument.attribute)
                                          : fmt::format("Bound{{buffers[{}]}}", argument.index()));
  }
  return fmt::format(
      "namespace file{0} {{\n#include \"{1}\"\n}}\n"
      "extern \"C\" void launch{0}(void** buffers, unsigned rank, const unsigned* at) {{ file{0}::{2}({3}); }}\n",
      number, shader.file.name, shader.entry, fmt::join(values, ", "));
}

using Launcher = void (*)(void** buffers, unsigned thread, const unsigned* group);

/// The threads of one workgroup, as fibers.
class Workgroup {
 public:
  explicit Workgroup(int threads) : fibers_(threads), stacks_(new std::byte[threads * stack_bytes]) {}

  void run(const std::function<void(unsigned thread)>& body) {
    running = this;
    body_ = &body;
    for (size_t i = 0; i < fibers_.size(); ++i) {
      getcontext(&fibers_[i]);
      fibers_[i].uc_stack = {.ss_sp = &stacks_[i * stack_bytes], .ss_size = stack_bytes};
      fibers_[i].uc_link = &scheduler_;
      makecontext(&fibers_[i], start, 0);
    }
    for (finished_ = 0; finished_ == 0;) {
      for (current_ = 0; current_ < fibers_.size(); ++current_) swapcontext(&scheduler_, &fibers_[current_]);
    }
    REQUIRE(finished_ == fibers_.size());  // Or some threads skipped a barrier.
  }

  static void wait() { swapcontext(&running->fibers_[running->current_], &running->scheduler_); }

 private:
  static void start() {
    (*running->body_)(running->current_);
    ++running->finished_;
  }

  static constexpr size_t stack_bytes = 1 << 20;
  static inline Workgroup* running = nullptr;  ///< A fiber's function takes no pointer.

  std::vector<ucontext_t> fibers_;
  std::unique_ptr<std::byte[]> stacks_;
  ucontext_t scheduler_{};
  const std::function<void(unsigned)>* body_ = nullptr;
  size_t current_ = 0;
  size_t finished_ = 0;
};

void dispatch_on_cpu(Launcher launch, const Dispatch& dispatch, const Call& call, Memory& memory) {
  const Manifest& manifest = call.folder.manifest();
  const ShaderRecord& shader = manifest.shaders[dispatch.shader];
  Bytes params(push_constant_bytes);
  for (const PushConstant& push : manifest.program.shaders[dispatch.shader].push_constants) {
    std::ranges::copy(value_of(push, call), params.begin() + push.offset);
  }
  std::array<void*, 31> buffers{};
  std::array<Texture, 31> textures{};
  for (size_t slot = 0; slot < dispatch.bindings.size(); ++slot) {
    const Binding& binding = dispatch.bindings[slot];
    buffers.at(slot) = memory[binding.buffer][binding.piece].data();
    if (const auto format = manifest.program.buffers[binding.buffer].image) {
      const ImageExtent extent(shape_of_image(manifest.program, binding.buffer));
      textures[slot] = {.texels = memory[binding.buffer][0].data(),
                        .width = static_cast<unsigned>(extent.width),
                        .height = static_cast<unsigned>(extent.height),
                        .layers = static_cast<unsigned>(extent.layers),
                        .format = static_cast<unsigned>(*format)};
      buffers[slot] = &textures[slot];
    }
  }
  buffers.at(shader.params_binding) = params.data();

  Workgroup workgroup(manifest.program.shaders[dispatch.shader].threads);
  const auto [width, height, depth] = dispatch.groups;
  for (unsigned i = 0; i < width * height * depth; ++i) {
    const std::array<unsigned, 3> group{i % width, i / width % height, i / width / height};
    workgroup.run([&](unsigned thread) { launch(buffers.data(), thread, group.data()); });
  }
}

}  // namespace

Arrays run_metal_on_cpu(const Call& call) {
  const Manifest& manifest = call.folder.manifest();
  const Scratch scratch;
  std::vector<std::vector<Argument>> arguments;
  std::string launchers(launchers_head);
  for (const ShaderRecord& shader : manifest.shaders) {
    const std::string source = call.folder.read(shader.file);
    put(scratch / shader.file.name, source);
    arguments.push_back(arguments_of(source, shader, manifest.program.shaders[arguments.size()].threads));
    launchers += launcher(arguments.size() - 1, shader, arguments.back());
  }
  put(scratch / "launchers.cpp", launchers);
  // With the processor's own instructions, clang fuses all that the source lets it.
  shell(fmt::format(CLANG
                    " -std=c++17 -O1 -march=native -Xclang -ffp-contract=fast-honor-pragmas -shared -fPIC -Werror "
                    "-Wno-unknown-attributes -Xclang -cl-single-precision-constant -I '{}' -o {} {}",
                    FALTUNG_SOURCE_DIR "/tests/export/metal", scratch / "kernels.so", scratch / "launchers.cpp"));
  const std::unique_ptr<void, int (*)(void*)> library(dlopen((scratch / "kernels.so").c_str(), RTLD_NOW), dlclose);
  if (!library) throw std::runtime_error(dlerror());
  *static_cast<void (**)()>(dlsym(library.get(), "wait_for_workgroup")) = Workgroup::wait;

  Memory memory = initial_memory(call);
  for_each_dispatch(call, [&](const Dispatch& dispatch) {
    check_bindings(arguments[dispatch.shader], dispatch, manifest);
    void* launch = dlsym(library.get(), fmt::format("launch{}", dispatch.shader).c_str());
    dispatch_on_cpu(reinterpret_cast<Launcher>(launch), dispatch, call, memory);
  });
  return outputs_in(memory, manifest.program);
}

}  // namespace faltung::testing
