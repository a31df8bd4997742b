// The table of names: rules N1 to N6.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

#include <gformat/detail/header.hpp>
#include <gformat/detail/searching.hpp>
#include <gformat/detail/segments.hpp>
#include <gformat/detail/utf8.hpp>
#include <gformat/dtype.hpp>
#include <gformat/error.hpp>

namespace gformat::detail {

using schema::Name;
using Shape = std::span<const std::uint64_t>;

inline constexpr std::size_t max_dims = 16;
inline constexpr std::size_t max_key_size = 1024;

/// Whether the product of the dimensions, leaving out zeros, is below 2^59.
inline bool is_countable(Shape shape) {
    std::uint64_t room = (1ULL << 59U) - 1;
    for (const std::uint64_t dimension : shape) {
        room /= std::max<std::uint64_t>(dimension, 1);
    }
    return room > 0;
}

inline bool is_row_shape(Shape shape) { return shape.size() < max_dims && is_countable(shape); }

/// The product of a countable shape.
inline std::uint64_t num_items(Shape shape) {
    std::uint64_t product = 1;
    for (const std::uint64_t dimension : shape) {
        product *= dimension;
    }
    return product;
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

    /// Whether a number is that of a name with the dtype and one dimension.
    [[nodiscard]] bool is_list_of(DType dtype, std::uint32_t number) const {
        return number < all.size() && all[number].dtype() == dtype && all[number].num_dims() == 1;
    }

    /// The first name whose key is not below `wanted`.
    [[nodiscard]] auto lower_bound(std::string_view wanted) const {
        return std::partition_point(all.begin(), all.end(), [&](const Name& name) { return key(name) < wanted; });
    }
};

inline void check_name_places(const Names& names) {
    for (std::size_t i = 0; i < names.all.size(); ++i) {
        const Name& name = names.all[i];
        require(name.key_size() >= 1 && name.key_size() <= max_key_size, "N1", "the key of name ", i,
                " is empty or too long");
        require(fits(name.key_offset(), name.key_size(), names.keys.size()), "N1", "the key of name ", i,
                " lies outside the keys");
        require(name.num_dims() <= max_dims && fits(name.dim_offset(), name.num_dims(), names.dims.size()), "N1",
                "the shape of name ", i, " is too long or outside the dims");
        require(name.segment() == none || name.segment() < names.segments.size(), "N1", "name ", i,
                " refers to the missing segment ", name.segment());
    }
}

inline Names read_names(const schema::Header& header) {
    const Names names{.all = items_of(header.names()),
                      .segments = items_of(header.segments()),
                      .keys = as_text(std::as_bytes(items_of(header.keys()))),
                      .dims = items_of(header.dims())};
    check_name_places(names);
    const auto each = [&](const char* rule, const char* fault, auto holds) {
        for (const Name& name : names.all) {
            require(holds(name), rule, "the array ", Quoted{names.key(name)}, " ", fault);
        }
    };
    each("N2", "has a key that is not valid UTF-8", [&](const Name& name) { return is_utf8(names.key(name)); });
    for (std::size_t i = 1; i < names.all.size(); ++i) {
        const std::string_view key = names.key(names.all[i]);
        require(names.key(names.all[i - 1]) < key, "N3", "the array ", Quoted{key}, " is out of order");
    }
    each("N4", "has too large a shape", [&](const Name& name) { return is_countable(names.shape(name)); });
    // These two pass over a dtype that is not known, whose item size is given as 0.
    each("N5", "does not have the size of its segment", [&](const Name& name) {
        const Segment* segment = names.segment(name);
        const std::uint64_t plain_size = segment == nullptr ? 0 : segment->plain_size();
        const std::uint64_t size = item_size(name.dtype());
        return size == 0 || num_items(names.shape(name)) * size == plain_size;
    });
    each("N6", "has a segment that is not aligned for its items", [&](const Name& name) {
        const Segment* segment = names.segment(name);
        const std::uint64_t size = item_size(name.dtype());
        return size == 0 || segment == nullptr || segment->alignment() % size == 0;
    });
    return names;
}

} // namespace gformat::detail
