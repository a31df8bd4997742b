// The stored blocks of a segment: rules C1 to C3, and C5.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include <gformat/detail/bytes.hpp>
#include <gformat/detail/segments.hpp>
#include <gformat/error.hpp>

namespace gformat::detail {

/// One segment of a file that keeps the rules S.
class Blocks {
public:
    Blocks(Bytes file, const Segment& segment)
        : segment_(&segment), extent_(file.subspan(segment.offset(), extent_size(segment))),
          table_(file.subspan(segment.table_offset(), table_size(segment))) {}

    [[nodiscard]] const Segment& segment() const { return *segment_; }
    [[nodiscard]] std::uint64_t count() const { return table_.size() / block_entry_size; }

    [[nodiscard]] std::uint64_t plain_size(std::uint64_t block) const {
        return std::min<std::uint64_t>(segment_->block_size(), segment_->plain_size() - block * segment_->block_size());
    }

    void check_table() const {
        require(checksum(table_) == segment_->checksum(), "C1", "the block table of the segment at offset ",
                segment_->offset(), " has a wrong checksum");
    }

    /// A stored block, after C2 for it alone.
    [[nodiscard]] Bytes stored(std::uint64_t block) const {
        const std::uint64_t start = block == 0 ? 0 : end_of(block - 1);
        const std::uint64_t end = end_of(block);
        const bool is_last = block + 1 == count();
        const bool ends_inside = is_last ? end == segment_->size() : end < segment_->size();
        expect(start < end && ends_inside && suits_codec(block, start, end - start), "C2", block, "has a wrong end");
        return extent_.subspan(start, end - start);
    }

    /// A stored block, after C2 and C3.
    [[nodiscard]] Bytes verified(std::uint64_t block) const {
        const Bytes bytes = stored(block);
        const auto listed_checksum = load<std::uint64_t>(table_, block * block_entry_size + sizeof(std::uint64_t));
        expect(checksum(bytes) == listed_checksum, "C3", block, "has a wrong checksum");
        return bytes;
    }

    void check_padding() const {
        const Bytes padding = extent_.subspan(segment_->size());
        require(as_text(padding).find_first_not_of('\0') == std::string_view::npos, "C5",
                "the padding of the segment at offset ", segment_->offset(), " is not zeros");
    }

    void expect(bool condition, const char* rule, std::uint64_t block, const char* fault) const {
        require(condition, rule, "block ", block, " of the segment at offset ", segment_->offset(), " ", fault);
    }

private:
    [[nodiscard]] bool suits_codec(std::uint64_t block, std::uint64_t start, std::uint64_t size) const {
        const std::uint64_t block_size = segment_->block_size();
        if (segment_->codec() == Codec::Raw) {
            return start == block * block_size && size == plain_size(block);
        }
        return size <= 2 * block_size + 64;
    }

    [[nodiscard]] std::uint64_t end_of(std::uint64_t block) const {
        return load<std::uint64_t>(table_, block * block_entry_size);
    }

    const Segment* segment_;
    Bytes extent_;
    Bytes table_;
};

} // namespace gformat::detail
