// Finds the arrays of an open file, or of the parts of one graph.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <gformat/array.hpp>
#include <gformat/detail/block_cache.hpp>
#include <gformat/detail/budget.hpp>
#include <gformat/detail/names.hpp>
#include <gformat/detail/part.hpp>
#include <gformat/graph.hpp>
#include <gformat/options.hpp>

namespace gformat::detail {

/// A name, and the file whose header lists it.
struct Located {
    const Part& part;
    const Name& name;
};

/// The names of all parts are numbered in one run, part after part, and a Column refers to them by those numbers.
/// So whatever reads a column works alike on one file and on many.
class Store {
public:
    Store(std::vector<Part> parts, const Options& options) : parts_(std::move(parts)), cache_(options.cache_size) {
        std::uint64_t num_names = 0;
        std::uint64_t size = 0;
        for (const Part& part : parts_) {
            first_names_.push_back(num_names);
            num_names += part.names.all.size();
            size += part.slot.committed;
        }
        if (num_names > none) {
            fail(Error::Kind::Limit, "the parts have more than ", none, " arrays together");
        }
        memory_limit_ = options.memory_limit.value_or(std::max<std::uint64_t>(1U << 30U, 32 * size));
    }

    [[nodiscard]] std::span<const Part> parts() const { return parts_; }
    [[nodiscard]] std::uint32_t first_name(std::size_t part) const {
        return static_cast<std::uint32_t>(first_names_[part]);
    }
    [[nodiscard]] Budget budget() const { return Budget(memory_limit_); }
    [[nodiscard]] BlockCache& cache() const { return cache_; }

    [[nodiscard]] Located locate(std::uint32_t number) const {
        const std::size_t part = range_of(first_names_, number);
        return {parts_[part], parts_[part].names.all[number - first_names_[part]]};
    }

    /// Throws NotStored unless a file has a name for this partition of the column.
    [[nodiscard]] Located locate(const Column& column, std::size_t p) const {
        if (!stores(column, p)) {
            if (column.name.empty()) {
                fail(Error::Kind::NotStored, "partition ", p, " is not stored here; open the part that holds it too");
            }
            fail(Error::Kind::NotStored, "partition ", p, " of the column ", Quoted{column.name},
                 " is not stored here; open the part or side file that holds it too");
        }
        return locate(column.places.arrays[p]);
    }

    [[nodiscard]] Array array(const Located& located) const {
        const auto& [part, name] = located;
        Array array = blank(name.dtype());
        array.file_ = part.file;
        array.key_ = part.names.key(name);
        array.segment_ = part.names.segment(name);
        array.num_dims_ = name.num_dims();
        const Shape shape = part.names.shape(name);
        std::copy(shape.begin(), shape.end(), array.dims_.begin());
        return array;
    }

    /// Whether a file has a name for this partition of the column.
    [[nodiscard]] bool stores(const Column& column, std::size_t p) const {
        expect_own(column);
        if (p >= column.places.arrays.size()) {
            fail(Error::Kind::Usage, "there is no partition ", p);
        }
        return column.places.arrays[p] != none;
    }

    [[nodiscard]] Array array(const Column& column, std::size_t p) const {
        if (stores(column, p) || column.places.rows.of(p) != 0) {
            return array(locate(column, p));
        }
        Array array = blank(column.dtype);
        array.num_dims_ = static_cast<std::uint8_t>(column.row_shape.size() + 1);
        std::copy(column.row_shape.begin(), column.row_shape.end(), array.dims_.begin() + 1);
        return array;
    }

    [[nodiscard]] std::optional<Array> labels(const Column& column) const {
        expect_own(column);
        if (!column.places.labels) {
            return std::nullopt;
        }
        return array(locate(*column.places.labels));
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

    /// The numbers in a column of another File, even one of the same graph, would lead to the wrong arrays.
    void expect_own(const Column& column) const {
        if (!owns(column)) {
            fail(Error::Kind::Usage, "the column belongs to another file");
        }
    }

private:
    [[nodiscard]] bool owns(const Column& column) const {
        if (parts_.size() > 1) {
            return column.places.joined_in == this;
        }
        const Bytes file = parts_.front().file;
        const auto place = reinterpret_cast<std::uintptr_t>(column.places.arrays.data());
        return place - reinterpret_cast<std::uintptr_t>(file.data()) < file.size();
    }

    [[nodiscard]] Array blank(DType dtype) const {
        Array array;
        array.dtype_ = dtype;
        array.memory_limit_ = memory_limit_;
        return array;
    }

    std::vector<Part> parts_;
    std::vector<std::uint64_t> first_names_;
    std::uint64_t memory_limit_ = 0;
    mutable BlockCache cache_;
};

} // namespace gformat::detail
