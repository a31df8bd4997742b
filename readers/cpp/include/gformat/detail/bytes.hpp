// Runs of bytes: bounds, little-endian loads and the checksum.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include <xxhash.h>

namespace gformat::detail {

static_assert(std::endian::native == std::endian::little, "arrays are used in place, and they are little-endian");
static_assert(sizeof(std::size_t) == 8, "offsets and sizes have 64 bits");

using Bytes = std::span<const std::byte>;

/// Whether offset + size <= limit, without wrapping.
constexpr bool fits(std::uint64_t offset, std::uint64_t size, std::uint64_t limit) {
    return offset <= limit && size <= limit - offset;
}

/// The value at an offset that the caller has checked. It need not be aligned.
template <class T> T load(Bytes bytes, std::uint64_t offset) {
    T value;
    std::memcpy(&value, bytes.subspan(offset, sizeof(T)).data(), sizeof(T));
    return value;
}

inline std::string_view as_text(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

template <class T> bool same_bytes(std::span<const T> a, std::span<const T> b) {
    return as_text(std::as_bytes(a)) == as_text(std::as_bytes(b));
}

inline std::uint64_t checksum(Bytes bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

} // namespace gformat::detail
