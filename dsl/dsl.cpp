#include "dsl/dsl.h"

#include <algorithm>
#include <set>

#include "dsl/extents/extents.h"
#include "dsl/generic.h"
#include "dsl/interpreter.h"

namespace faltung::dsl {
namespace {

using Kind = Declaration::Kind;

template <class Given>
void require_known(const Module& module, const Given& given, std::string_view noun,
                   const std::set<std::string_view>& names) {
  for (const auto& entry : given) {
    if (names.contains(entry.first)) continue;
    throw Error(Fault::Usage, fmt::format("{} has no {} `{}`{}", module.source()->name, noun, entry.first,
                                          suggestion(entry.first, {names.begin(), names.end()})));
  }
}

/// Adds the free sizes that the data's shapes give.
Bindings complete(const Module& module, Bindings bindings) {
  const std::set<std::string_view> free(module.free_sizes().begin(), module.free_sizes().end());
  std::set<std::string_view> sizes = free, arrays;
  for (const Declaration& declaration : module.declarations()) {
    if (declaration.kind == Kind::Size) sizes.insert(declaration.name);
    if (declaration.kind == Kind::Input || declaration.kind == Kind::Const) arrays.insert(declaration.name);
  }
  for (const auto& [name, value] : bindings.sizes) {
    if (is_hidden_size(module, name)) sizes.insert(name);
  }
  require_known(module, bindings.sizes, "size", sizes);
  require_known(module, bindings.shapes, "input or const", arrays);

  for (const Declaration& declared : module.declarations()) {
    const auto data = bindings.shapes.find(declared.name);
    if (data == bindings.shapes.end()) continue;
    const Shape& shape = data->second;
    note_leading_axes(module, declared, shape, bindings.sizes);
    const Declaration array = specialised(declared, bindings.sizes);
    const bool empty = std::ranges::any_of(shape, [](int64_t extent) { return extent < 1; });
    if (empty || shape.size() != array.dimensions.size()) {
      throw error_at(
          *module.source(), array.span,
          fmt::format("the data for `{}` has shape {}, {} it is declared as [{}]", array.name, to_string(shape),
                      empty ? "which is empty, and" : "but", fmt::join(declared.dimensions, ", ")));
    }
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (free.contains(array.dimensions[axis])) bindings.sizes.try_emplace(array.dimensions[axis], shape[axis]);
    }
  }
  return bindings;
}

std::vector<std::string> unbound_sizes(const Module& module, const Bindings& bindings) {
  std::vector<std::string> names = module.free_sizes();
  std::erase_if(names, [&](const std::string& name) { return bindings.sizes.contains(name); });
  return names;
}

template <class Take>
auto interpret(const Module& module, const Bindings& given, Tabulation tabulation, Take take) {
  const Bindings bindings = complete(module, given);
  if (const std::vector<std::string> unbound = unbound_sizes(module, bindings); !unbound.empty()) {
    const auto use = std::ranges::find_if(module.program().exprs, [&](const syntax::Expr& expr) {
      return expr.kind == syntax::Expr::Kind::Name && expr.token == unbound[0];
    });
    throw error_at(*module.source(), use->span,
                   fmt::format("nothing gives the size `{}`; bind it, as in `{}=256`", unbound[0], unbound[0]),
                   Fault::Usage);
  }
  Interpreter interpreter(module.program(), bindings, tabulation);
  try {
    interpreter.run();
  } catch (const Mistakes& mistakes) {
    throw error_of(*module.source(), mistakes.all);
  }
  return take(interpreter);
}

/// Unbound size i is first + i * step. The first trial gives the shapes that a message shows.
struct Trial {
  int64_t first, step;
};
constexpr std::array<Trial, 11> trials{{{64, 0},
                                        {1, 0},
                                        {2, 0},
                                        {3, 0},
                                        {101, 26},
                                        {997, -94},
                                        {840, 0},
                                        {4096, 0},
                                        {60001, 0},
                                        {720720 * 16, 0},
                                        {1 << 30, 0}}};

struct Failure {
  std::vector<Mistake> mistakes;
  std::string sizes;

