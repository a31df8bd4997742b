// The codecs: from stored blocks to plain bytes, under rule C4.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <span>
#include <vector>

#include <zstd.h>

#include <gformat/detail/blocks.hpp>
#include <gformat/detail/bytes.hpp>

namespace gformat::detail {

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
        const bool has_magic = frame.size() >= 4 && load<std::uint32_t>(frame, 0) == ZSTD_MAGICNUMBER;
        const bool is_one_frame = has_magic && ZSTD_findFrameCompressedSize(frame.data(), frame.size()) == frame.size();
        blocks.expect(is_one_frame, "C4", block, "is not exactly one zstd frame");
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
        const std::size_t decoded =
            ZSTD_decompressDCtx(context_.get(), decompressed_.data(), size, frame.data(), frame.size());
        blocks.expect(decoded == size, "C4", block, "does not decode to its plain size");
    }

private:
    /// Bit 5 of byte 4 marks a frame whose window is its content. In any other, byte 5 gives the window as
    /// 2^(10 + its upper five bits), plus as many eighths of that as its lower three bits say.
    static bool has_small_window(Bytes frame) {
        constexpr unsigned largest_window = (23U - 10U) << 3U;
        const bool window_is_content = (load<std::uint8_t>(frame, 4) & 0x20U) != 0;
        return window_is_content || load<std::uint8_t>(frame, 5) <= largest_window;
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

} // namespace gformat::detail
