#include "compiler/compile.h"

#include "base/stopwatch.h"
#include "compiler/passes.h"
#include "targets/emit.h"

namespace faltung {

Compiled compile(Source source, const dsl::Bindings& bindings, const Options& options) {
  const Stopwatch stopwatch;
  Compiled compiled = compile(dsl::parse(std::move(source)), bindings, options);
  compiled.compile_ms = stopwatch.elapsed_ms();
  return compiled;
}

Compiled compile(const dsl::Module& module, const dsl::Bindings& bindings, const Options& options) {
  const Stopwatch stopwatch;
  Compiled compiled = compile(dsl::elaborate(module, bindings), options);
  compiled.compile_ms = stopwatch.elapsed_ms();
  return compiled;
}

Compiled compile(const Graph& graph, const Options& options) {
  const Stopwatch stopwatch;
  if (options.observe) options.observe(first_graph, to_string(graph));
  if (options.verify) verify(graph);
  Lowered lowered = run_passes(graph, options);
  emit_kernels(lowered.program, lowered.code, options.limits.backend);
  return {std::move(lowered.program), std::move(lowered.plan), stopwatch.elapsed_ms()};
}

}  // namespace faltung
