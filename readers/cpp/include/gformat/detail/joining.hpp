// Joins the descriptions of the parts of one graph: "Parts" in spec.md.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <gformat/detail/store.hpp>
#include <gformat/error.hpp>
#include <gformat/graph.hpp>

namespace gformat::detail {

/// Fills in a Graph, which starts as that of the first part, so that each array comes from the first part that stores
/// it. The Graph points into this object.
///
/// Readers rely on the rules G, which were checked for each part alone. They still hold for the whole, because the
/// parts have to agree in every count and type that those rules speak of.
class Joining {
public:
    Joining(const Store& store, Graph& whole)
        : store_(&store), whole_(&whole), present_(whole.present.begin(), whole.present.end()) {
        whole.present = present_;
    }
    Joining(const Joining&) = delete;
    Joining& operator=(const Joining&) = delete;

    /// Takes in the graph of the store's part `number`, whose columns count the names from that part's first.
    void add(const Graph& graph, std::size_t number) {
        part_ = number;
        if (graph.graph_id.empty() || graph.graph_id != whole_->graph_id) {
            refuse_pair("are not parts of one graph; only files cut from the same file open together");
        }
        agree(graph.num_partitions == whole_->num_partitions);
        agree(graph.node_types.size() == whole_->node_types.size());
        agree(graph.relations.size() == whole_->relations.size());
        for (std::size_t p = 0; p < present_.size(); ++p) {
            present_[p] |= graph.present[p];
        }
        for (std::size_t i = 0; i < graph.node_types.size(); ++i) {
            join(whole_->node_types[i], graph.node_types[i]);
        }
        for (std::size_t i = 0; i < graph.relations.size(); ++i) {
            join(whole_->relations[i], graph.relations[i]);
        }
        join(whole_->collection, graph.collection);
    }

private:
    [[noreturn]] void refuse_pair(const char* fault) const {
        const auto parts = store_->parts();
        if (parts[part_].path.empty()) {
            fail(Error::Kind::Io, "the files 0 and ", part_, " of the list ", fault);
        }
        fail(Error::Kind::Io, Quoted{parts.front().path}, " and ", Quoted{parts[part_].path}, " ", fault);
    }

    void agree(bool condition) const {
        if (!condition) {
            refuse_pair("have the same graph id, but describe different graphs");
        }
    }

    template <class T> void join(std::optional<T>& own, const std::optional<T>& other) {
        agree(own.has_value() == other.has_value());
        if (own) {
            join(*own, *other);
        }
    }

    void join(NodeType& own, const NodeType& other) {
        agree(own.name == other.name && same_bytes(own.bounds, other.bounds));
        agree(own.num_retired == other.num_retired);
        if (own.retired_name) {
            agree(same_items(*own.retired_name, store_->first_name(part_) + *other.retired_name));
        }
        join(own.data, other.data);
        join(own.ids, other.ids);
    }

    void join(Collection& own, const Collection& other) {
        join(own.graphs, other.graphs);
        for (std::size_t type = 0; type < own.starts.size(); ++type) {
            join(own.starts[type], other.starts[type]);
        }
    }

    void join(IdMap& own, const IdMap& other) {
        agree(own.kind == other.kind);
        join(own.values, other.values);
        join(own.offsets, other.offsets);
        join(own.order, other.order);
    }

    void join(Relation& own, const Relation& other) {
        agree(own.src_type == other.src_type && own.name == other.name && own.dst_type == other.dst_type);
        agree(own.num_records == other.num_records && own.mirrored == other.mirrored);
        agree(own.reverse == other.reverse);
        join(own.csc, other.csc);
        join(own.csr, other.csr);
    }

