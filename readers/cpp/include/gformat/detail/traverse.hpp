// Flat lists of a graph's layouts and columns, for rules that hold for each.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include <gformat/error.hpp>
#include <gformat/graph.hpp>

namespace gformat::detail {

/// The node types, and then the graphs of a collection, for which the same rules on columns and ids hold.
inline std::vector<std::reference_wrapper<const NodeType>> types_of(const Graph& graph) {
    std::vector<std::reference_wrapper<const NodeType>> types(graph.node_types.begin(), graph.node_types.end());
    if (graph.collection) {
        types.emplace_back(graph.collection->graphs);
    }
    return types;
}

struct LayoutOf {
    const Relation& relation;
    const Layout& layout;
};

inline void append(std::string& message, const LayoutOf& where) {
    message += where.layout.rows_are_destinations ? "the CSC layout of " : "the CSR layout of ";
    append(message, Quoted{where.relation.name});
}

inline std::vector<LayoutOf> layouts_of(const Graph& graph) {
    std::vector<LayoutOf> layouts;
    for (const Relation& relation : graph.relations) {
        for (const auto* layout : {&relation.csc, &relation.csr}) {
            if (*layout) {
                layouts.push_back({relation, **layout});
            }
        }
    }
    return layouts;
}

struct ColumnOf {
    std::string_view owner; // the name of the node type or relation
    const char* role;
    const Column& column;
    const Column* sparse_rows = nullptr; // for the `indptr` of a layout that has them
};

inline void append(std::string& message, const ColumnOf& where) {
    message += "the ";
    message += where.role;
    if (!where.column.name.empty()) {
        message += ' ';
        append(message, Quoted{where.column.name});
    }
    message += " of ";
    append(message, Quoted{where.owner});
}

inline std::vector<ColumnOf> columns_of(const Graph& graph) {
    std::vector<ColumnOf> columns;
    const auto add_optional = [&](std::string_view owner, const char* role, const std::optional<Column>& column) {
        if (column) {
            columns.push_back({owner, role, *column});
        }
    };
    const auto add_data = [&](std::string_view owner, const char* role, const std::vector<Column>& data) {
        for (const Column& column : data) {
            columns.push_back({owner, role, column});
            if (column.is_ragged()) {
                columns.push_back({owner, "offsets of the column", column.offsets()});
            }
        }
    };
    for (const NodeType& type : types_of(graph)) {
        add_data(type.name, "node column", type.data);
        if (type.ids) {
            add_optional(type.name, "id values", type.ids->values);
            add_optional(type.name, "id offsets", type.ids->offsets);
            add_optional(type.name, "id order", type.ids->order);
        }
    }
    if (graph.collection) {
        for (const Column& starts : graph.collection->starts) {
            columns.push_back({graph.collection->graphs.name, "starts", starts});
        }
    }
    for (const auto& [relation, layout] : layouts_of(graph)) {
        const Column* sparse_rows = layout.rows ? &*layout.rows : nullptr;
        add_optional(relation.name, "rows", layout.rows);
        columns.push_back({relation.name, "indptr", layout.indptr, sparse_rows});
        columns.push_back({relation.name, "indices", layout.indices});
        add_optional(relation.name, "weights", layout.weights);
        add_optional(relation.name, "edge ids", layout.edge_ids);
        add_data(relation.name, "edge column", layout.data);
    }
    return columns;
}

inline const Column* time_column(const Layout& layout) {
    const auto found = std::find_if(layout.data.begin(), layout.data.end(),
                                    [](const Column& column) { return column.name == "time"; });
    return found == layout.data.end() ? nullptr : &*found;
}

inline bool all_present(const Graph& graph) {
    return std::find(graph.present.begin(), graph.present.end(), 0) == graph.present.end();
}

} // namespace gformat::detail
