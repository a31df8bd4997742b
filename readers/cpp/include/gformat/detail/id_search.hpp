// Original ids, both ways, straight from the file.
#pragma once

#include <algorithm>
#include <charconv>
#include <compare>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gformat/detail/data_rows.hpp>
#include <gformat/detail/id_index.hpp>
#include <gformat/detail/id_invariants.hpp>
#include <gformat/detail/id_sorting.hpp>
#include <gformat/detail/items.hpp>
#include <gformat/detail/store.hpp>

namespace gformat::detail {

/// The number that a text spells as rule I8 asks, if T can hold it.
template <class T> std::optional<T> parse_decimal(std::string_view text) {
    T number{};
    if (!is_decimal(text) || std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) {
        return std::nullopt;
    }
    return number;
}

/// The ids of one node type. Threads may share it.
class IdSearch {
public:
    IdSearch(const Store& store, const NodeType& type) : store_(&store), type_(&type), index_(store, type.num_nodes) {
        if (!type.ids || !type.ids->values) {
            return;
        }
        for (std::size_t p = 0; p + 1 < type.bounds.size(); ++p) {
            if (store.stores(*type.ids->values, p)) {
                stored_partitions_.push_back(p);
                num_stored_ += type.bounds[p + 1] - type.bounds[p];
            }
        }
    }

    [[nodiscard]] const NodeType& type() const { return *type_; }

    [[nodiscard]] bool is_retired(std::uint64_t node) const {
        expect_node(node, type_->num_nodes);
        return type_->retired_name && Items(*store_, store_->locate(*type_->retired_name)).position_of(node);
    }

    [[nodiscard]] std::string id(std::uint64_t node) const {
        if (is_retired(node)) {
            fail(Error::Kind::NotFound, "node ", node, " of ", Quoted{type_->name}, " is retired, and has no id");
        }
        if (!type_->ids) {
            return std::to_string(node);
        }
        if (known_kind() != IdKind::Integer) {
            std::string scratch;
            const std::string_view text = text_of(node, scratch);
            check_id_text(*type_, node, text);
            return std::string(text);
        }
        if (type_->ids->values->dtype == DType::Int64) {
            return std::to_string(integer_of<std::int64_t>(node));
        }
        return std::to_string(integer_of<std::uint64_t>(node));
    }

    [[nodiscard]] std::optional<std::uint64_t> find(std::string_view id) const {
        if (!type_->ids) {
            const auto node = parse_decimal<std::uint64_t>(id);
            const bool is_live = node && *node < type_->num_nodes && !is_retired(*node);
            return is_live ? node : std::nullopt;
        }
        const IdKind kind = known_kind();
        std::string scratch;
        if (kind == IdKind::Text) {
            return look_up(hash_of(id), [&](std::uint64_t node) { return text_of(node, scratch) <=> id; });
        }
        if (!is_decimal(id)) {
            return std::nullopt;
        }
        if (kind == IdKind::Decimal) {
            return look_up(hash_of(id),
                           [&](std::uint64_t node) { return compare_decimals(text_of(node, scratch), id); });
        }
        if (type_->ids->values->dtype == DType::Int64) {
            return find_integer<std::int64_t>(id);
        }
        return find_integer<std::uint64_t>(id);
    }

private:
    using Found = std::optional<std::uint64_t>;

    static std::strong_ordering compare_decimals(std::string_view a, std::string_view b) {
        if (a == b) {
            return std::strong_ordering::equal;
        }
        return decimal_less(a, b) ? std::strong_ordering::less : std::strong_ordering::greater;
    }

    [[nodiscard]] IdKind known_kind() const {
        if (!type_->ids->values) {
            fail(Error::Kind::Unsupported, "the id map of ", Quoted{type_->name}, " has the unknown kind ",
                 static_cast<int>(type_->ids->kind));
        }
        return type_->ids->kind;
    }

    template <class T> [[nodiscard]] T integer_of(std::uint64_t node) const {
        const std::size_t p = range_of(type_->bounds, node);
        return Items(*store_, *type_->ids->values, p).item<T>(node - type_->bounds[p]);
    }

    [[nodiscard]] std::string_view text_of(std::uint64_t node, std::string& scratch) const {
        const std::size_t p = range_of(type_->bounds, node);
        const std::uint64_t row = node - type_->bounds[p];
        const Items offsets(*store_, *type_->ids->offsets, p);
        const Items values(*store_, *type_->ids->values, p);
        // Where the id would lie if all had one length. Often they have, and else it tends to be on the same page.
        const auto share = static_cast<double>(row) / static_cast<double>(offsets.num_rows() - 1);
        store_->prefetch(*type_->ids->values, p,
                         static_cast<std::uint64_t>(share * static_cast<double>(values.num_rows())));
        const auto start = offsets.item<std::uint64_t>(row);
        const auto end = offsets.item<std::uint64_t>(row + 1);
        if (start >= end || end > values.num_rows()) {
            refuse("I7", offsets.key(), " does not rise within the values at item ", row);
        }
        require(end - start <= max_id_size, "I8", "node ", node, " of ", Quoted{type_->name}, " has an overlong id");
        return as_text(values.bytes(start, end - start, scratch));
    }

