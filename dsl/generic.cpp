#include "dsl/generic.h"

#include <fmt/format.h>

#include <algorithm>

#include "dsl/mistake.h"

namespace faltung::dsl {
namespace {

std::string shared_name(int64_t k) { return fmt::format("...{}", k); }
std::string own_name(const Declaration& array, int64_t k) { return fmt::format("{}.{}", array.name, k); }

bool is_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

/// A caller may have set it.
int64_t at_most(const Sizes& sizes, const std::string& name, int64_t most, int64_t otherwise) {
  const auto found = sizes.find(name);
  if (found == sizes.end()) return otherwise;
  if (found->second >= 0 && found->second <= most) return found->second;
  throw Error(Fault::Usage, fmt::format("the size `{}` cannot be {}", name, found->second));
}

}  // namespace

bool is_hidden_size(const Module& module, std::string_view name) {
  if (name.ends_with(least_suffix)) {
    name.remove_suffix(least_suffix.size());
    return !name.ends_with(least_suffix) && module.is_size(name);
  }
  if (name.starts_with("..."))
    return is_number(name.substr(3)) && std::ranges::any_of(module.declarations(), &Declaration::any_rank);
  const size_t dot = name.find('.');
  const Declaration* array = dot == std::string_view::npos ? nullptr : module.find(name.substr(0, dot));
  if (array == nullptr) return false;
  const std::string_view what = name.substr(dot + 1);
  return what == "type" ? array->any_storage : array->any_rank() && (what == "rank" || is_number(what));
}

void note_storage(const Module& module, const Declaration& array, Storage storage, Sizes& sizes) {
  if (!array.any_storage) return;
  if (is_complex(type_of(storage)) != is_complex(type_of(*array.storage))) {
    throw error_at(*module.source(), array.span,
                   fmt::format("the data for `{}` is {}, but it is declared as {}", array.name, name_of(storage),
                               type_text(array)));
  }
  sizes[array.name + ".type"] = static_cast<int64_t>(storage);
}

void note_leading_axes(const Module& module, const Declaration& array, const Shape& shape, Sizes& sizes) {
  if (!array.any_rank()) return;
  if (shape.size() > max_rank) {
    throw error_at(
        *module.source(), array.span,
        fmt::format("the data for `{}` has {} axes, and an array may have {}", array.name, shape.size(), max_rank));
  }
  const int64_t count = std::max<int64_t>(std::ssize(shape) - std::ssize(array.dimensions) + 1, 0);
  sizes[array.name + ".rank"] = count;
  for (int64_t k = 1; k <= count; ++k) {
    const int64_t extent = shape[count - k];
    if (sizes.contains(own_name(array, k)) || sizes.try_emplace(shared_name(k), extent).first->second != extent)
      sizes[own_name(array, k)] = extent;
  }
}

std::vector<std::string> suppose_leading_axes(const Declaration& array, int count, Sizes& sizes) {
  sizes[array.name + ".rank"] = count;
  std::vector<std::string> names = specialised(array, sizes).dimensions;
  names.resize(count);
  return names;
}

Declaration specialised(Declaration array, const Sizes& sizes) {
  if (array.any_storage) {
    const auto usual = static_cast<int64_t>(*array.storage), last = static_cast<int64_t>(Storage::BF16);
    array.storage = static_cast<Storage>(at_most(sizes, array.name + ".type", last, usual));
    array.any_storage = false;
  }
  if (!array.any_rank()) return array;
  array.dimensions.erase(array.dimensions.begin());
  for (int64_t k = 1; k <= at_most(sizes, array.name + ".rank", max_rank, 0); ++k) {
    const std::string own = own_name(array, k);
    array.dimensions.insert(array.dimensions.begin(), sizes.contains(own) ? own : shared_name(k));
  }
  return array;
}

std::string type_text(const Declaration& array) {
  const std::string_view family = is_complex(type_of(*array.storage)) ? "complex" : "real";
  return fmt::format("{}[{}]", array.any_storage ? family : name_of(*array.storage),
                     fmt::join(array.dimensions, ", "));
}

}  // namespace faltung::dsl
