// Random choices are made in statements of their own, because arguments have no order of evaluation.
#include "tests/device/textbook.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace faltung::verification {
namespace {

class Writer {
 public:
  Writer(Random& random, bool may_use_f64) : random_(random), doubles_(may_use_f64 && random.chance(0.15)) {}

  std::string program() {
    const auto kind = random_.among(
        {&Writer::matrices, &Writer::matrices, &Writer::contraction, &Writer::change_of_rate,
         &Writer::sum_of_transforms, &Writer::sum_of_convolutions, &Writer::real_data, &Writer::strided_transform,
         &Writer::gathers, &Writer::momentum, &Writer::padded_frames, &Writer::filter_bank, &Writer::repeated_lines,
         &Writer::weighted_lines, &Writer::chain, &Writer::reduced_product, &Writer::reduced_convolution,
         &Writer::counted_indices, &Writer::few_lags});
    const std::string result = (this->*kind)();
    return text_ + fmt::format("output y = {}\n", result);
  }

 private:
  std::string pick(std::initializer_list<const char*> choices) { return random_.among(choices); }
  std::string real() const { return doubles_ ? "f64" : "f32"; }
  std::string complex() const { return doubles_ ? "c128" : "c64"; }
  std::string number() { return random_.chance(0.4) ? complex() : real(); }

  std::string array(const std::string& type, const Shape& shape) {
    std::string name(1, static_cast<char>('a' + arrays_++));
    text_ += fmt::format("{} {}: {}{}\n", arrays_ > 1 && random_.chance(0.3) ? "const" : "input", name, type,
                         to_string(shape));
    return name;
  }

  /// With operands of random types, whose axes are in random orders.
  std::string einsum(std::vector<std::string> terms, std::string result, const std::map<char, int64_t>& extents) {
    const bool whole = random_.chance(0.08);
    const auto shuffled = [&](const std::string& labels) {
      std::vector<char> order(labels.begin(), labels.end());
      random_.shuffle(order);
      return std::string(order.begin(), order.end());
    };
    std::vector<std::string> operands;
    for (std::string& term : terms) {
      term = shuffled(term);
      Shape shape;
      for (const char label : term) shape.push_back(extents.at(label));
      const std::string name = array(whole ? "i32" : !doubles_ && random_.chance(0.1) ? "f16" : number(), shape);
      operands.push_back(fmt::format(
          fmt::runtime(whole ? "{}"
                             : pick({"{}", "{}", "{}", "conj({})", "flip({})", "sin(real({}))", "roll({}, 3, 0)"})),
          name));
    }
    double count = 1;
    for (const auto& [label, extent] : extents)
      count *= result.find(label) == result.npos ? static_cast<double>(extent) : 1;
    result = shuffled(result);
    const std::string call =
        fmt::format("einsum(\"{}->{}\", {})", fmt::join(terms, ","), result, fmt::join(operands, ", "));
    return whole ? call : fmt::format("({} / {})", call, std::sqrt(count));
  }

  std::string matrices() {
    std::map<char, int64_t> extents;
    int64_t room = 150'000;
    for (const char label : std::string("kijbl")) {
      extents[label] =
          random_.log_uniform(label > 'b' && label < 'l' ? 4 : 1, std::clamp<int64_t>(room / 16, 4,
                                                                                      label == 'k'   ? 700
                                                                                      : label == 'l' ? 4
                                                                                                     : 70));
      room /= extents[label];
    }
    const std::string extra = pick({"left", "sum", "batch"});
    const std::string y =
        einsum({"bikl", extra == "left" ? "bjk" : "bjkl"}, extra == "sum" ? "bij" : "bijl", extents);
    return fmt::format(
        fmt::runtime(pick({"{0}", "{0}", "{0}", "2 * {0} + 1", "fft({0})", "sum({0}, 1)", "reshape({0}, (-1,))",
                           "{0}[..., ::2]", "{0} + flip({0})", "sum(sum({0}, -1), 1) / 30"})),
        y);
  }

