// The functions of gformat.h, over the C++ reader.
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)
#include <gformat.h>
#pragma GCC visibility pop

#include <gformat/reader.hpp>

#include "boundary.hpp"
#include "handles.hpp"
#include "lookups.hpp"
#include "outputs.hpp"

using namespace gformat::c;
using gformat::File;

namespace {

gformat::Options options_of(const gformat_options* wanted) {
    gformat::Options options;
    if (wanted != nullptr && wanted->memory_limit != 0) {
        options.memory_limit = wanted->memory_limit;
    }
    if (wanted != nullptr && wanted->cache_size != 0) {
        options.cache_size = wanted->cache_size;
    }
    return options;
}

/// Texts in a header end with a zero byte already, but one that is left out has no address.
gformat_text text_of(std::string_view text) { return {text.empty() ? "" : text.data(), text.size()}; }

gformat::Row row_of(const gformat_edges& edges, std::uint64_t node) { return edges.file.row(edges.layout, node); }

gformat::Row row_of(const gformat_column& column, std::uint64_t node) {
    if (column.layout == nullptr) {
        fail(gformat::Error::Kind::Usage, "the column is node data: use gformat_gather() or gformat_node_value()");
    }
    return column.file.row(*column.layout, node);
}

} // namespace

const char* gformat_error_message() { return last_message.data(); }

gformat_status gformat_open(const char* path, gformat_graph** graph) {
    return gformat_open_parts(&path, 1, nullptr, graph);
}

gformat_status gformat_open_parts(const char* const* paths, size_t count, const gformat_options* options,
                                  gformat_graph** graph) {
    return guarded([&] {
        given(graph, "graph") = nullptr;
        std::vector<std::filesystem::path> list;
        for (const char* path : given(paths, count, "paths")) {
            list.emplace_back(given_text(path, "path"));
        }
        *graph = new gformat_graph(File::open_parts(list, options_of(options)));
    });
}

gformat_status gformat_open_bytes(const void* bytes, size_t size, const gformat_options* options,
                                  gformat_graph** graph) {
    return guarded([&] {
        given(graph, "graph") = nullptr;
        const auto content = given(static_cast<const std::byte*>(bytes), size, "bytes");
        *graph = new gformat_graph(File::from_bytes(content, options_of(options)));
    });
}

gformat_status gformat_set_verify(gformat_graph* graph, int32_t verify) {
    return guarded([&] { given(graph, "graph").set_verify(verify != 0); });
}

gformat_status gformat_validate(const gformat_graph* graph) {
    return guarded([&] { given(graph, "graph").file.validate(); });
}

void gformat_close(gformat_graph* graph) { delete graph; }

gformat_status gformat_describe_graph(const gformat_graph* graph, gformat_graph_info* info) {
    return guarded([&] {
        const gformat_graph& own = given(graph, "graph");
        given(info, "info") = {.num_node_types = own.node_types.size(),
                               .node_types = own.node_types.data(),
                               .num_layouts = own.layouts.size(),
                               .layouts = own.layouts.data()};
    });
}

gformat_status gformat_describe_nodes(const gformat_nodes* nodes, gformat_nodes_info* info) {
    return guarded([&] {
        const gformat_nodes& own = given(nodes, "nodes");
        given(info, "info") = {.name = text_of(own.type.name),
                               .num_nodes = own.type.num_nodes,
                               .num_retired = own.type.num_retired,
                               .num_columns = own.columns.size(),
                               .columns = own.columns.data()};
    });
}

gformat_status gformat_describe_edges(const gformat_edges* edges, gformat_edges_info* info) {
    return guarded([&] {
        const gformat_edges& own = given(edges, "edges");
        given(info, "info") = {.name = text_of(own.relation.name),
                               .src = &own.src,
                               .dst = &own.dst,
                               .num_edges = own.relation.num_edges,
                               .direction = own.layout.rows_are_destinations ? GFORMAT_IN : GFORMAT_OUT,
                               .has_edge_ids = static_cast<int32_t>(own.layout.edge_ids.has_value()),
                               .weights = own.weights,
                               .num_columns = own.columns.size(),
                               .columns = own.columns.data()};
    });
}

gformat_status gformat_describe_column(const gformat_column* column, gformat_column_info* info) {
    return guarded([&] {
        const gformat::Column& own = given(column, "column").column;
        given(info, "info") = {.name = text_of(own.name),
                               .time_unit = text_of(own.time_unit),
                               .dtype = static_cast<gformat_dtype>(own.dtype),
                               .has_labels = static_cast<int32_t>(column->file.labels(own).has_value()),
                               .num_dims = own.row_shape.size(),
                               .dims = own.row_shape.data(),
                               .row_size = gformat::detail::num_items(own.row_shape) * gformat::item_size(own.dtype)};
    });
}

gformat_status gformat_column_kind(const gformat_column* column, gformat_kind* kind) {
    return guarded([&] { given(kind, "kind") = static_cast<gformat_kind>(given(column, "column").column.kind); });
}

gformat_status gformat_get_nodes(const gformat_graph* graph, const char* name, const gformat_nodes** nodes) {
    return guarded([&] { given(nodes, "nodes") = &nodes_named(given(graph, "graph"), name); });
}

gformat_status gformat_get_edges(const gformat_graph* graph, const char* src, const char* name, const char* dst,
                                 gformat_direction direction, const gformat_edges** edges) {
    return guarded([&] {
        const gformat_graph& own = given(graph, "graph");
        given(edges, "edges") = &edges_of(own, relation_named(own.file.graph(), src, name, dst), direction);
    });
}

gformat_status gformat_get_node_column(const gformat_nodes* nodes, const char* name, const gformat_column** column) {
    return guarded([&] {
        const gformat_nodes& own = given(nodes, "nodes");
        given(column, "column") = &handle_of(own.type.column(given_text(name, "name")), own.columns);
    });
}

