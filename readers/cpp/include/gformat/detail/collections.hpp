// Collections of small graphs: rules I18 and I19.
#pragma once

#include <cstddef>
#include <cstdint>

#include <gformat/detail/edges.hpp>
#include <gformat/detail/items.hpp>
#include <gformat/detail/store.hpp>
#include <gformat/detail/traverse.hpp>
#include <gformat/detail/values.hpp>

namespace gformat::detail {

/// The nodes that one graph has of one type. It checks I18 for that graph.
inline NodeRange nodes_of(const Store& store, const Graph& graph, std::uint64_t number, std::size_t type) {
    if (!graph.collection) {
        fail(Error::Kind::NotFound, "the graph is no collection");
    }
    const NodeType& graphs = graph.collection->graphs;
    if (number >= graphs.num_nodes || type >= graph.node_types.size()) {
        fail(Error::Kind::Usage, "there is no graph ", number, " with a node type ", type);
    }
    const std::size_t p = range_of(graphs.bounds, number);
    const Items starts(store, graph.collection->starts[type], p);
    const std::uint64_t first = starts.index(number - graphs.bounds[p]);
    const std::uint64_t end = starts.index(number - graphs.bounds[p] + 1);
    const Shape bounds = graph.node_types[type].bounds;
    require(first <= end && end <= bounds[p + 1] - bounds[p], "I18", starts.key(),
            " falls or leaves the partition's nodes at graph ", number);
    return {bounds[p] + first, bounds[p] + end};
}

inline void check_edges_stay_in_graphs(const Store& store, const Graph& graph, const LayoutOf& where, std::size_t p) {
    const Column& src_column = graph.collection->starts[where.relation.src_type];
    const Column& dst_column = graph.collection->starts[where.relation.dst_type];
    if (!can_walk_edges(store, where.layout, p) || !store.readable(src_column, p) || !store.readable(dst_column, p)) {
        return;
    }
    Budget budget = store.budget();
    const Values src_starts(store.array(src_column, p), budget);
    const Values dst_starts(store.array(dst_column, p), budget);
    const std::uint64_t first_source = graph.node_types[where.relation.src_type].bounds[p];
    const std::uint64_t first_destination = graph.node_types[where.relation.dst_type].bounds[p];
    // A node of another partition gives the size of the array, and the row's own node never does.
    const auto starts_up_to = [](const Values& starts, std::uint64_t local) {
        return bisect(0, starts.size(), [&](std::uint64_t i) { return starts.index(i) <= local; });
    };
    walk_edges(store, where.layout, p, budget, [&](std::uint64_t source, std::uint64_t destination) {
        require(starts_up_to(src_starts, source - first_source) ==
                    starts_up_to(dst_starts, destination - first_destination),
                "I19", where, " has an edge from ", source, " to ", destination, ", which are in different graphs");
    });
}

inline void check_collection(const Store& store, const Graph& graph) {
    if (!graph.collection) {
        return;
    }
    for (std::size_t type = 0; type < graph.node_types.size(); ++type) {
        const Shape bounds = graph.node_types[type].bounds;
        each_readable(store, graph.collection->starts[type], store.budget(), [&](const Values& starts, std::size_t p) {
            check_starts(starts, bounds[p + 1] - bounds[p], "I18");
        });
    }
    for (const LayoutOf& where : layouts_of(graph)) {
        for (const std::size_t p : where.layout.partitions.listed()) {
            check_edges_stay_in_graphs(store, graph, where, p);
        }
    }
}

} // namespace gformat::detail
