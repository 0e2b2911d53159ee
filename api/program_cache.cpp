// Keys and programs are stored as their fields' bytes in order. Only this build reads them again, so the format
// needs no version. The fields are taken by structured binding: a new one fails to compile until it is listed.
#include "api/program_cache.h"

#include <cstring>

#include "api/build.h"
#include "compiler/param_check.h"

namespace faltung {
namespace {

template <class T>
concept Plain = std::is_arithmetic_v<T> || std::is_enum_v<T>;

template <class T, class Record>
concept Is = std::is_same_v<std::remove_const_t<T>, Record>;

// clang-format off
auto fields(Is<Dimension> auto& x) { auto& [a, b, c, d, e] = x; return std::tie(a, b, c, d, e); }
auto fields(Is<Port> auto& x) { auto& [a, b, c, d, e, f, g, h] = x; return std::tie(a, b, c, d, e, f, g, h); }
auto fields(Is<Parameter> auto& x) { auto& [a, b, c, d] = x; return std::tie(a, b, c, d); }
auto fields(Is<Buffer> auto& x) { auto& [a, b, c, d, e] = x; return std::tie(a, b, c, d, e); }
auto fields(Is<PushConstant> auto& x) { auto& [a, b, c, d] = x; return std::tie(a, b, c, d); }
auto fields(Is<Shader> auto& x) { auto& [a, b, c, d, e, f, g, h, i] = x; return std::tie(a, b, c, d, e, f, g, h, i); }
auto fields(Is<Binding> auto& x) { auto& [a, b, c] = x; return std::tie(a, b, c); }
auto fields(Is<Dispatch> auto& x) { auto& [a, b, c] = x; return std::tie(a, b[0], b[1], b[2], c); }
auto fields(Is<Count> auto& x) { auto& [a, b, c] = x; return std::tie(a, b, c); }
auto fields(Is<Repeat> auto& x) { auto& [a, b, c] = x; return std::tie(a, b, c); }
auto fields(const Quirks& x) { auto& [a, b, c, d, e, f, g, h] = x; return std::tie(a, b, c, d, e, f, g, h); }
auto fields(Is<Program> auto& x) { auto& [a, b, c, d, e, f, g, check_params] = x; return std::tie(a, b, c, d, e, f, g); }
auto fields(const Limits& x) { auto& [a, b, c, d, e, f, g, h, i, j] = x; return std::tie(a, b, c, d, e, f, g, h, i, j); }
auto fields(const Machine& x) {
  auto& [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t] = x;
  return std::tie(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t);
}
auto fields(const Savings& x) { auto& [a, b, c, d, e] = x; return std::tie(a, b, c, d, e); }
auto fields(const Placement& x) { auto& [a, b, c, d, e] = x; return std::tie(a, b, c, d, e); }
auto fields(const Pins& x) { auto& [a, b, c, d, e, f, g, h] = x; return std::tie(a, b, c, d, e, f, g, h); }
auto fields(const Findings& x) { auto& [a, b, c] = x; return std::tie(a, b, c); }
auto fields(const Tuning& x) { auto& [a, b] = x; return std::tie(a, b); }
auto fields(const Options& x) { auto& [a, b, c, d, e, f, g, verify, observe] = x; return std::tie(a, b, c, d, e, f, g, verify); }
template <class A, class B> auto fields(const std::pair<A, B>& x) { return std::tie(x.first, x.second); }
// clang-format on

template <class T>
concept PlainRun = std::ranges::contiguous_range<T> && Plain<std::ranges::range_value_t<T>>;

struct Writer {
  template <class T>
  void write(const T& value) {
    if constexpr (Plain<T>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (PlainRun<T>) {
      write(value.size());
      bytes.append(reinterpret_cast<const char*>(value.data()), std::span(value).size_bytes());
    } else if constexpr (std::ranges::range<T>) {
      write(value.size());
      for (const auto& element : value) write(element);
    } else {
      std::apply([this](const auto&... field) { (this->write(field), ...); }, fields(value));
    }
  }

  void write(const std::optional<ImageFormat>& format) {
    write(format.has_value());
    if (format) write(*format);
  }

  void write(const Step& step) {
    write(std::holds_alternative<Repeat>(step));
    std::visit([this](const auto& kind) { this->write(kind); }, step);
  }

  std::string bytes;
};

/// What it reads has passed the cache's checksum.
struct Reader {
  std::string_view take(size_t count) {
    ensure(count <= rest.size(), "a cached program is cut short");
    const std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(count);
    return taken;
  }

  template <class T>
  T next() {
    T value{};
    read(value);
    return value;
  }

  template <class T>
  void read(T& value) {
    if constexpr (Plain<T>) {
      std::memcpy(&value, take(sizeof value).data(), sizeof value);
    } else if constexpr (PlainRun<T>) {
      const std::string_view run = take(next<size_t>() * sizeof value[0]);
      value.resize(run.size() / sizeof value[0]);
      std::ranges::copy(run, reinterpret_cast<char*>(value.data()));
    } else if constexpr (std::ranges::range<T>) {
      for (auto count = next<size_t>(); count > 0; --count) read(value.emplace_back());
    } else {
      std::apply([this](auto&... field) { (this->read(field), ...); }, fields(value));
    }
  }

  void read(std::optional<ImageFormat>& format) {
    if (next<bool>()) format = next<ImageFormat>();
  }

  void read(Step& step) { next<bool>() ? read(step.emplace<Repeat>()) : read(step.emplace<Dispatch>()); }

  std::string_view rest;
};

template <class... Values>
std::string packed(const Values&... values) {
  Writer writer;
  (writer.write(values), ...);
  return std::move(writer.bytes);
}

std::string key_of(const dsl::Module& module, const std::map<std::string, int64_t>& sizes, const Options& options,
                   const Findings& findings) {
  return packed(std::string_view(build_version), std::string_view(build_hash), module.source()->text,
                module.imported(), sizes, options, findings);
}

Program find_or_compile(const DiskCache& cache, const dsl::Module& module,
                        const std::map<std::string, int64_t>& sizes, const Options& options,
                        const Findings& findings) {
  const auto compile = [&] {
    return compile_tuned(dsl::elaborate(module, {.sizes = sizes}), options, findings).program;
  };
  if (!cache.enabled()) return compile();
  const std::string key = key_of(module, sizes, options, findings);
  if (const std::optional<std::string> stored = cache.find(key)) return Reader{*stored}.next<Program>();
  Program program = compile();
  cache.store(key, packed(program));
  return program;
}

}  // namespace

Program compile_through(const DiskCache& cache, const dsl::Module& module,
                        const std::map<std::string, int64_t>& sizes, const Options& options,
                        const Findings& findings) {
  Program program = find_or_compile(cache, module, sizes, options, findings);
  if (!program.params.empty()) program.check_params = param_check(dsl::elaborate(module, {.sizes = sizes}));
  return program;
}

std::optional<Program> verdict_through(const DiskCache& cache, const dsl::Module& module,
                                       const std::map<std::string, int64_t>& sizes, const Options& options,
                                       const Findings& findings, std::span<const std::byte> evidence,
                                       const std::function<std::optional<Program>()>& decide) {
  const std::string key = key_of(module, sizes, options, findings)
                              .append(reinterpret_cast<const char*>(evidence.data()), evidence.size());
  if (const std::optional<std::string> stored = cache.find(key))
    return stored->empty() ? std::nullopt : std::optional(Reader{*stored}.next<Program>());
  std::optional<Program> verdict = decide();
  cache.store(key, verdict ? packed(*verdict) : "");
  return verdict;
}

}  // namespace faltung
