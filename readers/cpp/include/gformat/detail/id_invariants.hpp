// Id maps: rules I7 to I9, and I15.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gformat/detail/retired.hpp>
#include <gformat/detail/store.hpp>
#include <gformat/detail/traverse.hpp>
#include <gformat/detail/utf8.hpp>
#include <gformat/detail/values.hpp>

namespace gformat::detail {

inline constexpr std::uint64_t max_id_size = 16384;

/// Whether the text matches 0|-?[1-9][0-9]*.
inline bool is_decimal(std::string_view text) {
    if (text == "0") {
        return true;
    }
    if (text.starts_with('-')) {
        text.remove_prefix(1);
    }
    const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
    return !text.empty() && text.front() != '0' && std::all_of(text.begin(), text.end(), is_digit);
}

inline bool decimal_less(std::string_view a, std::string_view b) {
    const bool negative = a.starts_with('-');
    if (negative != b.starts_with('-')) {
        return negative;
    }
    if (negative) {
        std::swap(a, b);
    }
    return a.size() != b.size() ? a.size() < b.size() : a < b;
}

inline void check_offsets(const Values& offsets, std::uint64_t length) {
    require(offsets.index(0) == 0 && offsets.index(offsets.size() - 1) == length, "I7", offsets.key(),
            " does not run from 0 to ", length);
    check_rising(offsets, "I7");
}

inline void check_id_text(const NodeType& type, std::uint64_t node, std::string_view id) {
    const bool is_well_formed = type.ids->kind == IdKind::Text ? is_utf8(id) : is_decimal(id);
    require(is_well_formed && id.size() <= max_id_size, "I8", "node ", node, " of ", Quoted{type.name},
            " has the malformed or overlong id ", Quoted{id});
}

/// The ids of one partition. Reading one takes I7 for granted.
class Ids {
public:
    static bool readable(const Store& store, const IdMap& map, std::size_t p) {
        return store.readable(*map.values, p) && (!map.offsets || store.readable(*map.offsets, p));
    }

    Ids(const Store& store, const IdMap& map, std::size_t p, Budget& budget)
        : values_(store.array(*map.values, p), budget) {
        if (map.offsets) {
            offsets_.emplace(store.array(*map.offsets, p), budget);
        }
    }

    void check_offsets() const {
        if (offsets_) {
            detail::check_offsets(*offsets_, values_.size());
        }
    }

    [[nodiscard]] std::uint64_t size() const { return offsets_ ? offsets_->size() - 1 : values_.size(); }
    [[nodiscard]] std::uint64_t rank(std::uint64_t i) const { return values_.rank(i); }
    [[nodiscard]] std::string_view text(std::uint64_t i) const {
        const std::uint64_t start = offsets_->index(i);
        return as_text(values_.bytes()).substr(start, offsets_->index(i + 1) - start);
    }

    /// Whether this is what stands in for the id of a retired node.
    [[nodiscard]] bool is_filler(std::uint64_t i) const { return offsets_ ? text(i) == "0" : values_.index(i) == 0; }

private:
    Values values_;
    std::optional<Values> offsets_;
};

/// Is given ids one after another, and refuses one that is not above the last.
class RisingIds {
public:
    explicit RisingIds(const NodeType& type) : type_(&type) {}

