// What the tool prints and writes from a program's own words.
#include <iterator>
#include <regex>
#include <sstream>

#include "cli/commands.h"
#include "tests/cli/folder.h"

namespace faltung::cli {
namespace {

std::string printed_by(const std::string& line) {
  std::istringstream words(line);
  std::ostringstream said;
  run_tool({std::istream_iterator<std::string>(words), {}}, {said, said});
  return said.str();
}

/// Its names are keywords of DOT, C, GLSL, HLSL and Metal, and its comments would end a comment or a string in
/// each.
constexpr std::string_view awkward =
    "input node: f32[4]  # */ \"]; CANARY \\\n"
    "const kernel: f32[4]  # \x1b[2J \xC2\x9B \xE2\x80\xAE \xFF CANARY\n"
    "param float = 2.0  # {0} %s </b> CANARY\n"
    "output gl_Position__ = node * kernel * float\n";

TEST_CASE_FIXTURE(Folder, "explain --dot draws each kernel as a cluster") {
  put("loop.fal",
      "input x: c64[4, 16]\nconst h: c64[16]\nparam gain = 1.0\nparam rounds: i32 = 2\n"
      "a = x\nrepeat rounds {\n  a = ifft(fft(a) * fft(h)) * gain\n}\noutput y = a\n");
  CHECK(printed_by("explain loop.fal --profile nvidia --dot") == R"dot(digraph faltung {
  graph [fontname=Helvetica, fontsize=11, labeljust=l, newrank=true, ranksep=0.3];
  node [fontname=Helvetica, fontsize=11, height=0.3, shape=box, style="filled,rounded", fillcolor=white];
  a0 [label="input x\nc64[4, 16], 512 B", style=filled, fillcolor="#fbe7b2"];
  a1 [label="const h\nc64[16], 128 B", style=filled, fillcolor="#fbe7b2"];
  a2 [label="output y\nc64[4, 16], 512 B", style=filled, fillcolor="#fbe7b2"];
  a3 [label="t0\nc64[4, 16], 512 B", style=filled, fillcolor="#e8e8e8"];
  a4 [label="t1\nc64[16], 128 B", style=filled, fillcolor="#e8e8e8"];
  p0 [label="gain", shape=plaintext, style=solid];
  subgraph cluster0 {
    graph [label="setup", style=dashed];
    subgraph cluster1 {
      graph [label="kernel0", style=filled, fillcolor="#e3ecf7"];
      k0_0 [label="fft 16", penwidth=2];
    }
    a4;
  }
  subgraph cluster2 {
    graph [label="kernel1", style=filled, fillcolor="#e3ecf7"];
    k1_to_a2 [label="copy"];
  }
  subgraph cluster3 {
    graph [label="kernel2", style=filled, fillcolor="#e3ecf7"];
    k2_0 [label="fft 16", penwidth=2];
  }
  subgraph cluster4 {
    graph [label="repeat rounds", style=dashed];
    subgraph cluster5 {
      graph [label="kernel3", style=filled, fillcolor="#e3ecf7"];
      k3_0 [label="ifft 16", penwidth=2];
      k3_2 [label="fft 16", penwidth=2];
      k3_to_a2 [label="mul"];
      k3_to_k3_0 [label="mul"];
      k3_to_k3_2 [label="mul"];
    }
  }
  a0 -> k1_to_a2;
  a0 -> k2_0;
  a1 -> k0_0;
  a3 -> k3_to_k3_0;
  a4 -> k3_to_k3_0;
  k0_0 -> a4;
  k1_to_a2 -> a2;
  k2_0 -> a3;
  k3_0 -> k3_to_a2;
  k3_0 -> k3_to_k3_2;
  k3_2 -> a3;
  k3_to_a2 -> a2;
  k3_to_k3_0 -> k3_0;
  k3_to_k3_2 -> k3_2;
  p0 -> k3_to_a2;
  p0 -> k3_to_k3_2;
}
)dot");
  CHECK(printed_by("explain loop.fal --dot --json") ==
        "faltung: error: --json excludes --dot. --help lists the options\n");
}

TEST_CASE_FIXTURE(Folder, "names stay inside DOT's strings, and comments stay out") {
  put("awkward.fal", awkward);
  const std::string dot = printed_by("explain awkward.fal --profile nvidia --dot");
  CHECK(dot.find(R"([label="input node\nf32[4], 16 B")") != std::string::npos);
  CHECK(dot.find("CANARY") == std::string::npos);
  const std::string unquoted = std::regex_replace(dot, std::regex("\"[^\"]*\""), "");
  CHECK_FALSE(std::regex_search(unquoted, std::regex("kernel|float|gl_Position|node[^ ]")));
}

TEST_CASE_FIXTURE(Folder, "--help tells which sizes the data cannot give") {
  put("half.fal", "input X: c64[B, N // 2 + 1]\noutput y = irfft(X, N)\n");
  CHECK(printed_by("run half.fal --help") ==
        "Usage: faltung run half.fal N=NUMBER X=FILE y=FILE\n"
        "\nInputs:\n  X: c64[B, N // 2 + 1]\n"
        "\nSizes:\n  B  From the data\n  N  Must be given\n"
        "\nOutputs:\n  y\n"
        "\n`faltung run --help` lists the options.\n");
}

TEST_CASE_FIXTURE(Folder, "--help sends a terminal nothing to obey") {
  put("awkward.fal", awkward);
  CHECK(printed_by("run awkward.fal --help") ==
        "Usage: faltung run awkward.fal node=FILE kernel=FILE [float=NUMBER] gl_Position__=FILE\n"
        "\nInputs:\n  node: f32[4]    */ \"]; CANARY \\\n"
        "\nConsts:\n  kernel: f32[4]   [2J     \xEF\xBF\xBD CANARY\n"
        "\nParams:\n  float = 2.0     {0} %s </b> CANARY\n"
        "\nOutputs:\n  gl_Position__\n"
        "\n`faltung run --help` lists the options.\n");
}

TEST_CASE_FIXTURE(Folder, "an export holds no comment, no path, and no name but with a suffix or in the manifest") {
  put("CANARY.fal", awkward);
  for (const std::string target : {"spirv", "msl", "hlsl", "glsl", "cuda", "ptx", "hip", "opencl"}) {
    INFO(target);
    REQUIRE(printed_by(std::string("export CANARY.fal -o ").append(target).append(" --target ").append(target)) ==
            "");
    for (const auto& entry : std::filesystem::directory_iterator(target)) {
      const std::string name = entry.path().filename(), content = content_of(entry.path());
      CHECK(content.find("CANARY") == std::string::npos);
      if (name == "manifest.json") {
        CHECK(content.find(R"("name": "gl_Position__")") != std::string::npos);
        continue;
      }
      CHECK(name.starts_with("kernel0."));
      CHECK(content.find("node_slot") != std::string::npos);
      CHECK(content.find("float_param0") != std::string::npos);
      CHECK_FALSE(std::regex_search(content, std::regex(R"(\bnode\b|\bgl_Position_*\b)")));
      if (target == "glsl") CHECK_FALSE(std::regex_search(content, std::regex(R"(\bgl_Position)")));
    }
  }
}

}  // namespace
}  // namespace faltung::cli
