// Random nests of loops that pass a few small arrays about, for the passes that spare them copies.
#include <utility>

#include "tests/device/writer.h"

namespace faltung::verification {
namespace {

using namespace writing;

class NestWriter {
 public:
  explicit NestWriter(Random& random) : random_(random) {}

  Text program() {
    const Text shape = random_.among({"[6, 10]", "[8, 64]", "[40, 40]"});
    declarations_ = fill("input x: f32$0\nconst c: f32$0\ninput k: i32[]\n", {shape});
    Text body;
    for (const char* name : {"u", "v", "w"})
      body += fill("$0 = $1\n", {name, random_.among({"x", "x", "c", "x * c"})});
    body += loop(0);
    if (random_.chance(0.4)) body += statements(0, "1");
    body += "output y = u\n";
    if (random_.chance(0.4)) body += fill("output z = $0\n", {random_.among({"v", "w", "u + v", "2 * x"})});
    return declarations_ + body;
  }

 private:
  Text variable() { return random_.among({"u", "u", "u", "v", "v", "w"}); }

  /// None has a gain over 1, since a hundred rounds would amplify its rounding errors.
  Text statements(int depth, const Text& round) {
    Text text;
    for (int64_t left = random_.among({1, 1, 2, 3}); left > 0; --left) {
      if (depth < 3 && random_.chance(depth == 0 ? 0.7 : 0.3)) {
        text += loop(depth);
        continue;
      }
      const Text pattern =
          random_.among({"$0 = roll($0, 1, 0)\n", "$0 = 0.5 * (roll($0, 1, 1) + flip($1, 0))\n",
                         "$0 = sin($0) + 0.1 * $2\n", "$0 = 0.5 * (roll($0, -1, 0) + $1)\n",
                         "$0 = 0.6 * $0 - 0.5 * x\n", "$0 = $1\n", "$0, $1 = $1, $0\n", "$0[$2] = -$1[$2 - 1]\n",
                         "$0 = 0.8 * $0 - 0.2 * mean($1)\n", "$0 = flip(dct($0, norm=\"ortho\"), 0)\n"});
      const Text target = variable(), other = target == "u" ? "v" : "u";
      text += fill(pattern, {target, other, round});
    }
    return text;
  }

  Text loop(int depth) {
    const Text round = fill("r$0", {loops_}), param = fill("n$0", {loops_++});
    Word count = random_.between(0, 5);
    if (random_.chance(0.35)) declarations_ += fill("param $0: i32 = $1\n", {param, std::exchange(count, param)});
    Text body = statements(depth + 1, round);
    if (random_.chance(0.3)) body += fill("until (k + $0) % $1 == 0\n", {round, random_.between(1, 5)});
    return fill("repeat $0 as $1 {\n$2}\n", {count, round, body});
  }

  Random& random_;
  Text declarations_;
  int loops_ = 0;
};

}  // namespace

Generated generate_nest(Random& random, bool /*may_use_f64*/) { return {NestWriter(random).program()}; }

}  // namespace faltung::verification
