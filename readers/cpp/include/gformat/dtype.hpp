// The item types of arrays, and the C++ types that stand for them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <gformat_generated.h>

namespace gformat {

using DType = schema::DType;

/// The bits of an IEEE 754 half-precision number.
struct Float16 {
    std::uint16_t bits;
};

/// The upper 16 bits of a float.
struct BFloat16 {
    std::uint16_t bits;
};

/// The bytes of one item, or 0 for a dtype that this reader does not know.
constexpr std::size_t item_size(DType dtype) {
    switch (dtype) {
    case DType::Bool:
    case DType::Int8:
    case DType::UInt8:
        return 1;
    case DType::Int16:
    case DType::UInt16:
    case DType::Float16:
    case DType::BFloat16:
        return 2;
    case DType::Int32:
    case DType::UInt32:
    case DType::Float32:
        return 4;
    case DType::Int64:
    case DType::UInt64:
    case DType::Float64:
        return 8;
    }
    return 0;
}

namespace detail {

constexpr bool is_signed_integer(DType dtype) {
    return dtype == DType::Int8 || dtype == DType::Int16 || dtype == DType::Int32 || dtype == DType::Int64;
}

/// Whether T may stand for the items of a dtype. Bool is read as uint8_t, since a `bool` other than 0 or 1 is
/// undefined behaviour.
template <class T> constexpr bool stands_for(DType dtype) {
    switch (dtype) {
    case DType::Bool:
    case DType::UInt8:
        return std::is_same_v<T, std::uint8_t>;
    case DType::Int8:
        return std::is_same_v<T, std::int8_t>;
    case DType::Int16:
        return std::is_same_v<T, std::int16_t>;
    case DType::UInt16:
        return std::is_same_v<T, std::uint16_t>;
    case DType::Int32:
        return std::is_same_v<T, std::int32_t>;
    case DType::UInt32:
        return std::is_same_v<T, std::uint32_t>;
    case DType::Int64:
        return std::is_same_v<T, std::int64_t>;
    case DType::UInt64:
        return std::is_same_v<T, std::uint64_t>;
    case DType::Float16:
        return std::is_same_v<T, Float16>;
    case DType::BFloat16:
        return std::is_same_v<T, BFloat16>;
    case DType::Float32:
        return std::is_same_v<T, float>;
    case DType::Float64:
        return std::is_same_v<T, double>;
    }
    return false;
}

} // namespace detail
} // namespace gformat
