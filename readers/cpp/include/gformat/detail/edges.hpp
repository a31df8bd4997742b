// Walks the edges of a partition: rules I1 and I2, which keep the walk in bounds.
#pragma once

#include <cstdint>

#include <gformat/detail/store.hpp>
#include <gformat/detail/values.hpp>
#include <gformat/error.hpp>
#include <gformat/graph.hpp>

namespace gformat::detail {

inline void check_indptr(const Values& indptr, std::uint64_t num_edges) {
    require(indptr.index(0) == 0 && indptr.index(indptr.size() - 1) == num_edges, "I1", indptr.key(),
            " does not run from 0 to ", num_edges);
    for (std::uint64_t i = 1; i < indptr.size(); ++i) {
        require(indptr.integer(i - 1) <= indptr.integer(i), "I1", indptr.key(), " falls at item ", i);
    }
}

/// Calls visit(source, destination) for each edge as stored. Any fault is thrown before the first call.
template <class Visit>
void walk_edges(const Store& store, const Layout& layout, std::size_t p, Budget budget, Visit&& visit) {
    const Values indptr(store.array(layout.indptr, p), budget);
    if (indptr.size() == 0) {
        return;
    }
    const Values indices(store.array(layout.indices, p), budget);
    check_indptr(indptr, indices.size());
    check_below(indices, layout.index_limit, "I2");
    for (std::uint64_t row = 0; row + 1 < indptr.size(); ++row) {
        const std::uint64_t node = layout.partitions[p].offset() + row;
        const std::uint64_t end = indptr.index(row + 1);
        for (std::uint64_t edge = indptr.index(row); edge < end; ++edge) {
            if (layout.rows_are_destinations) {
                visit(indices.index(edge), node);
            } else {
                visit(node, indices.index(edge));
            }
        }
    }
}

} // namespace gformat::detail