    template <class T> [[nodiscard]] Found find_integer(std::string_view id) const {
        const std::optional<T> wanted = parse_decimal<T>(id);
        if (!wanted) {
            return std::nullopt;
        }
        return look_up(hash_of(static_cast<std::uint64_t>(*wanted)),
                       [&](std::uint64_t node) { return integer_of<T>(node) <=> *wanted; });
    }

    static std::uint64_t hash_of(std::string_view id) { return checksum(std::as_bytes(std::span(id))); }
    static std::uint64_t hash_of(std::uint64_t id) { return checksum(std::as_bytes(std::span(&id, 1))); }

    /// Nothing for a node that is not stored, nor for the id 0, which retired nodes have too.
    [[nodiscard]] std::optional<std::uint64_t> hash_to_index(std::uint64_t node) const {
        if (!store_->stores(*type_->ids->values, range_of(type_->bounds, node))) {
            return std::nullopt;
        }
        if (type_->ids->kind == IdKind::Integer) {
            const auto id = integer_of<std::uint64_t>(node);
            return id == 0 ? std::nullopt : std::optional(hash_of(id));
        }
        std::string scratch;
        const std::string_view id = text_of(node, scratch);
        return id == "0" ? std::nullopt : std::optional(hash_of(id));
    }

    /// compare(node) tells how the node's id stands to the wanted one.
    template <class Compare> [[nodiscard]] Found look_up(std::uint64_t hash, Compare compare) const {
        if (const Found found = index_.find(hash, [&](std::uint64_t node) { return std::is_eq(compare(node)); })) {
            return found;
        }
        try {
            index_.grow([&](std::uint64_t node) { return hash_to_index(node); });
        } catch (const Error&) {
            // Those nodes stay out of the index. Their damage is reported to a lookup that needs them.
        }
        return search(compare);
    }

    template <class Compare> [[nodiscard]] Found search(Compare compare) const {
        if (!type_->ids->order) {
            return search_in_node_order(compare);
        }
        if (num_stored_ == type_->num_nodes) {
            const std::uint64_t num_live = type_->num_nodes - type_->num_retired;
            return search_ranks(num_live, compare, [&](std::uint64_t rank) { return node_in_order(rank); });
        }
        const std::vector<std::uint64_t>& nodes = stored_nodes_by_id();
        const Found found = search_ranks(nodes.size(), compare, [&](std::uint64_t rank) { return nodes[rank]; });
        if (!found) {
            fail_not_stored();
        }
        return found;
    }

    template <class Compare, class NodeAt>
    [[nodiscard]] static Found search_ranks(std::uint64_t count, Compare compare, NodeAt node_at) {
        const auto is_below = [&](std::uint64_t at) { return std::is_lt(compare(node_at(at))); };
        const std::uint64_t rank = bisect(0, count, is_below);
        if (rank == count || !std::is_eq(compare(node_at(rank)))) {
            return std::nullopt;
        }
        return node_at(rank);
    }

    template <class Compare> [[nodiscard]] Found search_in_node_order(Compare compare) const {
        const Shape bounds = type_->bounds;
        const auto is_below = [&](std::uint64_t node) { return std::is_lt(compare(node)); };
        const auto last_is_below = [&](std::size_t p) { return is_below(bounds[p + 1] - 1); };
        const auto next = std::partition_point(stored_partitions_.begin(), stored_partitions_.end(), last_is_below);
        std::uint64_t first_above = type_->num_nodes;
        if (next != stored_partitions_.end()) {
            const std::size_t p = *next;
            first_above = bisect(bounds[p], bounds[p + 1] - 1, is_below);
            if (std::is_eq(compare(first_above))) {
                return first_above;
            }
        }
        // The id would lie just before `first_above`. That it is not there is known only if that node is stored too.
        if (first_above > 0 && !store_->stores(*type_->ids->values, range_of(bounds, first_above - 1))) {
            fail_not_stored();
        }
        return std::nullopt;
    }

    [[nodiscard]] std::uint64_t node_in_order(std::uint64_t rank) const {
        const std::size_t p = range_of(type_->bounds, rank);
        const Items order(*store_, *type_->ids->order, p);
        const auto node = order.item<std::uint64_t>(rank - type_->bounds[p]);
        if (node >= type_->num_nodes) {
            refuse("I9", order.key(), " lists something that is not a node");
        }
        return node;
    }

    /// `order` is cut by rank, not by node, so the pieces in some parts are of no use for finding their own nodes.
    /// The first search sorts those.
    [[nodiscard]] const std::vector<std::uint64_t>& stored_nodes_by_id() const {
        const std::lock_guard lock(sorting_);
        if (!sorted_nodes_) {
            sorted_nodes_ = sort_nodes_by_id(*store_, *type_, stored_partitions_);
        }
        return *sorted_nodes_;
    }

    [[noreturn]] void fail_not_stored() const {
        fail(Error::Kind::NotStored, "no ", Quoted{type_->name},
             " here has that id, but a partition that is not stored may have it; open the other parts too");
    }

    const Store* store_;
    const NodeType* type_;
    std::vector<std::size_t> stored_partitions_;
    std::uint64_t num_stored_ = 0;
    mutable IdIndex index_;
    mutable std::mutex sorting_;
    mutable std::optional<std::vector<std::uint64_t>> sorted_nodes_;
};

} // namespace gformat::detail
