// The header as a well-formed FlatBuffer: rules H2 to H4.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include <flatbuffers/minireflect.h>
#include <gformat_generated.h>

#include <gformat/detail/bytes.hpp>
#include <gformat/detail/utf8.hpp>
#include <gformat/error.hpp>

namespace gformat::detail {

inline constexpr std::uint32_t max_tables = 1'000'000;

/// Visits all that the schema reaches, by the type tables that flatc generates.
///
/// The FlatBuffers verifier alone falls short of H2: it follows the offsets inside a vector unchecked, and lets
/// 8-byte items lie at multiples of 4. It also knows nothing of H3's second limit or of H4. This walk goes first and
/// leaves it the identifier and the required fields.
class HeaderWalk {
public:
    explicit HeaderWalk(Bytes header) : header_(header) { table(follow(0), *schema::HeaderTypeTable()); }

    [[nodiscard]] bool within_limit() const { return reached_ <= 2 * header_.size(); }
    [[nodiscard]] bool all_utf8() const { return all_utf8_; }

private:
    using Type = flatbuffers::TypeTable;

    void expect(std::uint64_t at, std::uint64_t size, std::uint64_t alignment) const {
        require(fits(at, size, header_.size()), "H2", "the header refers to bytes outside itself");
        require(at % alignment == 0, "H2", "byte ", at, " of the header is not at a multiple of ", alignment);
    }

    template <class T> [[nodiscard]] T scalar(std::uint64_t at) const {
        expect(at, sizeof(T), sizeof(T));
        return load<T>(header_, at);
    }

    [[nodiscard]] std::uint64_t follow(std::uint64_t at) const {
        const auto distance = scalar<std::uint32_t>(at);
        require(distance != 0, "H2", "the offset at byte ", at, " of the header is 0");
        return at + distance;
    }

    static flatbuffers::ElementaryType base_of(flatbuffers::TypeCode code) {
        return static_cast<flatbuffers::ElementaryType>(code.base_type);
    }

    /// The type tables do not mark a deprecated field, so the schema gives each such a name.
    static bool is_deprecated(const Type& type, std::size_t field) {
        return type.names != nullptr && std::string_view(type.names[field]).starts_with("skipped_");
    }

    static bool is_offset(flatbuffers::ElementaryType base, const Type* type) {
        return base == flatbuffers::ET_STRING || (type != nullptr && type->st == flatbuffers::ST_TABLE);
    }

    static std::uint64_t alignment_of(flatbuffers::ElementaryType base, const Type* type) {
        if (type == nullptr || type->st != flatbuffers::ST_STRUCT) {
            return flatbuffers::InlineSize(base, type);
        }
        std::uint64_t widest = 1;
        for (const auto member : std::span(type->type_codes, type->num_elems)) {
            widest = std::max(widest, alignment_of(base_of(member), type_of(member, *type)));
        }
        return widest;
    }

    static const Type* type_of(flatbuffers::TypeCode code, const Type& parent) {
        return code.sequence_ref < 0 ? nullptr : parent.type_refs[code.sequence_ref]();
    }

    // No table of the schema holds itself, so the recursion is five tables deep at most.
    void table(std::uint64_t at, const Type& type) {
        require(++tables_ <= max_tables, "H3", "the header reaches more than ", max_tables, " tables");
        // A vtable before the header's start wraps to a huge offset, which is refused.
        const std::uint64_t vtable = at - static_cast<std::uint64_t>(std::int64_t{scalar<std::int32_t>(at)});
        const auto vtable_size = scalar<std::uint16_t>(vtable);
        require(vtable_size % 2 == 0, "H2", "the vtable at byte ", vtable, " of the header has an odd size");
        expect(vtable, vtable_size, 2);
        for (std::size_t field = 0; field < type.num_elems && 4 + 2 * field < vtable_size; ++field) {
            const auto place = scalar<std::uint16_t>(vtable + 4 + 2 * field);
            if (place == 0 || is_deprecated(type, field)) {
                continue;
            }
            const auto code = type.type_codes[field];
            if (code.is_repeating != 0) {
                vector(follow(at + place), base_of(code), type_of(code, type));
            } else {
                value(at + place, base_of(code), type_of(code, type));
            }
        }
    }

    void value(std::uint64_t at, flatbuffers::ElementaryType base, const Type* type) {
        if (base == flatbuffers::ET_STRING) {
            string(follow(at));
        } else if (is_offset(base, type)) {
            table(follow(at), *type);
        } else {
            expect(at, flatbuffers::InlineSize(base, type), alignment_of(base, type));
        }
    }

    void vector(std::uint64_t at, flatbuffers::ElementaryType base, const Type* type) {
        const std::uint64_t count = scalar<std::uint32_t>(at);
        const std::uint64_t size = flatbuffers::InlineSize(base, type);
        if (count == 0) {
            return;
        }
        expect(at + 4, count * size, alignment_of(base, type));
        reached_ += count * size;
        if (is_offset(base, type)) {
            for (std::uint64_t item = 0; item < count; ++item) {
                value(at + 4 + item * size, base, type);
            }
        }
    }

    void string(std::uint64_t at) {
        const std::uint64_t size = scalar<std::uint32_t>(at);
        require(scalar<std::uint8_t>(at + 4 + size) == 0, "H2", "the string at byte ", at,
                " of the header does not end with a zero byte");
        reached_ += size;
        // Past the limit, reading one shared string again and again would take quadratic time.
        if (within_limit() && !is_utf8(as_text(header_.subspan(at + 4, size)))) {
            all_utf8_ = false;
        }
    }

    Bytes header_;
    std::uint64_t tables_ = 0;
    std::uint64_t reached_ = 0;
    bool all_utf8_ = true;
};

/// Rules H2 to H4, after which every accessor of the header is safe.
inline const schema::Header& verified_header(Bytes bytes) {
    const HeaderWalk walk(bytes);
    flatbuffers::Verifier::Options options;
    options.max_tables = max_tables;
    flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size(), options);
    require(schema::VerifyHeaderBuffer(verifier), "H2", "the header lacks the identifier GFMT or a required field");
    require(walk.within_limit(), "H3", "the header's vectors and strings add up to more than twice its size");
    require(walk.all_utf8(), "H4", "a string in the header is not valid UTF-8");
    return *schema::GetHeader(bytes.data());
}

} // namespace gformat::detail
