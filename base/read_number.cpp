#include "base/read_number.h"

#ifdef _LIBCPP_VERSION
#include <cerrno>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <string>
#ifdef __APPLE__
#include <xlocale.h>
#endif
#endif

namespace faltung {

std::from_chars_result read_number(const char* first, const char* last, double& value) {
#ifdef _LIBCPP_VERSION
  static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  // strtod also takes blanks, a leading plus and hexadecimal digits.
  std::string text(first, last);
  text.resize(text.starts_with('+') ? 0 : std::min(text.find_first_of(" \t\n\v\f\rxX"), text.size()));
  char* end = nullptr;
  errno = 0;
  const double read = strtod_l(text.c_str(), &end, plain);
  const char* const stop = first + (end - text.c_str());
  if (stop == first) return {first, std::errc::invalid_argument};
  if (errno == ERANGE && (read == 0 || std::isinf(read))) return {stop, std::errc::result_out_of_range};
  value = read;
  return {stop, std::errc()};
#else
  return std::from_chars(first, last, value);
#endif
}

}  // namespace faltung