  std::string contraction() {
    std::map<char, int64_t> extents;
    for (const char label : std::string("ijklm")) extents[label] = random_.between(2, 12);
    const std::vector<std::vector<std::string>> networks{{"ij", "jk", "kl", "lm"},
                                                         {"ijk", "il", "jm", "k"},
                                                         {"ij", "j", "jk", "lm"},
                                                         {"mij", "mjk", "mkl"},
                                                         {"i", "jk", "lm"}};
    const std::vector<std::string>& terms = networks[random_.between(0, std::ssize(networks) - 1)];
    return einsum(terms, pick({"im", "lm", "mil", "k"}), extents);
  }

  std::string change_of_rate() {
    const int64_t up = random_.among({1, 2, 3, 4, 7, 20}), down = random_.among({1, 1, 2, 3, 5, 16, 19});
    const int64_t n = random_.log_uniform(8, up > 4 ? 400 : 3000),
                  taps = random_.log_uniform(2, std::min<int64_t>(n * up, 300));
    const int64_t phase = random_.between(0, up - 1), first = random_.between(0, std::min<int64_t>(down - 1, 5));
    const bool plane = random_.chance(0.25), whole = random_.chance(0.1);
    const std::string x = array(whole ? "i32" : number(), {3, n});
    const std::string h = array(whole ? "i32" : number(), {plane ? 2 : random_.among({1, 3}), taps});
    const std::string stuffed =
        pick({"reshape(pad({0}[:, :, None], ((0, 0), (0, 0), ({2}, {1} - 1 - {2}))), (3, -1))",
              "(0 * {0}[:1, :1] + zeros((3, {1} * {3}))).at[:, {2}::{1}].set({0})",
              "zeros((3, {1} * {3})).at[:, {2}::{1}].set({0})"});
    text_ += fmt::format("s = {}\n", fmt::format(fmt::runtime(stuffed), x, up, phase, n));
    const std::string mode =
        pick({"\"full\"", "\"same\"", "\"same\", boundary=\"wrap\"", "\"same\", boundary=\"edge\""});
    const std::string function = pick({"convolve", "correlate"});
    return fmt::format("({}(s, {}, {}, axes={}) / {})[:, {}::{}]", function, h, mode, plane ? "(0, 1)" : "1",
                       std::sqrt(static_cast<double>(taps) / static_cast<double>(up)), first, down);
  }

  std::string sum_of_transforms() {
    const int64_t channels = random_.among({2, 3, 9, 40}), n = random_.among({6, 16, 30, 64});
    const std::string x = array(complex(), {channels, 4, n}), z = array(complex(), {channels, 4, n});
    const std::string w = array(number(), random_.chance(0.7) ? Shape{4, n} : Shape{channels, 1, n});
    text_ += "param gain = 0.7\n";
    const auto linear = [&] {
      return pick({"ifft({0}, norm=\"ortho\")", "real(ifft2({0}, norm=\"ortho\"))", "ifft(fft({0}) * {1})",
                   "conj(fft({0}, norm=\"ortho\")) * {1}", "flip(dct({0}, norm=\"ortho\"), 1)",
                   "irfft({0}, {0}.shape[-1], norm=\"ortho\")", "fft({0}, axis=0, norm=\"ortho\")",
                   "abs(fft({0}, norm=\"ortho\"))"});
    };
    const std::string form = linear(), other = random_.chance(0.7) ? form : linear();
    text_ += fmt::format("p = {}\nq = {}\n", fmt::format(fmt::runtime(form), x, w),
                         fmt::format(fmt::runtime(other), z, w));
    return pick({"mean(p, 0)", "mean(p[..., 1:4], (0, 1))", "p - q", "gain * p + 1 + q / 2", "mean(1j * p - q, 0)",
                 "mean(p, 0) + p[0]", "mean(transpose(p), -1)", "stack([p, q])", "concatenate([p, q, p], 1)"});
  }

  std::string sum_of_convolutions() {
    const int64_t in = random_.among({2, 3, 6, 12}), out = random_.among({1, 5}), n = random_.between(6, 14),
                  taps = random_.among({1, 3, 8});
    const std::string x = array(number(), {2, 1, in, n, n + 1});
    const std::string k = array(number(), {out, random_.among<int64_t>({in, in, 1}), taps, taps});
    if (random_.chance(0.3)) {
      text_ += fmt::format("def f(x, k) = convolve(x, k, \"same\", axes=(-2, -1)) / {}\n", taps);
      const std::string form =
          pick({"stack([f({0}, {1}), f({0}, flip({1})), f(2 * {0}, {1})], 1)",
                "concatenate([f({0}, {1}), f(-{0}, {1})])", "stack([f({0}, {1}), f({0}, -{1})], -1)",
                "f({0}, {1}) - f({0}, flip({1})) / 2"});
      return fmt::format(fmt::runtime(form), x, k);
    }
    const std::string axes = pick({"2", "2", "(0, 2)", "1"});
    return fmt::format("mean(convolve({}, {}, \"same\", axes=(-2, -1)), {}) / {}", x, k, axes, taps);
  }

