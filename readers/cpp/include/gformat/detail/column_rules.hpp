// Columns: rules G8 to G16.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include <gformat/detail/names.hpp>
#include <gformat/detail/traverse.hpp>
#include <gformat/error.hpp>
#include <gformat/graph.hpp>

namespace gformat::detail {

inline bool same_shape(Shape a, Shape b) { return std::equal(a.begin(), a.end(), b.begin(), b.end()); }

/// Whether the column has one item per row, of one of two dtypes.
inline bool is_flat(const Column& column, DType one, DType other) {
    return column.row_shape.empty() && (column.dtype == one || column.dtype == other);
}

inline void check_id_columns(const Graph& graph) {
    for (const NodeType& type : graph.node_types) {
        if (type.ids && type.ids->values) {
            require(type.ids->offsets.has_value() == (type.ids->kind != IdKind::Integer), "G8", "the id map of ",
                    Quoted{type.name}, type.ids->offsets ? " has needless offsets" : " lacks its offsets");
        }
    }
    for (const NodeType& type : graph.node_types) {
        if (type.ids && type.ids->values) {
            const IdMap& ids = *type.ids;
            require((ids.kind == IdKind::Integer ? is_flat(*ids.values, DType::Int64, DType::UInt64)
                                                 : is_flat(*ids.values, DType::UInt8, DType::UInt8)) &&
                        (!ids.offsets || is_flat(*ids.offsets, DType::Int64, DType::Int64)) &&
                        (!ids.order || is_flat(*ids.order, DType::Int64, DType::Int64)),
                    "G9", "a column of the id map of ", Quoted{type.name}, " has a wrong dtype or row shape");
        }
    }
}

inline void check_column_types(const std::vector<LayoutOf>& layouts, const std::vector<ColumnOf>& columns) {
    for (const LayoutOf& where : layouts) {
        const Layout& layout = where.layout;
        require(is_flat(layout.indices, DType::Int32, DType::Int64) &&
                    is_flat(layout.indptr, layout.indices.dtype, DType::Int64) &&
                    (!layout.edge_ids || is_flat(*layout.edge_ids, DType::Int32, DType::Int64)) &&
                    (!layout.weights || layout.weights->row_shape.empty()),
                "G9", "the indptr, indices, edge ids or weights in ", where, " have a wrong dtype or row shape");
    }
    for (const ColumnOf& where : columns) {
        require(where.column.row_shape.size() <= 15 && is_countable(where.column.row_shape), "G9", where,
                " has too large a row shape");
    }
}

inline void check_column_arrays(const Graph& graph, const Names& names, const std::vector<ColumnOf>& columns) {
    const auto each_array = [&](const char* rule, const char* fault, auto holds) {
        for (const ColumnOf& where : columns) {
            for (std::size_t p = 0; p < graph.num_partitions; ++p) {
                require(holds(where.column, p, where.column.places.arrays[p]), rule, "partition ", p, " of ", where,
                        " ", fault);
            }
        }
    };
    for (const ColumnOf& where : columns) {
        require(where.column.places.arrays.size() == graph.num_partitions, "G10", where,
                " does not have one array for each partition");
    }
    each_array("G10", "refers to a missing name", [&](const Column&, std::size_t, std::uint32_t index) {
        return index == none || index < names.all.size();
    });
    each_array("G11", "is missing, or should not be stored",
               [&](const Column& column, std::size_t p, std::uint32_t index) {
                   if (column.places.rows.of(p) == 0) {
                       return index == none;
                   }
                   return !column.tag.empty() || (index == none) == (graph.present[p] == 0);
               });
    each_array("G12", "has a wrong dtype or shape", [&](const Column& column, std::size_t p, std::uint32_t index) {
        if (index == none) {
            return true;
        }
        const Shape shape = names.shape(names.all[index]);
        const RowCounts& rows = column.places.rows;
        return names.all[index].dtype() == column.dtype && !shape.empty() &&
               (rows.per == RowCounts::Per::TextByte ? shape[0] > 0 : shape[0] == rows.of(p)) &&
               same_shape(shape.subspan(1), column.row_shape);
    });
}

inline void check_column_names(std::string_view owner, const std::vector<Column>& data) {
    std::set<std::string_view> seen;
    for (const Column& column : data) {
        require(!column.name.empty() && seen.insert(column.name).second, "G13", "the column name ", Quoted{column.name},
                " in ", Quoted{owner}, " is empty or repeated");
    }
}

inline bool same_columns(const Layout& a, const Layout& b) {
    return a.weights.has_value() == b.weights.has_value() && (!a.weights || a.weights->dtype == b.weights->dtype) &&
           a.edge_ids.has_value() == b.edge_ids.has_value() &&
           std::equal(a.data.begin(), a.data.end(), b.data.begin(), b.data.end(), [](const Column& x, const Column& y) {
               return x.name == y.name && x.dtype == y.dtype && same_shape(x.row_shape, y.row_shape);
           });
}

inline void check_columns(const Graph& graph, const Names& names) {
    const auto layouts = layouts_of(graph);
    const auto columns = columns_of(graph);
    check_id_columns(graph);
    check_column_types(layouts, columns);
    check_column_arrays(graph, names, columns);
    for (const NodeType& type : graph.node_types) {
        check_column_names(type.name, type.data);
    }
    for (const auto& [relation, layout] : layouts) {
        check_column_names(relation.name, layout.data);
    }
    for (const ColumnOf& where : columns) {
        if (const auto index = where.column.places.labels) {
            require(*index < names.all.size() && names.all[*index].dtype() == DType::UInt8 &&
                        names.all[*index].num_dims() == 1,
                    "G14", "the labels of ", where, " are not an array of bytes");
            require(is_signed_integer(where.column.dtype), "G14", where, " has labels but no signed integers");
        }
    }
    for (const Relation& relation : graph.relations) {
        require(!relation.csc || !relation.csr || same_columns(*relation.csc, *relation.csr), "G15", "the layouts of ",
                Quoted{relation.name}, " have different columns");
    }
    for (const LayoutOf& where : layouts) {
        if (where.layout.row_order == RowOrder::Time) {
            const Column* time = time_column(where.layout);
            require(time != nullptr && time->row_shape.empty(), "G16", where,
                    " is in time order, but has no column \"time\" of one item per edge");
        }
    }
}

} // namespace gformat::detail
