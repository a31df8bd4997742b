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
        agree(own.name == other.name && same_shape(own.bounds, other.bounds));
        join(own.data, other.data);
        join(own.ids, other.ids);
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
        join(own.csc, other.csc);
        join(own.csr, other.csr);
    }

    void join(Layout& own, const Layout& other) {
        agree(own.row_order == other.row_order);
        agree(as_text(std::as_bytes(own.partitions)) == as_text(std::as_bytes(other.partitions)));
        join(own.indptr, other.indptr);
        join(own.indices, other.indices);
        join(own.weights, other.weights);
        join(own.edge_ids, other.edge_ids);
        join(own.data, other.data);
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
        agree(own.dtype == other.dtype && same_shape(own.row_shape, other.row_shape));
        agree(own.time_unit == other.time_unit);
        agree(own.places.labels.has_value() == other.places.labels.has_value());
        const std::uint32_t first_name = store_->first_name(part_);
        if (own.places.joined_in == nullptr) {
            adopt(own, first_name);
        }
        if (own.places.labels) {
            agree(same_items(store_->locate(*own.places.labels), store_->locate(first_name + *other.places.labels)));
        }
        if (own.tag.empty()) {
            own.tag = other.tag;
        }
        std::vector<std::uint32_t>& arrays = arrays_.at(own.places.arrays.data());
        for (std::size_t p = 0; p < arrays.size(); ++p) {
            if (arrays[p] == none && other.places.arrays[p] != none) {
                arrays[p] = first_name + other.places.arrays[p];
            }
        }
    }

    /// A part holds a copy of the stored bytes, so the checksums nearly always settle this without a read.
    [[nodiscard]] bool same_items(const Located& a, const Located& b) const {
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
        std::vector<std::uint32_t> arrays(present_.size(), none);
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
