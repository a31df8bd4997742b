// Turns a header that keeps the rules up to G17 into a Graph, which the later rules have yet to check.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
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
    column.places.origin = &stored;
    return column;
}

inline std::optional<Column> describe_optional(const schema::Column* stored, const RowCounts& rows) {
    return stored == nullptr ? std::nullopt : std::optional(describe(*stored, rows));
}

inline Quantization describe(const schema::Quantization& stored) {
    return {.bits = stored.bits(),
            .row_shape = items_of(stored.row_shape()),
            .offsets = items_of(stored.offsets()),
            .scales = items_of(stored.scales()),
            .num_literals = items_of(stored.num_literals()),
            .literals = items_of(stored.literals())};
}

inline bool is_time_unit(std::string_view unit) { return unit == "s" || unit == "ms" || unit == "us" || unit == "ns"; }

inline Column describe_offsets(const schema::Column& stored, const Column& values) {
    Column offsets;
    offsets.dtype = DType::Int64;
    offsets.name = values.name;
    offsets.tag = values.tag;
    offsets.places.arrays = items_of(stored.offsets());
    offsets.places.rows = values.places.rows;
    offsets.places.rows.per = values.places.rows.per == Per::Node ? Per::NodeBoundary : Per::EdgeBoundary;
    offsets.places.origin = &stored;
    return offsets;
}

inline std::vector<Column> describe_data(const std::vector<const schema::Column*>& list, const RowCounts& rows) {
    std::vector<Column> columns;
    columns.reserve(list.size());
    for (const schema::Column* stored : list) {
        Column& column = columns.emplace_back(describe(*stored, rows));
        column.name = text_of(stored->name());
        column.tag = text_of(stored->tag());
        if (is_time_unit(text_of(stored->time_unit()))) {
            column.time_unit = text_of(stored->time_unit());
        }
        if (stored->labels() != none) {
            column.places.labels = stored->labels();
        }
        if (stored->quantization() != nullptr) {
            column.quantization = describe(*stored->quantization());
        }
        column.kind = stored->kind();
        column.is_time = stored->is_time();
        // The offsets of a fixed column are kept, for G21 to refuse.
        if (column.is_ragged() || !items_of(stored->offsets()).empty()) {
            column.offsets_if_any.push_back(describe_offsets(*stored, column));
        }
    }
    return columns;
}

inline IdMap describe(const schema::IdMap& stored, const Partitions& partitions) {
    IdMap ids;
    ids.kind = stored.kind();
    if (ids.kind == IdKind::Integer || ids.kind == IdKind::Text || ids.kind == IdKind::Decimal) {
        const Per values_per = ids.kind == IdKind::Integer ? Per::Node : Per::TextByte;
        ids.values = describe(*stored.values(), {values_per, partitions});
        ids.offsets = describe_optional(stored.offsets(), {Per::NodeBoundary, partitions});
        ids.order = describe_optional(stored.order(), {Per::Node, partitions});
    }
    return ids;
}

inline NodeType describe(const schema::NodeType& stored) {
    NodeType type;
    type.name = text_of(stored.name());
    type.origin = &stored;
    type.num_nodes = stored.num_nodes();
    type.bounds = items_of(stored.bounds());
    const Partitions partitions(type.bounds, Listing(type.bounds.size() - 1), {});
    type.data = describe_data(tables_of(stored.data()), {Per::Node, partitions});
    if (stored.ids() != nullptr) {
        type.ids = describe(*stored.ids(), partitions);
    }
    if (stored.retired() != none) {
        type.retired_name = stored.retired();
    }
    return type;
}

inline Collection describe(const schema::Collection& stored) {
    Collection collection{.graphs = describe(*stored.graphs()), .starts = {}};
    const auto bounds = collection.graphs.bounds;
    for (const schema::Column* starts : *stored.starts()) {
        collection.starts.push_back(describe(*starts, {Per::NodeBoundary, {bounds, Listing(bounds.size() - 1), {}}}));
    }
    return collection;
}

