// The table of names: rules N1 to N6.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include <gformat/detail/header.hpp>
#include <gformat/detail/segments.hpp>
#include <gformat/detail/utf8.hpp>
#include <gformat/dtype.hpp>
#include <gformat/error.hpp>

namespace gformat::detail {

using schema::Name;
using Shape = std::span<const std::uint64_t>;

inline constexpr std::uint32_t none = 0xFFFFFFFF;

/// Whether the product of the dimensions, leaving out zeros, is below 2^59.
inline bool is_countable(Shape shape) {
    std::uint64_t room = (1ULL << 59U) - 1;
    for (const std::uint64_t dimension : shape) {
        room /= std::max<std::uint64_t>(dimension, 1);
    }
    return room > 0;
}

/// The product of a countable shape.
inline std::uint64_t num_items(Shape shape) {
    std::uint64_t product = 1;
    for (const std::uint64_t dimension : shape) {
        product *= dimension;
    }
    return product;
}

/// The last of the rising `starts` that is not above the number. With bounds, that is the partition of a node.
inline std::size_t range_of(std::span<const std::uint64_t> starts, std::uint64_t number) {
    return static_cast<std::size_t>(std::upper_bound(starts.begin(), starts.end(), number) - starts.begin() - 1);
}

/// The names of a header, with the vectors that they point into. The accessors take N1 for granted.
struct Names {
    std::span<const Name> all;
    std::span<const Segment> segments;
    std::string_view keys;
    Shape dims;

    [[nodiscard]] std::string_view key(const Name& name) const {
        return keys.substr(name.key_offset(), name.key_size());
    }
    [[nodiscard]] Shape shape(const Name& name) const { return dims.subspan(name.dim_offset(), name.num_dims()); }
    [[nodiscard]] const Segment* segment(const Name& name) const {
        return name.segment() == none ? nullptr : &segments[name.segment()];
    }

    /// The first name whose key is not below `wanted`.
    [[nodiscard]] auto lower_bound(std::string_view wanted) const {
        return std::partition_point(all.begin(), all.end(), [&](const Name& name) { return key(name) < wanted; });
    }
};

inline Names read_names(const schema::Header& header) {
    const Names names{items_of(header.names()), items_of(header.segments()),
                      as_text(std::as_bytes(items_of(header.keys()))), items_of(header.dims())};
    for (std::size_t i = 0; i < names.all.size(); ++i) {
        const Name& name = names.all[i];
        require(name.key_size() >= 1 && name.key_size() <= 1024 &&
                    fits(name.key_offset(), name.key_size(), names.keys.size()),
                "N1", "the key of name ", i, " is empty, too long or outside the keys");
        require(name.num_dims() <= 16 && fits(name.dim_offset(), name.num_dims(), names.dims.size()), "N1",
                "the shape of name ", i, " is too long or outside the dims");
        require(name.segment() == none || name.segment() < names.segments.size(), "N1", "name ", i,
                " refers to the missing segment ", name.segment());
    }
    const auto each = [&](const char* rule, const char* fault, auto holds) {
        for (const Name& name : names.all) {
            require(holds(name), rule, "the array ", Quoted{names.key(name)}, " ", fault);
        }
    };
    each("N2", "has a key that is not valid UTF-8", [&](const Name& name) { return is_utf8(names.key(name)); });
    std::string_view previous;
    each("N3", "is out of order",
         [&](const Name& name) { return std::exchange(previous, names.key(name)) < names.key(name); });
    each("N4", "has too large a shape", [&](const Name& name) { return is_countable(names.shape(name)); });
    each("N5", "does not have the size of its segment", [&](const Name& name) {
        const Segment* segment = names.segment(name);
        const std::uint64_t size = item_size(name.dtype());
        return size == 0 || num_items(names.shape(name)) * size == (segment == nullptr ? 0 : segment->plain_size());
    });
    each("N6", "has a segment that is not aligned for its items", [&](const Name& name) {
        const Segment* segment = names.segment(name);
        const std::uint64_t size = item_size(name.dtype());
        return size == 0 || segment == nullptr || segment->alignment() % size == 0;
    });
    return names;
}

} // namespace gformat::detail
