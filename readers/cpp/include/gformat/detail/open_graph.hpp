// All that a File owns. It stays at one address, so that what points into it survives a move of the File.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include <gformat/detail/id_search.hpp>
#include <gformat/detail/joining.hpp>
#include <gformat/detail/part.hpp>
#include <gformat/detail/store.hpp>
#include <gformat/options.hpp>

namespace gformat::detail {

class OpenGraph {
public:
    OpenGraph(std::vector<OpenedPart> opened, const Options& options)
        : store_(parts_of(opened), options), graph_(opened.front().graph) {
        if (opened.size() > 1) {
            joining_.emplace(store_, graph_);
            for (std::size_t number = 0; number < opened.size(); ++number) {
                joining_->add(opened[number].graph, number);
            }
        }
        for (const NodeType& type : types_of(graph_)) {
            searches_.try_emplace(type.origin, store_, type);
        }
    }

    [[nodiscard]] const Store& store() const { return store_; }
    [[nodiscard]] const Graph& graph() const { return graph_; }

    [[nodiscard]] const IdSearch& ids_of(const NodeType& type) const {
        const auto found = searches_.find(type.origin);
        if (found == searches_.end()) {
            fail(Error::Kind::Usage, "the node type belongs to another file");
        }
        return found->second;
    }

private:
    static std::vector<Part> parts_of(std::vector<OpenedPart>& opened) {
        if (opened.empty()) {
            fail(Error::Kind::Usage, "there is no file to open: the list is empty");
        }
        std::vector<Part> parts;
        parts.reserve(opened.size());
        for (OpenedPart& each : opened) {
            parts.push_back(std::move(each.part));
        }
        return parts;
    }

    Store store_;
    Graph graph_;
    std::optional<Joining> joining_;
    std::map<const void*, IdSearch> searches_;
};

} // namespace gformat::detail
