// Node types, relations and partitions: rules G1 to G7.
#pragma once

#include <algorithm>
#include <cstdint>
#include <set>
#include <string_view>
#include <tuple>

#include <gformat/detail/traverse.hpp>
#include <gformat/error.hpp>
#include <gformat/graph.hpp>

namespace gformat::detail {

inline void check_node_types(const Graph& graph) {
    require(!graph.node_types.empty(), "G2", "there is no node type");
    std::set<std::string_view> seen;
    for (const NodeType& type : graph.node_types) {
        require(!type.name.empty() && seen.insert(type.name).second, "G2", "the node type name ", Quoted{type.name},
                " is empty or repeated");
    }
    for (const NodeType& type : graph.node_types) {
        const auto bounds = type.bounds;
        require(type.num_nodes <= 1ULL << 62U, "G3", Quoted{type.name}, " has more than 2^62 nodes");
        require(bounds.size() == graph.num_partitions + 1 && bounds.front() == 0 && bounds.back() == type.num_nodes &&
                    std::is_sorted(bounds.begin(), bounds.end()),
                "G3", "the bounds of ", Quoted{type.name}, " do not cut ", type.num_nodes, " nodes into ",
                graph.num_partitions, " partitions");
    }
}

inline void check_relations(const Graph& graph) {
    std::set<std::tuple<std::uint32_t, std::string_view, std::uint32_t>> seen;
    for (const Relation& relation : graph.relations) {
        require(std::max(relation.src_type, relation.dst_type) < graph.node_types.size(), "G4", "the relation ",
                Quoted{relation.name}, " refers to a missing node type");
        require(!relation.name.empty() && seen.emplace(relation.src_type, relation.name, relation.dst_type).second,
                "G4", "the relation ", Quoted{relation.name}, " has no name or is repeated");
    }
    for (const Relation& relation : graph.relations) {
        require(relation.csc || relation.csr, "G5", "the relation ", Quoted{relation.name}, " has no layout");
    }
}

inline void check_partitions(const Graph& graph) {
    const auto layouts = layouts_of(graph);
    for (const LayoutOf& where : layouts) {
        const auto& [relation, layout] = where;
        const auto bounds =
            graph.node_types[layout.rows_are_destinations ? relation.dst_type : relation.src_type].bounds;
        require(layout.partitions.size() == graph.num_partitions, "G6", where, " has ", layout.partitions.size(),
                " partitions instead of ", graph.num_partitions);
        for (std::size_t p = 0; p < layout.partitions.size(); ++p) {
            const Partition& partition = layout.partitions[p];
            require(partition.offset() == bounds[p] && partition.num_nodes() == bounds[p + 1] - bounds[p], "G6",
                    "partition ", p, " in ", where, " does not follow the bounds");
        }
    }
    for (const LayoutOf& where : layouts) {
        const auto& [relation, layout] = where;
        require(std::max(relation.num_edges, relation.num_records) <= 1ULL << 61U, "G7", "the relation ",
                Quoted{relation.name}, " has more than 2^61 edges or records");
        std::uint64_t left = relation.num_edges;
        for (const Partition& partition : layout.partitions) {
            require(partition.num_edges() <= left, "G7", where, " has more edges than the relation");
            require(partition.num_nodes() > 0 || partition.num_edges() == 0, "G7", where,
                    " has edges in a partition without nodes");
            left -= partition.num_edges();
        }
        require(left == 0, "G7", where, " has fewer edges than the relation");
    }
}

inline void check_graph(const Graph& graph) {
    require(graph.num_partitions >= 1 && graph.num_partitions <= 1U << 20U, "G1", "a file cannot have ",
            graph.num_partitions, " partitions");
    require(graph.present.size() == graph.num_partitions &&
                std::all_of(graph.present.begin(), graph.present.end(), [](std::uint8_t flag) { return flag <= 1; }),
            "G1", "`present` does not hold a 0 or 1 for each partition");
    check_node_types(graph);
    check_relations(graph);
    check_partitions(graph);
}

} // namespace gformat::detail
