// Finds what a C caller names. Where the graph has no such thing, these throw NotFound.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <gformat/detail/item_invariants.hpp>
#include <gformat/reader.hpp>

#include "handles.hpp"

namespace gformat::c {

using detail::fail;
using detail::Quoted;

inline const gformat_nodes& nodes_named(const gformat_graph& graph, const char* name) {
    const Graph& described = graph.file.graph();
    if (name != nullptr) {
        const auto position = &described.node_type(name) - described.node_types.data();
        return *graph.node_types[static_cast<std::size_t>(position)];
    }
    if (graph.node_types.size() > 1) {
        fail(Error::Kind::Usage, "the graph has ", graph.node_types.size(), " node types: name one");
    }
    return *graph.node_types.front();
}

inline const gformat_nodes& graphs_of(const gformat_graph& graph) {
    if (graph.graphs == nullptr) {
        fail(Error::Kind::NotFound, "the graph is no collection");
    }
    return *graph.graphs;
}

/// The graphs of a collection get the index after the last node type.
inline std::size_t index_of(const gformat_nodes& nodes) {
    const Graph& graph = nodes.file.graph();
    if (graph.collection && &nodes.type == &graph.collection->graphs) {
        return graph.node_types.size();
    }
    return static_cast<std::size_t>(&nodes.type - graph.node_types.data());
}

inline const Relation& relation_named(const Graph& graph, const char* src, const char* name, const char* dst) {
    const auto fits = [](const char* wanted, std::string_view own) { return wanted == nullptr || own == wanted; };
    const auto matches = [&](const Relation& relation) {
        return fits(name, relation.name) && fits(src, graph.node_types[relation.src_type].name) &&
               fits(dst, graph.node_types[relation.dst_type].name);
    };
    const auto count = std::count_if(graph.relations.begin(), graph.relations.end(), matches);
    if (count == 0) {
        const auto shown = [](const char* wanted) { return Quoted{wanted == nullptr ? "*" : wanted}; };
        fail(Error::Kind::NotFound, "there is no relation ", shown(name), " from ", shown(src), " to ", shown(dst));
    }
    if (count > 1) {
        fail(Error::Kind::Usage, count, " relations match: give the name and both node types");
    }
    return *std::find_if(graph.relations.begin(), graph.relations.end(), matches);
}

inline const gformat_edges& edges_of(const gformat_graph& graph, const Relation& relation,
                                     gformat_direction direction) {
    if (direction != GFORMAT_IN && direction != GFORMAT_OUT) {
        fail(Error::Kind::Usage, "the direction ", direction, " is neither GFORMAT_IN nor GFORMAT_OUT");
    }
    const Layout& layout = direction == GFORMAT_IN ? relation.in_edges() : relation.out_edges();
    const auto is_it = [&](const gformat_edges* edges) { return &edges->layout == &layout; };
    return **std::find_if(graph.layouts.begin(), graph.layouts.end(), is_it);
}

inline const gformat_edges& reverse_of(const gformat_edges& edges, gformat_direction direction) {
    if (!edges.relation.reverse) {
        fail(Error::Kind::NotFound, "the relation ", Quoted{edges.relation.name}, " declares no reverse");
    }
    return edges_of(edges.graph, edges.file.graph().relations[*edges.relation.reverse], direction);
}

inline const gformat_column& time_among(const std::vector<const gformat_column*>& handles, std::string_view owner) {
    for (const gformat_column* handle : handles) {
        if (handle->column.is_time) {
            return *handle;
        }
    }
    fail(Error::Kind::NotFound, Quoted{owner}, " declares no column as its time");
}

/// One of the handles has to stand for the column.
inline const gformat_column& handle_of(const Column& column, const std::vector<const gformat_column*>& handles) {
    const auto is_it = [&](const gformat_column* handle) { return &handle->column == &column; };
    return **std::find_if(handles.begin(), handles.end(), is_it);
}

inline std::uint64_t node_with_id(const gformat_nodes& nodes, std::string_view id) {
    const auto node = nodes.file.find(nodes.type, id);
    if (!node) {
        fail(Error::Kind::NotFound, "no ", Quoted{nodes.type.name}, " has the id ", Quoted{id});
    }
    return *node;
}

/// C code will walk these with strlen(), so they have to end with a zero byte.
inline std::string labels_of(const gformat_column& column) {
    const auto labels = column.file.labels(column.column);
    if (!labels) {
        fail(Error::Kind::NotFound, "the column ", Quoted{column.column.name}, " has no labels");
    }
    std::string texts(detail::as_text(labels->read<std::byte>()));
    detail::check_label_texts(Quoted{labels->key()}, texts);
    return texts;
}

inline std::string_view metadata_under(const File& file, std::string_view key) {
    const auto found = file.graph().metadata.find(key);
    if (found == file.graph().metadata.end()) {
        fail(Error::Kind::NotFound, "there is no metadata under ", Quoted{key});
    }
    return found->second;
}

/// File::blob() gives NotStored also for a name that no part has.
inline Array blob_named(const File& file, std::string_view name) {
    const auto lists_it = [&](const std::vector<std::string_view>& names) {
        return std::binary_search(names.begin(), names.end(), name);
    };
    if (!lists_it(file.blobs()) && !lists_it(file.absent_blobs())) {
        fail(Error::Kind::NotFound, "there is no blob named ", Quoted{name});
    }
    return file.blob(name);
}

} // namespace gformat::c
