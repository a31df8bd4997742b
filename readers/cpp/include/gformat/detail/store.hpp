// Finds the arrays of an open file, or of the parts of one graph.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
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
    Store(std::vector<Part> parts, const Options& options)
        : parts_(std::move(parts)), cache_(options.cache_size), index_room_(options.cache_size),
          verifies_(options.verify) {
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
        constexpr std::uint64_t gibibyte = 1U << 30U;
        memory_limit_ = options.memory_limit.value_or(std::max(gibibyte, 32 * size));
    }

    [[nodiscard]] std::span<const Part> parts() const { return parts_; }
    [[nodiscard]] std::uint32_t first_name(std::size_t part) const {
        return static_cast<std::uint32_t>(first_names_[part]);
    }
    [[nodiscard]] Budget budget() const { return Budget(memory_limit_); }
    [[nodiscard]] BlockCache& cache() const { return cache_; }

    [[nodiscard]] bool verifies() const { return verifies_.load(std::memory_order_relaxed); }
    void set_verify(bool verify) const { verifies_ = verify; }

    /// Takes some of the bytes that indexes of ids may have, if so many are left.
    [[nodiscard]] bool reserve_for_index(std::uint64_t size) const {
        std::uint64_t room = index_room_;
        while (room >= size && !index_room_.compare_exchange_weak(room, room - size)) {
        }
        return room >= size;
    }

    [[nodiscard]] Located locate(std::uint32_t number) const {
        const std::size_t part = parts_.size() == 1 ? 0 : range_of(first_names_, number);
        return {parts_[part], parts_[part].names.all[number - first_names_[part]]};
    }

    /// Throws NotStored unless a file has a name for this partition of the column.
    [[nodiscard]] Located locate(const Column& column, std::size_t p) const {
        const std::uint32_t number = name_of(column, p);
        if (number != none) {
            return locate(number);
        }
        if (column.name.empty()) {
            fail(Error::Kind::NotStored, "partition ", p, " is not stored here; open the part that holds it too");
        }
        fail(Error::Kind::NotStored, "partition ", p, " of the column ", Quoted{column.name},
             " is not stored here; open the part or side file that holds it too");
    }

    /// Starts to load a byte of a raw array into the processor's cache, so that the wait overlaps with another read.
    void prefetch(const Column& column, std::size_t p, std::uint64_t offset) const {
        const auto& [part, name] = locate(column, p);
        const Segment* segment = part.names.segment(name);
        if (segment != nullptr && segment->codec() == Codec::Raw && offset < segment->size()) {
            __builtin_prefetch(&part.file[segment->offset() + offset]);
        }
    }

    [[nodiscard]] Array array(const Located& located) const {
        const auto& [part, name] = located;
        Array array;
        set_type(array, name.dtype(), part.names.shape(name));
        array.memory_limit_ = memory_limit_;
        array.file_ = part.file;
        array.key_ = part.names.key(name);
        array.segment_ = part.names.segment(name);
        return array;
    }

    /// The array that a stored one stands for.
    static Array expand(Array stored, DType dtype, Shape shape, std::shared_ptr<const Expansion> expansion) {
        set_type(stored, dtype, shape);
        stored.expansion_ = std::move(expansion);
        return stored;
    }

    /// Whether a file has a name for this partition of the column.
    [[nodiscard]] bool stores(const Column& column, std::size_t p) const { return name_of(column, p) != none; }

    /// As it is stored, so quantized data comes as its codes.
    [[nodiscard]] Array array(const Column& column, std::size_t p) const {
        if (stores(column, p) || column.places.rows.of(p) != 0) {
            return array(locate(column, p));
        }
        Array empty;
        if (column.quantization) {
            const std::vector<std::uint64_t> shape{0, column.quantization->stored_size()};
            set_type(empty, DType::UInt8, shape);
        } else {
            std::vector<std::uint64_t> shape{0};
            shape.insert(shape.end(), column.row_shape.begin(), column.row_shape.end());
            set_type(empty, column.dtype, shape);
        }
        return empty;
    }

    /// The type has to be one of this store's graph.
    [[nodiscard]] std::optional<Array> retired(const NodeType& type) const {
        if (!type.retired_name) {
            return std::nullopt;
        }
        return array(locate(*type.retired_name));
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
        const Listing& listed = column.places.listed();
        const auto can_be_had = [&](std::size_t p) { return column.places.rows.of(p) == 0 || readable(column, p); };
        return std::all_of(listed.begin(), listed.end(), can_be_had);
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
        const auto place = reinterpret_cast<std::uintptr_t>(column.places.origin);
        return place - reinterpret_cast<std::uintptr_t>(file.data()) < file.size();
    }

    [[nodiscard]] std::uint32_t name_of(const Column& column, std::size_t p) const {
        expect_own(column);
        if (p >= column.places.listed().num_partitions()) {
            fail(Error::Kind::Usage, "there is no partition ", p);
        }
        const auto entry = column.places.listed().entry_of(p);
        return entry ? column.places.arrays[*entry] : none;
    }

    static void set_type(Array& array, DType dtype, Shape shape) {
        array.dtype_ = dtype;
        array.num_dims_ = static_cast<std::uint8_t>(shape.size());
        std::copy(shape.begin(), shape.end(), array.dims_.begin());
    }

    std::vector<Part> parts_;
    std::vector<std::uint64_t> first_names_;
    std::uint64_t memory_limit_ = 0;
    mutable BlockCache cache_;
    mutable std::atomic<std::uint64_t> index_room_;
    mutable std::atomic<bool> verifies_;
};

} // namespace gformat::detail
