// Where segments lie: rules S1 to S6.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include <gformat/detail/header.hpp>
#include <gformat/detail/preamble.hpp>
#include <gformat/error.hpp>

namespace gformat::detail {

using schema::Codec;
using schema::Segment;

inline constexpr std::uint64_t block_entry_size = 16;

constexpr bool is_zstd(Codec codec) {
    return codec == Codec::Zstd || codec == Codec::ShuffleZstd || codec == Codec::DeltaShuffleZstd;
}

// These three take S1 and S3 for granted.

inline std::uint64_t extent_size(const Segment& segment) {
    return (segment.size() + segment.alignment() - 1) / segment.alignment() * segment.alignment();
}

inline std::uint64_t num_blocks(const Segment& segment) {
    return (segment.plain_size() + segment.block_size() - 1) / segment.block_size();
}

inline std::uint64_t table_size(const Segment& segment) { return num_blocks(segment) * block_entry_size; }

inline void check_no_overlap(std::span<const Segment> segments, const Slot& slot) {
    struct Run {
        std::uint64_t offset;
        std::uint64_t size;
    };
    std::vector<Run> runs{{slot.header_offset, slot.header_size}};
    runs.reserve(2 * segments.size() + 1);
    for (const Segment& segment : segments) {
        runs.push_back({segment.offset(), extent_size(segment)});
        runs.push_back({segment.table_offset(), table_size(segment)});
    }
    std::sort(runs.begin(), runs.end(), [](const Run& a, const Run& b) { return a.offset < b.offset; });
    for (std::size_t i = 1; i < runs.size(); ++i) {
        require(runs[i - 1].offset + runs[i - 1].size <= runs[i].offset, "S6", "byte ", runs[i].offset,
                " belongs to two of the extents, block tables and the header");
    }
}

inline void check_segments(const schema::Header& header, const Slot& slot) {
    const std::span<const Segment> segments = items_of(header.segments());
    const auto each = [&](const char* rule, const char* fault, auto holds) {
        for (std::size_t i = 0; i < segments.size(); ++i) {
            require(holds(segments[i]), rule, "segment ", i, " ", fault);
        }
    };
    const auto up_to_bit = [](std::uint64_t value, unsigned bit) { return value >= 1 && value <= 1ULL << bit; };
    const auto lies_inside = [&](std::uint64_t offset, std::uint64_t size) {
        return offset >= preamble_size && fits(offset, size, slot.committed);
    };

    const std::uint64_t base = header.segment_alignment();
    require(up_to_bit(base, 30), "S1", "the segment alignment ", base, " is not 1 to 2^30");
    each("S1", "has an alignment that is not 1 to 2^30, or no multiple of the file's",
         [&](const Segment& s) { return up_to_bit(s.alignment(), 30) && s.alignment() % base == 0; });
    each("S2", "or its block table is misaligned",
         [](const Segment& s) { return s.offset() % s.alignment() == 0 && s.table_offset() % 8 == 0; });
    each("S3", "has a size or block size out of range", [&](const Segment& s) {
        const bool is_block_size = std::has_single_bit(s.block_size()) && s.block_size() >= 64;
        return up_to_bit(s.size(), 62) && up_to_bit(s.plain_size(), 62) && is_block_size &&
               up_to_bit(s.block_size(), 20);
    });
    each("S4", "has sizes that do not suit its codec", [](const Segment& s) {
        if (is_zstd(s.codec())) {
            return std::has_single_bit(s.width()) && s.width() <= 8 && s.plain_size() % s.width() == 0;
        }
        return s.codec() != Codec::Raw || s.size() == s.plain_size();
    });
    each("S5", "or its block table lies in the preamble or past the committed length", [&](const Segment& s) {
        return lies_inside(s.offset(), extent_size(s)) && lies_inside(s.table_offset(), table_size(s));
    });
    check_no_overlap(segments, slot);
}

} // namespace gformat::detail
