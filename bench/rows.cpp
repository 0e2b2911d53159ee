#include "bench/rows.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

namespace faltung::bench {
namespace {

std::vector<Row> all_rows() {
  using enum Group;
  using enum Mode;
  // clang-format off
  return {
    {"pulse-1024",  Pipeline, "pulse.fal",         {{"B", 65536}, {"N", 1024}},                    2.8,  spectral_filter(1)},
    {"pulse-4096",  Pipeline, "pulse.fal",         {{"B", 16384}, {"N", 4096}},                    2.6,  spectral_filter(1)},
    {"pulse-16384", Pipeline, "pulse.fal",         {{"B", 4096}, {"N", 16384}},                    1.6,  spectral_filter(1)},
    {"pulse-1m",    Pipeline, "pulse.fal",         {{"B", 64}, {"N", 1048576}},                    1.6,  spectral_filter(1)},
    {"linear-4096", Pipeline, "linear.fal",        {{"B", 32}, {"C", 768}, {"L", 4096}},           2.5,  spatial_filter(Causal, {8192})},
    {"causal-4096", Pipeline, "causal.fal",        {{"B", 32}, {"C", 768}, {"L", 4096}},           3.2,  spatial_filter(Causal, {8192})},
    {"fir-1025",    Pipeline, "fir.fal",           {{"N", 67107840}, {"K", 1025}},                 4.0,  spatial_filter(Same, {8192})},
    {"optics-1024", Pipeline, "optics.fal",        {{"B", 64}, {"H", 1024}, {"W", 1024}},          1.55, spectral_filter(2)},
    {"optics-4096", Pipeline, "optics.fal",        {{"B", 4}, {"H", 4096}, {"W", 4096}},           1.5,  spectral_filter(2)},
    {"optics-pad",  Pipeline, "optics_padded.fal", {{"B", 4}, {"H", 2048}, {"W", 2048}},           2.7,  spectral_filter(2, 2)},
    {"wiener-4096", Pipeline, "wiener.fal",        {{"B", 8}, {"H", 4096}, {"W", 4096}},           1.6,  wiener_filter},
    {"bloom-4k",    Pipeline, "lens.fal",          {{"H", 2160}, {"W", 3840}, {"K", 513}},         2.2,  spatial_filter(Same, {2500, 4096})},
    {"blur-8192",   Pipeline, "blur.fal",          {{"H", 8192}, {"W", 8192}, {"K", 31}},          3.0,  spatial_filter(Same, {256, 256})},
    {"volume-256",  Pipeline, "volume.fal",        {{"B", 4}, {"D", 256}, {"H", 256}, {"W", 256}}, 1.6,  spectral_filter(3)},
    {"demag",       Pipeline, "demag.fal",         {{"D", 64}, {"H", 256}, {"W", 256}},            2.8,  tensor_filter},

    {"c2c-256",      Transform, "fft.fal",         {{"B", 262144}, {"N", 256}},           0.98, transform(1)},
    {"c2c-1000",     Transform, "fft.fal",         {{"B", 65536}, {"N", 1000}},           0.98, transform(1)},
    {"c2c-1024",     Transform, "fft.fal",         {{"B", 65536}, {"N", 1024}},           0.98, transform(1)},
    {"c2c-2187",     Transform, "fft.fal",         {{"B", 32768}, {"N", 2187}},           1.05, transform(1)},
    {"c2c-3003",     Transform, "fft.fal",         {{"B", 16384}, {"N", 3003}},           1.3,  transform(1)},
    {"c2c-4096",     Transform, "fft.fal",         {{"B", 16384}, {"N", 4096}},           0.98, transform(1)},
    {"c2c-8192",     Transform, "fft.fal",         {{"B", 8192}, {"N", 8192}},            0.98, transform(1)},
    {"c2c-16384",    Transform, "fft.fal",         {{"B", 4096}, {"N", 16384}},           1.0,  transform(1)},
    {"c2c-1m",       Transform, "fft.fal",         {{"B", 64}, {"N", 1048576}},           0.98, transform(1)},
    {"c2c-1021",     Transform, "fft.fal",         {{"B", 65536}, {"N", 1021}},           1.6,  transform(1)},
    {"c2c-4099",     Transform, "fft.fal",         {{"B", 16384}, {"N", 4099}},           3.0,  transform(1)},
    {"r2c-4096",     Transform, "rfft.fal",        {{"B", 32768}, {"N", 4096}},           0.98, transform(1)},
    {"z2z-1024",     Transform, "double.fal",      {{"B", 32768}, {"N", 1024}},           0.98, transform(1)},
    {"z2z-4096",     Transform, "double.fal",      {{"B", 8192}, {"N", 4096}},            0.95, transform(1)},
    {"c2c-2d-4096",  Transform, "planes.fal",      {{"B", 4}, {"H", 4096}, {"W", 4096}},  1.0,  transform(2)},
    {"c2c-2d-8192",  Transform, "planes.fal",      {{"B", 1}, {"H", 8192}, {"W", 8192}},  1.0,  transform(2)},
    {"r2c-2d-1080p", Transform, "real_planes.fal", {{"B", 64}, {"H", 1080}, {"W", 1920}}, 2.4,  transform(2)},
    {"c2c-3d-256",   Transform, "cubes.fal",       {{"B", 4}, {"N", 256}},                1.1,  transform(3)},

    {"bloom-written-out", Application, "bloom.fal",           {{"H", 1080}, {"W", 1920}, {"K", 257}}, 0, bloom},
    {"gated-4096",        Application, "gated.fal",           {{"B", 32}, {"C", 768}, {"L", 4096}},   0, gated_layer},
    {"register-2048",     Application, "register.fal",        {{"B", 16}, {"H", 2048}, {"W", 2048}},  0, registration},
    {"lucy-512",          Application, "richardson_lucy.fal", {{"D", 128}, {"H", 512}, {"W", 512}},   0, richardson_lucy},
    {"logmel-30s",        Application, "spectrogram.fal",     {{"B", 64}, {"N", 480000}},             0, log_mel},
    {"ctf-360",           Application, "ctf.fal",             {{"B", 1024}, {"N", 360}},              0, contrast_transfer},
  };
  // clang-format on
}

/// Lengths and batches at which the plan changes its kind. They have no targets, and some lose.
std::vector<Row> edge_rows() {
  using enum Group;
  // clang-format off
  return {
    {"edge-31",          Edge, "fft.fal",    {{"B", 541200}, {"N", 31}},      0, transform(1)},
    {"edge-61",          Edge, "fft.fal",    {{"B", 275036}, {"N", 61}},      0, transform(1)},
    {"edge-20000",       Edge, "fft.fal",    {{"B", 838}, {"N", 20000}},      0, transform(1)},
    {"edge-32768",       Edge, "fft.fal",    {{"B", 512}, {"N", 32768}},      0, transform(1)},
    {"edge-65536",       Edge, "fft.fal",    {{"B", 256}, {"N", 65536}},      0, transform(1)},
    {"edge-z-16384",     Edge, "double.fal", {{"B", 512}, {"N", 16384}},      0, transform(1)},
    {"edge-z-10000",     Edge, "double.fal", {{"B", 838}, {"N", 10000}},      0, transform(1)},
    {"edge-z-3780",      Edge, "double.fal", {{"B", 2219}, {"N", 3780}},      0, transform(1)},
    {"edge-r-12500",     Edge, "rfft.fal",   {{"B", 2684}, {"N", 12500}},     0, transform(1)},
    {"edge-r-44100",     Edge, "rfft.fal",   {{"B", 760}, {"N", 44100}},      0, transform(1)},
    {"edge-r-65536",     Edge, "rfft.fal",   {{"B", 512}, {"N", 65536}},      0, transform(1)},
    {"edge-r-1m",        Edge, "rfft.fal",   {{"B", 32}, {"N", 1048576}},     0, transform(1)},
    {"edge-few-256",     Edge, "fft.fal",    {{"B", 512}, {"N", 256}},        0, transform(1)},
    {"edge-one-16384",   Edge, "fft.fal",    {{"B", 1}, {"N", 16384}},        0, transform(1)},
    {"edge-one-r-32768", Edge, "rfft.fal",   {{"B", 1}, {"N", 32768}},        0, transform(1)},
    {"edge-pulse-18000", Edge, "pulse.fal",  {{"B", 932}, {"N", 18000}},      0, spectral_filter(1)},
    {"edge-pulse-19683", Edge, "pulse.fal",  {{"B", 852}, {"N", 19683}},      0, spectral_filter(1)},
    {"edge-pulse-20000", Edge, "pulse.fal",  {{"B", 838}, {"N", 20000}},      0, spectral_filter(1)},
    {"edge-pulse-25000", Edge, "pulse.fal",  {{"B", 671}, {"N", 25000}},      0, spectral_filter(1)},
    {"edge-pulse-32768", Edge, "pulse.fal",  {{"B", 512}, {"N", 32768}},      0, spectral_filter(1)},
    {"edge-r-cube-128",  Edge, "real_cube.fal", {{"N", 128}},                 0, transform(3)},
    {"edge-square-128",  Edge, "square.fal",    {{"N", 128}},                 0, squared_cube},
    {"edge-square-256",  Edge, "square.fal",    {{"N", 256}},                 0, squared_cube},
  };
  // clang-format on
}

bool matches(const Row& row, const std::string& pattern) {
  return pattern == name_of(row.group) || fnmatch(pattern.c_str(), row.name.c_str(), 0) == 0;
}

bool is_batch(const std::string& size) { return size == "B" || size == "C"; }

/// Which size to halve first; 0 for one that must stay.
int64_t urgency(const std::pair<const std::string, int64_t>& size) {
  const auto& [name, extent] = size;
  if (is_batch(name)) return extent > 2 ? INT64_MAX : 0;
  return name != "K" && extent >= 32 ? extent : 0;
}

}  // namespace

std::vector<Row> select_rows(const std::vector<std::string>& patterns, uint64_t seed) {
  std::vector<Row> rows = all_rows();
  if (patterns.empty()) return rows;
  std::ranges::move(edge_rows(), std::back_inserter(rows));
  std::ranges::move(awkward_rows(seed), std::back_inserter(rows));
  for (const std::string& pattern : patterns) {
    if (std::ranges::none_of(rows, [&](const Row& row) { return matches(row, pattern); })) {
      throw Error(Fault::Usage, fmt::format("no row matches '{}'; --list shows them", pattern));
    }
  }
  std::erase_if(rows, [&](const Row& row) {
    return std::ranges::none_of(patterns, [&](const std::string& pattern) { return matches(row, pattern); });
  });
  return rows;
}

Sizes shrink(Sizes sizes, int64_t factor) {
  for (; factor > 1; factor /= 2) {
    auto& size = *std::ranges::max_element(sizes, {}, urgency);
    if (urgency(size) == 0) break;
    size.second /= 2;
    if (sizes.contains("K") && !is_batch(size.first)) sizes["K"] = std::min(sizes["K"], size.second / 4 | 1);
  }
  return sizes;
}

Source source_of(const Row& row) {
  const std::map<std::string_view, std::string_view> programs{
#include "programs.inc"
  };
  return {row.program, std::string(programs.at(row.program))};
}

std::string_view name_of(Group group) {
  if (group == Group::Pipeline) return "pipelines";
  if (group == Group::Awkward) return "awkward";
  if (group == Group::Edge) return "edges";
  return group == Group::Transform ? "transforms" : "applications";
}

}  // namespace faltung::bench
