// The compiler's two entry points for JavaScript. compiler.ts gives them their types.
#include <emscripten/bind.h>
#include <emscripten/val.h>

#include "compiler/explain.h"
#include "compiler/export.h"
#include "program/image.h"

namespace faltung {
namespace {

using emscripten::val;

/// Calls `visit(key, value)` for each member of an object.
template <class Visit>
void for_each_member(const val& object, Visit visit) {
  for (const val& entry : val::global("Object").call<val>("entries", object))
    visit(entry[0].as<std::string>(), entry[1]);
}

int64_t whole(const val& number, const std::string& name) {
  if (val::global("Number").call<bool>("isSafeInteger", number)) return static_cast<int64_t>(number.as<double>());
  throw Error(Fault::Usage, "'" + name + "' takes whole numbers");
}

dsl::Module module_of(const val& request) {
  std::map<std::string, std::string> texts;
  for_each_member(request["imports"],
                  [&](const std::string& path, const val& text) { texts[path] = text.as<std::string>(); });
  return dsl::parse(
      {request["name"].as<std::string>(), request["source"].as<std::string>()},
      [&](const std::string& path) { return texts.contains(path) ? std::optional(texts.at(path)) : std::nullopt; });
}

dsl::Bindings bindings_of(const val& request) {
  dsl::Bindings bindings;
  for_each_member(request["sizes"],
                  [&](const std::string& name, const val& size) { bindings.sizes[name] = whole(size, name); });
  for_each_member(request["shapes"], [&](const std::string& name, const val& extents) {
    Shape& shape = bindings.shapes[name];
    for (const val& extent : extents) shape.push_back(whole(extent, name));
  });
  return bindings;
}

/// A device's limits may lie on either side of the profile's.
Options options_of(const val& request) {
  Options options{.limits = profile_named("webgpu")};
  Limits& limits = options.limits;
  if (const val given = request["limits"]; !given.isUndefined()) {
    limits = {.shared_bytes = INT64_MAX,
              .threads = 1024,
              .max_groups = {INT32_MAX, INT32_MAX, INT32_MAX},
              .max_binding_bytes = INT32_MAX - 15,
              .max_bindings = 64};
    for_each_member(
        given, [&](const std::string& name, const val& value) { lower_limit(limits, name, whole(value, name)); });
  }
  for_each_member(request["images"], [&](const std::string& name, const val& format) {
    options.placements[name].image = image_format_named(format.as<std::string>());
    if (!options.placements[name].image)
      throw Error(Fault::Usage,
                  "there is no image format '" + format.as<std::string>() + "'; choose " + image_format_names());
  });
  return options;
}

val describe_program(const val& request) {
  constexpr std::array kinds{"input", "const", "param", "size", "output"};
  const dsl::Module module = module_of(request);
  val declarations = val::array();
  for (const Declaration& declaration : module.declarations()) {
    val entry = val::object();
    entry.set("kind", std::string(kinds.at(static_cast<size_t>(declaration.kind))));
    entry.set("name", declaration.name);
    if (declaration.storage) entry.set("type", std::string(name_of(*declaration.storage)));
    entry.set("dimensions", val::array(declaration.dimensions));
    entry.set("default", declaration.default_value);
    entry.set("comment", declaration.comment);
    declarations.call<void>("push", entry);
  }
  val result = val::object();
  result.set("declarations", declarations);
  result.set("freeSizes", val::array(module.free_sizes()));
  return result;
}

val compile_program(const val& request) {
  const Target& target = target_named("wgsl");
  Lowered lowered =
      lower_for(dsl::elaborate(module_of(request), bindings_of(request)), target, options_of(request));
  val result = val::object(), files = val::global("Map").new_();
  result.set("plan", to_text({lowered.program, lowered.plan}));
  for (const auto& [name, content] : export_files(std::move(lowered.program), std::move(lowered.code), target)) {
    const val view(emscripten::typed_memory_view(content.size(), reinterpret_cast<const uint8_t*>(content.data())));
    files.call<void>("set", name, view.call<val>("slice"));
  }
  result.set("files", files);
  return result;
}

/// A failure comes back as an object with the member `error`.
template <val (*answer)(const val&)>
val guarded(const val& request) try {
  return answer(request);
} catch (const std::exception& failure) {
  val result = val::object();
  result.set("error", std::string(failure.what()));
  return result;
}

}  // namespace

EMSCRIPTEN_BINDINGS(faltung) {
  emscripten::function("describe", guarded<describe_program>);
  emscripten::function("compile", guarded<compile_program>);
}

}  // namespace faltung
