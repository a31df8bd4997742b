// Binary searches.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace gformat::detail {

/// The last of the rising `starts` that is not above the number. With bounds, that is the partition of a node.
inline std::size_t range_of(std::span<const std::uint64_t> starts, std::uint64_t number) {
    return static_cast<std::size_t>(std::upper_bound(starts.begin(), starts.end(), number) - starts.begin() - 1);
}

/// The first number from `low` up to `high` for which `is_before` is false, or `high`.
template <class IsBefore> std::uint64_t bisect(std::uint64_t low, std::uint64_t high, IsBefore is_before) {
    while (low < high) {
        const std::uint64_t middle = low + (high - low) / 2;
        if (is_before(middle)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

} // namespace gformat::detail
