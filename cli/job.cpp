#include "cli/job.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <set>

#include "base/read_number.h"
#include "base/system.h"
#include "cli/names.h"
#include "dsl/generic.h"
#include "dsl/vjp.h"
#include "faltung/faltung.hpp"
#include "formats/format.h"

namespace faltung::cli {
namespace {

using Kind = Declaration::Kind;

template <class Number>
std::optional<Number> number_in(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  const auto [end, failure] = read_number(text.data(), text.data() + text.size(), value);
  return failure == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

double parse_param(const Declaration& param, const std::string& text) {
  if (param.storage == Storage::I32) {
    if (const auto value = number_in<int32_t>(text)) return *value;
    throw Error(Fault::Usage, fmt::format("{} takes a whole number that fits an i32, not '{}'", param.name, text));
  }
  if (const auto value = number_in<double>(text)) return *value;
  throw Error(Fault::Usage, fmt::format("{} takes a number, not '{}'", param.name, text));
}

/// As Python writes one, with or without brackets: `2`, `-1j`, `0.5+2e-3j`.
std::complex<double> parse_complex(const std::string& name, const std::string& typed) {
  std::string_view text = typed;
  if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  if (const auto re = number_in<double>(text)) return *re;
  for (size_t cut = 0; text.ends_with('j') && cut < text.size(); cut = text.find_first_of("+-", cut + 1)) {
    const auto re = cut == 0 ? 0 : number_in<double>(text.substr(0, cut));
    const auto im = number_in<double>(text.substr(cut, text.size() - cut - 1));
    if (re && im) return {*re, *im};
  }
  throw Error(Fault::Usage, fmt::format("{} takes a complex number such as 0.5-2j, not '{}'", name, typed));
}

Error unknown_name(const Signature& signature, const std::string& name) {
  std::vector<std::string> names;
  names.reserve(signature.declarations.size() + signature.free_sizes.size());
  for (const Declaration& declaration : signature.declarations) names.push_back(declaration.name);
  names.insert(names.end(), signature.free_sizes.begin(), signature.free_sizes.end());
  return {Fault::Usage, fmt::format("{} has no name `{}`{}", signature.path, name, suggestion(name, names))};
}

/// The shell leaves a ~ alone in the quotes that a pattern needs.
std::string with_home(const std::string& path) {
  const char* home = system::home();
  return home && path.starts_with("~/") ? home + path.substr(1) : path;
}

void bind_name(Job& job, const std::string& name, const std::string& value) {
  const Declaration* declaration = job.signature.find(name);
  if (!declaration && std::ranges::count(job.signature.free_sizes, name) == 0)
    throw unknown_name(job.signature, name);
  if (!declaration || declaration->kind == Kind::Size) {
    job.bindings.sizes[name] = parse_integer(name, value);
  } else if (declaration->kind == Kind::Param && declaration->storage == Storage::C128) {
    const std::complex<double> number = parse_complex(name, value);
    job.params[name + ".real"] = number.real();
    job.params[name + ".imag"] = number.imag();
  } else if (declaration->kind == Kind::Param) {
    job.params[name] = parse_param(*declaration, value);
  } else {
    job.paths[name] = with_home(value);
  }
}

/// A fault in a declaration names the file that is bound to it, and any other names them all.
[[noreturn]] void throw_naming_files(const Job& job, const Error& error) {
  const Source& source = *job.module->source();
  std::string at_fault;
  std::string all;
  for (const auto& [name, array] : job.arrays) {
    const std::string note = fmt::format("\nnote: {} is {}, which holds {}{}", name, job.paths.at(name),
                                         name_of(array.element), to_string(array.shape));
    all += note;
    if (error.span() && line_of(source, *error.span()) == line_of(source, job.signature.find(name)->span))
      at_fault += note;
  }
  throw Error(error.fault(), error.what() + (at_fault.empty() ? all : at_fault), error.span());
}

dsl::Module read_module(const std::string& path) try {
  return dsl::parse({path, File(path).text(0, dsl::max_source_bytes + 1)},
                    imports_from(std::filesystem::path(path).parent_path()));
} catch (const Refusal& refusal) {
  throw cannot_read(path, refusal.what());
}

dsl::Module backward_pass(const dsl::Module& forward, const Invocation& invocation) {
  std::map<std::string, int64_t> sizes;
  for (const std::string& word : invocation.bindings) {
    const auto [name, value] = split_binding(word);
    if (forward.is_size(name)) sizes[name] = parse_integer(name, value);
  }
  return dsl::parse({invocation.program + " (backward)", dsl::vjp_text(forward, invocation.vjp, sizes)},
                    imports_from(std::filesystem::path(invocation.program).parent_path()));
}

}  // namespace

Job open_program(const Invocation& invocation) {
  const std::string& path = invocation.program;
  std::error_code no_folder;
  if (invocation.command == Command::Run && std::filesystem::is_directory(path, no_folder)) {
    if (!invocation.vjp.empty()) throw Error(Fault::Usage, "--vjp needs a program's text, not an exported folder");
    Job job{.folder = ExportedFolder(path)};
    job.signature = signature_of(job.folder->manifest().program, path);
    return job;
  }
  dsl::Module module = read_module(path);
  if (!invocation.vjp.empty()) module = backward_pass(module, invocation);
  return {.signature = signature_of(module), .module = module};
}

Job make_job(const Invocation& invocation) {
  Job job = open_program(invocation);
  std::set<std::string> seen;
  for (const std::string& word : invocation.bindings) {
    const auto [name, value] = split_binding(word);
    if (!seen.insert(name).second) throw Error(Fault::Usage, fmt::format("{} is given twice", name));
    bind_name(job, name, value);
  }
  for (const std::string& word : invocation.up_to) {
    const auto [name, value] = split_binding(word);
    // The option takes all the words after it, and those that are no sizes are bound as ever.
    const bool is_size = job.module->is_size(name), fresh = seen.insert(name).second;
    const bool is_timed = is_size && invocation.command == Command::Bench;
    if (!fresh && !is_timed) throw Error(Fault::Usage, fmt::format("{} is given twice", name));
    if (!fresh) job.params[name] = static_cast<double>(job.bindings.sizes.at(name));
    bind_name(job, name, value);
    if (is_size) job.bindings.sizes[name + std::string(dsl::least_suffix)] = 1;
  }
  return job;
}

Graph elaborate(const Job& job) try {
  return dsl::elaborate(*job.module, job.bindings);
} catch (const Error& error) {
  throw_naming_files(job, error);
}

Graph elaborate_with_params(const Job& job) {
  Graph graph = elaborate(job);
  for (Parameter& param : graph.params) {
    if (job.params.contains(param.name)) param.default_value = job.params.at(param.name);
  }
  return graph;
}

void check(const Job& job) try { dsl::check(*job.module, job.bindings); } catch (const Error& error) {
  throw_naming_files(job, error);
}

std::pair<std::string, std::string> split_binding(const std::string& word) {
  const size_t equals = word.find('=');
  if (equals == std::string::npos || equals == 0 || equals + 1 == word.size()) {
    throw Error(Fault::Usage, fmt::format("'{}' is not NAME=VALUE, with no spaces around the '='", word));
  }
  return {word.substr(0, equals), word.substr(equals + 1)};
}

int64_t parse_integer(const std::string& name, const std::string& text) {
  if (const auto value = integer_typed(text)) return *value;
  throw Error(Fault::Usage, fmt::format("{} takes a whole number, not '{}'", name, text));
}

std::optional<int64_t> integer_typed(std::string_view text) { return number_in<int64_t>(text); }

}  // namespace faltung::cli
