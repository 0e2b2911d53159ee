#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/arithmetic.h"
#include "base/error.h"
#include "program/extents.h"
#include "program/image.h"
#include "program/manifest.h"
#include "program/names.h"
#include "program/state.h"
#include "program/steps.h"

namespace faltung {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view checksum_key = "\"checksum\"";

/// White space is left out, so that a change of line endings does no harm.
uint32_t checksum_of(std::string_view manifest) {
  std::string text(manifest.substr(0, manifest.rfind(checksum_key)));
  std::erase_if(text, [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
  return record_of({}, text).crc32;
}

// Writing

template <class Range, class Write>
Json list_of(const Range& items, Write write) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(write(item));
  return list;
}

Json write_file(const FileRecord& file) {
  return {{"name", file.name}, {"bytes", file.bytes}, {"crc32", file.crc32}};
}

Json write_port(const Port& port) {
  return {{"name", port.name},
          {"role", role_name(port.role)},
          {"type", name_of(port.storage)},
          {"shape", port.shape},
          {"strides", port.strides.empty() ? dense_strides(port.shape) : port.strides},
          {"buffer", port.buffer},
          {"offset", port.offset_bytes}};
}

Json write_dimension(const Dimension& x) {
  if (!x.varies()) return x.plus;
  return {{"param", x.param}, {"add", x.add}, {"divide", x.divide}, {"times", x.times}, {"plus", x.plus}};
}

Json write_ports(const std::vector<Port>& ports) {
  Json list = list_of(ports, write_port);
  for (size_t i = 0; i < ports.size(); ++i) {
    if (ports[i].role == Role::Input && is_state(ports, ports[i].name))
      list.at(i)["state"] = next_state(ports[i].name);
    if (!ports[i].dimensions.empty()) list.at(i)["dimensions"] = list_of(ports[i].dimensions, write_dimension);
  }
  return list;
}

Json write_param(const Parameter& param) {
  const double value = param.default_value;
  Json json{{"name", param.name}, {"type", param.integer ? "i32" : "real"}, {"default", value}};
  if (param.integer) json["default"] = static_cast<int64_t>(value);
  if (std::isinf(value)) json["default"] = value > 0 ? "inf" : "-inf";
  if (std::isnan(value)) json["default"] = "nan";
  if (param.is_extent()) json["least"] = param.least;
  return json;
}

Json write_image(ImageFormat format, const Shape& shape) {
  const ImageExtent extent(shape);
  Json image{{"format", name_of(format)}, {"width", extent.width}, {"height", extent.height}};
  if (extent.layered) image["layers"] = extent.layers;
  return image;
}

Json write_buffers(const Manifest& manifest) {
  Json list = list_of(manifest.program.buffers, [](const Buffer& buffer) -> Json {
    return {{"name", buffer.name}, {"role", role_name(buffer.role)}, {"pieces", buffer.pieces}};
  });
  const Program& program = manifest.program;
  for (int i = 0; i < std::ssize(program.buffers); ++i) {
    const std::optional<ImageFormat> format = program.buffers[i].image;
    const auto port = std::ranges::find(program.ports, i, &Port::buffer);
    if (format && port != program.ports.end()) list.at(i)["image"] = write_image(*format, port->shape);
  }
  for (const auto& [buffer, file] : manifest.tables) list.at(buffer)["file"] = write_file(file);
  return list;
}

Json write_shader(const Shader& shader, const ShaderRecord& record) {
  Json features = Json::array();
  if (shader.f64) features.push_back("f64");
  if (shader.i64) features.push_back("i64");
  int end = 0;
  const Json fields = list_of(shader.push_constants, [&](const PushConstant& push) -> Json {
    end = std::max(end, push.offset + bytes_of(storage_of(push.type)));
    const bool size = push.param < 0;
    return {{size ? "size" : "param", size ? push.size : push.param},
            {"type", name_of(push.type)},
            {"offset", push.offset}};
  });
  return {{"name", shader.name},
          {"file", write_file(record.file)},
          {"entry", record.entry},
          {"threads", shader.threads},
          {"shared_bytes", shader.shared_bytes},
          {"features", features},
          {"slots", record.slots},
          {"params", {{"binding", record.params_binding}, {"bytes", round_up(end, 16)}, {"fields", fields}}}};
}

Json write_dispatch(const Dispatch& dispatch, bool barrier) {
  const Json bindings = list_of(dispatch.bindings, [](const Binding& binding) -> Json {
    return {{"buffer", binding.buffer}, {"piece", binding.piece}, {"written", binding.written}};
  });
  return {{"shader", dispatch.shader}, {"groups", dispatch.groups}, {"bindings", bindings}, {"barrier", barrier}};
}

Json write_steps(const std::vector<Step>& steps) {
  Json list = Json::array();
  const std::vector<bool> barriers = barriers_in(steps);
  for (size_t i = 0; i < steps.size(); ++i) {
    if (const auto* repeat = std::get_if<Repeat>(&steps[i])) {
      const Count& count = repeat->count;
      Json rounds = count.param < 0 ? Json{{"count", count.fixed}} : Json{{"param", count.param}};
      if (count.rounds_a_pass > 1) rounds["rounds_a_pass"] = count.rounds_a_pass;
      if (repeat->until >= 0) rounds["until"] = repeat->until;
      list.push_back({{"repeat", rounds}, {"steps", write_steps(repeat->body)}});
      continue;
    }
    list.push_back(write_dispatch(std::get<Dispatch>(steps[i]), barriers[i + 1]));
  }
  return list;
}

/// Whatever fits on one line stays on one.
std::string laid_out(const Json& json, const std::string& indent = "") {
  if (!json.is_structured() || json.empty()) return json.dump();
  const std::string inner = indent + "  ";
  std::string line;
  std::string lines;
  for (auto item = json.begin(); item != json.end(); ++item) {
    const std::string text = (json.is_object() ? "\"" + item.key() + "\": " : "") + laid_out(*item, inner);
    line.append(line.empty() ? "" : ", ").append(text);
    lines.append(lines.empty() ? "\n" : ",\n").append(inner).append(text);
  }
  const bool fits = indent.size() + line.size() <= 116 && line.find('\n') == std::string::npos;
  const std::string body = fits ? line : lines + "\n" + indent;
  return json.is_object() ? "{" + body + "}" : "[" + body + "]";
}

// Reading

/// Keeping the order of keys would take time in the square of their number.
using Parsed = nlohmann::json;

struct Damage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A value and the way to it, for messages.
class Field {
 public:
  Field(const Parsed& json, std::string path) : json_(json), path_(std::move(path)) {}

  bool has(const char* key) const { return json_.is_object() && json_.contains(key); }

  Field operator[](const char* key) const {
    const std::string path = path_.empty() ? key : path_ + "." + key;
    if (!has(key)) throw Damage(path + " is missing");
    return {json_.at(key), path};
  }

  std::vector<Field> items() const {
    expect(json_.is_array(), "a list");
    std::vector<Field> items;
    for (const Parsed& item : json_) items.emplace_back(item, fmt::format("{}[{}]", path_, items.size()));
    return items;
  }

  /// No whole number in a manifest is negative, but for a param's default and a dimension's `plus`.
  template <class Integer = int>
  Integer natural() const {
    constexpr uint64_t most = std::numeric_limits<Integer>::max();
    expect(json_.is_number_unsigned() && json_.get<uint64_t>() <= most, "a whole number in range");
    return json_.get<Integer>();
  }

  int32_t integer() const {
    expect(json_.is_number_integer() && std::abs(json_.get<double>()) <= INT32_MAX, "a whole number in range");
    return json_.get<int32_t>();
  }

  std::vector<int64_t> naturals() const {
    std::vector<int64_t> values;
    for (const Field& item : items()) values.push_back(item.natural<int64_t>());
    return values;
  }

  double real() const {
    if (json_ == "inf") return std::numeric_limits<double>::infinity();
    if (json_ == "-inf") return -std::numeric_limits<double>::infinity();
    if (json_ == "nan") return std::numeric_limits<double>::quiet_NaN();
    expect(json_.is_number(), "a number");
    return json_.get<double>();
  }

  bool boolean() const {
    expect(json_.is_boolean(), "true or false");
    return json_.get<bool>();
  }

  std::string text() const {
    expect(json_.is_string(), "a string");
    std::string value = json_.get<std::string>();
    expect(std::ranges::all_of(value, [](char c) { return c >= ' ' && c <= '~'; }), "printable ASCII");
    return value;
  }

  void expect(bool met, std::string_view what) const {
    if (!met) throw Damage(fmt::format("{} is not {}", path_, what));
  }

 private:
  const Parsed& json_;
  std::string path_;
};

Role read_role(const Field& field) {
  auto role = Role::Input;
  while (role < Role::Scratch && role_name(role) != field.text())
    role = static_cast<Role>(static_cast<int>(role) + 1);
  field.expect(role_name(role) == field.text(), "a role");
  return role;
}

Storage read_storage(const Field& field) {
  const std::optional<Storage> storage = storage_named(field.text());
  field.expect(storage.has_value(), "a type");
  return *storage;
}

FileRecord read_file(const Field& file) {
  return {file["name"].text(), file["bytes"].natural<int64_t>(), file["crc32"].natural<uint32_t>()};
}

std::vector<Dimension> read_dimensions(const Field& list) {
  std::vector<Dimension> dimensions;
  for (const Field& x : list.items()) {
    dimensions.push_back(x.has("param") ? Dimension{x["plus"].integer(), x["param"].natural(), x["add"].natural(),
                                                    x["divide"].natural(), x["times"].natural()}
                                        : Dimension{x.natural<int64_t>()});
  }
  return dimensions;
}

Port read_port(const Field& port) {
  return {.name = port["name"].text(),
          .role = read_role(port["role"]),
          .storage = read_storage(port["type"]),
          .shape = port["shape"].naturals(),
          .buffer = port["buffer"].natural(),
          .offset_bytes = port["offset"].natural<int64_t>(),
          .strides = port["strides"].naturals(),
          .dimensions = port.has("dimensions") ? read_dimensions(port["dimensions"]) : std::vector<Dimension>()};
}

ImageFormat read_image(const Field& image, int buffer, const std::vector<Port>& ports) {
  const std::optional<ImageFormat> format = image_format_named(image["format"].text());
  image["format"].expect(format.has_value(), "a format");
  Shape sides{image["height"].natural(), image["width"].natural(), 1};
  if (image.has("layers")) sides.insert(sides.begin(), image["layers"].natural());
  for (const Port& port : ports) {
    image.expect(port.buffer != buffer || (port.shape.size() > 1 && ImageExtent(sides) == ImageExtent(port.shape)),
                 "of its array's size");
  }
  return *format;
}

Parameter read_param(const Field& param) {
  const std::string type = param["type"].text();
  param["type"].expect(type == "i32" || type == "real", "i32 or real");
  return {param["name"].text(), type == "i32", param["default"].real(),
          param.has("least") ? param["least"].natural() : 0};
}

void read_shader(const Field& field, Manifest& manifest) {
  Shader shader{.name = field["name"].text(),
                .threads = field["threads"].natural(),
                .shared_bytes = field["shared_bytes"].natural()};
  for (const Field& push : field["params"]["fields"].items()) {
    const Storage type = read_storage(push["type"]);
    push["type"].expect(type == Storage::I32 || type == Storage::F32 || type == Storage::F64, "i32, f32 or f64");
    const bool size = push.has("size");
    shader.push_constants.push_back({size ? -1 : push["param"].natural(), type_of(type), push["offset"].natural(),
                                     size ? push["size"].natural() : 0});
  }
  ShaderRecord record{.file = read_file(field["file"]),
                      .entry = field["entry"].text(),
                      .slots = field["slots"].natural(),
                      .params_binding = field["params"]["binding"].natural()};
  for (const Field& feature : field["features"].items()) {
    feature.expect(feature.text() == "f64" || feature.text() == "i64", "f64 or i64");
    (feature.text() == "f64" ? shader.f64 : shader.i64) = true;
  }
  manifest.program.shaders.push_back(std::move(shader));
  manifest.shaders.push_back(std::move(record));
}

Dispatch read_dispatch(const Field& step) {
  Dispatch dispatch{.shader = step["shader"].natural()};
  const std::vector<Field> groups = step["groups"].items();
  step["groups"].expect(groups.size() == 3, "three numbers");
  for (size_t axis = 0; axis < 3; ++axis) dispatch.groups[axis] = groups[axis].natural<uint32_t>();
  for (const Field& slot : step["bindings"].items()) {
    dispatch.bindings.push_back({slot["buffer"].natural(), slot["piece"].natural(), slot["written"].boolean()});
  }
  return dispatch;
}

std::vector<Step> read_steps(const Field& list) {
  std::vector<Step> steps;
  for (const Field& step : list.items()) {
    if (!step.has("repeat")) {
      steps.emplace_back(read_dispatch(step));
      continue;
    }
    const Field rounds = step["repeat"];
    Count count = rounds.has("param") ? Count{.param = rounds["param"].natural()}
                                      : Count{.fixed = rounds["count"].natural<int64_t>()};
    if (rounds.has("rounds_a_pass")) count.rounds_a_pass = rounds["rounds_a_pass"].natural();
    steps.emplace_back(
        Repeat{count, read_steps(step["steps"]), rounds.has("until") ? rounds["until"].natural() : -1});
  }
  return steps;
}

Manifest read_manifest(const Field& root) {
  Manifest manifest{.target = root["target"].text()};
  Program& program = manifest.program;
  for (const Field& port : root["arrays"].items()) program.ports.push_back(read_port(port));
  for (const Field& param : root["params"].items()) program.params.push_back(read_param(param));
  for (const Field& buffer : root["buffers"].items()) {
    const Role role = read_role(buffer["role"]);
    const int number = static_cast<int>(program.buffers.size());
    if (role == Role::Table) manifest.tables[number] = read_file(buffer["file"]);
    program.buffers.push_back({buffer["name"].text(), role, buffer["pieces"].naturals()});
    if (buffer.has("image")) program.buffers.back().image = read_image(buffer["image"], number, program.ports);
  }
  for (const Field& shader : root["shaders"].items()) read_shader(shader, manifest);
  program.setup = read_steps(root["setup"]);
  program.run = read_steps(root["run"]);
  return manifest;
}

/// The parser's own hook for this takes time in the square of a list's length.
void require_shallow(std::string_view text) {
  constexpr int deepest = 160;  // The language's loops nest 64 deep, and each takes two levels.
  bool quoted = false;
  for (int64_t at = 0, depth = 0; at < std::ssize(text); ++at) {
    const char c = text[at];
    if (c == '\\') ++at;
    if (c == '"') quoted = !quoted;
    if (quoted) continue;
    if (c == ']' || c == '}') --depth;
    if ((c == '[' || c == '{') && ++depth > deepest) throw Damage("it is nested too deeply");
  }
}

Parsed parse_json(std::string_view text) try {
  require_shallow(text);
  return Parsed::parse(text);
} catch (const Parsed::parse_error& error) {
  throw Damage(error.byte > text.size() ? "it is cut short" : fmt::format("byte {} is not JSON", error.byte));
} catch (const Parsed::out_of_range&) {
  throw Damage("a number in it is out of range");
}

}  // namespace

std::string to_json(const Manifest& manifest) {
  const Program& program = manifest.program;
  Json shaders = Json::array();
  for (size_t i = 0; i < program.shaders.size(); ++i) {
    shaders.push_back(write_shader(program.shaders[i], manifest.shaders.at(i)));
  }
  std::string text = laid_out({{"format", "faltung"},
                               {"version", has_extents(program.params) ? manifest_version : 1},
                               {"target", manifest.target},
                               {"arrays", write_ports(program.ports)},
                               {"params", list_of(program.params, write_param)},
                               {"buffers", write_buffers(manifest)},
                               {"shaders", shaders},
                               {"setup", write_steps(program.setup)},
                               {"run", write_steps(program.run)},
                               {"checksum", 0}});
  text.erase(text.rfind('0'));
  return fmt::format("{}{}\n}}\n", text, checksum_of(text));
}

Manifest parse_manifest(std::string_view text, const std::string& name) try {
  const Parsed json = parse_json(text);
  const Field root(json, "");
  if (!root.has("format") || json.at("format") != "faltung") {
    throw Error(Fault::Program, name + " is not a manifest that Faltung wrote");
  }
  const auto version = root["version"].natural<int64_t>();
  if (version > manifest_version) {
    throw Error(Fault::Program,
                fmt::format("{} has version {}, and this Faltung reads up to {}; use a newer one, or "
                            "export the program again",
                            name, version, manifest_version));
  }
  if (root["checksum"].natural<uint32_t>() != checksum_of(text)) throw Damage("it does not match its checksum");
  Manifest manifest = read_manifest(root);
  if (const std::optional<std::string> fault = find_fault(manifest)) throw Damage(*fault);
  return manifest;
} catch (const Damage& damage) {
  throw Error(Fault::Program, fmt::format("{} is damaged: {}; export the program again", name, damage.what()));
}

}  // namespace faltung
