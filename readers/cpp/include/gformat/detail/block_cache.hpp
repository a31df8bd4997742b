// Decoded blocks, kept so that a small read of a compressed array need not decode its block again.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <list>
#include <map>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include <gformat/detail/blocks.hpp>
#include <gformat/detail/decoder.hpp>

namespace gformat::detail {

/// Drops the blocks that were used longest ago. Threads may share it: blocks are dealt to shards with a lock each,
/// and no lock is held while a block is decoded.
class BlockCache {
public:
    explicit BlockCache(std::uint64_t capacity) : shard_capacity_(capacity / num_shards) {}

    /// Fills `out` with the plain bytes from `offset` on. It takes C1 for granted, and checks C2 to C4.
    void copy(const Blocks& blocks, std::uint64_t offset, std::span<std::byte> out) {
        const std::uint64_t block_size = blocks.segment().block_size();
        while (!out.empty()) {
            const std::uint64_t start = offset % block_size;
            const std::uint64_t count = std::min(block_size - start, out.size());
            copy_from_block(blocks, offset / block_size, start, out.first(count));
            out = out.subspan(count);
            offset += count;
        }
    }

private:
    static constexpr std::size_t num_shards = 16;
    static constexpr std::uint64_t bookkeeping_size = 160; // about what the list and the map allocate for a block

    /// The address of a segment's record, and the number of a block.
    using Key = std::pair<std::uintptr_t, std::uint64_t>;

    struct Entry {
        Key key;
        std::vector<std::byte> plain;
    };

    struct Shard {
        std::mutex mutex;
        std::list<Entry> entries; // the last used comes first
        std::map<Key, std::list<Entry>::iterator> places;
        std::uint64_t size = 0;
    };

    void copy_from_block(const Blocks& blocks, std::uint64_t block, std::uint64_t start, std::span<std::byte> out) {
        const auto address = reinterpret_cast<std::uintptr_t>(&blocks.segment());
        const Key key{address, block};
        Shard& shard = shards_[(address / sizeof(Segment) + block) % num_shards];
        {
            const std::lock_guard lock(shard.mutex);
            if (const auto found = shard.places.find(key); found != shard.places.end()) {
                shard.entries.splice(shard.entries.begin(), shard.entries, found->second);
                std::memcpy(out.data(), Bytes(found->second->plain).subspan(start, out.size()).data(), out.size());
                return;
            }
        }
        Decoder decoder;
        const Bytes plain = decoder.plain(blocks, block);
        std::memcpy(out.data(), plain.subspan(start, out.size()).data(), out.size());
        keep(shard, key, plain);
    }

    void keep(Shard& shard, const Key& key, Bytes plain) const {
        // The entry is made apart and spliced in last, so that a failed allocation leaves the shard whole.
        std::list<Entry> fresh;
        fresh.push_back({key, {plain.begin(), plain.end()}});
        const std::lock_guard lock(shard.mutex);
        if (!shard.places.try_emplace(key, fresh.begin()).second) {
            return; // another thread decoded it meanwhile
        }
        shard.entries.splice(shard.entries.begin(), fresh);
        shard.size += plain.size() + bookkeeping_size;
        while (shard.size > shard_capacity_) {
            const Entry& oldest = shard.entries.back();
            shard.size -= oldest.plain.size() + bookkeeping_size;
            shard.places.erase(oldest.key);
            shard.entries.pop_back();
        }
    }

    std::uint64_t shard_capacity_;
    std::array<Shard, num_shards> shards_;
};

} // namespace gformat::detail
