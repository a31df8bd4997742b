// Reads the header and its fields: rules H1 and H5 to H8, around those of verifier.hpp.
#pragma once

#include <algorithm>
#include <cstdint>
#include <set>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include <gformat_generated.h>

#include <gformat/detail/bytes.hpp>
#include <gformat/detail/preamble.hpp>
#include <gformat/detail/verifier.hpp>
#include <gformat/error.hpp>

namespace gformat::detail {

inline constexpr std::uint32_t none = 0xFFFFFFFF;

inline constexpr std::string_view sparse_rows_feature = "sparse-rows";
inline constexpr std::string_view quantized_data_feature = "quantized-data";
inline constexpr std::string_view retired_nodes_feature = "retired-nodes";
inline constexpr std::string_view ragged_data_feature = "ragged-data";
inline constexpr std::string_view declarations_feature = "declarations";
inline constexpr std::string_view build_record_feature = "build-record";
inline constexpr std::string_view collection_feature = "collection";

inline std::string_view text_of(const flatbuffers::String* text) {
    return text == nullptr ? std::string_view() : std::string_view(text->c_str(), text->size());
}

/// An empty vector need not be aligned, so no pointer to its items is made.
template <class T> auto items_of(const flatbuffers::Vector<T>* vector) {
    using Item = const std::remove_pointer_t<T>;
    if (vector == nullptr || vector->size() == 0) {
        return std::span<Item>();
    }
    return std::span<Item>(reinterpret_cast<Item*>(vector->Data()), vector->size());
}

/// The tables or strings of a vector that may be left out.
template <class T> std::vector<const T*> tables_of(const flatbuffers::Vector<flatbuffers::Offset<T>>* vector) {
    if (vector == nullptr) {
        return {};
    }
    return {vector->begin(), vector->end()};
}

inline std::vector<const schema::Layout*> stored_layouts(const schema::Header& header) {
    std::vector<const schema::Layout*> layouts;
    for (const schema::Relation* relation : *header.relations()) {
        for (const schema::Layout* layout : {relation->csc(), relation->csr()}) {
            if (layout != nullptr) {
                layouts.push_back(layout);
            }
        }
    }
    return layouts;
}

/// The features that a header has to list in `required_to_read` and in `required_to_update`.
struct Features {
    std::set<std::string_view> to_read;
    std::set<std::string_view> to_update;

    void note_data(const std::vector<const schema::Column*>& data) {
        for (const schema::Column* column : data) {
            if (column->quantization() != nullptr) {
                to_read.insert(quantized_data_feature);
            }
            if (column->kind() != schema::ColumnKind::Fixed) {
                to_read.insert(ragged_data_feature);
            }
            if (column->is_time()) {
                to_update.insert(declarations_feature);
            }
        }
    }
};

inline Features features_used(const schema::Header& header) {
    Features used;
    for (const schema::NodeType* type : *header.node_types()) {
        used.note_data(tables_of(type->data()));
        if (type->retired() != none) {
            used.to_read.insert(retired_nodes_feature);
        }
    }
    for (const schema::Layout* layout : stored_layouts(header)) {
        used.note_data(tables_of(layout->data()));
        if (layout->rows() != nullptr) {
            used.to_read.insert(sparse_rows_feature);
        }
    }
    for (const schema::Relation* relation : *header.relations()) {
        if (relation->reverse() != none) {
            used.to_update.insert(declarations_feature);
        }
    }
    if (header.build() != nullptr) {
        used.to_update.insert(build_record_feature);
    }
    if (header.collection() != nullptr) {
        used.note_data(tables_of(header.collection()->graphs()->data()));
        used.to_update.insert(collection_feature);
    }
    return used;
}

inline void check_features_listed(const std::set<std::string_view>& used,
                                  const std::vector<const flatbuffers::String*>& listed, const char* rule) {
    for (const std::string_view feature : used) {
        const auto is_it = [&](const flatbuffers::String* text) { return text_of(text) == feature; };
        require(std::any_of(listed.begin(), listed.end(), is_it), rule, "the file uses the feature ", Quoted{feature},
                " without listing it");
    }
}

inline void check_keys_rise(const std::vector<const schema::Entry*>& entries, const char* what) {
    for (std::size_t i = 1; i < entries.size(); ++i) {
        const std::string_view key = text_of(entries[i]->key());
        require(text_of(entries[i - 1]->key()) < key, "H6", "the ", what, " ", Quoted{key}, " is out of order");
    }
}

inline const schema::Header& read_header(Bytes file, const Slot& slot) {
    const Bytes bytes = file.subspan(slot.header_offset, slot.header_size);
    require(checksum(bytes) == slot.header_checksum, "H1", "the header does not have the checksum in the slot");
    const schema::Header& header = verified_header(bytes);

    const std::set<std::string_view> known{sparse_rows_feature, quantized_data_feature, ragged_data_feature,
                                           retired_nodes_feature};
    const auto required_to_read = tables_of(header.required_to_read());
    for (const flatbuffers::String* text : required_to_read) {
        const std::string_view feature = text_of(text);
        require(known.contains(feature), "H5", "the file needs the unknown feature ", Quoted{feature});
    }
    check_keys_rise(tables_of(header.metadata()), "metadata key");
    if (header.build() != nullptr) {
        check_keys_rise(tables_of(header.build()->options()), "build option");
        check_keys_rise(tables_of(header.build()->inputs()), "build input");
    }
    const Features used = features_used(header);
    check_features_listed(used.to_read, required_to_read, "H7");
    check_features_listed(used.to_update, tables_of(header.required_to_update()), "H8");
    return header;
}

} // namespace gformat::detail