    void join(Layout& own, const Layout& other) {
        agree(own.row_order == other.row_order);
        const Listing& listed = own.partitions.listed();
        const Listing& other_listed = other.partitions.listed();
        agree(std::equal(listed.begin(), listed.end(), other_listed.begin(), other_listed.end()));
        agree(same_bytes(own.partitions.entries(), other.partitions.entries()));
        agree(own.rows.has_value() == other.rows.has_value());
        if (own.rows) {
            agree(same_partitions_are_sparse(own, other));
        }
        join(own.rows, other.rows);
        join(own.indptr, other.indptr);
        join(own.indices, other.indices);
        join(own.weights, other.weights);
        join(own.edge_ids, other.edge_ids);
        join(own.data, other.data);
    }

    /// Otherwise a partition could get its `rows` from one part, and a dense `indptr` from another.
    static bool same_partitions_are_sparse(const Layout& a, const Layout& b) {
        for (std::size_t entry = 0; entry < a.indptr.places.arrays.size(); ++entry) {
            const bool both_store = a.indptr.places.arrays[entry] != none && b.indptr.places.arrays[entry] != none;
            const bool is_sparse_in_a = a.rows->places.arrays[entry] != none;
            const bool is_sparse_in_b = b.rows->places.arrays[entry] != none;
            if (both_store && is_sparse_in_a != is_sparse_in_b) {
                return false;
            }
        }
        return true;
    }

    /// A part need not list every data column, so these are matched by name.
    void join(std::vector<Column>& own, const std::vector<Column>& other) {
        std::map<std::string_view, std::size_t> positions;
        for (std::size_t i = 0; i < own.size(); ++i) {
            positions.emplace(own[i].name, i);
        }
        for (const Column& column : other) {
            const auto [entry, is_new] = positions.try_emplace(column.name, own.size());
            if (is_new) {
                own.push_back(column);
            }
            join(own[entry->second], column);
        }
    }

    void join(Column& own, const Column& other) {
        agree(same_type(own, other) && same_quantization(own, other));
        agree(own.time_unit == other.time_unit && own.is_time == other.is_time);
        // By G21 a part stores a partition's values and offsets together, so both come from the same part.
        if (own.is_ragged()) {
            join(own.offsets_if_any.front(), other.offsets());
        }
        agree(own.places.labels.has_value() == other.places.labels.has_value());
        const std::uint32_t first_name = store_->first_name(part_);
        if (own.places.joined_in == nullptr) {
            adopt(own, first_name);
        }
        if (own.places.labels) {
            agree(same_items(*own.places.labels, first_name + *other.places.labels));
        }
        if (own.tag.empty()) {
            own.tag = other.tag;
        }
        std::vector<std::uint32_t>& arrays = arrays_.at(own.places.arrays.data());
        for (std::size_t entry = 0; entry < arrays.size(); ++entry) {
            if (arrays[entry] == none && other.places.arrays[entry] != none) {
                arrays[entry] = first_name + other.places.arrays[entry];
            }
        }
    }

    /// A part holds a copy of the stored bytes, so the checksums nearly always settle this without a read.
    [[nodiscard]] bool same_items(std::uint32_t name, std::uint32_t other_name) const {
        const Located a = store_->locate(name);
        const Located b = store_->locate(other_name);
        const Segment* one = a.part.names.segment(a.name);
        const Segment* other = b.part.names.segment(b.name);
        if (one == nullptr || other == nullptr) {
            return one == other;
        }
        if (one->checksum() == other->checksum() && one->codec() == other->codec() && one->width() == other->width()) {
            return true;
        }
        return store_->array(a).read<std::byte>() == store_->array(b).read<std::byte>();
    }

    /// Gives a column that is still as its own part describes it a list of arrays that can be filled in.
    void adopt(Column& column, std::uint32_t first_name) {
        std::vector<std::uint32_t> arrays(column.places.arrays.size(), none);
        column.places.arrays = arrays;
        column.places.joined_in = store_;
        if (column.places.labels) {
            *column.places.labels += first_name;
        }
        arrays_.emplace(column.places.arrays.data(), std::move(arrays));
    }

    const Store* store_;
    Graph* whole_;
    std::size_t part_ = 0;
    std::vector<std::uint8_t> present_;
    std::map<const std::uint32_t*, std::vector<std::uint32_t>> arrays_; // by where each starts
};

} // namespace gformat::detail
