// What the header says of the graph. Texts and spans point into the file, and last as long as its File.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <gformat/dtype.hpp>
#include <gformat/error.hpp>
#include <gformat/partitions.hpp>
#include <gformat/quantization.hpp>

namespace gformat {

using ColumnKind = schema::ColumnKind;
using IdKind = schema::IdKind;
using RowOrder = schema::RowOrder;

namespace detail {

class Store;

/// How many rows a column has in each partition: the table under "Columns" in spec.md.
struct RowCounts {
    enum class Per { Node, NodeBoundary, TextByte, Edge, EdgeBoundary, RowBoundary, SparseRow };

    Per per = Per::Node;
    Partitions partitions; // for a node type, only the bounds and the listing

    /// For TextByte, SparseRow and the RowBoundary of a sparse partition, the number is only good for whether it is 0.
    /// For a ragged column it counts the rows, and not the values that its arrays hold.
    [[nodiscard]] std::uint64_t of(std::size_t p) const {
        const std::uint64_t num_nodes = partitions.bounds()[p + 1] - partitions.bounds()[p];
        switch (per) {
        case Per::Node:
        case Per::TextByte:
            return num_nodes;
        case Per::NodeBoundary:
            return num_nodes == 0 ? 0 : num_nodes + 1;
        case Per::EdgeBoundary:
            return partitions[p].num_edges() == 0 ? 0 : partitions[p].num_edges() + 1;
        case Per::RowBoundary:
            return partitions[p].num_edges() == 0 ? 0 : num_nodes + 1;
        default:
            return partitions[p].num_edges();
        }
    }
};

/// Says which layout of a Graph is meant, in a way that holds in a copy too.
struct LayoutPlace {
    std::size_t relation = 0;
    bool is_csc = false;
};

/// Where the arrays of a column are: the numbers of names, as the Store counts them.
struct ColumnPlaces {
    std::span<const std::uint32_t> arrays; // one for each listed partition
    std::optional<std::uint32_t> labels;
    RowCounts rows;
    std::optional<LayoutPlace> sparse_in; // for the `indptr` of a layout that has `rows`
    const void* origin = nullptr;         // the column's table in the header
    const Store* joined_in = nullptr;     // null in a graph of one file

    [[nodiscard]] const Listing& listed() const { return rows.partitions.listed(); }
};

/// Throws NotFound unless one of the items has the name.
template <class Item> const Item& named(const std::vector<Item>& items, std::string_view name, const char* what) {
    for (const Item& item : items) {
        if (item.name == name) {
            return item;
        }
    }
    fail(Error::Kind::NotFound, "there is no ", what, " named ", Quoted{name});
}

} // namespace detail

/// One array per partition, which File::array() gives.
///
/// The rows of a ragged column differ in length. Its dtype and `row_shape` are those of one value, and its arrays hold
/// the values of all rows end to end. File::value() and Row::value() give one row.
struct Column {
    DType dtype{}; // Float32 where the column is quantized
    std::span<const std::uint64_t> row_shape;
    // These are empty except in data columns.
    std::string_view name;
    std::string_view time_unit; // "s", "ms", "us", "ns", or empty for none and for any other
    std::string_view tag;
    std::optional<Quantization> quantization;
    ColumnKind kind = ColumnKind::Fixed;
    bool is_time = false; // declared to hold the time at which each node or edge came to be

    // These two are for File, and no part of the interface.
    detail::ColumnPlaces places;
    std::vector<Column> offsets_if_any; // a vector, since an optional cannot hold the type that it is a member of

    /// True also for a kind that this reader does not know, whose rows cannot be read.
    [[nodiscard]] bool is_ragged() const { return kind != ColumnKind::Fixed; }

    /// Where each row of a ragged column starts among the values of its partition, and where the last one ends.
    [[nodiscard]] const Column& offsets() const {
        if (!is_ragged()) {
            detail::fail(Error::Kind::Usage, "the column ", detail::Quoted{name}, " is not ragged");
        }
        return offsets_if_any.front();
    }
};

namespace detail {

inline bool has_known_kind(const Column& column) { return column.kind <= ColumnKind::List; }

inline const Column* declared_time(const std::vector<Column>& data) {
    const auto found = std::find_if(data.begin(), data.end(), [](const Column& column) { return column.is_time; });
    return found == data.end() ? nullptr : &*found;
}

} // namespace detail

/// The original ids. A map of a kind that this reader does not know has no columns.
struct IdMap {
    IdKind kind{};
    std::optional<Column> values;
    std::optional<Column> offsets;
    std::optional<Column> order;
};

struct NodeType {
    std::string_view name;
    std::uint64_t num_nodes = 0;
    std::span<const std::uint64_t> bounds;
    std::vector<Column> data;
    std::optional<IdMap> ids;
    std::uint64_t num_retired = 0; // deleted nodes, which `num_nodes` counts too