  std::string real_data() {
    const Shape shape{random_.among({1, 2, 3, 9}), random_.among({4, 5, 12}), random_.among({6, 7, 16, 20})};
    const std::string x = array(real(), shape), z = array(real(), shape);
    const std::string h = array(number(), random_.chance(0.7) ? Shape{shape[1], shape[2]} : Shape{shape[2]});
    const std::string axes = pick({"(1, 2)", "(1, 2)", "(2,)", "(1,)"});
    text_ += fmt::format("X = fftn({0}, axes={2}, norm=\"ortho\")\nZ = fftn({1}, axes={2}, norm=\"ortho\")\n", x, z,
                         axes);
    const std::string spectrum =
        pick({"X * {0}", "X * conj(Z)", "X * conj({0}) / (abs2({0}) + 1)", "ifftshift(fftshift(X, {1}) * {0}, {1})",
              "X - {0} * mean({0} * Z, 0)", "X * Z / (abs(X * Z) + 0.5) + {0}", "1j * X * abs(Z)", "X * imag(Z)",
              "flip(X, 2) * {0}", "X * cos(real({0}) * abs(Z))", "X / max(abs(X))"});
    text_ +=
        fmt::format("r = ifftn({}, axes={}, norm=\"ortho\")\n", fmt::format(fmt::runtime(spectrum), h, axes), axes);
    return pick({"real(r)", "real(r)", "mean(real(r), 0)", "mean(real(r), 0)", "real(fftshift(r)[:, 1:] * 2)",
                 "abs(r)", "real(r) + abs2(r)", "real(r) + real(X)", "real(r) - imag(r)"});
  }

  std::string strided_transform() {
    const int64_t n = random_.among({64, 96, 128, 210, 512, 1024}), step = random_.among({2, 3, 4, 6, 16}),
                  first = random_.between(0, step);
    const std::string x = array(complex(), {3, n});
    const std::string form = pick({"fft({}, norm=\"ortho\")", "ifft(fft({}) * 0.5j)",
                                   "abs(ifft({}, norm=\"ortho\"))", "fftshift(fft({}, norm=\"ortho\"))"});
    return fmt::format("{}[:, {}::{}]", fmt::format(fmt::runtime(form), x), first, step);
  }

  std::string filter_bank() {
    const int64_t bins = random_.among({33, 101, 257}), rows = random_.between(3, 24),
                  reach = random_.among({1, 2, 5, 17});
    const std::string type = random_.chance(0.3) && !doubles_ ? "i16" : real();
    const std::string x = array(type, {random_.between(1, 9), 2 * bins - 2});
    text_ += fmt::format(
        "bank = maximum(1 - abs(arange({0}) - linspace(0, 1, {1})[:, None] ** 2 * {0}) / {2}, 0) / {2}\n", bins,
        rows, reach);
    text_ += fmt::format("s = {} / {}\n", x, type == "i16" ? 20000 : 1);
    const std::string data =
        pick({"abs2(rfft(s, norm=\"ortho\"))", "rfft(s, norm=\"ortho\")", "s[:, :bank.shape[1]]"});
    return fmt::format(fmt::runtime(pick({"bank @ {}.T", "{} @ bank.T", "einsum(\"km,tk->mt\", bank.T, {})"})),
                       data);
  }

  std::string padded_frames() {
    const int64_t length = random_.among({16, 30, 64}), hop = random_.between(length / 3, length),
                  count = random_.between(64, 300);
    const std::string type = random_.chance(0.5) && !doubles_ ? "i16" : real(),
                      mode = pick({"reflect", "symmetric", "edge"});
    const std::string x = array(type, {2, count * hop});
    return fmt::format(
        "rfft(frames(pad({0} / {1}, ((0, 0), ({2} // 2, {2} // 2)), \"{3}\"), {2}, {4}), norm=\"ortho\")", x,
        type == "i16" ? 20000 : 1, length, mode, hop);
  }

