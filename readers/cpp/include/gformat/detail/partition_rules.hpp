// The partitions of each layout: rules G6 and G7.
#pragma once

#include <algorithm>
#include <cstdint>

#include <gformat/detail/traverse.hpp>
#include <gformat/error.hpp>
#include <gformat/graph.hpp>

namespace gformat::detail {

inline void check_partitions(const Graph& graph) {
    const auto layouts = layouts_of(graph);
    for (const LayoutOf& where : layouts) {
        const Listing& listed = where.layout.partitions.listed();
        const auto entries = where.layout.partitions.entries();
        const auto bounds = where.layout.partitions.bounds();
        require(entries.size() == listed.size(), "G6", where, " has ", entries.size(), " partitions instead of ",
                listed.size());
        for (std::size_t entry = 0; entry < entries.size(); ++entry) {
            const std::size_t p = listed[entry];
            const Partition& partition = entries[entry];
            require(partition.offset() == bounds[p] && partition.num_nodes() == bounds[p + 1] - bounds[p], "G6",
                    "partition ", p, " in ", where, " does not follow the bounds");
        }
    }
    for (const LayoutOf& where : layouts) {
        const auto& [relation, layout] = where;
        require(std::max(relation.num_edges, relation.num_records) <= 1ULL << 61U, "G7", "the relation ",
                Quoted{relation.name}, " has more than 2^61 edges or records");
        std::uint64_t left = relation.num_edges;
        for (const Partition& partition : layout.partitions.entries()) {
            require(partition.num_edges() <= left, "G7", where, " has more edges than the relation");
            require(partition.num_nodes() > 0 || partition.num_edges() == 0, "G7", where,
                    " has edges in a partition without nodes");
            left -= partition.num_edges();
        }
        require(left == 0, "G7", where, " has fewer edges than the relation");
    }
}

} // namespace gformat::detail
