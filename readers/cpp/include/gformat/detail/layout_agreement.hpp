// The two layouts of a relation hold the same edges: rule I6.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <deque>
#include <string_view>
#include <vector>

#include <gformat/detail/edges.hpp>
#include <gformat/detail/ragged_invariants.hpp>
#include <gformat/detail/store.hpp>
#include <gformat/detail/traverse.hpp>
#include <gformat/detail/values.hpp>

namespace gformat::detail {

/// The columns whose bytes belong to an edge. A column with a tag in either layout is left out of both.
inline std::vector<const Column*> compared_columns(const Layout& layout, const Layout& other) {
    std::vector<const Column*> columns;
    if (layout.weights) {
        columns.push_back(&*layout.weights);
    }
    for (std::size_t i = 0; i < layout.data.size(); ++i) {
        if (layout.data[i].tag.empty() && other.data[i].tag.empty()) {
            columns.push_back(&layout.data[i]);
        }
    }
    return columns;
}

inline bool edges_readable(const Store& store, const Layout& layout, const Layout& other) {
    for (const std::size_t p : layout.partitions.listed()) {
        if (layout.partitions[p].num_edges() > 0 && !can_walk_edges(store, layout, p)) {
            return false;
        }
    }
    auto columns = compared_columns(layout, other);
    if (layout.edge_ids) {
        columns.push_back(&*layout.edge_ids);
    }
    return std::all_of(columns.begin(), columns.end(), [&](const Column* column) {
        return has_known_kind(*column) && store.readable(*column) &&
               (!column->is_ragged() || store.readable(column->offsets()));
    });
}

/// All edges of a layout, in an order that does not depend on the layout. The comparison is exact, not by a hash.
class SortedEdges {
public:
    SortedEdges(const Store& store, const Layout& layout, const Layout& other, std::uint64_t count, Budget& budget) {
        auto columns = compared_columns(layout, other);
        for (const Column* column : columns) {
            if (column->is_ragged()) {
                add_ragged(store, *column, count, budget);
            }
        }
        std::erase_if(columns, [](const Column* column) { return column->is_ragged(); });
        if (layout.edge_ids) {
            stride_ = sizeof(std::int64_t);
        }
        budget.take(count, sizeof(Edge) + stride_);
        for (const Column* column : columns) {
            budget.take(count, row_size(*column));
            stride_ += row_size(*column);
        }
        edges_.reserve(count);
        payloads_.resize(count * stride_);
        for (const std::size_t p : layout.partitions.listed()) {
            if (layout.partitions[p].num_edges() > 0) {
                add_partition(store, layout, columns, p, budget);
            }
        }
        std::sort(edges_.begin(), edges_.end(), [&](const Edge& a, const Edge& b) { return compare(a, *this, b) < 0; });
    }

    bool operator==(const SortedEdges& other) const {
        return std::equal(edges_.begin(), edges_.end(), other.edges_.begin(), other.edges_.end(),
                          [&](const Edge& a, const Edge& b) { return compare(a, other, b) == 0; });
    }

private:
    struct Edge {
        std::uint64_t source;
        std::uint64_t destination;
        std::uint64_t number; // in stored order
    };

    static std::uint64_t row_size(const Column& column) {
        if (column.quantization) {
            return column.quantization->stored_size();
        }
        return num_items(column.row_shape) * item_size(column.dtype);
    }

    void add_ragged(const Store& store, const Column& column, std::uint64_t count, Budget& budget) {
        budget.take(count, sizeof(std::string_view));
        std::vector<std::string_view>& rows = ragged_rows_.emplace_back();
        rows.reserve(count);
        for (const std::size_t p : column.places.listed()) {
            if (store.stores(column, p)) {
                const RaggedRows& held = ragged_arrays_.emplace_back(store, column, p, budget);
                for (std::uint64_t row = 0; row < held.size(); ++row) {
                    rows.push_back(held[row]);
                }
            }
        }
    }

    void add_partition(const Store& store, const Layout& layout, const std::vector<const Column*>& columns,
                       std::size_t p, const Budget& budget) {
        const std::uint64_t count = layout.partitions[p].num_edges();
        std::uint64_t at = edges_.size() * stride_;
        walk_edges(store, layout, p, budget, [&](std::uint64_t source, std::uint64_t destination) {
            edges_.push_back({source, destination, edges_.size()});
        });
        if (layout.edge_ids) {
            Budget rest = budget;
            const Values ids(store.array(*layout.edge_ids, p), rest);
            // By value, since one layout may have Int32 ids and the other Int64.
            for (std::uint64_t i = 0; i < count; ++i) {
                const std::int64_t id = ids.integer(i);
                std::memcpy(&payloads_[at + i * stride_], &id, sizeof id);
            }
            at += sizeof(std::int64_t);
        }
        for (const Column* column : columns) {
            Budget rest = budget;
            const Values rows(store.array(*column, p), rest);
            const std::uint64_t size = row_size(*column);
            for (std::uint64_t i = 0; size > 0 && i < count; ++i) {
                std::memcpy(&payloads_[at + i * stride_], &rows.bytes()[i * size], size);
            }
            at += size;
        }
    }

    [[nodiscard]] int compare(const Edge& own, const SortedEdges& list, const Edge& theirs) const {
        if (own.source != theirs.source) {
            return own.source < theirs.source ? -1 : 1;
        }
        if (own.destination != theirs.destination) {
            return own.destination < theirs.destination ? -1 : 1;
        }
        int order = payload(own).compare(list.payload(theirs));
        for (std::size_t column = 0; order == 0 && column < ragged_rows_.size(); ++column) {
            order = ragged_rows_[column][own.number].compare(list.ragged_rows_[column][theirs.number]);
        }
        return order;
    }

    [[nodiscard]] std::string_view payload(const Edge& edge) const {
        return as_text(payloads_).substr(edge.number * stride_, stride_);
    }

    std::uint64_t stride_ = 0;
    std::vector<Edge> edges_;
    std::vector<std::byte> payloads_; // for each edge, its id and its rows of fixed size
    std::deque<RaggedRows> ragged_arrays_;
    std::vector<std::vector<std::string_view>> ragged_rows_; // by column and edge; they point into `ragged_arrays_`
};

inline void check_layouts_agree(const Store& store, const Graph& graph) {
    if (!all_present(graph)) {
        return;
    }
    for (const Relation& relation : graph.relations) {
        if (!relation.csc || !relation.csr || relation.num_edges == 0) {
            continue;
        }
        if (!edges_readable(store, *relation.csc, *relation.csr) ||
            !edges_readable(store, *relation.csr, *relation.csc)) {
            continue;
        }
        Budget budget = store.budget();
        const SortedEdges csc(store, *relation.csc, *relation.csr, relation.num_edges, budget);
        const SortedEdges csr(store, *relation.csr, *relation.csc, relation.num_edges, budget);
        require(csc == csr, "I6", "the layouts of ", Quoted{relation.name}, " hold different edges");
    }
}

} // namespace gformat::detail