gformat_status gformat_get_edge_column(const gformat_edges* edges, const char* name, const gformat_column** column) {
    return guarded([&] {
        const gformat_edges& own = given(edges, "edges");
        given(column, "column") = &handle_of(own.layout.column(given_text(name, "name")), own.columns);
    });
}

gformat_status gformat_get_reverse(const gformat_edges* edges, gformat_direction direction,
                                   const gformat_edges** reverse) {
    return guarded([&] { given(reverse, "reverse") = &reverse_of(given(edges, "edges"), direction); });
}

gformat_status gformat_get_node_time(const gformat_nodes* nodes, const gformat_column** column) {
    return guarded([&] {
        const gformat_nodes& own = given(nodes, "nodes");
        given(column, "column") = &time_among(own.columns, own.type.name);
    });
}

gformat_status gformat_get_edge_time(const gformat_edges* edges, const gformat_column** column) {
    return guarded([&] {
        const gformat_edges& own = given(edges, "edges");
        given(column, "column") = &time_among(own.columns, own.relation.name);
    });
}

gformat_status gformat_get_graphs(const gformat_graph* graph, const gformat_nodes** graphs) {
    return guarded([&] { given(graphs, "graphs") = &graphs_of(given(graph, "graph")); });
}

gformat_status gformat_nodes_of(const gformat_nodes* nodes, uint64_t graph_number, uint64_t* first, uint64_t* end) {
    return guarded([&] {
        const gformat_nodes& own = given(nodes, "nodes");
        const gformat::NodeRange range = own.file.nodes_of(graph_number, index_of(own));
        given(first, "first") = range.first;
        given(end, "end") = range.end;
    });
}

gformat_status gformat_find(const gformat_nodes* nodes, const char* id, size_t size, uint64_t* node) {
    return guarded([&] {
        const std::span<const char> text = given(id, size, "id");
        given(node, "node") = node_with_id(given(nodes, "nodes"), {text.data(), text.size()});
    });
}

gformat_status gformat_find_int64(const gformat_nodes* nodes, int64_t id, uint64_t* node) {
    return guarded([&] { given(node, "node") = node_with_id(given(nodes, "nodes"), std::to_string(id)); });
}

gformat_status gformat_gather(const gformat_column* column, const uint64_t* nodes, size_t count, gformat_dtype dtype,
                              void* out, size_t out_size) {
    return guarded([&] {
        const gformat_column& own = given(column, "column");
        own.file.gather(own.column, given(nodes, count, "nodes"), typed_output(own.column, dtype, out, out_size));
    });
}

gformat_status gformat_degree(const gformat_edges* edges, uint64_t node, uint64_t* degree) {
    return guarded([&] { given(degree, "degree") = row_of(given(edges, "edges"), node).size(); });
}

gformat_status gformat_neighbors(const gformat_edges* edges, uint64_t node, uint64_t first, size_t count,
                                 uint64_t* out) {
    return guarded([&] {
        const gformat::Row row = row_of(given(edges, "edges"), node).slice(first, count);
        row.neighbors(given(out, count, "out"));
    });
}

gformat_status gformat_edge_ids(const gformat_edges* edges, uint64_t node, uint64_t first, size_t count,
                                uint64_t* out) {
    return guarded([&] {
        const gformat::Row row = row_of(given(edges, "edges"), node).slice(first, count);
        row.edge_ids(given(out, count, "out"));
    });
}

gformat_status gformat_edge_data(const gformat_column* column, uint64_t node, uint64_t first, size_t count,
                                 gformat_dtype dtype, void* out, size_t out_size) {
    return guarded([&] {
        const gformat_column& own = given(column, "column");
        const gformat::Row row = row_of(own, node).slice(first, count);
        row.data(own.column, typed_output(own.column, dtype, out, out_size));
    });
}

gformat_status gformat_id(const gformat_nodes* nodes, uint64_t node, char* out, size_t out_size, size_t* size) {
    return guarded([&] {
        const gformat_nodes& own = given(nodes, "nodes");
        SizedOutput(out, out_size, size).put(own.file.id(own.type, node));
    });
}

gformat_status gformat_node_value(const gformat_column* column, uint64_t node, gformat_dtype dtype, void* out,
                                  size_t out_size, size_t* size) {
    return guarded([&] {
        const gformat_column& own = given(column, "column");
        expect_dtype(own.column, dtype);
        SizedOutput(out, out_size, size).put(own.file.value(own.column, node));
    });
}

gformat_status gformat_edge_value(const gformat_column* column, uint64_t node, uint64_t edge, gformat_dtype dtype,
                                  void* out, size_t out_size, size_t* size) {
    return guarded([&] {
        const gformat_column& own = given(column, "column");
        expect_dtype(own.column, dtype);
        SizedOutput(out, out_size, size).put(row_of(own, node).value(own.column, edge));
    });
}

gformat_status gformat_labels(const gformat_column* column, char* out, size_t out_size, size_t* size) {
    return guarded([&] { SizedOutput(out, out_size, size).put(labels_of(given(column, "column"))); });
}

gformat_status gformat_metadata(const gformat_graph* graph, const char* key, char* out, size_t out_size, size_t* size) {
    return guarded([&] {
        const std::string_view value = metadata_under(given(graph, "graph").file, given_text(key, "key"));
        SizedOutput(out, out_size, size).put(value);
    });
}

gformat_status gformat_blob(const gformat_graph* graph, const char* name, void* out, size_t out_size, size_t* size) {
    return guarded([&] {
        const gformat::Array blob = blob_named(given(graph, "graph").file, given_text(name, "name"));
        SizedOutput(out, out_size, size).put(blob);
    });
}