    // These two are for File, and no part of the interface.
    std::optional<std::uint32_t> retired_name;
    const void* origin = nullptr; // the type's table in the header

    [[nodiscard]] const Column& column(std::string_view key) const { return detail::named(data, key, "node data"); }

    /// The column that is declared to hold the nodes' times, or null.
    [[nodiscard]] const Column* time() const { return detail::declared_time(data); }
};

struct Layout {
    bool rows_are_destinations = false; // true in CSC
    std::uint64_t index_limit = 0;      // the number of nodes of the type that `indices` refers to
    RowOrder row_order{};               // Unspecified for one that this reader does not know
    Partitions partitions;
    Column indptr; // has no rows in a partition without edges
    Column indices;
    std::optional<Column> weights;
    std::optional<Column> edge_ids;
    std::vector<Column> data;
    std::uint64_t edge_id_limit = 0; // every edge id is below this

    /// The rows that have edges, in the partitions where File::stores() is true of it. Reads use this by themselves.
    std::optional<Column> rows;

    [[nodiscard]] const Column& column(std::string_view key) const { return detail::named(data, key, "edge data"); }

    /// The column that is declared to hold the edges' times, or null.
    [[nodiscard]] const Column* time() const { return detail::declared_time(data); }
};

struct Relation {
    std::uint32_t src_type = 0;
    std::string_view name;
    std::uint32_t dst_type = 0;
    std::uint64_t num_edges = 0;
    std::uint64_t num_records = 0;
    bool mirrored = false;
    std::optional<Layout> csc;
    std::optional<Layout> csr;

    /// The index of the relation that is declared to hold the same edges the other way round. It may be this one.
    std::optional<std::uint32_t> reverse;

    /// CSC if it is stored, else CSR.
    [[nodiscard]] const Layout& layout() const { return csc ? *csc : csr.value(); }

    /// The layout whose rows are each node's in-edges. Throws NotFound where the file lacks it.
    [[nodiscard]] const Layout& in_edges() const {
        if (!csc) {
            detail::fail(Error::Kind::NotFound, "the in-edges of ", detail::Quoted{name},
                         " need the CSC layout; convert the file with --layout both");
        }
        return *csc;
    }

    /// The layout whose rows are each node's out-edges. Throws NotFound where the file lacks it.
    [[nodiscard]] const Layout& out_edges() const {
        if (!csr) {
            detail::fail(Error::Kind::NotFound, "the out-edges of ", detail::Quoted{name},
                         " need the CSR layout; convert the file with --layout both");
        }
        return *csr;
    }
};

/// Many small graphs that are stored as one. The nodes of each follow those of the one before, in every node type.
struct Collection {
    NodeType graphs;            // their number, ids and data, as if they were nodes; its name means nothing
    std::vector<Column> starts; // for each node type, each graph's first node within its partition
};

/// The nodes from `first` up to, but without, `end`.
struct NodeRange {
    std::uint64_t first = 0;
    std::uint64_t end = 0;
};

/// How the graph was built.
struct Build {
    std::map<std::string_view, std::string_view> options; // by name, each as JSON
    std::map<std::string_view, std::string_view> inputs;  // what each input gave, by the digest of its content
};

struct Graph {
    std::string_view graph_id;
    std::map<std::string_view, std::string_view> metadata;
    std::uint64_t num_partitions = 0;
    std::span<const std::uint8_t> present; // 0 or 1 for each partition
    std::vector<NodeType> node_types;
    std::vector<Relation> relations;
    std::optional<Build> build;
    std::optional<Collection> collection;

    [[nodiscard]] const NodeType& node_type(std::string_view name) const {
        return detail::named(node_types, name, "node type");
    }

    /// `src` and `dst` are the names of node types.
    [[nodiscard]] const Relation& relation(std::string_view src, std::string_view name, std::string_view dst) const {
        for (const Relation& each : relations) {
            if (each.name == name && node_types[each.src_type].name == src && node_types[each.dst_type].name == dst) {
                return each;
            }
        }
        detail::fail(Error::Kind::NotFound, "there is no relation ", detail::Quoted{name}, " from ",
                     detail::Quoted{src}, " to ", detail::Quoted{dst});
    }
};

} // namespace gformat
