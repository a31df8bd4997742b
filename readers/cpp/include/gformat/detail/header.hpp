// Reads the header and its fields: rules H1, H5 and H6, around those of verifier.hpp.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

#include <gformat_generated.h>

#include <gformat/detail/bytes.hpp>
#include <gformat/detail/preamble.hpp>
#include <gformat/detail/verifier.hpp>
#include <gformat/error.hpp>

namespace gformat::detail {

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

inline const schema::Header& read_header(Bytes file, const Slot& slot) {
    const Bytes bytes = file.subspan(slot.header_offset, slot.header_size);
    require(checksum(bytes) == slot.header_checksum, "H1", "the header does not have the checksum in the slot");
    const schema::Header& header = verified_header(bytes);
    if (const auto* features = header.required_to_read(); features != nullptr && features->size() > 0) {
        refuse("H5", "the file needs the unknown feature ", Quoted{text_of(features->Get(0))});
    }
    const auto* metadata = header.metadata();
    for (std::uint32_t i = 1; metadata != nullptr && i < metadata->size(); ++i) {
        const std::string_view key = text_of(metadata->Get(i)->key());
        require(text_of(metadata->Get(i - 1)->key()) < key, "H6", "the metadata key ", Quoted{key}, " is out of order");
    }
    return header;
}

} // namespace gformat::detail
