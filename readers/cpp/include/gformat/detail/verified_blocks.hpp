// Remembers which blocks and block tables have passed their checksums, so that each is verified once.
#pragma once

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <span>
#include <vector>

#include <gformat/detail/blocks.hpp>

namespace gformat::detail {

/// For the segments of one file. Threads may share it, and take no lock for a block that is known to be right.
class VerifiedBlocks {
public:
    VerifiedBlocks(Bytes file, std::span<const Segment> segments)
        : file_(file), segments_(segments), flags_by_segment_(segments.size()) {}

    /// C1.
    void verify_table(const Segment& segment) { (void)flags_of(segment); }

    /// C1 to C3 for the blocks that hold some bytes of a raw segment. `size` is above 0.
    void verify(const Segment& segment, std::uint64_t offset, std::uint64_t size) {
        Flag* flags = flags_of(segment);
        const int shift = std::countr_zero(segment.block_size());
        for (std::uint64_t block = offset >> shift; block <= (offset + size - 1) >> shift; ++block) {
            if (!flags[block].load(std::memory_order_relaxed)) {
                verify_block(segment, block, flags[block]);
            }
        }
    }

private:
    using Flag = std::atomic<bool>;

    /// A segment gets its flags, one for each block, when its table has passed C1.
    Flag* flags_of(const Segment& segment) {
        std::atomic<Flag*>& known = flags_by_segment_[static_cast<std::size_t>(&segment - segments_.data())];
        Flag* flags = known.load(std::memory_order_acquire);
        return flags != nullptr ? flags : add_flags(segment, known);
    }

    [[gnu::noinline]] Flag* add_flags(const Segment& segment, std::atomic<Flag*>& known) {
        const Blocks blocks(file_, segment);
        blocks.check_table();
        const std::lock_guard lock(mutex_);
        if (known == nullptr) {
            known = flags_.emplace_back(blocks.count()).data();
        }
        return known;
    }

    [[gnu::noinline]] void verify_block(const Segment& segment, std::uint64_t block, Flag& flag) const {
        (void)Blocks(file_, segment).verified(block);
        flag.store(true, std::memory_order_relaxed);
    }

    Bytes file_;
    std::span<const Segment> segments_;
    std::vector<std::atomic<Flag*>> flags_by_segment_;
    std::mutex mutex_;
    std::deque<std::vector<Flag>> flags_;
};

} // namespace gformat::detail