inline Layout describe(const schema::Layout& stored, LayoutPlace place, const NodeType& row_type,
                       const NodeType& index_type) {
    Layout layout;
    layout.rows_are_destinations = place.is_csc;
    layout.index_limit = index_type.num_nodes;
    if (stored.row_order() == RowOrder::Neighbor || stored.row_order() == RowOrder::Time) {
        layout.row_order = stored.row_order();
    }
    Listing listing(row_type.bounds.size() - 1);
    if (stored.rows() != nullptr) {
        listing = Listing(listing.num_partitions(), items_of(stored.listed()));
    }
    layout.partitions = Partitions(row_type.bounds, listing, items_of(stored.partitions()));
    layout.rows = describe_optional(stored.rows(), {Per::SparseRow, layout.partitions});
    layout.indptr = describe(*stored.indptr(), {Per::RowBoundary, layout.partitions});
    if (layout.rows) {
        layout.indptr.places.sparse_in = place;
    }
    const RowCounts per_edge{Per::Edge, layout.partitions};
    layout.indices = describe(*stored.indices(), per_edge);
    layout.weights = describe_optional(stored.weights(), per_edge);
    layout.edge_ids = describe_optional(stored.edge_ids(), per_edge);
    layout.data = describe_data(tables_of(stored.data()), per_edge);
    return layout;
}

inline Relation describe(const schema::Relation& stored, std::size_t number, const std::vector<NodeType>& types) {
    Relation relation;
    relation.src_type = stored.src_type();
    relation.name = text_of(stored.name());
    relation.dst_type = stored.dst_type();
    relation.num_edges = stored.num_edges();
    relation.num_records = stored.num_records();
    relation.mirrored = stored.mirrored();
    if (stored.reverse() != none) {
        relation.reverse = stored.reverse();
    }
    const NodeType& src = types[relation.src_type];
    const NodeType& dst = types[relation.dst_type];
    const std::uint64_t edge_id_limit = relation.mirrored ? 2 * relation.num_records : relation.num_records;
    if (stored.csc() != nullptr) {
        relation.csc = describe(*stored.csc(), {.relation = number, .is_csc = true}, dst, src);
        relation.csc->edge_id_limit = edge_id_limit;
    }
    if (stored.csr() != nullptr) {
        relation.csr = describe(*stored.csr(), {.relation = number, .is_csc = false}, src, dst);
        relation.csr->edge_id_limit = edge_id_limit;
    }
    return relation;
}

inline std::map<std::string_view, std::string_view> describe(const std::vector<const schema::Entry*>& entries) {
    std::map<std::string_view, std::string_view> values;
    for (const schema::Entry* entry : entries) {
        values.emplace(text_of(entry->key()), text_of(entry->value()));
    }
    return values;
}

/// Its columns have the dtypes and shapes that are stored, which the rules speak of.
inline Graph describe(const schema::Header& header) {
    Graph graph;
    graph.graph_id = text_of(header.graph_id());
    graph.metadata = describe(tables_of(header.metadata()));
    if (const schema::Build* build = header.build()) {
        graph.build = {describe(tables_of(build->options())), describe(tables_of(build->inputs()))};
    }
    graph.num_partitions = header.num_partitions();
    graph.present = items_of(header.present());
    graph.node_types.reserve(header.node_types()->size());
    for (const schema::NodeType* type : *header.node_types()) {
        graph.node_types.push_back(describe(*type));
    }
    graph.relations.reserve(header.relations()->size());
    for (const schema::Relation* relation : *header.relations()) {
        graph.relations.push_back(describe(*relation, graph.relations.size(), graph.node_types));
    }
    if (header.collection() != nullptr) {
        graph.collection = describe(*header.collection());
    }
    return graph;
}

inline void describe_as_floats(std::vector<Column>& data) {
    for (Column& column : data) {
        if (column.quantization) {
            column.dtype = DType::Float32;
            column.row_shape = column.quantization->row_shape;
        }
    }
}

/// The last step, after all the rules G: quantized columns get the type that they read as.
inline void describe_for_users(Graph& graph, const Names& names) {
    for (NodeType& type : graph.node_types) {
        describe_as_floats(type.data);
        if (type.retired_name) {
            type.num_retired = names.shape(names.all[*type.retired_name]).front();
        }
    }
    if (graph.collection) {
        describe_as_floats(graph.collection->graphs.data);
    }
    for (Relation& relation : graph.relations) {
        if (relation.csc) {
            describe_as_floats(relation.csc->data);
        }
        if (relation.csr) {
            describe_as_floats(relation.csr->data);
        }
    }
}

} // namespace gformat::detail
