// Reads the header and its fields: rules H1 and H5 to H7, around those of verifier.hpp.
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

inline std::set<std::string_view> features_used(const schema::Header& header) {
    std::set<std::string_view> used;
    const auto note_quantized = [&](const std::vector<const schema::Column*>& data) {
        for (const schema::Column* column : data) {
            if (column->quantization() != nullptr) {
                used.insert(quantized_data_feature);
            }
        }
    };
    for (const schema::NodeType* type : *header.node_types()) {
        note_quantized(tables_of(type->data()));
        if (type->retired() != none) {
            used.insert(retired_nodes_feature);
        }
    }
    for (const schema::Layout* layout : stored_layouts(header)) {
        note_quantized(tables_of(layout->data()));
        if (layout->rows() != nullptr) {
            used.insert(sparse_rows_feature);
        }
    }
    return used;
}

inline const schema::Header& read_header(Bytes file, const Slot& slot) {
    const Bytes bytes = file.subspan(slot.header_offset, slot.header_size);
    require(checksum(bytes) == slot.header_checksum, "H1", "the header does not have the checksum in the slot");
    const schema::Header& header = verified_header(bytes);

    const std::set<std::string_view> known{sparse_rows_feature, quantized_data_feature, retired_nodes_feature};
    std::set<std::string_view> listed;
    for (const flatbuffers::String* text : tables_of(header.required_to_read())) {
        const std::string_view feature = text_of(text);
        require(known.contains(feature), "H5", "the file needs the unknown feature ", Quoted{feature});
        listed.insert(feature);
    }
    const auto metadata = tables_of(header.metadata());
    for (std::size_t i = 1; i < metadata.size(); ++i) {
        const std::string_view key = text_of(metadata[i]->key());
        require(text_of(metadata[i - 1]->key()) < key, "H6", "the metadata key ", Quoted{key}, " is out of order");
    }
    for (const std::string_view feature : features_used(header)) {
        require(listed.contains(feature), "H7", "the file uses the feature ", Quoted{feature}, " without listing it");
    }
    return header;
}

} // namespace gformat::detail
