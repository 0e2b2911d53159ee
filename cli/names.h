// Words for messages.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace faltung::cli {

struct Losses;

/// "a, b or c"
std::string listing(const std::vector<std::string>& names, std::string_view conjunction);

/// Ends a message about an unknown name: "; did you mean `x`?" if one is near, or else all of them.
std::string suggestion(std::string_view unknown, const std::vector<std::string>& names);

/// "1 kernel", "2 kernels"
std::string counted(int64_t count, std::string_view noun);

/// "overflows 1 value and rounds 2 values", or empty.
std::string describe(const Losses& losses);

/// "17 KiB", "1.5 GiB"
std::string bytes_text(int64_t bytes);

}  // namespace faltung::cli
