// Element types and shapes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace faltung {

/// What arithmetic is done in. I32 wraps on overflow. I64 exists only in values that the host folds.
enum class Type : uint8_t { Bool, I32, I64, F32, F64, C64, C128 };

/// What memory holds. A Bool is one byte, 0 or 1.
enum class Storage : uint8_t { Bool, U8, U16, I16, I32, F16, F32, F64, C64, C128 };

constexpr bool is_complex(Type t) { return t == Type::C64 || t == Type::C128; }
constexpr bool is_real(Type t) { return t == Type::F32 || t == Type::F64; }
constexpr bool is_integer(Type t) { return t == Type::I32 || t == Type::I64; }
constexpr bool is_double(Type t) { return t == Type::F64 || t == Type::C128; }
constexpr Type real_of(Type t) { return is_double(t) ? Type::F64 : Type::F32; }
constexpr Type complex_of(Type t) { return is_double(t) ? Type::C128 : Type::C64; }

/// The type in which two operands meet: the wider kind, in the wider precision. An integer adds no precision.
Type promote(Type a, Type b);

/// The type that a load gives: F32 for the narrow types.
Type type_of(Storage storage);
/// The storage that holds a type unchanged.
Storage storage_of(Type type);
int bytes_of(Storage storage);

/// As the language spells them: "c64".
std::string_view name_of(Type type);
std::string_view name_of(Storage storage);
std::optional<Storage> storage_named(std::string_view name);

/// Extents, outermost first. Each is at least 1.
using Shape = std::vector<int64_t>;

int64_t element_count(const Shape& shape);
/// The strides of C order, in elements.
std::vector<int64_t> dense_strides(const Shape& shape);
/// "[3, 4096]"
std::string to_string(const Shape& shape);

}  // namespace faltung
