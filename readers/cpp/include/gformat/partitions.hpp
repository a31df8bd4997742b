// The partitions of a layout, of which a sparse layout describes only some.
#pragma once

#include <algorithm>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <span>

#include <gformat_generated.h>

#include <gformat/error.hpp>

namespace gformat {

/// Has offset(), num_nodes() and num_edges().
using Partition = schema::Partition;

namespace detail {

/// Steps through a list whose items are made on demand by its operator[].
template <class List, class Item> class ListIterator {
public:
    using iterator_category = std::random_access_iterator_tag;
    using value_type = Item;
    using difference_type = std::ptrdiff_t;
    using pointer = void;
    using reference = Item;

    ListIterator() = default;
    ListIterator(const List& list, std::size_t at) : list_(&list), at_(static_cast<difference_type>(at)) {}

    Item operator*() const { return (*list_)[static_cast<std::size_t>(at_)]; }
    Item operator[](difference_type steps) const { return *(*this + steps); }
    ListIterator& operator+=(difference_type steps) {
        at_ += steps;
        return *this;
    }
    ListIterator& operator-=(difference_type steps) { return *this += -steps; }
    ListIterator& operator++() { return *this += 1; }
    ListIterator& operator--() { return *this -= 1; }
    ListIterator operator++(int) { return ++*this - 1; } // NOLINT(cert-dcl21-cpp): iterators return no const
    ListIterator operator--(int) { return --*this + 1; } // NOLINT(cert-dcl21-cpp)
    friend ListIterator operator+(ListIterator start, difference_type steps) { return start += steps; }
    friend ListIterator operator+(difference_type steps, ListIterator start) { return start += steps; }
    friend ListIterator operator-(ListIterator start, difference_type steps) { return start -= steps; }
    difference_type operator-(const ListIterator& other) const { return at_ - other.at_; }
    bool operator==(const ListIterator& other) const { return at_ == other.at_; }
    std::strong_ordering operator<=>(const ListIterator& other) const { return at_ <=> other.at_; }

private:
    const List* list_ = nullptr;
    difference_type at_ = 0;
};

} // namespace detail

/// The numbers of the partitions that the header has an entry for, in ascending order. The others have no edges.
class Listing {
public:
    Listing() = default;

    /// Lists all partitions, or only some.
    explicit Listing(std::size_t num_partitions, std::optional<std::span<const std::uint32_t>> only = std::nullopt)
        : num_partitions_(num_partitions), only_(only) {}

    [[nodiscard]] std::size_t num_partitions() const { return num_partitions_; }
    [[nodiscard]] std::size_t size() const { return only_ ? only_->size() : num_partitions_; }
    [[nodiscard]] std::size_t operator[](std::size_t entry) const { return only_ ? (*only_)[entry] : entry; }
    [[nodiscard]] detail::ListIterator<Listing, std::size_t> begin() const { return {*this, 0}; }
    [[nodiscard]] detail::ListIterator<Listing, std::size_t> end() const { return {*this, size()}; }

    /// The position of a partition in this list, if it is listed.
    [[nodiscard]] std::optional<std::size_t> entry_of(std::size_t partition) const {
        if (!only_) {
            return partition;
        }
        const auto found = std::lower_bound(only_->begin(), only_->end(), partition);
        if (found == only_->end() || *found != partition) {
            return std::nullopt;
        }
        return static_cast<std::size_t>(found - only_->begin());
    }

private:
    std::size_t num_partitions_ = 0;
    std::optional<std::span<const std::uint32_t>> only_;
};

/// Reads like a span with an item for every partition, and takes no memory for those that are not listed.
class Partitions {
public:
    Partitions() = default;
    Partitions(std::span<const std::uint64_t> bounds, Listing listing, std::span<const Partition> entries)
        : bounds_(bounds), listing_(listing), entries_(entries) {}

    [[nodiscard]] Partition operator[](std::size_t p) const {
        if (const auto entry = listing_.entry_of(p)) {
            return entries_[*entry];
        }
        return {bounds_[p], bounds_[p + 1] - bounds_[p], 0};
    }

    [[nodiscard]] std::size_t size() const { return listing_.num_partitions(); }
    [[nodiscard]] bool empty() const { return size() == 0; }
    [[nodiscard]] Partition front() const { return (*this)[0]; }
    [[nodiscard]] Partition back() const { return (*this)[size() - 1]; }
    [[nodiscard]] detail::ListIterator<Partitions, Partition> begin() const { return {*this, 0}; }
    [[nodiscard]] detail::ListIterator<Partitions, Partition> end() const { return {*this, size()}; }

    /// The bounds of the node type whose nodes are the rows.
    [[nodiscard]] std::span<const std::uint64_t> bounds() const { return bounds_; }
    [[nodiscard]] const Listing& listed() const { return listing_; }

    /// One for each listed partition.
    [[nodiscard]] std::span<const Partition> entries() const { return entries_; }

    /// Throws Usage unless every partition is listed, as it is in a layout without sparse rows.
    operator std::span<const Partition>() const {
        if (entries_.size() != size()) {
            detail::fail(Error::Kind::Usage, "a sparse layout's partitions are no span: index them instead");
        }
        return entries_;
    }

private:
    std::span<const std::uint64_t> bounds_;
    Listing listing_;
    std::span<const Partition> entries_;
};

} // namespace gformat