    void next(const Ids& ids, std::size_t p, std::uint64_t i) {
        bool rises = false;
        if (type_->ids->kind == IdKind::Integer) {
            rises = rank_ < ids.rank(i);
            rank_ = ids.rank(i);
        } else {
            rises = type_->ids->kind == IdKind::Text ? text_ < ids.text(i) : decimal_less(text_, ids.text(i));
            text_ = ids.text(i);
        }
        require(first_ || rises, "I9", "the id of node ", type_->bounds[p] + i, " of ", Quoted{type_->name},
                " is repeated or out of order");
        first_ = false;
    }

private:
    const NodeType* type_;
    bool first_ = true;
    std::uint64_t rank_ = 0;
    std::string text_;
};

/// Calls visit(ids, partition, i) for each readable id of a type, in node order.
template <class Visit> void each_id(const Store& store, const NodeType& type, Visit visit) {
    for (std::size_t p = 0; p + 1 < type.bounds.size(); ++p) {
        if (Ids::readable(store, *type.ids, p)) {
            Budget budget = store.budget();
            const Ids ids(store, *type.ids, p, budget);
            for (std::uint64_t i = 0; i < ids.size(); ++i) {
                visit(ids, p, i);
            }
        }
    }
}

inline void check_id_offsets(const Store& store, const IdMap& map) {
    each_readable(store, *map.offsets, store.budget(), [&](const Values& offsets, std::size_t p) {
        check_offsets(offsets, store.array(*map.values, p).size());
    });
}

inline void check_id_texts(const Store& store, const NodeType& type) {
    each_id(store, type, [&](const Ids& ids, std::size_t p, std::uint64_t i) {
        check_id_text(type, type.bounds[p] + i, ids.text(i));
    });
}

inline void check_id_order(const Store& store, const NodeType& type) {
    const IdMap& map = *type.ids;
    const bool ids_readable = store.readable(*map.values) && (!map.offsets || store.readable(*map.offsets));
    if (!ids_readable || !store.readable(*map.order) || !Retired::readable(store, type)) {
        return;
    }
    Budget budget = store.budget();
    const Retired retired(store, type, budget);
    std::vector<Ids> partitions;
    for (std::size_t p = 0; p + 1 < type.bounds.size(); ++p) {
        partitions.emplace_back(store, map, p, budget);
    }
    const std::uint64_t num_live = type.num_nodes - retired.size();
    RisingIds rising(type);
    each_readable(store, *map.order, budget, [&](const Values& order, std::size_t order_partition) {
        const std::uint64_t first_rank = type.bounds[order_partition];
        for (std::uint64_t i = 0; i < order.size() && first_rank + i < num_live; ++i) {
            const std::uint64_t node = order.index(i);
            require(node < type.num_nodes && !retired.contains(node), "I9", "item ", i, " of ", order.key(),
                    " is no node, or a retired one");
            const std::size_t p = range_of(type.bounds, node);
            rising.next(partitions[p], p, node - type.bounds[p]);
        }
    });
}

inline void check_retired_ids(const Store& store, const NodeType& type) {
    Budget budget = store.budget();
    const Retired retired(store, type, budget);
    const std::uint64_t num_live = type.num_nodes - retired.size();
    each_readable(store, *type.ids->order, budget, [&](const Values& order, std::size_t p) {
        for (std::uint64_t rank = std::max(type.bounds[p], num_live); rank < type.bounds[p + 1]; ++rank) {
            require(order.index(rank - type.bounds[p]) == retired[rank - num_live], "I15", order.key(),
                    " does not end with the retired nodes");
        }
    });
    each_id(store, type, [&](const Ids& ids, std::size_t p, std::uint64_t i) {
        const std::uint64_t node = type.bounds[p] + i;
        require(ids.is_filler(i) || !retired.contains(node), "I15", "the retired node ", node, " of ",
                Quoted{type.name}, " has an id");
    });
}

inline void check_ids(const Store& store, const Graph& graph) {
    for (const NodeType& type : types_of(graph)) {
        if (type.ids && type.ids->offsets) {
            check_id_offsets(store, *type.ids);
        }
    }
    for (const NodeType& type : types_of(graph)) {
        if (type.ids && type.ids->offsets) {
            check_id_texts(store, type);
        }
    }
    const bool whole = all_present(graph);
    for (const NodeType& type : types_of(graph)) {
        if (!type.ids || !type.ids->values) {
            continue;
        }
        if (!type.ids->order) {
            RisingIds rising(type);
            each_id(store, type, [&](const Ids& ids, std::size_t p, std::uint64_t i) { rising.next(ids, p, i); });
        } else if (whole) {
            check_id_order(store, type);
        }
    }
    for (const NodeType& type : types_of(graph)) {
        if (type.num_retired > 0 && type.ids && type.ids->values && Retired::readable(store, type)) {
            check_retired_ids(store, type);
        }
    }
}

} // namespace gformat::detail
