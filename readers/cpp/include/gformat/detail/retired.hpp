// Whole lists of retired nodes: rules I13 and I14.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <gformat/detail/edges.hpp>
#include <gformat/detail/store.hpp>
#include <gformat/detail/traverse.hpp>
#include <gformat/detail/values.hpp>

namespace gformat::detail {

/// The retired nodes of a type, of which there may be none.
class Retired {
public:
    static bool readable(const Store& store, const NodeType& type) {
        const auto array = store.retired(type);
        return !array || array->supported();
    }

    /// Checks the checksums and I13.
    Retired(const Store& store, const NodeType& type, Budget& budget) {
        if (const auto array = store.retired(type)) {
            nodes_.emplace(*array, budget);
            check_below(*nodes_, type.num_nodes, "I13");
            check_rising(*nodes_, "I13");
        }
    }

    [[nodiscard]] std::uint64_t size() const { return nodes_ ? nodes_->size() : 0; }
    [[nodiscard]] std::uint64_t operator[](std::uint64_t i) const { return nodes_->index(i); }

    /// How many are below a node.
    [[nodiscard]] std::uint64_t count_below(std::uint64_t node) const {
        return bisect(0, size(), [&](std::uint64_t i) { return (*this)[i] < node; });
    }

    [[nodiscard]] bool contains(std::uint64_t node) const {
        const std::uint64_t place = count_below(node);
        return place < size() && (*this)[place] == node;
    }

private:
    std::optional<Values> nodes_;
};

/// For each node type, its retired nodes if it has any that can be read.
using RetiredByType = std::vector<std::optional<Retired>>;

inline void check_edges_are_live(const Store& store, const LayoutOf& where, const RetiredByType& retired,
                                 const Budget& budget) {
    const std::optional<Retired>& sources = retired[where.relation.src_type];
    const std::optional<Retired>& destinations = retired[where.relation.dst_type];
    if (!sources && !destinations) {
        return;
    }
    const auto check_edge = [&](std::uint64_t source, std::uint64_t destination) {
        require(!sources || !sources->contains(source), "I14", where, " has an edge from the retired node ", source);
        require(!destinations || !destinations->contains(destination), "I14", where,
                " has an edge to the retired node ", destination);
    };
    for (const std::size_t p : where.layout.partitions.listed()) {
        if (can_walk_edges(store, where.layout, p)) {
            walk_edges(store, where.layout, p, budget, check_edge);
        }
    }
}

inline void check_retired(const Store& store, const Graph& graph) {
    Budget budget = store.budget();
    RetiredByType retired;
    for (const NodeType& type : graph.node_types) {
        std::optional<Retired>& own = retired.emplace_back();
        if (type.num_retired > 0 && Retired::readable(store, type)) {
            own.emplace(store, type, budget);
        }
    }
    for (const LayoutOf& where : layouts_of(graph)) {
        check_edges_are_live(store, where, retired, budget);
    }
}

} // namespace gformat::detail
