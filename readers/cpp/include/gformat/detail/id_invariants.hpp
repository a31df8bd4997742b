// Id maps: rules I7 to I9.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gformat/detail/store.hpp>
#include <gformat/detail/traverse.hpp>
#include <gformat/detail/utf8.hpp>
#include <gformat/detail/values.hpp>

namespace gformat::detail {

inline constexpr std::uint64_t max_id_size = 16384;

/// Whether the text matches 0|-?[1-9][0-9]*.
inline bool is_decimal(std::string_view text) {
    const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
    return text == "0" ||
           (!digits.empty() && digits[0] != '0' && digits.find_first_not_of("0123456789") == std::string_view::npos);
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
    for (std::uint64_t i = 1; i < offsets.size(); ++i) {
        require(offsets.integer(i - 1) < offsets.integer(i), "I7", offsets.key(), " does not rise at item ", i);
    }
}

inline void check_id_text(const NodeType& type, std::uint64_t node, std::string_view id) {
    require(id.size() <= max_id_size && (type.ids->kind == IdKind::Text ? is_utf8(id) : is_decimal(id)), "I8", "node ",
            node, " of ", Quoted{type.name}, " has the malformed or overlong id ", Quoted{id});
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
        return as_text(values_.bytes()).substr(offsets_->index(i), offsets_->index(i + 1) - offsets_->index(i));
    }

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
    if (!store.readable(*map.order) || !store.readable(*map.values) || (map.offsets && !store.readable(*map.offsets))) {
        return;
    }
    Budget budget = store.budget();
    std::vector<Ids> partitions;
    for (std::size_t p = 0; p + 1 < type.bounds.size(); ++p) {
        partitions.emplace_back(store, map, p, budget);
    }
    RisingIds rising(type);
    each_readable(store, *map.order, budget, [&](const Values& order, std::size_t) {
        check_below(order, type.num_nodes, "I9");
        for (std::uint64_t i = 0; i < order.size(); ++i) {
            const std::uint64_t node = order.index(i);
            const std::size_t p = range_of(type.bounds, node);
            rising.next(partitions[p], p, node - type.bounds[p]);
        }
    });
}

inline void check_ids(const Store& store, const Graph& graph) {
    for (const NodeType& type : graph.node_types) {
        if (type.ids && type.ids->offsets) {
            check_id_offsets(store, *type.ids);
        }
    }
    for (const NodeType& type : graph.node_types) {
        if (type.ids && type.ids->offsets) {
            check_id_texts(store, type);
        }
    }
    const bool whole = all_present(graph);
    for (const NodeType& type : graph.node_types) {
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
}

} // namespace gformat::detail
