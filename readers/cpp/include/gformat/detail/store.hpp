// Finds the arrays of an open file.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include <gformat/array.hpp>
#include <gformat/detail/budget.hpp>
#include <gformat/detail/names.hpp>
#include <gformat/graph.hpp>

namespace gformat::detail {

struct Store {
    Bytes file;
    Names names;
    std::uint64_t memory_limit = 0;

    [[nodiscard]] Budget budget() const { return Budget(memory_limit); }

    [[nodiscard]] Array array(const Name& name) const {
        Array array = blank(name.dtype());
        array.key_ = names.key(name);
        array.segment_ = names.segment(name);
        array.num_dims_ = name.num_dims();
        const Shape shape = names.shape(name);
        std::copy(shape.begin(), shape.end(), array.dims_.begin());
        return array;
    }

    /// Whether the file has a name for this partition of the column.
    [[nodiscard]] bool stores(const Column& column, std::size_t p) const {
        expect_own(column);
        if (p >= column.places.arrays.size()) {
            fail(Error::Kind::Usage, "there is no partition ", p);
        }
        return column.places.arrays[p] != none;
    }

    [[nodiscard]] Array array(const Column& column, std::size_t p) const {
        if (stores(column, p)) {
            return array(names.all[column.places.arrays[p]]);
        }
        if (column.places.rows.of(p) != 0) {
            fail(Error::Kind::NotStored, "this file does not store that column for partition ", p);
        }
        Array array = blank(column.dtype);
        array.num_dims_ = static_cast<std::uint8_t>(column.row_shape.size() + 1);
        std::copy(column.row_shape.begin(), column.row_shape.end(), array.dims_.begin() + 1);
        return array;
    }

    [[nodiscard]] std::optional<Array> labels(const Column& column) const {
        expect_own(column);
        return column.places.labels ? std::optional(array(names.all[*column.places.labels])) : std::nullopt;
    }

    /// Whether the items can be had. Section 8 of spec.md skips a rule that needs others.
    [[nodiscard]] bool readable(const Column& column, std::size_t p) const {
        return stores(column, p) && array(column, p).supported();
    }

    /// Whether the items can be had in each partition that has any rows.
    [[nodiscard]] bool readable(const Column& column) const {
        for (std::size_t p = 0; p < column.places.arrays.size(); ++p) {
            if (column.places.rows.of(p) != 0 && !readable(column, p)) {
                return false;
            }
        }
        return true;
    }

private:
    /// The indexes in a column of another file, even another part of this graph, would lead to the wrong arrays.
    void expect_own(const Column& column) const {
        const auto place = reinterpret_cast<std::uintptr_t>(column.places.arrays.data());
        if (place - reinterpret_cast<std::uintptr_t>(file.data()) >= file.size()) {
            fail(Error::Kind::Usage, "the column belongs to another file");
        }
    }

    [[nodiscard]] Array blank(DType dtype) const {
        Array array;
        array.file_ = file;
        array.dtype_ = dtype;
        array.memory_limit_ = memory_limit;
        return array;
    }
};

} // namespace gformat::detail