  std::string momentum() {
    const int64_t n = random_.among({6, 16, 40});
    const std::string seen = array(real(), {2, 8, n}), h = array(complex(), {8, n});
    const std::string step =
        pick({"real(ifft2(fft2(ahead) * {}))", "real(ifft(fft(ahead) * {}))", "roll(ahead, 1, 1) * real({})"});
    text_ += fmt::format(
        "x = {0}\nbefore = {0}\nolder = {0}\nrepeat 3 {{\nahead = (2 * x - before + {1}) / 4\nolder = "
        "before\nbefore = x\nx = {0} / 2 + {2}\n}}\n",
        seen, pick({"0", "older", "flip(before)"}), fmt::format(fmt::runtime(step), h));
    return pick({"x", "x - before", "older"});
  }

  std::string repeated_lines() {
    const int64_t copies = random_.between(2, 9), n = random_.among({8, 15, 64});
    const std::string x = array(number(), {3, n}), s = array(number(), {copies, 1, 1}), k = array(real(), {5});
    const std::string lines =
        pick({"{0} * {1}", "broadcast_to({0}, (4,) + {0}.shape)", "{1} * {0}[0] * {0}[:, :1]"});
    const std::string form =
        pick({"fft2({0}, norm=\"ortho\")", "irfft({0}, norm=\"ortho\")", "dct({0}, norm=\"ortho\")",
              "convolve({0}, {1}) / 2", "fft({0}, axis=0, norm=\"ortho\")"});
    return fmt::format(fmt::runtime(form), fmt::format(fmt::runtime(lines), x, s), k);
  }

  std::string weighted_lines() {
    const int64_t in = random_.among({3, 5, 12, 40}), out = random_.between(1, 4), n = random_.among({8, 30, 64});
    const std::string x = array(number(), {in, 4, n}), w = array(number(), {out, in});
    const std::string h = array(number(), {random_.among<int64_t>({1, in}), 1, n});
    const std::string form = pick(
        {"fft({0}, norm=\"ortho\")", "real(ifft2(fft2({0}) * {1}))", "conj(fft2({0}, norm=\"ortho\"))[..., 1:]",
         "irfft({0} * {1}, norm=\"ortho\")", "-rfft(real({0}), norm=\"ortho\") * 1j", "imag(ifft({0}) * 2j) * 4",
         "convolve({0}, {1}, \"same\", axes=-1) / 6", "convolve({0}, {1}[..., :3], axes=(1, 2))[..., ::2]",
         "fftshift(dct({0}, norm=\"ortho\"), -1) * {1}", "fft({0}, axis=0, norm=\"ortho\")"});
    text_ += fmt::format("p = {}\n", fmt::format(fmt::runtime(form), x, h));
    const std::string sum =
        pick({"einsum(\"oi,iyx->oyx\", {0}, p)", "einsum(\"iyx,oi->xyo\", p, {0})",
              "sum({0}[0, :, None, None] * p, 0)", "sum(p * {0}.T[:, :1, None] * p[:1], (0, 1))"});
    return fmt::format("{} / {}", fmt::format(fmt::runtime(sum), w), std::sqrt(in));
  }

  std::string chain() {
    Shape sizes(5);
    for (int64_t& size : sizes) size = random_.log_uniform(2, 40);
    std::vector<std::string> m;
    for (int i = 0; i < 4; ++i) {
      const std::string name = array(number(), {sizes[i], sizes[i + 1]});
      m.push_back(fmt::format("({} / {})", name, std::sqrt(sizes[i + 1])));
    }
    const std::string form = pick({"{0} @ {1} @ {2} @ {3}", "{0} @ ({1} @ ({2} @ {3}))", "{0} @ {1} @ {2}[:, 0]",
                                   "({1}.T @ {0}.T).T[::-1] @ ({2} @ {3})[:, 1:]",
                                   "sum(({0} @ {1}) * {2}[:, 0], 1)", "stack([{0}, -{0}]) @ {1} @ ({2} @ {2}.T)"});
    return fmt::format(fmt::runtime(form), m[0], m[1], m[2], m[3]);
  }

