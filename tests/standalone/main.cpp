// Usage: compiler-alone FOLDER. Exports a program for every target, with nothing but the compiler linked.
#include "compiler/export.h"
#include "dsl/dsl.h"

int main(int argc, char** argv) {
  using namespace faltung;
  if (argc != 2) return 2;
  const Graph graph =
      dsl::elaborate(dsl::parse({"filter.fal", "input x: f32[4]\nconst k: f32[2]\noutput y = convolve(x, k)"}));
  for (const char* name : {"spirv", "wgsl", "msl", "hlsl", "glsl", "cuda", "ptx", "hip", "opencl"}) {
    const Target& target = target_named(name);
    const std::filesystem::path folder = std::filesystem::path(argv[1]) / name;
    write_folder(folder, export_program(graph, target, {.limits = profile_named(target.profile)}));
    if (ExportedFolder(folder).program().shaders.empty()) return 1;
  }
}
