// Sorts the live nodes of some partitions by their ids.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <span>
#include <string_view>
#include <vector>

#include <gformat/detail/id_invariants.hpp>
#include <gformat/detail/store.hpp>

namespace gformat::detail {

inline std::vector<std::uint64_t> sort_nodes_by_id(const Store& store, const NodeType& type,
                                                   std::span<const std::size_t> partitions) {
    struct Entry {
        std::uint64_t rank = 0; // of an integer id
        std::string_view text;  // of any other
        std::uint64_t node = 0;
    };
    const IdMap& map = *type.ids;
    Budget budget = store.budget();
    std::uint64_t count = 0;
    for (const std::size_t p : partitions) {
        count += type.bounds[p + 1] - type.bounds[p];
    }
    budget.take(count, sizeof(Entry) + sizeof(std::uint64_t));
    std::vector<Entry> entries;
    entries.reserve(count);
    const Retired retired(store, type, budget);
    std::deque<Ids> held; // the texts point into these
    for (const std::size_t p : partitions) {
        const Ids& ids = held.emplace_back(store, map, p, budget);
        ids.check_offsets();
        for (std::uint64_t i = 0; i < ids.size(); ++i) {
            if (retired.contains(type.bounds[p] + i)) {
                continue;
            }
            Entry& entry = entries.emplace_back();
            entry.node = type.bounds[p] + i;
            if (map.kind == IdKind::Integer) {
                entry.rank = ids.rank(i);
            } else {
                entry.text = ids.text(i);
            }
        }
    }
    std::sort(entries.begin(), entries.end(), [&](const Entry& a, const Entry& b) {
        if (map.kind == IdKind::Integer) {
            return a.rank < b.rank;
        }
        return map.kind == IdKind::Text ? a.text < b.text : decimal_less(a.text, b.text);
    });
    std::vector<std::uint64_t> nodes;
    nodes.reserve(count);
    for (const Entry& entry : entries) {
        nodes.push_back(entry.node);
    }
    return nodes;
}

} // namespace gformat::detail
