// A hash table from ids to nodes. A binary search in the file misses the processor's cache three times at each step.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <optional>

#include <gformat/detail/store.hpp>

namespace gformat::detail {

/// It only suggests nodes: the caller compares each one's id in the file, and searches there if none has the id. So it
/// may lack any node, and colliding ids cost no more than `max_probes` steps.
///
/// A program that looks up few ids never pays for it. After that, each search that it fails to spare adds a few nodes,
/// so no call takes long. Threads may share it, and never wait for one another.
class IdIndex {
public:
    IdIndex(const Store& store, std::uint64_t num_nodes)
        : store_(&store), num_nodes_(num_nodes), num_slots_(num_nodes + num_nodes / 2),
          node_mask_(std::bit_ceil(num_nodes + 1) - 1) {}

    /// The node under a hash for which has_the_id(node) is true, if the table has it.
    template <class HasTheId>
    [[nodiscard]] std::optional<std::uint64_t> find(std::uint64_t hash, HasTheId has_the_id) const {
        const Slot* slots = slots_.load(std::memory_order_acquire);
        for (std::uint64_t probe = 0; slots != nullptr && probe < max_probes; ++probe) {
            const std::uint64_t entry = slots[home_of(hash) + probe].load(std::memory_order_relaxed);
            if (entry == 0) {
                break;
            }
            const std::uint64_t node = (entry & node_mask_) - 1;
            if ((entry & ~node_mask_) == tag_of(hash) && has_the_id(node)) {
                return node;
            }
        }
        return std::nullopt;
    }

    /// Counts a search in the file. hash_of(node) gives the hash of a node's id, or nothing to leave the node out.
    template <class HashOf> void grow(HashOf hash_of) {
        if (next_node_.load(std::memory_order_relaxed) == num_nodes_) {
            return;
        }
        const std::unique_lock lock(growing_, std::try_to_lock);
        if (!lock || ++num_searches_ < num_nodes_ / nodes_per_free_search) {
            return;
        }
        if (!memory_ && !allocate()) {
            next_node_ = num_nodes_;
            return;
        }
        const std::uint64_t first = next_node_;
        next_node_ = std::min(first + nodes_per_step, num_nodes_);
        for (std::uint64_t node = first; node < next_node_; ++node) {
            if (const std::optional<std::uint64_t> hash = hash_of(node)) {
                insert(*hash, node);
            }
        }
    }

private:
    /// 0 where it is free. Else its low bits hold 1 + a node, and the others a part of the hash.
    using Slot = std::atomic<std::uint64_t>;

    static constexpr std::uint64_t max_probes = 64;
    static constexpr std::uint64_t max_nodes = 1U << 31U; // so that home_of() cannot overflow
    /// The table has 12 bytes for each node, so by then the searches have touched more pages than it will take.
    static constexpr std::uint64_t nodes_per_free_search = 256;
    static constexpr std::uint64_t nodes_per_step = 64;

    [[nodiscard]] std::uint64_t home_of(std::uint64_t hash) const {
        return ((hash & 0xFFFF'FFFFU) * num_slots_) >> 32U;
    }
    [[nodiscard]] std::uint64_t tag_of(std::uint64_t hash) const { return hash & ~node_mask_; }

    /// calloc() leaves it to the system to zero each page when it is first used.
    bool allocate() {
        const std::uint64_t count = num_slots_ + max_probes;
        if (num_nodes_ > max_nodes || !store_->reserve_for_index(count * sizeof(Slot))) {
            return false;
        }
        memory_.reset(static_cast<Slot*>(std::calloc(count, sizeof(Slot))));
        slots_ = memory_.get();
        return memory_ != nullptr;
    }

    void insert(std::uint64_t hash, std::uint64_t node) {
        Slot* home = memory_.get() + home_of(hash);
        for (std::uint64_t probe = 0; probe < max_probes; ++probe) {
            if (home[probe].load(std::memory_order_relaxed) == 0) {
                home[probe].store(tag_of(hash) | (node + 1), std::memory_order_relaxed);
                return;
            }
        }
    }

    const Store* store_;
    std::uint64_t num_nodes_;
    std::uint64_t num_slots_; // and `max_probes` more, so that a run of probes need not wrap
    std::uint64_t node_mask_;
    std::atomic<const Slot*> slots_ = nullptr;
    std::atomic<std::uint64_t> next_node_ = 0;
    std::mutex growing_;
    std::uint64_t num_searches_ = 0;
    std::unique_ptr<Slot, decltype(&std::free)> memory_{nullptr, &std::free};
};

} // namespace gformat::detail
