// Walks the edges of a partition, after the rules that keep the walk in bounds.
#pragma once

#include <cstdint>

#include <gformat/detail/row_starts.hpp>
#include <gformat/detail/store.hpp>
#include <gformat/detail/values.hpp>
#include <gformat/error.hpp>
#include <gformat/graph.hpp>

namespace gformat::detail {

inline bool can_walk_edges(const Store& store, const Layout& layout, std::size_t p) {
    return RowStarts::readable(store, layout, p) && store.readable(layout.indices, p);
}

/// Calls visit(source, destination) for each edge as stored. Any fault is thrown before the first call.
template <class Visit>
void walk_edges(const Store& store, const Layout& layout, std::size_t p, Budget budget, Visit&& visit) {
    if (store.array(layout.indptr, p).size() == 0) {
        return;
    }
    const RowStarts starts(store, layout, p, budget);
    const Values indices(store.array(layout.indices, p), budget);
    check_below(indices, layout.index_limit, "I2");
    const std::uint64_t first_node = layout.partitions[p].offset();
    for (std::uint64_t stored = 0; stored < starts.size(); ++stored) {
        const std::uint64_t node = first_node + starts.row(stored);
        const std::uint64_t end = starts.start(stored + 1);
        for (std::uint64_t edge = starts.start(stored); edge < end; ++edge) {
            if (layout.rows_are_destinations) {
                visit(indices.index(edge), node);
            } else {
                visit(node, indices.index(edge));
            }
        }
    }
}

} // namespace gformat::detail
