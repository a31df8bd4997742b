// The memory that a C caller gives for a result.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include <gformat.h>
#include <gformat/reader.hpp>

#include "boundary.hpp"

namespace gformat::c {

/// C has no types to check, so the caller says which it expects.
inline void expect_dtype(const Column& column, gformat_dtype dtype) {
    const bool is_known = item_size(column.dtype) != 0; // the read reports one that is not
    if (is_known && dtype != static_cast<gformat_dtype>(column.dtype)) {
        detail::fail(Error::Kind::Usage, "the column holds ", schema::EnumNameDType(column.dtype),
                     ", which is not the dtype asked for");
    }
}

inline std::span<std::byte> typed_output(const Column& column, gformat_dtype dtype, void* out, std::size_t size) {
    expect_dtype(column, dtype);
    return given(static_cast<std::byte*>(out), size, "out");
}

/// The output of a call under "Texts and bytes" in gformat.h.
class SizedOutput {
public:
    SizedOutput(void* out, std::size_t room, std::size_t* size) : out_(out), room_(room), size_(&given(size, "size")) {}

    void put(std::string_view text) const {
        if (announce(text.size())) {
            text.copy(static_cast<char*>(out_), text.size());
        }
    }

    void put(const Value& value) const { put(detail::as_text(value.bytes())); }

    void put(const Array& array) const {
        array.read_into(0, std::span<std::byte>()); // throws for an unknown dtype, whose size is not known either
        if (announce(array.size() * item_size(array.dtype()))) {
            array.read_into(0, std::span(static_cast<std::byte*>(out_), *size_));
        }
    }

private:
    /// Gives the caller the size, and returns whether the bytes are wanted too.
    [[nodiscard]] bool announce(std::size_t size) const {
        *size_ = size;
        if (out_ != nullptr && room_ < size) {
            detail::fail(Error::Kind::Usage, "the output has ", room_, " bytes, and needs ", size);
        }
        return out_ != nullptr;
    }

    void* out_;
    std::size_t room_;
    std::size_t* size_;
};

} // namespace gformat::c
