// Turns a header that keeps the rules up to G5 into a Graph, which the later rules have yet to check.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <gformat/detail/header.hpp>
#include <gformat/detail/names.hpp>
#include <gformat/graph.hpp>

namespace gformat::detail {

using Per = RowCounts::Per;

inline Column describe(const schema::Column& stored, const RowCounts& rows) {
    Column column;
    column.dtype = stored.dtype();
    column.row_shape = items_of(stored.row_shape());
    column.places.arrays = items_of(stored.arrays());
    column.places.rows = rows;
    return column;
}

inline std::optional<Column> describe_optional(const schema::Column* stored, const RowCounts& rows) {
    return stored == nullptr ? std::nullopt : std::optional(describe(*stored, rows));
}

inline std::vector<Column> describe_data(const flatbuffers::Vector<flatbuffers::Offset<schema::Column>>* list,
                                         const RowCounts& rows) {
    std::vector<Column> columns;
    if (list == nullptr) {
        return columns;
    }
    columns.reserve(list->size());
    for (const schema::Column* stored : *list) {
        Column& column = columns.emplace_back(describe(*stored, rows));
        column.name = text_of(stored->name());
        column.tag = text_of(stored->tag());
        if (const auto unit = text_of(stored->time_unit());
            unit == "s" || unit == "ms" || unit == "us" || unit == "ns") {
            column.time_unit = unit;
        }
        if (stored->labels() != none) {
            column.places.labels = stored->labels();
        }
    }
    return columns;
}

inline IdMap describe(const schema::IdMap& stored, Shape bounds) {
    IdMap ids;
    ids.kind = stored.kind();
    if (ids.kind == IdKind::Integer || ids.kind == IdKind::Text || ids.kind == IdKind::Decimal) {
        ids.values = describe(*stored.values(), {ids.kind == IdKind::Integer ? Per::Node : Per::TextByte, bounds, {}});
        ids.offsets = describe_optional(stored.offsets(), {Per::NodeBoundary, bounds, {}});
        ids.order = describe_optional(stored.order(), {Per::Node, bounds, {}});
    }
    return ids;
}

inline NodeType describe(const schema::NodeType& stored) {
    NodeType type;
    type.name = text_of(stored.name());
    type.num_nodes = stored.num_nodes();
    type.bounds = items_of(stored.bounds());
    type.data = describe_data(stored.data(), {Per::Node, type.bounds, {}});
    if (stored.ids() != nullptr) {
        type.ids = describe(*stored.ids(), type.bounds);
    }
    return type;
}

inline Layout describe(const schema::Layout& stored, const Relation& relation, bool rows_are_destinations,
                       std::uint64_t index_limit) {
    Layout layout;
    layout.rows_are_destinations = rows_are_destinations;
    layout.index_limit = index_limit;
    layout.edge_id_limit = relation.mirrored ? 2 * relation.num_records : relation.num_records;
    if (stored.row_order() == RowOrder::Neighbor || stored.row_order() == RowOrder::Time) {
        layout.row_order = stored.row_order();
    }
    layout.partitions = items_of(stored.partitions());
    const RowCounts per_edge{Per::Edge, {}, layout.partitions};
    layout.indptr = describe(*stored.indptr(), {Per::RowBoundary, {}, layout.partitions});
    layout.indices = describe(*stored.indices(), per_edge);
    layout.weights = describe_optional(stored.weights(), per_edge);
    layout.edge_ids = describe_optional(stored.edge_ids(), per_edge);
    layout.data = describe_data(stored.data(), per_edge);
    return layout;
}

inline Relation describe(const schema::Relation& stored, const std::vector<NodeType>& types) {
    Relation relation;
    relation.src_type = stored.src_type();
    relation.name = text_of(stored.name());
    relation.dst_type = stored.dst_type();
    relation.num_edges = stored.num_edges();
    relation.num_records = stored.num_records();
    relation.mirrored = stored.mirrored();
    if (stored.csc() != nullptr) {
        relation.csc = describe(*stored.csc(), relation, true, types[relation.src_type].num_nodes);
    }
    if (stored.csr() != nullptr) {
        relation.csr = describe(*stored.csr(), relation, false, types[relation.dst_type].num_nodes);
    }
    return relation;
}

inline Graph describe(const schema::Header& header) {
    Graph graph;
    graph.graph_id = text_of(header.graph_id());
    if (header.metadata() != nullptr) {
        for (const schema::Entry* entry : *header.metadata()) {
            graph.metadata.emplace(text_of(entry->key()), text_of(entry->value()));
        }
    }
    graph.num_partitions = header.num_partitions();
    graph.present = items_of(header.present());
    graph.node_types.reserve(header.node_types()->size());
    for (const schema::NodeType* type : *header.node_types()) {
        graph.node_types.push_back(describe(*type));
    }
    graph.relations.reserve(header.relations()->size());
    for (const schema::Relation* relation : *header.relations()) {
        graph.relations.push_back(describe(*relation, graph.node_types));
    }
    return graph;
}

} // namespace gformat::detail
