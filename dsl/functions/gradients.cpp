#include "dsl/gradients.h"

#include "dsl/functions.h"
#include "ir/gradient/gradient.h"

namespace faltung::dsl {
namespace {

Array grad(const Call& call) {
  Graphs& graphs = call.graphs;
  if (call.values[1].is_tuple()) call[1].must_be("one array");
  const Array loss = call[0].array(), x = call[1].array();
  if (loss.rank() > 0) call[0].must_be("one number, such as a `sum`");
  if (!is_real(loss.type())) call[0].must_be("real");
  if (is_whole(x.type())) call[1].must_be("real or complex");
  const Origin origin = call.values[1].origin;
  if (origin != 0 && graphs.watch.scouting) graphs.watch.origins.insert(origin);
  if (origin == 0 || !(graphs.watch.scouting || label_of(x))) {
    refuse_at(call[1].span(),
              "`grad` is by a value that has a name; give this one a name, and make the loss from it");
  }

  const bool weak = graphs.is_weak(loss) && graphs.is_weak(x);
  Type precision = weak && graphs.concrete.names_f64 ? Type::F64 : Type::F32;
  for (const Array part : {loss, x}) {
    if (!graphs.is_weak(part)) precision = promote(precision, real_of(part.type()));
  }
  const Type type = graphs.is_weak(x) ? concrete_type(x.type(), precision) : x.type();
  const Array lowered = graphs.lower(loss, precision);
  std::optional<Array> total;
  if (!graphs.watch.scouting) {
    const int64_t label = *label_of(x);
    graphs.step(graphs.concrete.size() / operation_steps);
    for (const Array part : gradients(lowered, label)) total = total ? *total + cast(part, type) : cast(part, type);
    graphs.watch.questions.push_back({{lowered}, label, graphs.concrete.cursor});
  }
  if (!total) total = broadcast_to(literal(graphs.concrete, 0, type), x.shape());
  return weak ? graphs.weaken(*total) : *total;
}

Array stop_gradient(const Call& call) {
  const Array x = call[0].array();
  const bool constant = call.graphs.is_weak(x) && call.graphs.facts(x).known;
  return is_whole(x.type()) || constant ? x : mark(x, stop_label);
}

}  // namespace

Value named(Graphs& graphs, Value value, Origin origin) {
  if (value.origin != 0) return value;
  value.origin = origin;
  if (graphs.watch.scouting || !graphs.watch.origins.contains(origin)) return value;
  const Array x = Reader(graphs, value, "what `grad` is by").array();
  if (!is_whole(x.type())) value.content = mark(x, ++graphs.watch.labels);
  return value;
}

void require_one_round(Graphs& graphs, Array loop, size_t first_question, int64_t labels) {
  for (Watch::Question& question : std::span(graphs.watch.questions).subspan(first_question)) {
    if (question.label > labels) continue;
    for (const Array value : question.values) {
      if (!depends_through_rounds(value, loop, question.label)) continue;
      refuse_at(question.span,
                "this loss depends on the value through what the repeat carries, and `grad` sees only one round; "
                "take it after the repeat, or hide what is carried with `stop_gradient`");
    }
    question.values.push_back(loop);
  }
}

void add_gradients(Library& library) {
  library.add("grad", "loss x", grad);
  library.add("stop_gradient", "x", stop_gradient);
}

}  // namespace faltung::dsl
