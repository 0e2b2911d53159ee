// One small bad program for each diagnostic.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>

#include "dsl/interpreter.h"

namespace faltung::dsl {
namespace {

std::string error_from(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

std::string elaboration_error(const std::string& text, const Bindings& bindings = {}) {
  return error_from([&] { elaborate(parse({"bad.fal", text}), bindings); });
}

std::string check_error(const std::string& text) {
  return error_from([&] { check(parse({"bad.fal", text})); });
}

/// A program with the part to underline between two `$`, and the whole error that it should give.
struct Marked {
  Marked(std::string marked, std::string_view message) : text(std::move(marked)) {
    const size_t begin = text.find('$'), end = text.rfind('$') - 1;
    std::erase(text, '$');
    const size_t first = text.rfind('\n', begin) + 1;
    const auto width = [&](size_t from, size_t to) {
      return std::ranges::count_if(text.substr(from, to - from), [](char c) { return (c & 0xC0) != 0x80; });
    };
    const std::string line = std::to_string(std::ranges::count(text.substr(0, begin), '\n') + 1);
    error = fmt::format("bad.fal:{0}:{1}: error: {2}\n {0} | {3}\n {4} | {5}{6}", line, width(first, begin) + 1,
                        message, text.substr(first, text.find('\n', first) - first), std::string(line.size(), ' '),
                        std::string(width(first, begin), ' '), std::string(width(begin, end), '^'));
  }

  std::string text, error;
};

void refused(const std::string& marked, std::string_view message, const Bindings& bindings = {}) {
  const Marked program(marked, message);
  CHECK(elaboration_error(program.text, bindings) == program.error);
}

void bad_statements(const std::string& marked, std::string_view message) {
  refused(
      "input x: f32[3, 4]\ninput z: c64[5]\ninput i: i32[2]\nparam lag: i32 = 1\n" + marked + "\noutput last = x",
      message);
}

void bad(const std::string& marked, std::string_view message) { bad_statements("y = " + marked, message); }

std::string times(int count, std::string_view text) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

/// For sources too long to quote: the message between the position and the source line.
std::string headline(const std::string& text) {
  const std::string error = elaboration_error(text);
  const size_t begin = error.find("error: ") + 7;
  return error.substr(begin, error.find('\n') - begin);
}

TEST_CASE("an error shows the place, the source and the offending values") {
  CHECK(elaboration_error("\xEF\xBB\xBFinput a: f32[3, 4] # größe\r\ninput b: c64[5]\r\noutput y =\ta * b") ==
        "bad.fal:3:12: error: f32[3, 4] and c64[5] do not broadcast: 4 is not 5\n"
        " 3 | output y = a * b\n"
        "   |            ^^^^^");
}

TEST_CASE("an error is placed alike whatever ends the lines") {
  for (const std::string end : {"\n", "\r\n", "\r"}) {
    CHECK(elaboration_error(fmt::format("# One{0}{0}output y = z{0}", end)) ==
          "bad.fal:3:12: error: unknown name `z`\n 3 | output y = z\n   |            ^");
  }
}

TEST_CASE("a quoted line is UTF-8, and holds nothing for a terminal to obey") {
  CHECK(elaboration_error("output y = z # gr\xF6\xDF \x1b[2J\xC2\x9B\xE2\x80\xAE.") ==
        "bad.fal:1:12: error: unknown name `z`\n 1 | output y = z # gr\uFFFD\uFFFD  [2J  .\n   |            ^");
}

TEST_CASE("stray characters") {
  bad("x $\u200B$+ 1", "this is an invisible character; type this part again");
  bad("x $≠$ 1", "this is a Unicode comparison; type `!=`");
  bad("x + $\\$", "this is not a line continuation; type brackets around the expression");
  bad_statements(R"($"""$Blurs.""")", "there are no docstrings; start each line of a comment with `#`");
  bad("fft(x, norm=$“$ortho”)", "this is a curly quote; type `\"`");
  bad("fft(x, norm=\"ortho$”$)", "this is a curly quote; type `\"`");
  bad("$−$x", "this is a Unicode minus; type `-`");
  bad("x $^$ 2", "this is not a power; type `**`");
  bad("x$;$ w = x", "this is not a separator; type each statement on its own line");
  bad("$é$", "only printable ASCII may stand outside a comment");
  bad("fft(x, norm=$\"$ortho)", "this string is never closed");
  bad("fft$($x", "this `(` is never closed");
  bad("x$[$0)", "this `[` is never closed");
  bad("x$)$", "this `)` closes nothing");
  CHECK(headline("\xFF\xFEi") == "this file is UTF-16; save it as UTF-8");
}

TEST_CASE("syntax") {
  bad("$np.$fft(x)", "functions need no module; leave this out");
  bad("x |> $scipy.fft.$fft", "functions need no module; leave this out");
  bad("x $+$", "expected a value after this");
  bad("x + $*$ 2", "expected a value, not `*`");
  bad("fft(x $x$)", "expected `,` or `)`, not `x`");
  bad("x[$]$", "expected an index, not `]`");
  bad("x $x$", "expected the end of the line, not `x`");
  bad("x |> $2$", "expected a function, not `2`");
  bad("x |> fft $*$ 2", "`|>` binds loosest of all; put brackets around the pipeline before this");
  bad("0 < x $<$ 1", "one comparison at a time; type `(a < b) & (b < c)`");
  bad("x > 0 $and$ x < 1", "there is no `and`; type `&`");
  bad("x $if$ lag else 0", "there is no `if`; type `where(condition, a, b)`");
  bad("$2x$", "`2x` is not a number; type numbers as `2`, `0.5`, `1e-3` or `2j`, and products with `*`");
  bad("$99999999999999999999$", "`99999999999999999999` does not fit in 64 bits");
  bad_statements("x $+=$ 1", "there is no `+=`; type `a = a + b`");
  bad_statements("$for$ k in 3", "there is no `for`; type `repeat n { ... }`");
  bad_statements("$import$ numpy",
                 "NumPy's functions are built in; for those of a file, type `import \"optics.fal\"`");
  bad_statements("$state$ = 1", "this word is reserved; choose another name");
  bad_statements("$3$ = x", "expected a statement, not `3`");
  bad_statements("inptu $a$: f32[3]", "expected `=`, not `a`");
  bad_statements("input $a$", "expected `:` and a type after this");
  bad_statements("input a: $f32$", "expected dimensions such as `[B, N]` after this");
  bad_statements("repeat $3$", "expected `{` after this");
}

TEST_CASE("what the grammar expected") {
  bad("[1 $2$]", "expected `,` or `]`, not `2`");
  bad_statements("input $3$: f32[3]", "expected a name, not `3`");
  bad_statements("input a: $[$3]", "expected a type such as `f32`, not `[`");
  bad_statements("def f $=$ 1", "expected `(`, not `=`");
}

TEST_CASE("Python's statements and operators") {
  bad("x > 0 $or$ x < 1", "there is no `or`; type `|`");
  bad("$not$ x", "there is no `not`; type `~`");
  bad("$!$x", "there is no `!`; type `~`");
  bad("(x > 0) &$&$ (x < 1)", "there is no `&&`; type `&`");
  bad("(x > 0) |$|$ (x < 1)", "there is no `||`; type `|`");
  bad("[k $for$ k in x]", "there are no comprehensions; compute with `arange(n)`");
  bad("$lambda$ a: a", "there is no `lambda`; type `def f(x) = value`");
  bad("x $|>$\n fft", "`|>` cannot end a line; start the next one with it");
  bad("x\n  $+$ 1", "to go on from the line above, put brackets around the whole value");
  bad_statements("$from$ scipy import fft",
                 "NumPy's functions are built in; for those of a file, type `import \"optics.fal\"`");
  bad_statements("$while$ lag > 0:", "there is no `while`; type `repeat n { ... }`");
  bad_statements("$return$ x", "a program gives its results by name; type `output y = value`");
  bad_statements("$print$(x)", "a program gives its results by name; type `output y = value`");
  bad_statements("a$:$ f32[3]", "this needs `input`, `const`, `param` or `output` before it, or else no type");
  bad_statements("fft$($x)", "a statement gives a name a value; type `y = f(x)`, or `def f(x) = value`");
  bad_statements("output y: f32$[$3, 4] = x", "an output has the shape of its value; leave the dimensions out");
  bad_statements("const k $=$ [1, 2]",
                 "a `const` is an array from the caller; for a fixed value, leave `const` out");
  bad_statements("x $**=$ 2", "there is no `**=`; type `a = a ** b`");
  bad_statements("$//$ A note", "a comment starts with `#`");
}

TEST_CASE("NumPy's names") {
  bad("$fft.$fft(x)", "functions need no module; leave this out");
  bad("x[:, $newaxis$]", "there is no `newaxis`; type `None`");
  bad("$cumprod$(x)", "there is no `cumprod`, nor anything like it");
  bad("zeros(3, $dtype=float32$)", "there is no `dtype`; type a cast, such as `f32(x)`");
  bad("x[$x > 0$]", "a mask cannot index, since shapes are fixed; type `where(mask, x, 0)`");
  bad("$max(x, 0.5)$", "`max` reduces one array along `axis`; to compare two values, type `maximum(a, b)`");
  bad("$min(3, 4)$", "`min` reduces one array along `axis`; to compare two values, type `minimum(a, b)`");
  bad_statements("input a: $complex64$[3]", "unknown type `complex64`; type `c64`");
}

TEST_CASE("names") {
  bad("$lga$", "unknown name `lga`; did you mean `lag`?");
  bad("$nothing$", "unknown name `nothing`");
  bad("x |> $fftshfit$", "unknown function `fftshfit`; did you mean `fftshift`?");
  bad("$fft$", "`fft` is a function; call it, as in `fft(x)` or `x |> fft`");
  bad("$x$(1)", "`x` is f32[3, 4], not a function");
  bad_statements("def f(a) = $f$(a)", "`f` cannot call itself; use `repeat`");
  bad_statements("def f(a, $a$) = a", "two parameters are named `a`");
  bad_statements("$z$ = x", "`z` is declared on line 2, so it cannot be given a new value");
  bad_statements("repeat 2 {\nt = x\n}\ny = $t$",
                 "`t` was made inside a repeat and ended with it; give it a value before");
  bad_statements("repeat 2 {\noutput $y$ = x\n}", "a repeat holds only assignments; declare `y` outside it");
  refused("$y$ = 1", "the program has no output; add a line such as `output y = ...`");
}

TEST_CASE("functions, tuples and parts") {
  bad("x.$clip$(0, 1)",
      "arrays have no methods, and of attributes only `.shape`, `.ndim`, `.size`, `.T`, `.real` and `.imag`; type "
      "`clip(x, ...)` for `x.clip(...)`");
  bad("$square$(x)", "there is no `square`; type `x ** 2`");
  bad("$x @ z$", "cannot multiply f32[3, 4] by c64[5]: 4 is not 5");
  bad("x[$[0, -4]$]", "index -4 is out of range for a length of 3");
  bad("x[$[0.5]$]", "an index must be integers, not a list");
  bad("$_real$(x)", "unknown function `_real`; did you mean `real`?");
  bad("hilbert($z$)", "`x` must be real, not c64[5] (inside `hilbert`)");
  bad("$arcsin(z)$", "`arctan2` takes real values, not c64[5]; take `real()` or `abs()` first (inside `arcsin`)");
  bad("var(x, $2$)", "axis 2 is out of range for f32[3, 4] (inside `var`)");
  bad_statements("def f(a)$:$\n  return a",
                 "type `def f(x) = value`, or `def f(x) {`, its lines, `return value` and `}`");
  bad_statements("def f(a) {\n$b$ = a\n}", "a function ends with `return value`");
  bad_statements("def f(a) {$}$", "a function ends with `return value`");
  bad_statements("def f(a) {\n$return$ a\nreturn a\n}", "`return` must be the last line of its function");
  bad_statements("def f(a) {\ndef $g$(b) = b\nreturn a\n}",
                 "a function holds only assignments; define `g` outside it");
  bad_statements("def f(a) {\nb = a\nreturn b\n}\ny = $b$", "unknown name `b`");
  bad_statements("def f(a=$b$, b=1) = a\ny = f()", "`b` has no value yet (in the call of `f` on line 6)");
  bad_statements("a, b = $x$", "this has 3 items for 2 names");
  bad_statements("a, b = $lag$", "what is unpacked must be a tuple, a list or an array, not i32[]");
  bad_statements("repeat 2 as n {\n$n$ = 1\n}", "`n` counts the rounds, so it cannot be given a value");
  bad_statements("a = x\na[0] = $z$", "c64[5] does not fit a part of shape [4]: it has 5 elements for 4");
  bad_statements("a = x\na[$i$] = 0", "an index that is assigned to must be a slice or one integer, not i32[2]");
  bad_statements("a = x\na[$x < 0$] = 0", "a mask cannot index, since shapes are fixed; type `where(mask, x, 0)`");
}

TEST_CASE("declarations") {
  bad_statements(
      "input a: $u32$[3]",
      "unknown type `u32`; the types are f32, f64, c64, c128, i32, i64, f16, bf16, u8, u16, i8, i16 and bool");
  bad_statements("input a: f32[$0$]", "a dimension must be at least 1, not 0");
  bad_statements("input a: f32[$8 / 2$]",
                 "a dimension must be an integer, not a real number; `//` and `i32()` give integers");
  bad_statements("param p: $f32$ = 1", "a param is `i32`, or has no type and takes the precision of what it meets");
  bad_statements("param p = $lag$", "a param's default must be a number known at compile time, not i32[]");
  bad_statements("param p: i32 = $2 ** 31$", "2147483648 does not fit in i32");
  bad_statements("size n = $lag$", "a size must be one integer known at compile time, not i32[]");
  bad_statements("output y: $f32$ = z", "f32 cannot hold c64[5]; take `real()` or `abs()` first");
  bad_statements("output y: $bool$ = x", "bool cannot hold f32[3, 4]; compare it, as in `x != 0`");
  bad_statements("output y = $\"text\"$", "an output must be a number or an array, not \"text\"");
}

TEST_CASE("bindings") {
  const std::string program = "input X: c64[3, $N // 2 + 1$]\ninput z: c64[3, N]\noutput y = X";
  refused(program, "the data for `X` has shape [3, 6], but it is declared as [3, 5]: 6 is not 5",
          {.shapes = {{"X", {3, 6}}, {"z", {3, 8}}}});
  refused("input $x$: f32[H, W]\noutput y = x", "the data for `x` has shape [4], but it is declared as [H, W]",
          {.shapes = {{"x", {4}}}});
  refused("input $x$: f32[N]\noutput y = x",
          "the data for `x` has shape [0], which is empty, and it is declared as [N]", {.shapes = {{"x", {0}}}});
  refused("input x: f32[2 * $N$]\noutput y = x", "nothing gives the size `N`; bind it, as in `N=256`",
          {.shapes = {{"x", {4}}}});
  CHECK(elaboration_error("input x: f32[N]\noutput y = x", {.sizes = {{"n", 4}}}) ==
        "bad.fal has no size `n`; did you mean `N`?");
  CHECK(elaboration_error("input x: f32[3]\noutput y = x", {.shapes = {{"y", {3}}}}) ==
        "bad.fal has no input or const `y`");
}

TEST_CASE("arguments") {
  bad("fft(x, $axes$=0)", "`fft(x, n, axis, norm)` has no parameter `axes`; did you mean `axis`?");
  bad("fft(x, 4, $n$=4)", "`n` is given twice");
  bad("fft(x, n=4, $0$)", "an argument without a name cannot follow one with a name");
  bad("abs(x, $1$)", "too many arguments for `abs(x)`");
  bad("$roll(x)$", "`roll(x, shift, axis)` needs a value for `shift`");
  bad("fft(x, axis=$2$)", "axis 2 is out of range for f32[3, 4]");
  bad("sum(x, (1, $-1$))", "axis 1 is named twice");
  bad("sum(x, keepdims=$\"yes\"$)", "`keepdims` must be True or False, not \"yes\"");
  bad("fft(x, norm=$\"orth\"$)", R"(`norm` must be "backward", "ortho" or "forward", not "orth")");
  bad("fft(x, $(4, 4)$)", "`n` must be an integer, not a tuple");
  bad_statements("def f(a) = $a + z$\ny = f(x)",
                 "f32[3, 4] and c64[5] do not broadcast: 4 is not 5 (in the call of `f` on line 6)");
}

TEST_CASE("types") {
  bad("$z < 1$", "`<` takes real values, not c64[5]; take `real()` or `abs()` first");
  bad("$f32(z)$", "`f32` takes real values, not c64[5]; take `real()` or `abs()` first");
  bad("$(x > 0) + (x < 1)$", "`+` does not take two booleans; use `&`, `|` and `~`, or cast one with `i32()`");
  bad("$-(x > 0)$", "`-` does not take a boolean; use `~`, or cast it with `i32()`");
  bad("$i & i$", "`&` takes booleans, not i32[2]; compare first, in brackets: `(a < b)`");
  bad("$x.shape - 1$", "`-` does not take a tuple and the integer 1; type `[...]` for an array");
  bad("$i32(1e10)$", "10000000000 does not fit in i32; type `i64()`");
  for (const std::string repeated : {"$[1 / 3] * 3$", "$2 * [1, 2][::-1]$"}) {
    bad(repeated,
        "Python would repeat this list; type `full(n, value)` or `concatenate([a, a])` for that, or `array([...]) "
        "* n` to multiply it");
  }
  bad("$[1] + [0, 0]$",
      "Python would join these lists; type `concatenate([a, b])` for that, or `array([...]) + b` to add them");
  bad("$\"text\"$.shape", "what has a `.shape` must be a number or an array, not \"text\"");
  bad("$None$[0]", "what is indexed must be a number or an array, not None");
  bad("-$...$", "the operand of `-` must be a number or an array, not `...`");
  bad("x + $[]$", "an operand of `+` must be a number or an array, not an empty list");
  bad("x[$1j$:]", "a slice's bound must be an integer, not a complex number");
  bad("x[::$True$]", "a slice's step must be an integer, not True");
  bad("$7 // 0$", "this divides 7 by zero");
  bad("$10 ** 19$", "10 ** 19 does not fit in 64 bits; use reals, such as `2.0`");
  bad("x[0, 0] * $arange(4) ** 40$",
      "an integer here may reach 9223372036854774784, the end of 64 bits; use reals, such as `2.0`");
  bad("$arange(2 ** 32)[:, None] * arange(2 ** 32)[::2 ** 28]$ % 7 * x[0, 0]",
      "an integer here may reach 9223372036854774784, the end of 64 bits; use reals, such as `2.0`");
}

TEST_CASE("indexing and views") {
  bad("x[$3$]", "index 3 is out of range for a length of 3");
  bad("$x[0, 0, 0]$", "3 indices are too many for f32[3, 4]");
  bad("x[..., $...$]", "an index may have only one `...`");
  bad("x[$2:1$]", "this slice picks nothing from a length of 3");
  bad("x[::$0$]", "a step cannot be zero");
  bad("pad(x, $-1$)", "`widths` must be at least 0, not -1");
  bad("pad(z, $((1, 1), (2, 2))$)", "`widths` has 2 pairs, and c64[5] needs one for each axis");
  bad("pad(x, $(1, 2, 3)$)", "`widths` must be a number, a pair (before, after), or a pair for each axis");
  bad("$roll(x, (1, 2, 3), (0, 1))$", "`roll` has 3 shifts for 2 axes");
  bad("roll(x, $x$, 0)", "`shift` must be an integer or an `i32` param, not f32[3, 4]");
  bad("transpose(x, $(0,)$)", "`axes` must name every axis of f32[3, 4]");
  bad("reshape(x, (-1, $-1$))", "only one extent may be -1");
  bad("$reshape(x, (5, 2))$", "cannot reshape f32[3, 4] to [5, 2]: 12 elements are not 10");
  bad("$reshape(x, (5, -1))$", "cannot reshape f32[3, 4] to [5, -1]: 12 elements are not a multiple of 5");
  bad("stack($x$)", "`arrays` must be a list of arrays, not f32[3, 4]");
  bad("$stack([x, z])$", "cannot stack f32[3, 4] and c64[5]: their ranks differ");
  bad("$x * [[1, 2], [3]]$", "cannot stack i32[2] and i32[1]: 2 is not 1");
  bad("$concatenate([x, z])$", "cannot concatenate f32[3, 4] and c64[5]: their ranks differ");
  bad("$concatenate([x, z[None]])$", "cannot concatenate f32[3, 4] and c64[1, 5] along axis 0: 4 is not 5");
  bad("$broadcast_to(x, 4)$", "cannot broadcast f32[3, 4] to [4], which has fewer axes");
  bad("$broadcast_to(x, (3, 1))$", "cannot broadcast f32[3, 4] to [3, 1]: 4 is not 1");
  bad("take(x, $x$, 0)", "`indices` must be integers, not f32[3, 4]");
  bad("take(x, $[0, -1]$, 0)",
      "index -1 is out of range for a length of 3; add `mode=\"wrap\"` or `mode=\"clip\"`");
  bad("$take_along_axis(x, i, 0)$", "f32[3, 4] and its indices i32[2] must have the same rank");
  bad("$take_along_axis(x, i[None], 0)$", "f32[3, 4] and its indices i32[1, 2] do not broadcast: 4 is not 2");
  bad("frames(z, $6$, 1)", "a frame of 6 does not fit in a length of 5");
  bad("frames($1$, 1, 1)", "`x` must be an array with an axis, not the integer 1");
  bad("overlap_add($z$, 1)", "`x` must be frames, with at least two axes, not c64[5]");
  bad("$arange(5, 2)$", "this range is empty: its length is -3");
  bad("$arange(inf)$", "this range has more than 2^48 elements");
  bad("arange($lag$)", "`start` must be a number known at compile time, not i32[]");
}

TEST_CASE("transforms and reductions") {
  bad("$rfft(z)$", "`rfft` takes real values, not c64[5]; use `fft`");
  bad("z |> $fft2$", "`fft2` needs 2 axes, which c64[5] does not have");
  bad("fft2(x, $8$)", "`s` has 1 length for 2 axes");
  bad("$fftn(x, axes=())$", "`fftn` of f32[3, 4] has no axis to work along");
  bad("$irfft(z[:1])$", "`irfft` of 1 bin needs the length of its result");
  bad("dct(x, $5$)", "`type` must be 1, 2, 3 or 4, not 5");
  bad("$dct(x, 1, 1)$", "`dct` of type 1 needs a length of at least 2, not 1");
  bad("$convolve(x, 2)$", "`convolve` of f32[3, 4] and i32[] has no axis to work along");
  bad("$convolve(x, z, axes=0)$", "f32[3, 4] and c64[5] do not broadcast outside `axes`: 4 is not 5");
  bad("$convolve(x, z, \"valid\", -1)$", "mode \"valid\" needs a kernel no longer than x, but 5 exceeds 4");
  bad("convolve(x, x, boundary=$\"wrap\"$)", "`boundary` needs mode \"same\"");
  bad("$convolve(x, z)$",
      "this would run 5 taps along an axis of 4 elements, which may be the channels of f32[3, 4]; say which `axes` "
      "to work along");
  bad("$convolve(pad(i, 5000), pad(i, 4000))$",
      "integers this large are convolved exactly only by a direct sum, here of 8002 taps; add `method=\"direct\"`, "
      "or cast one with `f64()` or `f32()`");
  bad("$argmax(ones(2 ** 32))$", "`argmax` over 4294967296 elements gives an index that may not fit in i32");
  bad("einsum($x$, x)", "`subscripts` must be a string such as \"ij,j->i\", not f32[3, 4]");
  bad("einsum($\"ij\"$, x)", "the subscripts need an explicit `->`, as in \"ij,j->i\"");
  bad("einsum($\"ij,j->i\"$, x)", "the subscripts have 2 terms for 1 operand");
  bad("einsum($\"i2->i\"$, x)", "a term has letters and at most one `...`, not `2`");
  bad("einsum($\"i->i\"$, x)", "\"i\" names 1 axis, which does not fit f32[3, 4]");
  bad("einsum($\"i...->i\"$, x)", "the result needs a `...`, as an operand has one");
  bad("einsum($\"ij->ii\"$, x)", "the result has `i` twice");
  bad("einsum($\"ij->k\"$, x)", "the result has `k`, which no operand has");
  bad("$einsum(\"ii->i\", x)$", "a diagonal of f32[3, 4] needs equal extents, but 3 is not 4");
  bad("$einsum(\"ij,j->i\", x, z)$", "`j` is 4 in f32[3, 4] but 5 in c64[5]");
  bad("$einsum(\"ij->i\", x > 0)$", "`einsum` does not take only booleans; cast one with `i32()`");
}

TEST_CASE("loops") {
  bad_statements("repeat $lag + 1$ {}", "a repeat's count must be a size, or an `i32` param by itself, not i32[]");
  bad_statements(
      "a = x\nrepeat 2 {\n$a$ = fft(a)\n}",
      "`a` is f32[3, 4] before the repeat and c64[3, 4] here; it must keep its type, so cast one of them");
  bad_statements("a = z\nrepeat 2 {\n$a$ = abs(a)\n}",
                 "`a` is c64[5] before the repeat and f32[5] here; it must keep its type, so cast one of them");
  bad_statements("a = i\nrepeat 2 {\n$a$ = a / 2\n}",
                 "`a` is i32[2] before the repeat and real[2] here; it must keep its type, so cast one of them");
  bad_statements("a = 0\nrepeat 2 {\n$a$ = a + x\n}",
                 "`a` is i32[] before the repeat and f32[3, 4] here; it must keep its shape");
  bad_statements("a = z\nrepeat 2 {\n$a$ = a[1:]\n}",
                 "`a` is c64[5] before the repeat and c64[4] here; it must keep its shape, but 5 is not 4");
  bad_statements("a = x.shape\nrepeat 2 {\n$a$ = 1\n}",
                 "`a` changes in a repeat, so it must be a number or an array, not a tuple");
}

TEST_CASE("limits") {
  bad(times(64, "(") + "$($x", "brackets nest more than 64 deep");
  bad(times(64, "-") + "$-$x", "operators nest more than 64 deep");
  bad("$x[None, None, None, None, None, None, None]$", "this would have 9 axes, and the limit is 8");
  bad("$zeros((2 ** 40, 2 ** 40))$",
      "an extent of 1099511627776 takes the shape [1099511627776, 1099511627776] past the limit of 2^48 elements");
  bad("$pad(pad(z, 2 ** 46)[::2 ** 46], 2 ** 46)$",
      "an index does not fit in 64 bits; use smaller paddings and steps");
  bad("fft(x, $2 ** 49$)", "`n` must be at most 2^48, not 562949953421312");
  bad("zeros(sum($arange(2 ** 27)$))",
      "this needs a table of 134217728 values, and the limit is 67108864; pass it in as a `const`");
  bad_statements("repeat $10 ** 9$ {}", "a repeat may run 16777216 times at most, not 1000000000");
  CHECK_THROWS_WITH(require_shape({2, 0}), "an extent must be at least 1, not 0");
  CHECK(elaboration_error(times(1 << 20, " ") + "output y = 1") ==
        "bad.fal: error: a program may have 1048576 bytes at most; pass data in as a `const`");
  CHECK(headline("output y = [" + times(500'000, "1,") + "]") ==
        "a program may have 500000 names, numbers and operators at most; pass data in as a `const`");
  CHECK(headline("a = 1\n" + times(65, "a = (a,)\n") + "output y = 1") ==
        "tuples and lists nest more than 64 deep");
  CHECK(headline("def f(" + times(256, "a, ") + ") = 1\noutput y = 1") ==
        "a function may have 255 parameters at most");
  CHECK(headline("def f(g) = g(g)\noutput y = f(f)") ==
        "calls nest more than 512 deep once they are inlined (in the call of `f` on line 2)");
  CHECK(headline("def f(a) = a + 1\n" + times(40, "def f(a) = f(f(a))\n") + "output y = f(1)") ==
        "the program is too long once its functions are inlined; use `repeat`, or pass data in as a `const` (in "
        "the call of `f` on line 42)");
  CHECK(headline("output y = fftfreq(2 ** 16)" + times(16400, " + 1"))
            .ends_with("steps to compute, and the limit is 1073741824; pass some in as `const` arrays"));
}

TEST_CASE("large tables are counted before any is computed") {
  const Module module = parse({"big.fal", "output y = fftfreq(2 ** 16)" + times(40, " + 1")});
  const Bindings none;
  Interpreter survey(module.program(), none, {.computed = 0});
  survey.run();
  CHECK(survey.table_steps() > 40 << 16);
  const Graph graph = survey.graph();
  for (NodeId id = 0; id < graph.size(); ++id) CHECK((!graph[id].as<op::Table>() || graph[id].rank() == 0));

  const Graph second = elaborate(module);
  CHECK(second[second.outputs[0].value].as<op::Table>()->values->numbers.front() == 40.0);
}

TEST_CASE("check reports only what no sizes would mend") {
  const std::string inputs = "input a: f32[N]\ninput b: f32[M]\noutput y = ";
  for (const char* mendable :
       {"a + b", "a + [1, 2, 3, 4, 5]", "reshape(a, (7, 11))", "a[123456789]", "a[:9] + ones(5)",
        "zeros(N - M - 5000)", "reshape(a, (7, 11)) + reshape(b, (7, 11))", "zeros(N // 2 ** 29)"}) {
    CHECK_MESSAGE(check_error(inputs + mendable) == "no error", mendable);
  }
  const auto reported = [&](const std::string& marked, std::string_view message) {
    const Marked program(inputs + marked, message);
    CHECK(check_error(program.text) == program.error);
  };
  reported("$stack([a, a]) + stack([a, a, a])$",
           "f32[2, 64] and f32[3, 64] do not broadcast: 2 is not 3 (at any size; shown for N=64 M=64)");
  reported("fft(a + b, axis=$1$)", "axis 1 is out of range for f32[64] (at any size; shown for N=64 M=64)");
  reported("dct(a[5000:], $7$)", "`type` must be 1, 2, 3 or 4, not 7");
}

TEST_CASE("independent faults are shown together, and those that follow from them are not") {
  const auto lines_blamed = [](const std::string& error) {
    std::string lines;
    for (size_t at = 0; (at = error.find("bad.fal:", at)) != std::string::npos; at += 8) lines += error[at + 8];
    return lines;
  };
  const std::string x = "input x: f32[N, 3]\n";
  CHECK(lines_blamed(check_error(x + "a = ftt(x)\nb = a + gain\noutput y = ftt(b) * gain")) == "23");
  const std::string shapes = x + "a = x + ones(4)\nb = a[0, 0, 0]\nc = x[N - 9]\na = x\noutput y = sum(a, 5)";
  CHECK(lines_blamed(check_error(shapes)) == "26");
  CHECK(lines_blamed(elaboration_error(shapes, {.sizes = {{"N", 2}}})) == "246");
  CHECK(lines_blamed(check_error(x + "a = x[0, 7]\nrepeat 2 {\na = a + 1\n}\noutput y = a[0, 0]")) == "2");
  std::string many = x;
  for (int i = 0; i < 20; ++i) many += "a = x[0, 3]\n";
  CHECK(lines_blamed(check_error(many + "output y = x")) == "23456789");
}

}  // namespace
}  // namespace faltung::dsl