  int progress() const { return mistakes[0].progress; }
};

std::optional<Failure> attempt(const Module& module, Bindings bindings, const std::vector<std::string>& unbound,
                               Trial trial) {
  std::vector<std::string> chosen;
  for (int64_t i = 0; const std::string& name : unbound) {
    bindings.sizes[name] = trial.first + i++ % 10 * trial.step;
    if (chosen.size() < max_rank) chosen.push_back(fmt::format("{}={}", name, bindings.sizes[name]));
  }
  // Huge sizes that we only suppose must not cost gigabytes.
  constexpr int64_t huge = 1 << 20;
  Interpreter interpreter(module.program(), bindings,
                          {.computed = 0, .longest_folded = trial.first > huge ? huge : INT64_MAX});
  try {
    interpreter.run();
    return std::nullopt;
  } catch (const Mistakes& mistakes) {
    return Failure{mistakes.all, fmt::format("{}", fmt::join(chosen, " "))};
  }
}

// A fault that stops every trial may still be mended by sizes that we did not try, as `reshape(x, (7, 11))` is. So
// it is reported only if the trials that get that far all cite the same numbers: no size has a part in it.
bool holds_at_any_size(const Mistake& mistake, const std::vector<Failure>& failures) {
  const auto agrees = [&](const Failure& other) {
    return std::ranges::any_of(other.mistakes, [&](const Mistake& same) {
      return same.span.begin == mistake.span.begin && same.cited == mistake.cited;
    });
  };
  const bool is_first = mistake.progress == failures[0].progress();
  if (mistake.certain || (is_first && mistake.cited.empty())) return true;
  return failures.size() > 1 && std::ranges::all_of(failures, agrees);
}

void check_at_any_size(const Module& module, const Bindings& known, const std::vector<std::string>& unbound) {
  if (unbound.empty()) return static_cast<void>(elaborate(module, known));

  std::vector<Failure> farthest;
  for (const Trial trial : trials) {
    std::optional<Failure> failure = attempt(module, known, unbound, trial);
    if (!failure) return;
    if (!farthest.empty() && failure->progress() < farthest[0].progress()) continue;
    if (!farthest.empty() && failure->progress() > farthest[0].progress()) farthest.clear();
    farthest.push_back(std::move(*failure));
    if (farthest.back().mistakes.back().certain) break;
  }
  std::vector<Mistake> sure = farthest[0].mistakes;
  std::erase_if(sure, [&](const Mistake& mistake) { return !holds_at_any_size(mistake, farthest); });
  for (Mistake& mistake : sure) {
    if (mistake.message.find('[') != std::string::npos)
      mistake.message += fmt::format(" (at any size; shown for {})", farthest[0].sizes);
  }
  if (!sure.empty()) throw error_of(*module.source(), sure);
}

}  // namespace

const std::shared_ptr<const Source>& Module::source() const { return program_->source; }
const std::vector<Declaration>& Module::declarations() const { return program_->declarations; }
const std::vector<std::string>& Module::free_sizes() const { return program_->free_sizes; }

std::map<std::string, std::string> Module::imported() const {
  std::map<std::string, std::string> texts;
  for (const auto& [path, file] : program_->imports) texts[path] = file->source->text;
  return texts;
}

const Declaration* Module::find(std::string_view name) const {
  const auto found = std::ranges::find_if(declarations(), [&](const Declaration& declared) {
    const bool has_parts = declared.kind == Kind::Param && declared.storage == Storage::C128;
    return name == declared.name ||
           (has_parts && (name == declared.name + ".real" || name == declared.name + ".imag"));
  });
  return found == declarations().end() ? nullptr : &*found;
}

bool Module::is_size(std::string_view name) const {
  const Declaration* declaration = find(name);
  if (declaration) return declaration->kind == Declaration::Kind::Size;
  return std::ranges::count(free_sizes(), name) > 0 || is_hidden_size(*this, name);
}

Module parse(Source source, const Imports& imports) {
  if (source.text.size() > max_source_bytes) {
    throw Error(Fault::Program,
                fmt::format("{}: error: a program may have {} bytes at most; pass data in as a `const`",
                            source.name, max_source_bytes));
  }
  const auto program = std::make_shared<syntax::Program>();
  program->source = std::make_shared<const Source>(std::move(source));
  syntax::load(*program, imports);
  return Module(program);
}

// Large tables wait for a second pass, so that a program with a fault is refused before it has taken much.
Elaboration elaborate_fixed(const Module& module, const Bindings& bindings, bool formulas) {
  constexpr int64_t small = 1 << 20;
  const auto result = [](const Interpreter& done) { return Elaboration{done.graph(), done.comparisons()}; };
  std::optional<Elaboration> quick =
      interpret(module, bindings, {.computed = small, .formulas = formulas}, [&](const Interpreter& done) {
        return done.table_steps() <= small ? std::optional(result(done)) : std::nullopt;
      });
  return quick ? *std::move(quick) : interpret(module, bindings, {.formulas = formulas}, result);
}

Graph elaborate(const Module& module, const Bindings& bindings) {
  Graph graph = elaborate_fixed(module, bindings, false).graph;
  if (has_extents(bindings.sizes)) return elaborate_up_to(module, complete(module, bindings).sizes);
  return graph;
}

std::map<std::string, int64_t> resolve_sizes(const Module& module, const Bindings& bindings) {
  return interpret(module, bindings, {.computed = 0}, [](const Interpreter& done) { return done.sizes(); });
}

// A program such as `x[0, :]` takes only some counts of leading axes, so a few are tried.
void check(const Module& module, const Bindings& bindings) {
  constexpr int most_supposed = 3;
  const Bindings known = complete(module, bindings);
  std::optional<Error> first;
  for (int count = 0; count <= most_supposed; ++count) {
    Bindings supposed = known;
    std::vector<std::string> unbound = unbound_sizes(module, known);
    for (const Declaration& array : module.declarations()) {
      if (!array.any_rank() || known.sizes.contains(array.name + ".rank")) continue;
      for (const std::string& name : suppose_leading_axes(array, count, supposed.sizes)) {
        if (!known.sizes.contains(name) && std::ranges::count(unbound, name) == 0) unbound.push_back(name);
      }
    }
    try {
      return check_at_any_size(module, supposed, unbound);
    } catch (const Error& error) {
      if (supposed.sizes == known.sizes) throw;
      if (!first) first = error;
    }
  }
  throw Error(*first);
}

}  // namespace faltung::dsl
