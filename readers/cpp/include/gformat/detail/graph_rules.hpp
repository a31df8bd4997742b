// Node types and relations: rules G1 to G5, and G17.
//
// These run on the FlatBuffer, before a Graph is built. A header can list one table a million times at four bytes
// each, and the structs for that would take a gigabyte.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <set>
#include <string_view>
#include <tuple>

#include <gformat/detail/header.hpp>
#include <gformat/error.hpp>

namespace gformat::detail {

inline void check_node_types(const schema::Header& header) {
    require(header.node_types()->size() > 0, "G2", "there is no node type");
    std::set<std::string_view> seen;
    for (const schema::NodeType* type : *header.node_types()) {
        const std::string_view name = text_of(type->name());
        const bool is_new = seen.insert(name).second;
        require(is_new && !name.empty(), "G2", "the node type name ", Quoted{name}, " is empty or repeated");
    }
    auto types = tables_of(header.node_types());
    if (header.collection() != nullptr) {
        types.push_back(header.collection()->graphs());
    }
    for (const schema::NodeType* type : types) {
        const Quoted name{text_of(type->name())};
        const auto bounds = items_of(type->bounds());
        require(type->num_nodes() <= 1ULL << 62U, "G3", name, " has more than 2^62 nodes");
        require(bounds.size() == header.num_partitions() + 1, "G3", name, " has ", bounds.size(), " bounds for ",
                header.num_partitions(), " partitions");
        require(bounds.front() == 0 && bounds.back() == type->num_nodes(), "G3", "the bounds of ", name,
                " do not run from 0 to ", type->num_nodes());
        require(std::is_sorted(bounds.begin(), bounds.end()), "G3", "the bounds of ", name, " fall");
    }
}

inline void check_relations(const schema::Header& header) {
    std::set<std::tuple<std::uint32_t, std::string_view, std::uint32_t>> seen;
    for (const schema::Relation* relation : *header.relations()) {
        const std::string_view name = text_of(relation->name());
        require(std::max(relation->src_type(), relation->dst_type()) < header.node_types()->size(), "G4",
                "the relation ", Quoted{name}, " refers to a missing node type");
        const bool is_new = seen.emplace(relation->src_type(), name, relation->dst_type()).second;
        require(is_new && !name.empty(), "G4", "the relation ", Quoted{name}, " has no name or is repeated");
    }
    for (const schema::Relation* relation : *header.relations()) {
        require(relation->csc() != nullptr || relation->csr() != nullptr, "G5", "the relation ",
                Quoted{text_of(relation->name())}, " has no layout");
    }
}

inline void check_listed(const schema::Layout& layout, std::uint64_t num_partitions) {
    const auto listed = items_of(layout.listed());
    if (listed.empty()) {
        return;
    }
    require(layout.rows() != nullptr, "G17", "a layout lists partitions, but has no sparse rows");
    const bool rises = std::adjacent_find(listed.begin(), listed.end(), std::greater_equal()) == listed.end();
    require(rises && listed.back() < num_partitions, "G17", "the partitions that a layout lists do not rise below ",
            num_partitions);
}

inline void check_graph(const schema::Header& header) {
    const std::uint64_t count = header.num_partitions();
    const auto present = items_of(header.present());
    require(count >= 1 && count <= 1U << 20U, "G1", "a file cannot have ", count, " partitions");
    const bool all_flags = std::all_of(present.begin(), present.end(), [](std::uint8_t flag) { return flag <= 1; });
    require(present.size() == count && all_flags, "G1", "`present` does not hold a 0 or 1 for each partition");
    check_node_types(header);
    check_relations(header);
    for (const schema::Layout* layout : stored_layouts(header)) {
        check_listed(*layout, count);
    }
}

} // namespace gformat::detail