  std::string reduced_product() {
    const int64_t items = random_.among({1, 1, 3}), rows = random_.log_uniform(4, 150),
                  columns = random_.log_uniform(33, 300), terms = random_.log_uniform(5, 40);
    const std::string a = array(number(), {items, rows, terms}), b = array(number(), {items, terms, columns});
    text_ += fmt::format("p = {} @ {} / {}\n", a, b, std::sqrt(terms));
    const std::string form =
        pick({"max(real(p), -1)", "min(abs(p), (0, 2))", "argmax(real(p), 2)", "mean(abs2(p), 1)", "max(real(p))",
              "argmin(sum(abs2({0}), 1, keepdims=True) - 2 * real(p), -1)", "mean(p * abs(p), 2)",
              "argmax(abs(p), (1, 2))", "any(real(p) > 0.9, -1)", "real(p) - max(real(p), -1, keepdims=True)"});
    return fmt::format(fmt::runtime(form), b);
  }

  std::string reduced_convolution() {
    const bool plane = random_.chance(0.4);
    const int64_t n = plane ? random_.between(40, 90) : random_.log_uniform(300, 6000),
                  taps = random_.between(8, 12);
    const std::string x = array(number(), {2, 1, plane ? n - 7 : 1, n});
    const std::string k = array(number(), {2, plane ? taps : 1, plane ? taps : 6 * taps});
    const std::string mode = pick({"full", "same", "valid"});
    text_ += fmt::format("p = correlate({}, {}, \"{}\", axes=(-2, -1)) / {}\n", x, k, mode, taps);
    return pick({"max(abs(p), (2, 3))", "mean(abs2(p), (2, 3))", "argmax(real(p), (2, 3))", "min(real(p) + 9)",
                 "max(real(p) - 9, -1)", "mean(abs(p[..., 3::2]), (1, 2, 3))"});
  }

  std::string few_lags() {
    const bool plane = random_.chance(0.3);
    const int64_t rows = plane ? random_.between(130, 200) : 1, lags = random_.between(1, plane ? 5 : 40);
    const int64_t n = plane ? random_.among({160, 192, 211}) : random_.among({17000, 18432, 20011});
    const int64_t items = random_.among({1, 2}), first = random_.between(0, lags);
    const std::string x = array(number(), {items, rows, n}),
                      k = array(number(), {items, rows, n - random_.between(0, 2)});
    text_ += fmt::format("p = correlate({0}, {1}, axes=(1, 2))[:, {2} - 1:{2} + 1, {3}:{3} + {4}] / {5}\n", x, k,
                         rows, n - 1 - first, lags, std::sqrt(rows * n));
    return pick({"p", "sum(p, 0)", "abs(p)"});
  }

  std::string counted_indices() {
    const int64_t n = random_.between(20, 90), step = random_.between(1, 5);
    const std::string x = array(number(), {6, n});
    text_ += fmt::format("i = arange({})\nj = arange(4)[:, None]\n", n / 2);
    const std::string form =
        pick({"{0}[:, j * {1} // 2 + i]", "{0}[j, (i * {1} - j) % {2}]", "take({0}, i * {1} - 7, 1, mode=\"clip\")",
              "take({0}, j - 3 * i, 1, mode=\"wrap\")", "fft({0}, norm=\"ortho\")[:, i // {1}]",
              "{0}[5 - j, minimum(i * i, {2} - 1)]", "{0}[:, -i]", "{0}[:, maximum({2} - 1 - i * {1}, j)]"});
    return fmt::format(fmt::runtime(form), x, step, n);
  }

  /// Many terms from few values, as in a back-projection.
  std::string gathers() {
    const int64_t items = random_.among({1, 3, 17}), terms = random_.log_uniform(33, 200),
                  n = random_.between(5, 14);
    const std::string x = array(number(), {items, terms, 16}), slope = array("i32", {terms});
    text_ += fmt::format("at = (arange({0})[:, None] * {1}[:, None, None] + arange({0})) % 16\n", n, slope);
    return fmt::format("sum(take_along_axis({}[:, :, None], at[None], 3) * (1 - at / 16), 1) / {}", x,
                       std::sqrt(terms));
  }

  Random& random_;
  bool doubles_;
  std::string text_;
  int arrays_ = 0;
};

}  // namespace

Generated generate_textbook(Random& random, bool may_use_f64) { return {Writer(random, may_use_f64).program()}; }

}  // namespace faltung::verification
