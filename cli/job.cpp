#include "cli/job.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "cli/files/disk.h"
#include "cli/files/format.h"
#include "cli/files/picture.h"
#include "cli/names.h"

namespace faltung::cli {
namespace {

using Kind = Declaration::Kind;

template <class Number>
std::optional<Number> number_in(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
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

Error unknown_name(const Signature& signature, const std::string& name) {
  std::vector<std::string> names;
  names.reserve(signature.declarations.size() + signature.free_sizes.size());
  for (const Declaration& declaration : signature.declarations) names.push_back(declaration.name);
  names.insert(names.end(), signature.free_sizes.begin(), signature.free_sizes.end());
  return {Fault::Usage, fmt::format("{} has no name `{}`{}", signature.path, name, suggestion(name, names))};
}

void bind_name(Job& job, const std::string& name, const std::string& value) {
  const Declaration* declaration = job.signature.find(name);
  if (!declaration && std::ranges::count(job.signature.free_sizes, name) == 0)
    throw unknown_name(job.signature, name);
  if (!declaration || declaration->kind == Kind::Size) {
    job.bindings.sizes[name] = parse_integer(name, value);
  } else if (declaration->kind == Kind::Param) {
    job.params[name] = parse_param(*declaration, value);
  } else {
    job.paths[name] = value;
  }
}

/// The extent of a declaration's last axis, where a number, the caller or an earlier array gives it.
std::optional<int64_t> last_extent(const Job& job, const Declaration& array) {
  if (array.dimensions.empty()) return std::nullopt;
  const std::string& last = array.dimensions.back();
  if (job.bindings.sizes.contains(last)) return job.bindings.sizes.at(last);
  for (const auto& [name, shape] : job.bindings.shapes) {
    const std::vector<std::string>& dimensions = job.signature.find(name)->dimensions;
    const auto same = std::ranges::find(dimensions, last);
    if (same != dimensions.end() && shape.size() == dimensions.size()) return shape[same - dimensions.begin()];
  }
  const Declaration* size = job.signature.find(last);
  return number_in<int64_t>(size ? size->default_value : last);
}

[[noreturn]] void throw_naming_files(const Job& job, const Error& error) {
  const Source& source = *job.module->source();
  std::string message = error.what();
  for (const auto& [name, array] : job.arrays) {
    if (!message.starts_with(fmt::format("{}:{}:", source.name, line_of(source, job.signature.find(name)->span))))
      continue;
    message += fmt::format("\nnote: {} is {}, which holds {}{}", name, job.paths.at(name), name_of(array.element),
                           to_string(array.shape));
  }
  throw Error(error.fault(), message);
}

std::vector<std::string> describe(const Losses& losses) {
  std::vector<std::string> parts;
  if (losses.imaginary > 0) parts.push_back("drops the imaginary part of " + counted(losses.imaginary, "value"));
  if (losses.clipped > 0) parts.push_back("overflows " + counted(losses.clipped, "value"));
  if (losses.nans > 0) parts.push_back(fmt::format("turns {} into 0", counted(losses.nans, "NaN")));
  if (losses.rounded > 0) parts.push_back("rounds " + counted(losses.rounded, "value"));
  return parts;
}

Bytes in_storage(FileArray& array, const Port& port, const std::string& path, const Console& console) {
  const Element element = element_of(port.storage);
  const Bytes original = std::move(array.bytes);
  const bool scaled = array.picture && (element.is_floating() || port.storage == Storage::Bool);
  Losses losses;
  Bytes converted = convert(
      original, {.from = array.element, .to = element, .divisor = scaled ? array.picture->white : 1}, losses);
  if (const std::vector<std::string> parts = describe(losses); !parts.empty()) {
    console.warn(fmt::format("{} holds {} but {} is {}: converting {}", path, name_of(array.element), port.name,
                             name_of(port.storage), listing(parts, "and")));
  }
  return converted;
}

dsl::Module read_module(const std::string& path) {
  Bytes text;
  InputFile(path).read_into(text, dsl::max_source_bytes + 1);
  return dsl::parse({path, std::string(reinterpret_cast<const char*>(text.data()), text.size())});
}

}  // namespace

Job open_program(const Invocation& invocation) {
  const std::string& path = invocation.program;
  std::error_code no_folder;
  if (invocation.command == Command::Run && std::filesystem::is_directory(path, no_folder)) {
    Job job{.folder = ExportedFolder(path)};
    job.signature = signature_of(job.folder->manifest().program, path);
    return job;
  }
  const dsl::Module module = read_module(path);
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
  return job;
}

void read_inputs(Job& job) {
  for (const Declaration& declaration : job.signature.declarations) {
    if (!is_argument(declaration) || !job.paths.contains(declaration.name)) continue;
    FileArray& array = job.arrays[declaration.name] = read_array(job.paths.at(declaration.name));
    if (array.picture) {
      std::optional<FileArray> alpha =
          fit_picture(array, declaration.dimensions.size(), last_extent(job, declaration));
      if (!job.alpha && declaration.kind == Kind::Input) job.alpha = std::move(alpha);
    }
    job.bindings.shapes[declaration.name] = array.shape;
  }
}

Graph elaborate(const Job& job) try {
  return dsl::elaborate(*job.module, job.bindings);
} catch (const Error& error) {
  throw_naming_files(job, error);
}

void check(const Job& job) try { dsl::check(*job.module, job.bindings); } catch (const Error& error) {
  throw_naming_files(job, error);
}

void upload(Job& job, Runner& runner, const Console& console) {
  for (const auto& [name, value] : job.params) runner.set(name, value);
  for (auto& [name, array] : job.arrays) {
    const Port& port = runner.port(name);
    const bool ready = array.element == element_of(port.storage) && port.storage != Storage::Bool;
    const Bytes data = ready ? std::move(array.bytes) : in_storage(array, port, job.paths.at(name), console);
    runner.write(name, data);
  }
}

std::pair<std::string, std::string> split_binding(const std::string& word) {
  const size_t equals = word.find('=');
  if (equals == std::string::npos || equals == 0 || equals + 1 == word.size()) {
    throw Error(Fault::Usage, fmt::format("'{}' is not NAME=VALUE, with no spaces around the '='", word));
  }
  return {word.substr(0, equals), word.substr(equals + 1)};
}

int64_t parse_integer(const std::string& name, const std::string& text) {
  if (const auto value = number_in<int64_t>(text)) return *value;
  throw Error(Fault::Usage, fmt::format("{} takes a whole number, not '{}'", name, text));
}

bool is_argument(const Declaration& declaration) {
  return declaration.kind == Kind::Input || declaration.kind == Kind::Const;
}

std::string type_text(const Declaration& declaration) {
  return fmt::format("{}[{}]", name_of(*declaration.storage), fmt::join(declaration.dimensions, ", "));
}

}  // namespace faltung::cli
