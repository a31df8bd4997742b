// What the opaque handles of gformat.h stand for. All are made when the graph is opened, and never change.
#pragma once

#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include <gformat.h>
#include <gformat/reader.hpp>

struct gformat_column {
    const gformat::File& file;
    const gformat::Column& column;
    const gformat::Layout* layout; // null for node data
};

struct gformat_nodes {
    const gformat::File& file;
    const gformat::NodeType& type;
    std::vector<const gformat_column*> columns;
};

struct gformat_edges {
    const gformat_graph& graph;
    const gformat::File& file;
    const gformat::Relation& relation;
    const gformat::Layout& layout;
    const gformat_nodes& src;
    const gformat_nodes& dst;
    const gformat_column* weights;
    std::vector<const gformat_column*> columns;
};

struct gformat_graph {
    explicit gformat_graph(gformat::File opened) : file(std::move(opened)) {
        for (const gformat::NodeType& type : file.graph().node_types) {
            nodes_.push_back({file, type, add_columns(type.data, nullptr)});
            node_types.push_back(&nodes_.back());
        }
        if (const auto& collection = file.graph().collection) {
            nodes_.push_back({file, collection->graphs, add_columns(collection->graphs.data, nullptr)});
            graphs = &nodes_.back();
        }
        for (const auto& [relation, layout] : gformat::detail::layouts_of(file.graph())) {
            const gformat_column* weights = layout.weights ? add_column(*layout.weights, &layout) : nullptr;
            edges_.push_back({*this, file, relation, layout, nodes_[relation.src_type], nodes_[relation.dst_type],
                              weights, add_columns(layout.data, &layout)});
            layouts.push_back(&edges_.back());
        }
    }
    gformat_graph(const gformat_graph&) = delete;
    gformat_graph& operator=(const gformat_graph&) = delete;

    void set_verify(bool verify) const { file.store().set_verify(verify); }

    gformat::File file;
    std::vector<const gformat_nodes*> node_types;
    std::vector<const gformat_edges*> layouts;
    const gformat_nodes* graphs = nullptr; // of a collection

private:
    const gformat_column* add_column(const gformat::Column& column, const gformat::Layout* layout) {
        columns_.push_back({file, column, layout});
        return &columns_.back();
    }

    std::vector<const gformat_column*> add_columns(const std::vector<gformat::Column>& data,
                                                   const gformat::Layout* layout) {
        std::vector<const gformat_column*> handles;
        handles.reserve(data.size());
        for (const gformat::Column& column : data) {
            handles.push_back(add_column(column, layout));
        }
        return handles;
    }

    // A deque keeps its items in place as it grows.
    std::deque<gformat_column> columns_;
    std::deque<gformat_nodes> nodes_;
    std::deque<gformat_edges> edges_;
};
