// NumPy's format: a signature, a version, the header's length, a Python dictionary, and the data.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <iterator>
#include <numeric>
#include <regex>

#include "formats/codec.h"

namespace faltung::formats {
namespace {

using Kind = Element::Kind;

constexpr std::string_view signature = "\x93NUMPY";
constexpr std::string_view kind_letters = "buifc";  // In the order of Element::Kind.
constexpr char host_order = std::endian::native == std::endian::little ? '<' : '>';

/// Finds a value in the dictionary {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }
std::string value_in(const std::string& header, const std::string& key, const std::string& pattern) {
  std::smatch found;
  if (std::regex_search(header, found, std::regex("['\"]" + key + "['\"] {0,9}: {0,9}" + pattern))) return found[1];
  throw Refusal("its .npy header is damaged");
}

Shape shape_in(const std::string& header) {
  // An L is Python 2's.
  std::string text = value_in(header, "shape", R"(\(((?: {0,9}\d{1,18}L?(?:,|(?=\)))){0,64}) {0,9}\))");
  std::ranges::replace_if(
      text, [](char c) { return c == ',' || c == 'L'; }, ' ');
  std::istringstream extents(text);
  return {std::istream_iterator<int64_t>(extents), {}};
}

Element element_described(std::string_view descr) {
  static constexpr std::array<std::string_view, 16> known{"b1", "u1", "u2", "u4", "u8",  "i1", "i2",  "i4",
                                                          "i8", "f2", "f4", "f8", "f16", "c8", "c16", "c32"};
  const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  if (std::ranges::find(known, code) == known.end()) {
    throw Refusal(fmt::format("its type is '{}', which is not a number", descr));
  }
  // NumPy's longdouble is whatever C's is on the computer at hand.
  if ((code == "f16" || code == "c32") && sizeof(long double) != 16)
    throw Refusal(fmt::format("its type is '{}', which this computer does not have; save it as float64", descr));
  return {static_cast<Kind>(kind_letters.find(code[0])), std::stoi(std::string(code.substr(1)))};
}

/// Returns where the values start.
int64_t read_header(const File& file, std::string& header) {
  const auto part = [&](int64_t offset, int64_t count) {
    if (offset + count > file.size()) throw Refusal("it ends inside its header");
    return file.text(offset, count);
  };
  const uint64_t version = integer_in(part(signature.size(), 1), false);
  if (version < 1 || version > 3)
    throw Refusal(fmt::format("it has version {} of .npy; 1 to 3 are known", version));
  const int64_t length_at = std::ssize(signature) + 2, start = length_at + (version == 1 ? 2 : 4);
  const auto length = static_cast<int64_t>(integer_in(part(length_at, start - length_at), false));
  header = part(start, length);
  return start + length;
}

}  // namespace

FileArray decode_npy(const File& file, const Expected&) {
  std::string header;
  const int64_t start = read_header(file, header);
  if (value_in(header, "descr", "(.)") == "[") throw Refusal("it holds records, not numbers; save one field");
  const std::string descr = value_in(header, "descr", R"(['"]([ !#-&(-~]{1,32})['"])");
  const bool fortran_order = value_in(header, "fortran_order", "(True|False)") == "True";
  FileArray array{element_described(descr), shape_in(header)};
  require_possible(array);
  if (array.size_of(array.shape) > file.size() - start) {
    throw Refusal(fmt::format("its header promises {}{}, but only {} bytes follow", name_of(array.element),
                              to_string(array.shape), file.size() - start));
  }
  if (file.text(start + array.size_of(array.shape), signature.size()) == signature)
    throw Refusal("it holds several arrays; save each in a file of its own");
  const bool swapped = descr.front() == (host_order == '<' ? '>' : '<');
  if (fortran_order) std::ranges::reverse(array.shape);
  array.fetch = from_runs(array, 0, [=, element = array.element](int64_t offset, ByteSpan to) {
    file.read(start + offset, to);
    if (swapped) swap_byte_order(to, element);
  });
  std::vector<size_t> reversed(array.shape.size());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  return fortran_order ? transposed(array, reversed) : array;
}

std::string npy_header(const FileArray& array) {
  constexpr size_t alignment = 64;
  constexpr size_t prefix = signature.size() + 4;
  std::string header = fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   array.element.bytes == 1 ? '|' : host_order,
                                   kind_letters.at(static_cast<int>(array.element.kind)), array.element.bytes,
                                   fmt::join(array.shape, ", "), array.shape.size() == 1 ? "," : "");
  header.append(alignment - 1 - (prefix + header.size()) % alignment, ' ');
  header += '\n';
  return std::string(signature) + '\1' + '\0' + char(header.size()) + char(header.size() >> 8) + header;
}

void encode_npy(const FileArray& array, const std::string& path) {
  const File file(path, "wb");
  file.append(view_of(npy_header(array)));
  for_each_band(array, all_of(array.shape), 0, [&](ByteView values) { file.append(values); });
}

}  // namespace faltung::formats
