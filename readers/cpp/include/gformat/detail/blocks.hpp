// The blocks of a segment: the codecs, and rules C1 to C5.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <new>
#include <span>
#include <vector>

#include <zstd.h>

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
        const bool placed = start < end && (block + 1 == count() ? end == segment_->size() : end < segment_->size());
        expect(placed && (segment_->codec() == Codec::Raw
                              ? start == block * segment_->block_size() && end - start == plain_size(block)
                              : end - start <= 2ULL * segment_->block_size() + 64),
               "C2", block, "has a wrong end");
        return extent_.subspan(start, end - start);
    }

    /// A stored block, after C2 and C3.
    [[nodiscard]] Bytes verified(std::uint64_t block) const {
        const Bytes bytes = stored(block);
        expect(checksum(bytes) == load<std::uint64_t>(table_, block * block_entry_size + 8), "C3", block,
               "has a wrong checksum");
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
    [[nodiscard]] std::uint64_t end_of(std::uint64_t block) const {
        return load<std::uint64_t>(table_, block * block_entry_size);
    }

    const Segment* segment_;
    Bytes extent_;
    Bytes table_;
};

/// Turns the stored blocks of a known codec into plain ones. It holds two blocks at most.
class Decoder {
public:
    /// A plain block, after C2 to C4. It lasts until the next call.
    Bytes plain(const Blocks& blocks, std::uint64_t block) {
        const Segment& segment = blocks.segment();
        if (segment.codec() == Codec::Raw) {
            return blocks.verified(block);
        }
        decompress(blocks, block);
        if (segment.codec() == Codec::Zstd) {
            return decompressed_;
        }
        const bool delta = segment.codec() == Codec::DeltaShuffleZstd;
        switch (segment.width()) {
        case 1:
            return unfilter<std::uint8_t>(delta);
        case 2:
            return unfilter<std::uint16_t>(delta);
        case 4:
            return unfilter<std::uint32_t>(delta);
        default:
            return unfilter<std::uint64_t>(delta);
        }
    }

    void decompress(const Blocks& blocks, std::uint64_t block) {
        const Bytes frame = blocks.verified(block);
        const std::uint64_t size = blocks.plain_size(block);
        // The magic rules out skippable frames, and the formats from before RFC 8878 that libzstd may also decode.
        blocks.expect(frame.size() >= 4 && load<std::uint32_t>(frame, 0) == ZSTD_MAGICNUMBER &&
                          ZSTD_findFrameCompressedSize(frame.data(), frame.size()) == frame.size(),
                      "C4", block, "is not exactly one zstd frame");
        blocks.expect(ZSTD_getDictID_fromFrame(frame.data(), frame.size()) == 0, "C4", block, "needs a dictionary");
        blocks.expect(ZSTD_getFrameContentSize(frame.data(), frame.size()) == size, "C4", block,
                      "does not declare its plain size");
        blocks.expect(has_small_window(frame), "C4", block, "needs a window of more than 2^23 bytes");
        if (!context_) {
            context_.reset(ZSTD_createDCtx());
            if (!context_) {
                throw std::bad_alloc();
            }
        }
        decompressed_.resize(size);
        blocks.expect(ZSTD_decompressDCtx(context_.get(), decompressed_.data(), size, frame.data(), frame.size()) ==
                          size,
                      "C4", block, "does not decode to its plain size");
    }

private:
    /// Bit 5 of byte 4 marks a frame whose window is its content. In any other, byte 5 gives the window as
    /// 2^(10 + its upper five bits), plus as many eighths of that as its lower three bits say.
    static bool has_small_window(Bytes frame) {
        return (load<std::uint8_t>(frame, 4) & 0x20U) != 0 || load<std::uint8_t>(frame, 5) <= (23U - 10U) << 3U;
    }

    template <class Word> Bytes unfilter(bool delta) {
        unfiltered_.resize(decompressed_.size());
        const Bytes shuffled = decompressed_;
        const std::span<std::byte> plain = unfiltered_;
        const std::size_t count = shuffled.size() / sizeof(Word);
        std::uint64_t previous = 0;
        for (std::size_t i = 0; i < count; ++i) {
            std::uint64_t word = 0;
            for (std::size_t byte = 0; byte < sizeof(Word); ++byte) {
                word |= std::to_integer<std::uint64_t>(shuffled[byte * count + i]) << (8 * byte);
            }
            previous = delta ? previous + word : word;
            std::memcpy(&plain[i * sizeof(Word)], &previous, sizeof(Word));
        }
        return plain;
    }

    std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{nullptr, &ZSTD_freeDCtx};
    std::vector<std::byte> decompressed_;
    std::vector<std::byte> unfiltered_;
};

/// Fills `out`, which is not empty, with the plain bytes from `offset` on. Checks C1, and C2 to C4 for the blocks used.
inline void read_plain(const Blocks& blocks, std::uint64_t offset, std::span<std::byte> out) {
    blocks.check_table();
    Decoder decoder;
    const std::uint64_t block_size = blocks.segment().block_size();
    while (!out.empty()) {
        const Bytes rest = decoder.plain(blocks, offset / block_size).subspan(offset % block_size);
        const std::size_t count = std::min(rest.size(), out.size());
        std::memcpy(out.data(), rest.data(), count);
        out = out.subspan(count);
        offset += count;
    }
}

/// Each rule is checked for all the segments before the next, so the first rule broken is the one reported.
inline void check_checksums(Bytes file, std::span<const Segment> segments) {
    const auto each_block = [&](auto check) {
        for (const Segment& segment : segments) {
            const Blocks blocks(file, segment);
            for (std::uint64_t block = 0; block < blocks.count(); ++block) {
                check(blocks, block);
            }
        }
    };
    for (const Segment& segment : segments) {
        Blocks(file, segment).check_table();
    }
    each_block([](const Blocks& blocks, std::uint64_t block) { (void)blocks.stored(block); });
    each_block([](const Blocks& blocks, std::uint64_t block) { (void)blocks.verified(block); });
    Decoder decoder;
    each_block([&](const Blocks& blocks, std::uint64_t block) {
        if (is_zstd(blocks.segment().codec())) {
            decoder.decompress(blocks, block);
        }
    });
    for (const Segment& segment : segments) {
        Blocks(file, segment).check_padding();
    }
}

} // namespace gformat::detail
